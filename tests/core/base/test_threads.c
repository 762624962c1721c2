#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/threads.h"
#include "core/io/file.h"
#include "tests/support/support.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MAX_TASKS = 100, LARGEST_POOL = 5 };

/* `runs` is not atomic: the pool itself has to publish what its tasks wrote. */
typedef struct Counters {
    int threads, runs[MAX_TASKS];
    atomic_int busy[LARGEST_POOL], faults, arrived;
} Counters;

static ThreadPool *create(int threads)
{
    Error err;
    ThreadPool *pool = pool_create(threads, &err);
    expect_ok(pool, &err);
    return pool;
}

static void count_run(void *context, int task, int thread)
{
    Counters *counters = context;
    if (thread < 0 || thread >= counters->threads || counters->busy[thread]++) {
        counters->faults++;
        return;
    }
    for (volatile int i = 0; i < task % 7 * 50; i++)
        continue;
    counters->runs[task]++;
    counters->busy[thread]--;
}

static void every_task_runs_once(void **state)
{
    (void)state;
    Random random = {1};
    for (int threads = 1; threads <= LARGEST_POOL; threads++) {
        ThreadPool *pool = create(threads);
        assert_int_equal(pool_size(pool), threads);
        for (int round = 0; round < 20000; round++) {
            Counters counters = {threads};
            const int count = (int)random_below(&random, round % 8 ? 8 : MAX_TASKS);
            pool_run(pool, count, count_run, &counters);
            assert_int_equal(counters.faults, 0);
            for (int task = 0; task < MAX_TASKS; task++)
                expect(counters.runs[task] == (task < count), "task %d of %d ran %d times", task, count,
                       counters.runs[task]);
        }
        pool_free(pool);
    }
}

/* Ends only if every thread takes one task, or after half a minute. */
static void wait_for_all(void *context, int task, int thread)
{
    (void)task;
    Counters *counters = context;
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    counters->faults += sigismember(&blocked, SIGUSR1) != (thread > 0);
    counters->arrived++;
    for (int waited = 0; counters->arrived < counters->threads && waited < 30000; waited++)
        usleep(1000);
    counters->faults += counters->arrived < counters->threads;
}

static void workers_wake_from_sleep_and_block_signals(void **state)
{
    (void)state;
    ThreadPool *pool = create(LARGEST_POOL);
    for (int pause = 0; pause < 300000; pause = 3 * pause + 100) {
        usleep(pause);
        Counters counters = {LARGEST_POOL};
        pool_run(pool, LARGEST_POOL, wait_for_all, &counters);
        assert_int_equal(counters.faults, 0);
    }
    pool_free(pool);
}

static void the_default_size_follows_the_affinity_mask(void **state)
{
    (void)state;
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_in_range(usable_cores(), 1, CPU_COUNT(&all));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    ThreadPool *pool = create(0);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_int_equal(pool_size(pool), 1);
    pool_free(pool);
}

static void set_limit(const char *name, const char *contents)
{
    Error err;
    expect_ok(path_make_folders(scratch_path(name), &err), &err);
    scratch_file(name, span_of(contents));
}

static void cgroup_quotas(void **state)
{
    (void)state;
    static const struct {
        const char *contents;
        int cores;
    } limits[] = {{"200000 100000\n", 2},
                  {"150000 100000\n", 2},
                  {"1000 100000", 1},
                  {"max 100000\n", 0},
                  {"", 0},
                  {"100000 0\n", 0},
                  {"100000\n", 0},
                  {"99999999999999 1\n", MAX_THREADS}};
    const char *root = scratch_path("v2");
    assert_int_equal(cgroup_cores(root, "/"), 0);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        set_limit("v2/cpu.max", limits[i].contents);
        assert_int_equal(cgroup_cores(root, "/"), limits[i].cores);
    }

    /* The tightest on the way up counts, and nothing above the root. A container may not see its own group's name. */
    set_limit("cpu.max", "100000 100000\n");
    set_limit("v2/cpu.max", "800000 100000\n");
    set_limit("v2/a/cpu.max", "300000 100000\n");
    set_limit("v2/a/b/cpu.max", "500000 100000\n");
    set_limit("v2/a/c/cpu.max", "200000 100000\n");
    assert_int_equal(cgroup_cores(root, "/a/b"), 3);
    assert_int_equal(cgroup_cores(root, "/a/c"), 2);
    assert_int_equal(cgroup_cores(root, "/not/mounted"), 8);

    set_limit("v1/cpu.cfs_period_us", "100000\n");
    set_limit("v1/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cgroup_cores(scratch_path("v1"), "/"), 0);
    set_limit("v1/cpu.cfs_quota_us", "350000\n");
    assert_int_equal(cgroup_cores(scratch_path("v1"), "/"), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once), cmocka_unit_test(workers_wake_from_sleep_and_block_signals),
        cmocka_unit_test(the_default_size_follows_the_affinity_mask), cmocka_unit_test(cgroup_quotas)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
