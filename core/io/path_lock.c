#include "core/io/path_lock.h"

#include "core/base/bytes.h"
#include "core/base/clock.h"
#include "core/base/random.h"
#include "core/io/path.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_PAUSE_MICROSECONDS = 100000, PROCESS_BITS = 23 };

/* The lock is on a byte range of the folder, where only shared locks are possible. A hash of the file's name gives the
 * range's start, and its length is the holder's process id. */
static struct flock range_of(const char *name, short type)
{
    const uint64_t place = span_hash(span_of(name), 0) >> (PROCESS_BITS + 2);
    return (struct flock){.l_type = type, .l_start = (off_t)(place << PROCESS_BITS), .l_len = getpid()};
}

/* Takes the shared lock before it looks for others, so that of two processes that race, at least one sees the other. */
static bool try_lock(PathLock *lock, const char *name)
{
    struct flock own = range_of(name, F_RDLCK), other = range_of(name, F_WRLCK);
    if (fcntl(lock->folder, F_OFD_SETLK, &own) != 0 || fcntl(lock->folder, F_OFD_GETLK, &other) != 0 ||
        other.l_type == F_UNLCK)
        return true;
    lock->other_process = (long)other.l_len;
    own.l_type = F_UNLCK;
    fcntl(lock->folder, F_OFD_SETLK, &own);
    return false;
}

bool path_lock_output(PathLock *lock, const char *path, double seconds, Error *err)
{
    AUTO_FREE char *resolved = path_resolve(path), *folder = path_folder(resolved);
    *lock = (PathLock){.folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    lock->held = lock->folder >= 0;
    const double deadline = clock_seconds() + seconds;
    while (lock->held && !try_lock(lock, path_name(resolved))) {
        if (clock_seconds() >= deadline) {
            path_unlock(lock);
            return fail(err, "%s: process %ld is writing this too; wait for it, or choose another name", path,
                        lock->other_process);
        }
        usleep(random_fresh_seed() % MAX_PAUSE_MICROSECONDS); /* at random, so that two who wait do not collide again */
    }
    return true;
}

void path_unlock(PathLock *lock)
{
    if (lock->held)
        close(lock->folder);
    lock->held = false;
}
