/* Background threads, and the thread pool. */
#pragma once

#include "core/base/error.h"

#include <pthread.h>

/* Like pthread_create, for a thread that takes no signals: they go to the main thread, and to this one a closed pipe is
 * a failed write. */
int thread_start(pthread_t *thread, void *(*function)(void *), void *argument);

enum { MAX_THREADS = 1024 };

typedef struct ThreadPool ThreadPool;

/* `thread` is in [0, pool_size), and no two tasks that run at the same time share it. */
typedef void TaskFunction(void *context, int task, int thread);

/* `threads` counts the caller; 0 asks for usable_cores(). Workers block all signals. */
ThreadPool *pool_create(int threads, Error *err);
void pool_free(ThreadPool *pool);
int pool_size(const ThreadPool *pool);

/* Runs tasks 0 to count - 1, also on the calling thread, and returns when all are done. One caller at a time.
 * Thread i starts on the i-th equal run of the tasks, and then helps the others. */
void pool_run(ThreadPool *pool, int count, TaskFunction *function, void *context);
