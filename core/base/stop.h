/* Cancellation: a request to stop early, from a signal, a time limit, a cloud provider's spot notice or a lost rank.
 * Work that has something to save polls for it, saves, and fails with fail_stopped. There is one request for the whole
 * process, and only the host program or the features that it turns on make it. Safe from any thread. */
#pragma once

#include "core/base/error.h"

typedef enum StopCause { STOP_NONE, STOP_SIGNAL, STOP_TIME_LIMIT, STOP_SPOT_NOTICE, STOP_LOST_RANK } StopCause;

/* Only the first request counts. Safe in a signal handler. */
void stop_request(StopCause cause, int signal_number);
/* Cheap enough to call before every kernel. */
StopCause stop_cause(void);
/* The signal's number, or 0 if the cause is no signal. */
int stop_signal(void);
/* Clears the request, the deadline and all else here, so that new work can run after a stop. */
void stop_reset(void);

/* Whether running work polls stop_cause. If none does, the host's signal handler should end the program at once. */
void stop_set_polling(bool polling);
bool stop_is_polled(void);

/* When the work must have ended, by clock_seconds(); infinite until set. A deadline later than the current one is
 * ignored. STOP_TIME_LIMIT is requested `margin` seconds before it. */
void stop_set_deadline(double when);
void stop_set_margin(double seconds);
double stop_deadline(void);

/* Asks the work to save once and continue, as when the machine is at raised risk. */
void stop_request_save(void);
bool stop_take_save_request(void);

/* Leaves "stopped by CAUSE" and `outcome` in the error, with the exit status of the stop. Returns false. */
bool fail_stopped(Error *err, const char *outcome, ...) PRINTF_LIKE(2);
