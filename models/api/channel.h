/* The two queues between a job and its translator's thread: segments one way, and results the other. For the
 * scheduler, a channel is a source. */
#pragma once

#include "models/api/result.h"
#include "models/translate/scheduler.h"

/* What a translator's thread shares with all of its channels. No one allocates or waits for work under its lock. */
typedef struct Exchange {
    pthread_mutex_t lock;
    pthread_cond_t to_worker, to_jobs;
    TAILQ_HEAD(, Channel) channels; /* those that the thread has yet to let go of, oldest first */
    bool is_closed;
    ferry_status status; /* once it is closed, what its jobs end with */
    ferry_error error;
} Exchange;

typedef struct Channel Channel;

/* For the job. Only channel_cancel and channel_progress may run beside another of these. */

/* Takes over the glossary, which may be NULL, and the languages. One that is empty leaves the
 * translator's in force. */
Channel *channel_open(Exchange *exchange, Glossary *glossary, char *const languages[SIDE_COUNT]);
void channel_close(Channel *channel);
const char *channel_language(const Channel *channel, Side side);
/* Copies the segment, and gives it the channel's languages and glossary. */
ferry_status channel_put(Channel *channel, const Segment *segment, ferry_error *error);
/* Waits until `deadline` by clock_seconds, which may be infinite. With FERRY_OK, the result is the caller's. */
ferry_status channel_take(Channel *channel, double deadline, Result **result, ferry_error *error);
/* FERRY_OK unless the channel has ended. */
ferry_status channel_check(Channel *channel, ferry_error *error);
/* Ends it with this status, unless it has ended already, and drops its results. */
void channel_cancel(Channel *channel, ferry_status status, const char *message);
double channel_progress(Channel *channel);

/* For the translator's thread. */

/* Waits until a step has something to do, and gives the scheduler the new channels. False once the exchange is closed.
 */
bool exchange_await_work(Exchange *exchange, Scheduler *scheduler);
/* After the last step. It does not touch the scheduler, which may be broken. */
void exchange_release_channels(Exchange *exchange);

/* For any thread. */

void exchange_init(Exchange *exchange);
void exchange_destroy(Exchange *exchange);
/* Only the first call counts. */
void exchange_close(Exchange *exchange, ferry_status status, const char *message);
