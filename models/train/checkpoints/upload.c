#include "models/train/checkpoints/upload.h"

#include "core/base/clock.h"
#include "core/base/log.h"

#include <stdlib.h>

static bool is_parcel(const Saved *saved, const Parcel *parcel)
{
    return saved && saved->size == parcel->size && saved->label.health >= HEALTH_PRESUMED &&
           saved->label.checksum == parcel->checksum;
}

/* Another machine may have taken the name meanwhile. The next attempt then goes beside it. */
static bool confirm(Shelf *shelf, const char *name, const Parcel *parcel, Error *err)
{
    if (!shelf_refresh(shelf, err))
        return false;
    Saved *saved = shelf_find(shelf, name);
    if (saved && !shelf_read_label(shelf, saved, err))
        return false;
    if (!is_parcel(saved, parcel))
        return fail(err, "%s%s: is %s after the copy", shelf->folder, name, saved ? "another file" : "not there");
    saved->label.health = HEALTH_SOUND;
    return true;
}

static bool deliver_as(Shelf *shelf, const Retention *retention, const Parcel *parcel, const char *name, bool *copied,
                       Error *err)
{
    const Error failure = *err;
    Saved *holder = shelf_find(shelf, name);
    if (holder && !shelf_read_label(shelf, holder, err))
        return false;
    *copied = !is_parcel(holder, parcel);
    if (!*copied && holder->label.health == HEALTH_SOUND)
        return true;
    /* Replaced, it would fill Drive's trash; and some mounts replace nothing. */
    if (holder && holder->label.health == HEALTH_DAMAGED && !shelf_remove(shelf, holder, err))
        return false;
    if (*copied && parcel->may_thin)
        retention_make_room(retention, shelf, parcel->size, parcel->failures, &failure);
    return shelf_put(shelf, parcel->path, name, !*copied, err) && confirm(shelf, name, parcel, err);
}

bool deliver(Shelf *shelf, const Retention *retention, const Parcel *parcel, double *seconds, Error *err)
{
    const double started = clock_seconds();
    char *name = shelf_refresh(shelf, err) ? retention_place(retention, shelf, parcel->step, err) : NULL;
    bool copied = false, ok = name && deliver_as(shelf, retention, parcel, name, &copied, err);
    *seconds = copied ? clock_seconds() - started : 0;
    if (ok && copied)
        log_info("Checkpoint %s%s has %s, after %.1f s.", shelf->folder, name,
                 shelf->kind >= STORAGE_CACHED ? "reached the mount, which uploads it later" : "arrived", *seconds);
    free(name);
    return ok;
}
