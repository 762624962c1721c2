/* Background threads, and the thread pool. */
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

#include <pthread.h>

/* Like pthread_create, but the new thread blocks all signals. So they go to the main thread, and a write to a closed
 * pipe fails with EPIPE. */
int thread_start(pthread_t *thread, void *(*function)(void *), void *argument);

typedef struct ThreadPool ThreadPool;

/* `thread` is in [0, pool_size), and no two tasks that run at the same time share it. */
typedef void TaskFunction(void *context, int task, int thread);

/* `threads` counts the caller; 0 asks for usable_cores(). Workers block all signals. */
ThreadPool *pool_create(int threads, Error *err);
void pool_free(ThreadPool *pool);
int pool_size(const ThreadPool *pool);

/* Runs tasks 0 to count - 1, also on the calling thread, and returns when all are done. One caller at a time. Thread i
 * starts with the i-th equal range of the tasks, and then steals from the other ranges. */
void pool_run(ThreadPool *pool, int count, TaskFunction *function, void *context);
