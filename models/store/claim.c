#include "models/store/claim.h"

#include "core/clock.h"

#include <fcntl.h>
#include <unistd.h>

/* A command that was killed a moment ago may still be giving back its memory. */
enum { PATIENCE_SECONDS = 3, PAUSE_MICROSECONDS = 50000, PROCESS_BITS = 23 };

/* A claim is a shared lock on a range of the folder. The stem says where the range starts, and its length is the
 * holder's process number. */
static struct flock range_of(const char *stem, short type)
{
    const uint64_t place = span_hash(span_of(stem), 0) >> (PROCESS_BITS + 2);
    return (struct flock){.l_type = type, .l_start = (off_t)(place << PROCESS_BITS), .l_len = getpid()};
}

/* Or 0. */
static long other_holder(int folder, const char *stem)
{
    struct flock range = range_of(stem, F_WRLCK);
    return fcntl(folder, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK ? (long)range.l_len : 0;
}

bool claim_take(Claim *claim, const Shelf *disk, const char *prefix, Error *err)
{
    const int folder = open(disk->folder[0] ? disk->folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *claim = (Claim){.held = folder >= 0, .folder = folder};
    if (!claim->held)
        return true;
    const double deadline = clock_seconds() + PATIENCE_SECONDS;
    while (other_holder(folder, disk->stem) && clock_seconds() < deadline) {
        claim->contested = true;
        usleep(PAUSE_MICROSECONDS);
    }
    /* Of two that come at once, at least one sees the other. */
    struct flock range = range_of(disk->stem, F_RDLCK);
    const long other = fcntl(folder, F_OFD_SETLK, &range) == 0 ? other_holder(folder, disk->stem) : 0;
    if (!other)
        return true;
    claim->contested = true;
    claim_drop(claim);
    return fail(err, "%s: process %ld is still training there; stop it first, or give another -save_model", prefix,
                other);
}

void claim_drop(Claim *claim)
{
    if (claim->held)
        close(claim->folder);
    claim->held = false;
}
