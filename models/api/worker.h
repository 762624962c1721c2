/* An open translator: the thread that loads its model, and then runs the scheduler over its jobs' channels. All work
 * on the model happens on that thread, inside caller_run. */
#pragma once

#include "core/base/caller.h"
#include "models/api/channel.h"
#include "models/translate/setup.h"

#include <sys/types.h>

struct ferry_translator {
    Caller caller;
    pid_t process;         /* that has the thread */
    atomic_int references; /* the program's, until ferry_close, and one for each job */
    pthread_t thread;
    Exchange exchange;

    /* These do not change once it is open. */
    char *languages[SIDE_COUNT]; /* each may be NULL */
    size_t read_ahead;

    /* Only the thread uses these. */
    LoadedTranslator loaded;
    Scheduler scheduler;
};

/* Fails for NULL, and in the child of a fork. */
ferry_status worker_check(const ferry_translator *translator, ferry_error *error);
/* Drops a reference. */
void worker_release(ferry_translator *translator);
