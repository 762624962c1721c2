#include "models/network/positions.h"
#include "tests/support/support.h"

/* `starts` has the least distance in each bucket after the `exact` ones, and then 0. */
static int bucket_from(const int *starts, int exact, int distance)
{
    int bucket = distance < exact ? distance : exact - 1;
    for (; *starts && distance >= *starts; starts++)
        bucket++;
    return bucket;
}

/* The boundaries are those that `transformers` computes for the published models. */
static void buckets_are_those_of_t5(void **state)
{
    (void)state;
    static const int encoder[] = {8, 12, 16, 23, 32, 46, 64, 91, 0};
    static const int decoder[] = {16, 19, 21, 24, 27, 31, 35, 40, 46, 52, 59, 67, 77, 87, 99, 113, 0};
    for (int distance = 0; distance < MAX_POSITIONS; distance++) {
        const int bucket = bucket_from(encoder, 8, distance);
        assert_int_equal(position_bucket(-distance, true, 32, 128), bucket);
        assert_int_equal(position_bucket(distance, true, 32, 128), distance ? 16 + bucket : 0);
        assert_int_equal(position_bucket(-distance, false, 32, 128), bucket_from(decoder, 16, distance));
        assert_int_equal(position_bucket(distance, false, 32, 128), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(buckets_are_those_of_t5)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
