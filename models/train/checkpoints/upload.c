#include "models/train/checkpoints/upload.h"

#include "core/base/clock.h"
#include "core/base/log.h"

#include <stdlib.h>

static bool is_parcel(const CheckpointEntry *saved, const Upload *upload)
{
    return saved && saved->size == upload->size && saved->label.health >= HEALTH_PRESUMED &&
           saved->label.checksum == upload->checksum;
}

/* Another machine may have taken the name meanwhile. The next attempt then goes beside it. */
static bool confirm(CheckpointDir *dir, const char *name, const Upload *upload, Error *err)
{
    if (!checkpoint_dir_refresh(dir, err))
        return false;
    CheckpointEntry *saved = checkpoint_dir_find(dir, name);
    if (saved && !checkpoint_dir_read_summary(dir, saved, err))
        return false;
    if (!is_parcel(saved, upload))
        return fail(err, "%s%s: is %s after the copy", dir->folder, name, saved ? "another file" : "not there");
    saved->label.health = HEALTH_SOUND;
    return true;
}

static bool deliver_as(CheckpointDir *dir, const Retention *retention, const Upload *upload, const char *name,
                       bool *copied, Error *err)
{
    const Error failure = *err;
    CheckpointEntry *holder = checkpoint_dir_find(dir, name);
    if (holder && !checkpoint_dir_read_summary(dir, holder, err))
        return false;
    *copied = !is_parcel(holder, upload);
    if (!*copied && holder->label.health == HEALTH_SOUND)
        return true;
    /* Replaced, it would fill Drive's trash; and some mounts replace nothing. */
    if (holder && holder->label.health == HEALTH_DAMAGED && !checkpoint_dir_remove(dir, holder, err))
        return false;
    if (*copied && upload->may_prune_for_space)
        retention_make_room(retention, dir, upload->size, upload->failures, &failure);
    return checkpoint_dir_put(dir, upload->path, name, !*copied, err) && confirm(dir, name, upload, err);
}

bool deliver(CheckpointDir *dir, const Retention *retention, const Upload *upload, double *seconds, Error *err)
{
    const double started = clock_seconds();
    char *name = checkpoint_dir_refresh(dir, err) ? retention_place(retention, dir, upload->step, err) : NULL;
    bool copied = false, ok = name && deliver_as(dir, retention, upload, name, &copied, err);
    *seconds = copied ? clock_seconds() - started : 0;
    if (ok && copied)
        log_info("Checkpoint %s%s has %s, after %.1f s.", dir->folder, name,
                 dir->kind >= STORAGE_CACHED ? "reached the mount, which uploads it later" : "arrived", *seconds);
    free(name);
    return ok;
}
