#include "cmd/signals.h"

#include "cmd/logging.h"
#include "core/base/memory.h"
#include "core/base/stop.h"
#include "core/io/file.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

void signals_exit(int number)
{
    output_remove_unfinished();
    if (number == SIGINT) {
        signal(number, SIG_DFL);
        raise(number);
    }
    _exit(ERROR_SIGNAL + number);
}

/* Only a second Ctrl-C abandons the save: service managers and closed pipes repeat their signals by themselves. */
static void on_stop_signal(int number)
{
    static const char notice[] = "\nferry: stopping once the work so far is saved; a second Ctrl-C would lose it\n";
    static volatile sig_atomic_t interrupts, acknowledged;
    if (!stop_is_polled() || (number == SIGINT && interrupts++))
        signals_exit(number);
    stop_request(STOP_SIGNAL, number);
    if (number != SIGPIPE && log_rank() == 0 && !acknowledged++) {
        int before = errno;
        ssize_t written = write(STDERR_FILENO, notice, sizeof notice - 1);
        (void)written;
        errno = before;
    }
}

void signals_install(void)
{
    /* SIGUSR1 is the one that mpirun and Slurm pass on without a SIGKILL to follow. */
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGUSR1};
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_NODEFER | SA_RESTART}, inherited;
        sigfillset(&action.sa_mask);
        sigdelset(&action.sa_mask, SIGINT);
        /* nohup works by ignoring SIGHUP, so what is ignored stays ignored. */
        if (sigaction(stopping[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(stopping[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN);
}
