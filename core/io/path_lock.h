/* Keeps two processes on one machine from writing to one path. The lock leaves no file, and ends with the process. */
#pragma once

#include "core/base/error.h"

typedef struct PathLock {
    bool held;
    long other_process; /* the last one that was seen to hold the lock, or 0 */
    int folder;
} PathLock;

/* Waits up to `seconds` for another holder, and fails if that keeps the lock. The file need not exist. Where its
 * folder does not exist or has no locks, this succeeds and holds nothing. */
bool path_lock_output(PathLock *lock, const char *path, double seconds, Error *err);
/* Harmless on a zeroed lock. */
void path_unlock(PathLock *lock);
