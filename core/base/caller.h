/* Work for a program that calls ferry through its public API. Where ferry is a guest in the process, what the `ferry`
 * program sets once for all threads belongs to one caller: the log, progress and cancelling. Inside caller_run, also:
 *
 *   - running out of memory, or a broken invariant, ends the work and not the process;
 *   - the locale is "C", whatever the program has set;
 *   - messages name options as the API does, without a dash.
 *
 * A thread pool runs its tasks for the caller of pool_run. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { FAULT_SIZE = 256 };

/* All may be zero. */
typedef struct Caller {
    void (*log)(void *context, int level, const char *message); /* as in log.h */
    void *context;
    _Atomic double progress; /* of the work that reported last, from 0 to 1 */
    atomic_bool cancelled;
} Caller;

/* Returns false, with the cause in `fault`, if the work was abandoned. What it had allocated is then lost, the locks
 * that it held stay locked, and the objects that it was changing must not be used or freed. */
bool caller_run(Caller *caller, void (*work)(void *), void *argument, char fault[FAULT_SIZE]);
/* This thread's, or NULL outside caller_run. */
Caller *caller_current(void);
/* Abandons the work of the innermost caller_run. Returns only if there is none. */
void caller_abandon(const char *fault);

bool caller_has_cancelled(void);
/* Returns false as soon as the caller has cancelled. */
bool caller_sleep(double seconds);

/* What goes before an option's name: "-" on the command line, and nothing for a caller. */
const char *option_dash(void);
/* Returns the printf format of a message. For a caller that is a copy in `room`, without the dash of each option
 * outside `backquotes`. So an option must be in the format, and what a message quotes is never changed. */
const char *spell_options(const char *format, char *room, size_t size);
