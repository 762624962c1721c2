/* Runs the rclone program: without a shell, with no terminal to prompt on, and under our own timeout. */
#pragma once

#include "core/base/bytes.h"

#include <stdatomic.h>

/* Lets another thread monitor a transfer to or from slow storage, and cancel it. */
typedef struct Transfer {
    atomic_bool cancelled;
    _Atomic double progressed; /* the time of the last progress, by clock_seconds() */
} Transfer;

enum { RCLONE_NO_FOLDER = 3 };

typedef struct RcloneCall {
    const char *const *args; /* ends with NULL */
    Span input;
    Buffer *output; /* optional; appended to */
    Transfer *transfer;
    int status; /* result: rclone's exit status, or -1 if it had none */
} RcloneCall;

/* Fails after two minutes without progress. The error is rclone's own message, and does not name the file. */
bool rclone_run(RcloneCall *call, Error *err);
