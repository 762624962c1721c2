/* A copy of the log in a file. Storage that is slow or fails holds up no work, and the lines follow when it is back. */
#pragma once

#include "core/base/error.h"

/* Appends the lines of at least `level` from now on, in place of any earlier log file. */
bool log_file_open(const char *path, int level, Error *err);
void log_file_close(void);
