/* Runs the rclone program: without a shell, with no terminal to ask on, and under our own deadline. */
#pragma once

#include "core/base/bytes.h"

#include <stdatomic.h>

/* Lets another thread watch work on slow storage, and call it off. */
typedef struct Transfer {
    atomic_bool cancelled;
    _Atomic double progressed; /* when something last moved, by clock_seconds() */
} Transfer;

enum { RCLONE_NO_FOLDER = 3 };

typedef struct RcloneCall {
    const char *const *words; /* ends with NULL */
    Span input;
    Buffer *output; /* optional; appended to */
    Transfer *transfer;
    int status; /* result: rclone's exit status, or -1 if it had none */
} RcloneCall;

/* It is given up once nothing has moved for two minutes. The message is rclone's own, and lacks the file. */
bool rclone_run(RcloneCall *call, Error *err);
