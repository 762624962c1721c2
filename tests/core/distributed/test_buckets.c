/* A bucket leaves for the other GPUs only once it is final, and every rank sends the same buckets. */
#include "core/base/memory.h"
#include "core/distributed/all_reduce.h"
#include "tests/models/network/variants.h"
#include "tests/support/support.h"

#include <stdlib.h>

/* A CPU that passes for a GPU, and notes what it is asked to sum. */
static struct {
    Kernels kernels;
    const float *gradient;
    float *sent; /* each bucket as it was at its turn */
    size_t unsent;
    uint64_t order; /* a hash of the buckets */
} gpu;

static bool prepare_group(Device *device, GpuGroup *group, Error *err)
{
    (void)device, (void)group, (void)err;
    return true;
}

static bool join_group(Device *device, const GpuGroup *group, Error *err)
{
    (void)device, (void)group, (void)err;
    return true;
}

static void start_all_reduce(Device *device, float *values, size_t count)
{
    (void)device;
    expect(values + count == gpu.gradient + gpu.unsent, "a bucket is out of turn");
    gpu.unsent -= count;
    memcpy(gpu.sent + gpu.unsent, values, count * sizeof *values);
    gpu.order = random_derive(gpu.order, count);
}

static bool finish_all_reduce(Device *device, Totals *totals, Error *err)
{
    (void)device, (void)totals, (void)err;
    return true;
}

/* Gives the floats that were sent before the backward pass had ended. */
static size_t run_update(AllReduce *all_reduce, const Model *model, int sentences)
{
    Error err;
    gpu.unsent = all_reduce->count;
    gpu.order = 0;
    Pass pass = pass_create(all_reduce->device, TYPE_F32);
    pass_begin(&pass, true, 1);
    pass.gradient_hook = all_reduce_hook(all_reduce);
    const Pairs pairs = random_pairs(1, sentences, 7);
    const Batch batch = pairs_batch(&pairs);
    if (sentences)
        model_loss(&pass, model, &batch, 0, 0.1F, all_reduce->totals);
    const size_t early = all_reduce->count - gpu.unsent;
    expect_ok(all_reduce_finish(all_reduce, true, &err) && pass_finish(&pass, &err), &err);
    all_reduce_end(all_reduce);
    assert_int_equal(gpu.unsent, 0);
    assert_memory_equal(gpu.sent, gpu.gradient, all_reduce->count * sizeof(float));
    pass_free(&pass);
    return early;
}

static void buckets_are_final_and_alike(void **state)
{
    (void)state;
    Error err;
    ProcessGroup *world = distributed_fork(1, (ProcessGroupConfig){.timeout = 60}, &err);
    Device *device = world ? device_open_cpu(1, &err) : NULL;
    expect_ok(device, &err);
    gpu.kernels = *device->kernels;
    gpu.kernels.prepare_group = prepare_group;
    gpu.kernels.join_group = join_group;
    gpu.kernels.start_all_reduce = start_all_reduce;
    gpu.kernels.finish_all_reduce = finish_all_reduce;
    device->kernels = &gpu.kernels;
    device->is_gpu = true;
    for (int variant = 0; variant < VARIANTS; variant++) {
        Model *model = variant_create(variant, device, TYPE_F32, true);
        const Parameters *set = &model->parameters;
        gpu.gradient = set->gradient;
        gpu.sent = mem_alloc(set->block_size, sizeof(float));
        Totals totals = {0};
        AllReduce all_reduce;
        expect_ok(all_reduce_open(&all_reduce, world, device, set->gradient, set->block_size, &totals, &err), &err);
        assert_int_equal(run_update(&all_reduce, model, 0), 0);
        const uint64_t order = gpu.order;
        const size_t early = run_update(&all_reduce, model, 5);
        expect(early > set->block_size / 2, "%s: only %zu of %zu floats leave early", variant_name(variant), early,
               set->block_size);
        assert_int_equal(gpu.order, order);
        free(gpu.sent);
        model_free(model);
    }
    device_close(device);
    expect_ok(distributed_leave(world, true, &err), &err);
    distributed_close(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(buckets_are_final_and_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
