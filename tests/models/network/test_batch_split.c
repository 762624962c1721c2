/* How a batch is split over the threads. */
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/batch_split.h"
#include "tests/support/support.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { MOST_ITEMS = 1000, MOST_ROWS = 192, SMALL_WEIGHTS = 1000, LARGE_WEIGHTS = 1 << 30 };

/* Work is simulated by moving a thread's clock on, by so much that the real time does not count. */
enum { FAST_SECONDS_PER_ITEM = 1000, SLOW_SECONDS_PER_ITEM = 10000 };
static _Thread_local time_t simulated_seconds;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(clock_gettime) __real_clock_gettime, __wrap_clock_gettime;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    const int status = __real_clock_gettime(clock, now);
    if (clock == CLOCK_MONOTONIC)
        now->tv_sec += simulated_seconds;
    return status;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

typedef struct Trial {
    const Device *slow_thread;
    int threads_to_meet; /* no part ends until so many have begun, so that no thread can take another's first part */
    atomic_int *begun;   /* parts */
    atomic_int *visits;  /* [items] */
    int *first_part;     /* its number of items */
} Trial;

static void visit(Pass *p, const void *context, int first, int end)
{
    const Trial *trial = context;
    for (int item = first; item < end; item++)
        trial->visits[item]++;
    if (first == 0)
        *trial->first_part = end;
    simulated_seconds +=
        (time_t)(end - first) * (p->device == trial->slow_thread ? SLOW_SECONDS_PER_ITEM : FAST_SECONDS_PER_ITEM);
    ++*trial->begun;
    for (int polls = 0; *trial->begun < trial->threads_to_meet; polls++) {
        REQUIRE(polls < 1000000);
        usleep(100);
    }
}

/* Returns the size of the first part. */
static int run_split(BatchSplit *split, Pass *whole, int items, const int32_t *offsets, int slow_thread,
                     int threads_to_meet)
{
    atomic_int begun = 0, visits[MOST_ITEMS] = {0};
    int first_part = 0;
    const Trial trial = {whole->device->subdevices[slow_thread], threads_to_meet, &begun, visits, &first_part};
    Error err;
    expect_ok(batch_split_run(split, whole, items, offsets, visit, &trial, &err), &err);
    for (int item = 0; item < MOST_ITEMS; item++)
        assert_int_equal(visits[item], item < items);
    return first_part;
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
        BatchSplit split = batch_split_create(device, TYPE_F32, threads % 2 ? SMALL_WEIGHTS : LARGE_WEIGHTS);
        for (int run = 0; run < 60; run++) {
            const int items = 1 + (int)random_below(&random, run % 3 ? 40 : MOST_ITEMS);
            int32_t offsets[MOST_ITEMS + 1] = {0};
            for (int i = 0; i < items; i++)
                offsets[i + 1] = offsets[i] + 1 + (int)random_below(&random, 30);
            run_split(&split, &whole, items, run % 2 ? offsets : NULL, run / 20 % threads, 1);
        }
        batch_split_free(&split);
        pass_free(&whole);
        device_close(device);
    }
}

static void a_slow_core_gets_fewer_rows_while_it_is_slow(void **state)
{
    (void)state;
    enum { ROWS = 100, MOST_RUNS = 20, BOTH = 2 };
    Error err;
    Device *device = device_open_cpu(2, &err);
    expect_ok(device, &err);
    Pass whole = pass_create(device, TYPE_F32);
    BatchSplit split = batch_split_create(device, TYPE_F32, SMALL_WEIGHTS);
    int first_part = run_split(&split, &whole, ROWS, NULL, 1, BOTH);
    assert_int_equal(first_part, ROWS / 2);
    for (int run = 0; run < MOST_RUNS && first_part < 70; run++)
        first_part = run_split(&split, &whole, ROWS, NULL, 1, BOTH);
    assert_true(first_part >= 70);
    /* A tenth of the speed, but it keeps enough rows to be timed by; and the fast thread takes no more at once. */
    for (int run = 0; run < 20; run++)
        assert_true(run_split(&split, &whole, ROWS, NULL, 1, BOTH) < 90);
    assert_true(run_split(&split, &whole, 2 * MOST_ROWS, NULL, 1, BOTH) <= MOST_ROWS);
    for (int run = 0; run < MOST_RUNS && first_part > 30; run++)
        first_part = run_split(&split, &whole, ROWS, NULL, 0, BOTH);
    assert_true(first_part <= 30);
    batch_split_free(&split);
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
