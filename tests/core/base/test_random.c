#include "core/base/random.h"
#include "tests/support/support.h"

enum { DRAWS = 60000 };

/* A saved seed must go on meaning the same run. These are the published first outputs of SplitMix64. */
static void a_stream_is_splitmix64(void **state)
{
    (void)state;
    Random random = {0};
    assert_int_equal(random_next(&random), 0xe220a8397b1dcdaf);
    assert_int_equal(random_next(&random), 0x6e789e6aa1b965f4);
    assert_int_equal(random_derive(0, 2), 0x06c45d188009454f);
    assert_int_equal(random_derive(1234567, 0), 6457827717110365317);
}

/* Each of six outcomes has a standard deviation of 91. */
static void expect_even(const int counts[6])
{
    for (int i = 0; i < 6; i++)
        expect_near(counts[i], DRAWS / 6.0, 400);
}

static void draws_are_uniform(void **state)
{
    (void)state;
    Random random = {1};
    int below[6] = {0}, unit[6] = {0};
    for (int i = 0; i < DRAWS; i++) {
        uint64_t whole = random_below(&random, 6);
        float fraction = random_unit(&random);
        expect(whole < 6 && fraction >= 0 && fraction < 1, "a draw is out of range");
        below[whole]++;
        unit[(int)(6.0 * fraction)]++;
    }
    expect_even(below);
    expect_even(unit);
}

static void every_order_of_a_shuffle_is_as_likely(void **state)
{
    (void)state;
    Random random = {2};
    random_shuffle(&random, NULL, 0, 1);
    int orders[6] = {0};
    for (int i = 0; i < DRAWS; i++) {
        char items[3][3] = {"aA", "bB", "cC"};
        random_shuffle(&random, items, 3, sizeof *items);
        assert_int_equal(1 << (items[0][0] - 'a') | 1 << (items[1][0] - 'a') | 1 << (items[2][0] - 'a'), 7);
        assert_int_equal(items[0][0] - 'a', items[0][1] - 'A');
        orders[2 * (items[0][0] - 'a') + (items[1][0] < items[2][0])]++;
    }
    expect_even(orders);
}

static void fresh_seeds_differ(void **state)
{
    (void)state;
    const uint64_t first = random_fresh_seed();
    assert_int_not_equal(random_fresh_seed(), first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stream_is_splitmix64), cmocka_unit_test(draws_are_uniform),
                                       cmocka_unit_test(every_order_of_a_shuffle_is_as_likely),
                                       cmocka_unit_test(fresh_seeds_differ)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
