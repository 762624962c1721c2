#include "models/train/checkpoints/inspect.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static CheckpointDir *checkpoint_dir_at(const char *prefix, Error *err)
{
    AUTO_FREE char *folder = path_folder(prefix);
    const bool is_local = !remote_is_address(prefix) || (strchr(prefix, '/') && path_exists(folder));
    if (is_local)
        return storage_check_mounted(prefix, err) ? checkpoint_dir_at_path(prefix) : NULL;
    const char *stem = strchr(prefix, '/') ? path_name(prefix) : strrchr(prefix, ':') + 1;
    AUTO_FREE char *address = mem_format("%.*s", (int)(stem - prefix), prefix);
    return checkpoint_dir_at_remote(address, stem, err);
}

CheckpointDir *inspect_open(const char *prefix, Error *err)
{
    CheckpointDir *dir = checkpoint_dir_at(prefix, err);
    bool ok = dir && checkpoint_dir_refresh(dir, err);
    for (size_t i = 0; ok && i < dir->count; i++)
        ok = checkpoint_dir_read_summary(dir, &dir->entries[i], err);
    if (ok)
        return dir;
    checkpoint_dir_free(dir);
    return NULL;
}

bool inspect_check_name(const char *path, Error *err)
{
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return true;
    AUTO_FREE char *prefix = checkpoint_dir_prefix_in(path);
    AUTO_PTR(checkpoint_dir_free) CheckpointDir *dir = checkpoint_dir_at_path(prefix);
    return !checkpoint_dir_refresh(dir, &(Error){0}) || !dir->count ||
           fail(err, "%s: %s; the newest checkpoint there is %s, and `ferry checkpoints %s` lists them all", path,
                strerror(ENOENT), dir->entries[0].path, prefix);
}

bool inspect_verify(CheckpointDir *dir, CheckpointEntry *entry, Error *err)
{
    if (entry->summary.status != CHECKPOINT_UNCHECKED)
        return true;
    AUTO_PTR(model_file_close) ModelFile *checkpoint = NULL;
    if (!dir->remote)
        return checkpoint_dir_verify(dir, entry, entry->path, &checkpoint, err);
    AUTO_FREE char *folder = mem_format("%s/ferry-XXXXXX", storage_temporary_folder());
    bool ok = mkdtemp(folder) || fail_errno(err, "%s: cannot create the folder", folder);
    AUTO_FREE char *path = mem_format("%s/%s", folder, entry->name);
    ok = ok && remote_download(dir->remote, entry->name, path, err) &&
         checkpoint_dir_verify(dir, entry, path, &checkpoint, err);
    unlink(path);
    rmdir(folder);
    return ok;
}

CheckpointEntry *inspect_newest(const CheckpointDir *dir)
{
    CheckpointEntry *newest = NULL;
    for (CheckpointEntry *entry = dir->entries; entry < dir->entries + dir->count; entry++)
        if (entry->summary.status >= CHECKPOINT_UNCHECKED &&
            (!newest || entry->summary.run.generation > newest->summary.run.generation))
            newest = entry;
    return newest;
}

bool inspect_verify_newest(CheckpointDir *dir, CheckpointEntry **newest, Error *err)
{
    while ((*newest = inspect_newest(dir)) && (*newest)->summary.status != CHECKPOINT_VERIFIED)
        if (!inspect_verify(dir, *newest, err))
            return false;
    return true;
}

/* Of the files that led to `newest` and are not known to be damaged; or NULL. */
static CheckpointEntry *best_present(const CheckpointDir *dir, const CheckpointEntry *newest, Metric metric)
{
    const Retention retention = {.run = newest->summary.run, .step = newest->step};
    CheckpointEntry *best = NULL;
    for (CheckpointEntry *entry = dir->entries; entry < dir->entries + dir->count; entry++) {
        const Validation *own = entry_validation(entry);
        if (!own || entry->summary.status < CHECKPOINT_UNCHECKED || !retention_owns(&retention, entry))
            continue;
        const Validation pair[] = {*own, best ? *entry_validation(best) : *own};
        if (validation_best(pair, 2, metric) == pair)
            best = entry;
    }
    return best;
}

bool inspect_prefer_best(CheckpointDir *dir, Metric metric, CheckpointEntry **chosen, Error *err)
{
    const RunRecord *run = &(*chosen)->summary.run;
    const Validation *best = validation_best(run->validations, run->validation_count, metric);
    CheckpointEntry *present;
    while ((present = best_present(dir, *chosen, metric)) && present->summary.status != CHECKPOINT_VERIFIED)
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

static bool misses_threshold(const Validation *validation, Thresholds thresholds)
{
    return validation->accuracy < thresholds.accuracy ||
           (thresholds.perplexity > 0 && validation->perplexity > thresholds.perplexity) ||
           (validation->has_bleu && validation->bleu < thresholds.bleu);
}

bool inspect_rejects(const CheckpointDir *dir, const CheckpointEntry *newest, const CheckpointEntry *entry,
                     Thresholds thresholds)
{
    const RunRecord *run = &newest->summary.run;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const Retention retention = {&(CheckpointStoreConfig){.best_metric = metric}, *run, newest->step};
        if (entry == newest || !retention_owns(&retention, entry) || retention_protects(&retention, dir, entry))
            return false;
    }
    for (int i = 0; i < run->validation_count; i++) {
        const Validation *next = &run->validations[i];
        if (next->step >= entry->step)
            return misses_threshold(next, thresholds) &&
                   (next->step == entry->step || i == 0 || misses_threshold(next - 1, thresholds));
    }
    return false;
}
