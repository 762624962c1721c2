/* Environment variables. One that is empty counts as unset. */
#pragma once

#include <stdlib.h>

static inline const char *getenv_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && value[0] ? value : fallback;
}
