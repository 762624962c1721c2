#include "core/base/stop.h"

#include "core/base/clock.h"

#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { CAUSE_BITS = 8 };

static atomic_int request; /* the cause, and above it the signal's number */
static atomic_bool polled, save_requested;
static _Atomic double deadline = INFINITY, margin;

void stop_request(StopCause cause, int signal_number)
{
    int none = STOP_NONE;
    atomic_compare_exchange_strong(&request, &none, (int)cause | signal_number << CAUSE_BITS);
}

StopCause stop_cause(void)
{
    if (isfinite(deadline) && clock_seconds() >= deadline - margin)
        stop_request(STOP_TIME_LIMIT, 0);
    return request & ((1 << CAUSE_BITS) - 1);
}

int stop_signal(void)
{
    return request >> CAUSE_BITS;
}

void stop_reset(void)
{
    deadline = INFINITY; /* first, or a poll could renew the request */
    margin = 0;
    request = STOP_NONE;
    polled = save_requested = false;
}

void stop_set_polling(bool polling)
{
    polled = polling;
}

bool stop_is_polled(void)
{
    return polled;
}

void stop_set_deadline(double when)
{
    double present = deadline;
    while (when < present && !atomic_compare_exchange_weak(&deadline, &present, when))
        continue;
}

void stop_set_margin(double seconds)
{
    margin = seconds;
}

double stop_deadline(void)
{
    return deadline;
}

void stop_request_save(void)
{
    save_requested = true;
}

bool stop_take_save_request(void)
{
    return atomic_exchange(&save_requested, false);
}

bool fail_stopped(Error *err, const char *outcome, ...)
{
    char text[sizeof err->message];
    va_list args;
    va_start(args, outcome);
    vsnprintf(text, sizeof text, outcome, args);
    va_end(args);
    StopCause cause = stop_cause();
    int number = stop_signal();
    if (cause == STOP_SIGNAL)
        error_set(err, ERROR_SIGNAL + number, "stopped by SIG%s %s", sigabbrev_np(number), text);
    else if (cause == STOP_LOST_RANK)
        error_set(err, ERROR_FAILED, "stopped %s", text);
    else
        error_set(err, ERROR_OUT_OF_TIME, "stopped by %s %s", cause == STOP_TIME_LIMIT ? "-max_time" : "a spot notice",
                  text);
    return false;
}
