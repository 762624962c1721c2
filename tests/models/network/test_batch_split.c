/* How a batch is dealt out to the cores. */
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/batch_split.h"
#include "tests/support/support.h"

#include <stdatomic.h>
#include <unistd.h>

enum { MOST_ITEMS = 1000, MOST_ROWS = 192, SMALL_WEIGHTS = 1000, LARGE_WEIGHTS = 1 << 30 };

typedef struct Deal {
    const Device *slow_lane;
    int slow_microseconds; /* for each item there */
    atomic_int *visits;    /* [items] */
    int *first_share;      /* its number of items */
} Deal;

static void visit(Pass *p, const void *context, int first, int end)
{
    const Deal *deal = context;
    for (int item = first; item < end; item++)
        deal->visits[item]++;
    if (first == 0)
        *deal->first_share = end;
    /* A lane that took no time at all would take every share. */
    usleep((end - first) * deal->slow_microseconds / (p->device == deal->slow_lane ? 1 : 10));
}

/* Returns the size of the first share. */
static int deal_out(BatchSplit *lanes, Pass *whole, int items, const int32_t *offsets, int slow_lane, int microseconds)
{
    atomic_int visits[MOST_ITEMS] = {0};
    int first_share = 0;
    const Deal deal = {whole->device->subdevices[slow_lane], microseconds, visits, &first_share};
    Error err;
    expect_ok(batch_split_run(lanes, whole, items, offsets, visit, &deal, &err), &err);
    for (int item = 0; item < MOST_ITEMS; item++)
        assert_int_equal(visits[item], item < items);
    return first_share;
}

static void every_item_is_dealt_once(void **state)
{
    (void)state;
    Random random = {1};
    for (int threads = 2; threads <= 5; threads++) {
        Error err;
        Device *device = device_open_cpu(threads, &err);
        expect_ok(device, &err);
        Pass whole = pass_create(device, TYPE_F32);
        BatchSplit lanes = batch_split_create(device, TYPE_F32, threads % 2 ? SMALL_WEIGHTS : LARGE_WEIGHTS);
        for (int run = 0; run < 60; run++) {
            const int items = 1 + (int)random_below(&random, run % 3 ? 40 : MOST_ITEMS);
            int32_t offsets[MOST_ITEMS + 1] = {0};
            for (int i = 0; i < items; i++)
                offsets[i + 1] = offsets[i] + 1 + (int)random_below(&random, 30);
            deal_out(&lanes, &whole, items, run % 2 ? offsets : NULL, run / 20 % threads, 10);
        }
        batch_split_free(&lanes);
        pass_free(&whole);
        device_close(device);
    }
}

static void a_slow_core_gets_fewer_rows_while_it_is_slow(void **state)
{
    (void)state;
    enum { ROWS = 100, MOST_RUNS = 200, MICROSECONDS = 400 };
    Error err;
    Device *device = device_open_cpu(2, &err);
    expect_ok(device, &err);
    Pass whole = pass_create(device, TYPE_F32);
    BatchSplit lanes = batch_split_create(device, TYPE_F32, SMALL_WEIGHTS);
    int first_share = deal_out(&lanes, &whole, ROWS, NULL, 1, MICROSECONDS);
    assert_int_equal(first_share, ROWS / 2);
    for (int run = 0; run < MOST_RUNS && first_share < 70; run++)
        first_share = deal_out(&lanes, &whole, ROWS, NULL, 1, MICROSECONDS);
    assert_true(first_share >= 70);
    /* A tenth of the speed, but it keeps enough rows to be timed by; and the fast lane takes no more at once. */
    for (int run = 0; run < 20; run++)
        assert_true(deal_out(&lanes, &whole, ROWS, NULL, 1, MICROSECONDS) < 90);
    assert_true(deal_out(&lanes, &whole, 2 * MOST_ROWS, NULL, 1, MICROSECONDS) <= MOST_ROWS);
    for (int run = 0; run < MOST_RUNS && first_share > 30; run++)
        first_share = deal_out(&lanes, &whole, ROWS, NULL, 0, MICROSECONDS);
    assert_true(first_share <= 30);
    batch_split_free(&lanes);
    pass_free(&whole);
    device_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_is_dealt_once),
        cmocka_unit_test(a_slow_core_gets_fewer_rows_while_it_is_slow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
