/* A card's sums in a team of one, which is all of NCCL that one real card can run. FERRY_MODULES says which card. */
#include "core/base/memory.h"
#include "core/cuda/gpus.h"
#include "core/distributed/all_reduce.h"
#include "tests/support/support.h"

#include <stdlib.h>

enum { COUNT = 1000003, UPDATES = 3 };

static void run_update(Exchange *exchange, int update)
{
    Error err;
    Device *device = exchange->device;
    float *values = mem_alloc(COUNT, sizeof *values), *summed = mem_alloc(COUNT, sizeof *summed);
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i % 1000 - update);
    const Totals totals = {1.5 + update, 7, 0};
    Totals summed_totals = {0};
    device->kernels->upload(device, exchange->gradient, values, COUNT * sizeof *values);
    device->kernels->upload(device, exchange->totals, &totals, sizeof totals);
    exchange_settle(exchange, exchange->gradient + COUNT / 2);
    expect(exchange->unsent > 0 && exchange->unsent < COUNT, "half of the buckets should have left");
    expect_ok(exchange_finish(exchange, true, &err), &err);
    device->kernels->download(device, summed, exchange->gradient, COUNT * sizeof *summed);
    device->kernels->download(device, &summed_totals, exchange->totals, sizeof totals);
    expect_ok(device->kernels->wait(device, &err), &err);
    exchange_rest(exchange);
    assert_memory_equal(summed, values, COUNT * sizeof *values);
    assert_memory_equal(&summed_totals, &totals, sizeof totals);
    free(values);
    free(summed);
}

static void one_rank_sums_to_itself(void **state)
{
    (void)state;
    Error err;
    Team *team = team_fork(1, 60, &err);
    Device *device = team ? device_open_card(0, &err) : NULL;
    expect_ok(device, &err);
    float *gradient = device->kernels->allocate(device, COUNT * sizeof *gradient);
    Totals *totals = device->kernels->allocate(device, sizeof *totals);
    expect(gradient && totals, "out of memory");
    Exchange exchange;
    expect_ok(exchange_open(&exchange, team, device, gradient, COUNT, totals, &err), &err);
    for (int update = 0; update < UPDATES; update++)
        run_update(&exchange, update);
    device->kernels->release(device, gradient);
    device->kernels->release(device, totals);
    device_close(device);
    expect_ok(team_leave(team, true, &err), &err);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_rank_sums_to_itself)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
