/* The wish to stop early, from a signal, a time limit, a cloud provider's notice or a lost rank. Work that has
 * something to save polls for it, winds up and fails with the stop's exit status. All of it is safe from any thread. */
#pragma once

#include "core/base/error.h"

typedef enum StopCause { STOP_NONE, STOP_SIGNAL, STOP_TIME_LIMIT, STOP_SPOT_NOTICE, STOP_LOST_RANK } StopCause;

/* The first request is the one that counts. Safe in a signal handler. */
void stop_request(StopCause cause, int signal_number);
/* Cheap enough to ask before every kernel. */
StopCause stop_cause(void);
/* Its number, or 0 if the cause is no signal. */
int stop_signal(void);

/* While nobody is polling, a signal ends the program at once. */
void stop_set_polling(bool polling);
bool stop_is_polled(void);

/* When the program has to be gone, by clock_seconds(); infinite until set. A later deadline than the present one is
 * ignored. STOP_TIME_LIMIT comes `margin` seconds before it. */
void stop_set_deadline(double when);
void stop_set_margin(double seconds);
double stop_deadline(void);

/* For a warning of raised risk: save once, and carry on. */
void stop_request_save(void);
bool stop_take_save_request(void);

/* Leaves "stopped by CAUSE" and `outcome` in the error, with the exit status of the stop. Returns false. */
bool fail_stopped(Error *err, const char *outcome, ...) PRINTF_LIKE(2);
