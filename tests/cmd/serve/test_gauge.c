#include "cmd/serve/capacity.h"
#include "cmd/serve/moving_sum.h"
#include "tests/support/support.h"

static void test_a_steady_flow_reads_the_same_at_any_moment(void **state)
{
    (void)state;
    MovingSum sum = {.seconds = 30};
    for (int tick = 0; tick < 10000; tick++) {
        const double now = 1234.5 + tick * 0.013;
        moving_sum_add(&sum, now, 0.013 * 7);
        if (tick * 0.013 > 31)
            expect_near(moving_sum_rate(&sum, now), 7, 0.01);
    }
}

static void test_a_burst_counts_for_one_window(void **state)
{
    (void)state;
    MovingSum sum = {.seconds = 30};
    moving_sum_add(&sum, 100.5, 60);
    expect_near(moving_sum_rate(&sum, 100.5), 2, 1e-6);
    expect_near(moving_sum_rate(&sum, 129.9), 2, 1e-6);
    assert_true(moving_sum_rate(&sum, 131) == 0);
    moving_sum_add(&sum, 140, 60);
    assert_true(moving_sum_rate(&sum, 1e7) == 0);
}

static void test_the_cost_of_a_byte_follows_the_traffic(void **state)
{
    (void)state;
    Capacity capacity = {0};
    assert_true(capacity_seconds_per_byte(&capacity) == 0);
    for (int slowness = 1; slowness <= 2; slowness++) {
        for (int i = 0; i < 2000; i++) {
            capacity_record_item(&capacity, 60, 15 * slowness);
            capacity_record_full_step(&capacity, 30, 0.06 * slowness);
        }
        expect_near(capacity_seconds_per_byte(&capacity), 0.25 * 0.002 * slowness * slowness, 5e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_steady_flow_reads_the_same_at_any_moment),
        cmocka_unit_test(test_a_burst_counts_for_one_window),
        cmocka_unit_test(test_the_cost_of_a_byte_follows_the_traffic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
