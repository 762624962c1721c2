#include "cmd/signals.h"

#include "core/memory.h"
#include "data/file.h"

#include <signal.h>
#include <unistd.h>

enum { EXIT_SIGNAL_BASE = 128 };

static void stop(int number)
{
    output_remove_unfinished();
    /* A shell leaves its loop or script on Ctrl-C only if the program died of the signal. It reports 128 + N too. */
    if (number == SIGINT) {
        signal(number, SIG_DFL);
        raise(number);
    }
    _exit(EXIT_SIGNAL_BASE + number);
}

void signals_install(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        struct sigaction action = {.sa_handler = stop, .sa_flags = SA_NODEFER}, inherited;
        sigfillset(&action.sa_mask);
        sigdelset(&action.sa_mask, SIGINT);
        /* nohup works by ignoring SIGHUP, so what is ignored stays ignored. */
        if (sigaction(stopping[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(stopping[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN);
}
