/* All-reduce in a group of one, which is all of NCCL that one real GPU can run. FERRY_MODULES says which GPU. */
#include "core/base/memory.h"
#include "core/compute/gpus.h"
#include "core/distributed/all_reduce.h"
#include "tests/support/support.h"

#include <stdlib.h>

enum { COUNT = 1000003, UPDATES = 3 };

static void run_update(AllReduce *all_reduce, int update)
{
    Error err;
    Device *device = all_reduce->device;
    float *values = mem_alloc(COUNT, sizeof *values), *summed = mem_alloc(COUNT, sizeof *summed);
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i % 1000 - update);
    const Totals totals = {1.5 + update, 7, 0};
    Totals summed_totals = {0};
    device->kernels->upload(device, all_reduce->gradient, values, COUNT * sizeof *values);
    device->kernels->upload(device, all_reduce->totals, &totals, sizeof totals);
    all_reduce_mark_ready(all_reduce, all_reduce->gradient + COUNT / 2);
    expect(all_reduce->unsent > 0 && all_reduce->unsent < COUNT, "half of the buckets should have left");
    expect_ok(all_reduce_finish(all_reduce, true, &err), &err);
    device->kernels->download(device, summed, all_reduce->gradient, COUNT * sizeof *summed);
    device->kernels->download(device, &summed_totals, all_reduce->totals, sizeof totals);
    expect_ok(device->kernels->wait(device, &err), &err);
    all_reduce_end(all_reduce);
    assert_memory_equal(summed, values, COUNT * sizeof *values);
    assert_memory_equal(&summed_totals, &totals, sizeof totals);
    free(values);
    free(summed);
}

static void one_rank_sums_to_itself(void **state)
{
    (void)state;
    Error err;
    ProcessGroup *world = distributed_fork(1, (ProcessGroupConfig){.timeout = 60}, &err);
    Device *device = world ? device_open_gpu(0, &err) : NULL;
    expect_ok(device, &err);
    float *gradient = device->kernels->allocate(device, COUNT * sizeof *gradient);
    Totals *totals = device->kernels->allocate(device, sizeof *totals);
    expect(gradient && totals, "out of memory");
    AllReduce all_reduce;
    expect_ok(all_reduce_open(&all_reduce, world, device, gradient, COUNT, totals, &err), &err);
    for (int update = 0; update < UPDATES; update++)
        run_update(&all_reduce, update);
    device->kernels->release(device, gradient);
    device->kernels->release(device, totals);
    device_close(device);
    expect_ok(distributed_leave(world, true, &err), &err);
    distributed_close(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_rank_sums_to_itself)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
