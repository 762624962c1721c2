#include "core/base/caller.h"

#include "core/base/clock.h"

#include <locale.h>
#include <setjmp.h>
#include <stdio.h>

typedef struct Frame {
    Caller *caller;
    char *fault;
    jmp_buf exit;
} Frame;

static _Thread_local Frame *innermost;

static bool run_in(Frame *frame, void (*work)(void *), void *argument)
{
    if (setjmp(frame->exit))
        return false;
    work(argument);
    return true;
}

bool caller_run(Caller *caller, void (*work)(void *), void *argument, char fault[FAULT_SIZE])
{
    Frame frame = {caller, fault}, *outer = innermost;
    /* glibc allocates nothing for this locale, so the call cannot fail. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), previous = uselocale(plain);
    innermost = &frame;
    const bool ok = run_in(&frame, work, argument);
    innermost = outer;
    uselocale(previous);
    freelocale(plain);
    return ok;
}

Caller *caller_current(void)
{
    return innermost ? innermost->caller : NULL;
}

void caller_abandon(const char *fault)
{
    if (!innermost)
        return;
    snprintf(innermost->fault, FAULT_SIZE, "%s", fault);
    longjmp(innermost->exit, 1);
}

bool caller_has_cancelled(void)
{
    return innermost && innermost->caller->cancelled;
}

bool caller_sleep(double seconds)
{
    const double until = clock_seconds() + seconds;
    while (!caller_has_cancelled() && clock_seconds() < until)
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    return !caller_has_cancelled();
}

const char *option_dash(void)
{
    return innermost ? "" : "-";
}

const char *spell_options(const char *format, char *room, size_t size)
{
    if (!innermost)
        return format;
    size_t length = 0;
    bool is_quoted = false;
    for (const char *at = format; *at; at++) {
        const bool begins_word = at == format || at[-1] == ' ' || at[-1] == '(';
        is_quoted ^= *at == '`';
        if (*at == '-' && begins_word && !is_quoted && (at[1] == '%' || (at[1] >= 'a' && at[1] <= 'z')))
            continue;
        if (length + 1 == size)
            return format;
        room[length++] = *at;
    }
    room[length] = '\0';
    return room;
}
