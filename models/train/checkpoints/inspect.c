#include "models/train/checkpoints/inspect.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/train/checkpoints/lineage.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static CheckpointDir *checkpoint_dir_at(const char *prefix, Error *err)
{
    char *folder = path_folder(prefix);
    const bool is_local = !remote_is_address(prefix) || (strchr(prefix, '/') && path_exists(folder));
    free(folder);
    if (is_local)
        return storage_check_mounted(prefix, err) ? checkpoint_dir_at_path(prefix) : NULL;
    const char *stem = strchr(prefix, '/') ? path_name(prefix) : strrchr(prefix, ':') + 1;
    char *address = mem_format("%.*s", (int)(stem - prefix), prefix);
    CheckpointDir *dir = checkpoint_dir_at_remote(address, stem, err);
    free(address);
    return dir;
}

CheckpointDir *inspect_open(const char *prefix, Error *err)
{
    CheckpointDir *dir = checkpoint_dir_at(prefix, err);
    bool ok = dir && checkpoint_dir_refresh(dir, err);
    for (size_t i = 0; ok && i < dir->count; i++)
        ok = checkpoint_dir_read_summary(dir, &dir->items[i], err);
    if (ok)
        return dir;
    checkpoint_dir_free(dir);
    return NULL;
}

bool inspect_check_name(const char *path, Error *err)
{
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return true;
    char *prefix = checkpoint_dir_prefix_in(path);
    CheckpointDir *dir = checkpoint_dir_at_path(prefix);
    const bool ok = !checkpoint_dir_refresh(dir, &(Error){0}) || !dir->count ||
                    fail(err, "%s: %s; the newest checkpoint there is %s, and `ferry checkpoints %s` lists them all",
                         path, strerror(ENOENT), dir->items[0].path, prefix);
    checkpoint_dir_free(dir);
    free(prefix);
    return ok;
}

static bool examine(CheckpointDir *dir, CheckpointEntry *saved, const char *path, Error *err)
{
    Checkpoint *checkpoint;
    bool ok = checkpoint_dir_examine(dir, saved, path, &checkpoint, err);
    checkpoint_close(checkpoint);
    return ok;
}

bool inspect_verify(CheckpointDir *dir, CheckpointEntry *saved, Error *err)
{
    if (saved->label.health != HEALTH_PRESUMED)
        return true;
    if (!dir->remote)
        return examine(dir, saved, saved->path, err);
    char *folder = mem_format("%s/ferry-XXXXXX", storage_temporary_folder());
    bool ok = mkdtemp(folder) || fail_errno(err, "%s: cannot create the folder", folder);
    char *path = mem_format("%s/%s", folder, saved->name);
    ok = ok && remote_download(dir->remote, saved->name, path, err) && examine(dir, saved, path, err);
    unlink(path);
    rmdir(folder);
    free(path);
    free(folder);
    return ok;
}

CheckpointEntry *inspect_newest(const CheckpointDir *dir)
{
    CheckpointEntry *newest = NULL;
    for (CheckpointEntry *saved = dir->items; saved < dir->items + dir->count; saved++)
        if (saved->label.health >= HEALTH_PRESUMED &&
            (!newest || saved->label.run.generation > newest->label.run.generation))
            newest = saved;
    return newest;
}

bool inspect_verify_newest(CheckpointDir *dir, CheckpointEntry **newest, Error *err)
{
    while ((*newest = inspect_newest(dir)) && (*newest)->label.health != HEALTH_SOUND)
        if (!inspect_verify(dir, *newest, err))
            return false;
    return true;
}

/* Of the files that led to `newest` and are not known to be damaged; or NULL. */
static CheckpointEntry *best_present(const CheckpointDir *dir, const CheckpointEntry *newest, Metric metric)
{
    const Retention retention = {.run = newest->label.run, .step = newest->step};
    CheckpointEntry *best = NULL;
    for (CheckpointEntry *saved = dir->items; saved < dir->items + dir->count; saved++) {
        const Validation *own = entry_validation(saved);
        if (!own || saved->label.health < HEALTH_PRESUMED || !retention_owns(&retention, saved))
            continue;
        const Validation pair[] = {*own, best ? *entry_validation(best) : *own};
        if (validation_best(pair, 2, metric) == pair)
            best = saved;
    }
    return best;
}

bool inspect_prefer_best(CheckpointDir *dir, Metric metric, CheckpointEntry **chosen, Error *err)
{
    const RunRecord *run = &(*chosen)->label.run;
    const Validation *best = validation_best(run->validations, run->validation_count, metric);
    CheckpointEntry *present;
    while ((present = best_present(dir, *chosen, metric)) && present->label.health != HEALTH_SOUND)
        if (!inspect_verify(dir, present, err))
            return false;
    /* A run whose last validation was its best was still improving, so its newest file is the better substitute. */
    if (present && best == run->validations + run->validation_count - 1 && best->step != present->step)
        present = NULL;
    *chosen = present ? present : *chosen;
    const char *instead = present ? "best of the rest" : "newest";
    if (best && best->step == 0)
        log_warning("No step did better than the model that the run began with. Taking the %s.", instead);
    else if (best && best->step != (*chosen)->step)
        log_warning("The best checkpoint, of step %" PRId64 ", is missing here or damaged. Taking the %s.", best->step,
                    instead);
    return true;
}

static bool falls_short(const Validation *validation, Bar bar)
{
    return validation->accuracy < bar.accuracy || (bar.perplexity > 0 && validation->perplexity > bar.perplexity) ||
           (validation->has_bleu && validation->bleu < bar.bleu);
}

bool inspect_rejects(const CheckpointDir *dir, const CheckpointEntry *newest, const CheckpointEntry *saved, Bar bar)
{
    const RunRecord *run = &newest->label.run;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const Retention retention = {&(CheckpointStoreConfig){.best_metric = metric}, *run, newest->step};
        if (saved == newest || !retention_owns(&retention, saved) || retention_protects(&retention, dir, saved))
            return false;
    }
    for (int i = 0; i < run->validation_count; i++) {
        const Validation *next = &run->validations[i];
        if (next->step >= saved->step)
            return falls_short(next, bar) && (next->step == saved->step || i == 0 || falls_short(next - 1, bar));
    }
    return false;
}
