/* From the library's errors to the public ones. */
#pragma once

#include "core/base/error.h"
#include "models/api/ferry.h"

#include <stdio.h>

static inline ferry_status status_of(const Error *err)
{
    return err->kind == ERROR_USAGE ? FERRY_MISUSE : FERRY_ERROR;
}

/* Returns the status. `error` may be NULL. */
static inline ferry_status report(ferry_error *error, ferry_status status, const char *message)
{
    if (error)
        snprintf(error->message, sizeof error->message, "%s", message);
    return status;
}

static inline ferry_status report_error(ferry_error *error, const Error *err)
{
    return report(error, status_of(err), err->message);
}
