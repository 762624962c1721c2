#include "core/base/threads.h"

#include "core/base/caller.h"
#include "core/base/memory.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A job is one call of pool_run. A search step is a hundred jobs of microseconds each, and waking a sleeping thread
 * costs more than one of them. So an idle thread spins, then yields its core, and sleeps only when no job has come for
 * about a millisecond. */
enum { SPINS = 256, YIELDS = 2048 };

/* Against false sharing. Processors fetch cache lines in pairs. */
typedef char Padding[128 - sizeof(uint64_t)];

typedef struct Worker {
    ThreadPool *pool;
    pthread_t thread;
    int index;
} Worker;

/* Each thread has its own range of the tasks, so that consecutive jobs find their rows in the same core's cache. One
 * that finishes early steals from the other ranges. A job waits for its tasks, never for a thread that took none. */
typedef struct TaskRange {
    _Atomic uint64_t range; /* the next task in the low half, the end in the high half */
    Padding padding;
} TaskRange;

struct ThreadPool {
    int size, started;
    Worker *workers;
    TaskRange *ranges;
    Padding before_unfinished;
    atomic_int unfinished;
    Padding before_job; /* idle threads spin on what follows */
    TaskFunction *function;
    void *context;
    atomic_uint generation;
    atomic_int sleepers;
    atomic_bool closing;
    pthread_mutex_t lock;
    pthread_cond_t wake;
};

static void spin_or_yield(int attempt)
{
    if (attempt >= SPINS) {
        sched_yield();
        return;
    }
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* YIELD does nothing on a core without hyperthreads, and this stalls as PAUSE does */
#endif
}

/* The owner takes from the front, and other threads steal from the back. Returns -1 when the range is empty. */
static int take_task(TaskRange *tasks, bool owner)
{
    uint64_t range = atomic_load(&tasks->range);
    while ((uint32_t)range < range >> 32)
        if (atomic_compare_exchange_weak(&tasks->range, &range, owner ? range + 1 : range - (1ULL << 32)))
            return owner ? (int)(uint32_t)range : (int)(range >> 32) - 1;
    return -1;
}

static void run_tasks(ThreadPool *pool, int thread)
{
    for (int i = 0; i < pool->size; i++) {
        TaskRange *tasks = &pool->ranges[thread + i < pool->size ? thread + i : thread + i - pool->size];
        int done = 0;
        for (int task; (task = take_task(tasks, i == 0)) >= 0; done++)
            pool->function(pool->context, task, thread);
        if (done)
            atomic_fetch_sub(&pool->unfinished, done);
    }
}

static void await_job(ThreadPool *pool, unsigned seen)
{
    for (int attempt = 0; attempt < SPINS + YIELDS; attempt++) {
        if (atomic_load(&pool->generation) != seen)
            return;
        spin_or_yield(attempt);
    }
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    while (atomic_load(&pool->generation) == seen)
        pthread_cond_wait(&pool->wake, &pool->lock);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->lock);
}

static void wake_workers(ThreadPool *pool)
{
    atomic_fetch_add(&pool->generation, 1);
    if (atomic_load(&pool->sleepers)) {
        pthread_mutex_lock(&pool->lock);
        pthread_cond_broadcast(&pool->wake);
        pthread_mutex_unlock(&pool->lock);
    }
}

static void *worker_main(void *argument)
{
    const Worker *worker = argument;
    ThreadPool *pool = worker->pool;
    for (;;) {
        unsigned seen = atomic_load(&pool->generation);
        if (atomic_load(&pool->closing))
            return NULL;
        run_tasks(pool, worker->index);
        await_job(pool, seen);
    }
}

static void run_job(ThreadPool *pool, int count, TaskFunction *function, void *context)
{
    pool->function = function;
    pool->context = context;
    /* Stores in the default order would each wait for their cache line before the next began. */
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    for (uint64_t i = 0, size = pool->size; i < size; i++)
        atomic_store_explicit(&pool->ranges[i].range, count * i / size | (count * (i + 1) / size) << 32,
                              memory_order_release);
    wake_workers(pool);
    run_tasks(pool, 0);
    for (int attempt = 0; atomic_load(&pool->unfinished); attempt += attempt < SPINS)
        spin_or_yield(attempt);
}

/* A job for a caller (caller.h). A task that is abandoned abandons the caller's work too, once no other is running. */
typedef struct CallerJob {
    Caller *caller;
    TaskFunction *function;
    void *context;
    atomic_bool failed;
    char fault[FAULT_SIZE];
} CallerJob;

typedef struct CallerTask {
    const CallerJob *job;
    int task, thread;
} CallerTask;

static void call_task(void *argument)
{
    const CallerTask *own = argument;
    own->job->function(own->job->context, own->task, own->thread);
}

static void run_caller_task(void *context, int task, int thread)
{
    CallerJob *job = context;
    char fault[FAULT_SIZE];
    if (!job->failed && !caller_run(job->caller, call_task, &(CallerTask){job, task, thread}, fault) &&
        !atomic_exchange(&job->failed, true))
        memcpy(job->fault, fault, sizeof fault);
}

void pool_run(ThreadPool *pool, int count, TaskFunction *function, void *context)
{
    if (count <= 1 || pool->size == 1) {
        for (int task = 0; task < count; task++)
            function(context, task, 0);
    } else if (!caller_current()) {
        run_job(pool, count, function, context);
    } else {
        CallerJob job = {caller_current(), function, context};
        run_job(pool, count, run_caller_task, &job);
        if (job.failed)
            caller_abandon(job.fault);
    }
}

int thread_start(pthread_t *thread, void *(*function)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = pthread_create(thread, NULL, function, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

ThreadPool *pool_create(int threads, Error *err)
{
    REQUIRE(threads >= 0 && threads <= MAX_THREADS);
    ThreadPool *pool = mem_alloc(1, sizeof *pool);
    pool->size = threads ? threads : usable_cores();
    pool->workers = mem_alloc(pool->size, sizeof *pool->workers);
    pool->ranges = mem_alloc(pool->size, sizeof *pool->ranges);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);

    int status = 0;
    while (pool->started < pool->size - 1 && status == 0) {
        Worker *worker = &pool->workers[pool->started];
        *worker = (Worker){.pool = pool, .index = pool->started + 1};
        status = thread_start(&worker->thread, worker_main, worker);
        pool->started += status == 0;
    }
    if (status == 0)
        return pool;
    error_set(err, ERROR_FAILED, "cannot start %d threads: %s; lower -threads", pool->size, strerror(status));
    pool_free(pool);
    return NULL;
}

void pool_free(ThreadPool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->closing, true);
    wake_workers(pool);
    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
    free(pool->ranges);
    free(pool->workers);
    free(pool);
}

int pool_size(const ThreadPool *pool)
{
    return pool->size;
}
