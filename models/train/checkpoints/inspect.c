#include "models/train/checkpoints/inspect.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/train/checkpoints/lineage.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static Shelf *shelf_at(const char *prefix, Error *err)
{
    char *folder = path_folder(prefix);
    const bool is_local = !remote_is_address(prefix) || (strchr(prefix, '/') && path_exists(folder));
    free(folder);
    if (is_local)
        return storage_check_mounted(prefix, err) ? shelf_at_path(prefix) : NULL;
    const char *stem = strchr(prefix, '/') ? path_name(prefix) : strrchr(prefix, ':') + 1;
    char *address = mem_format("%.*s", (int)(stem - prefix), prefix);
    Shelf *shelf = shelf_at_remote(address, stem, err);
    free(address);
    return shelf;
}

Shelf *review_open(const char *prefix, Error *err)
{
    Shelf *shelf = shelf_at(prefix, err);
    bool ok = shelf && shelf_refresh(shelf, err);
    for (size_t i = 0; ok && i < shelf->count; i++)
        ok = shelf_read_label(shelf, &shelf->items[i], err);
    if (ok)
        return shelf;
    shelf_free(shelf);
    return NULL;
}

bool review_check_name(const char *path, Error *err)
{
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return true;
    char *prefix = shelf_prefix_in(path);
    Shelf *shelf = shelf_at_path(prefix);
    const bool ok = !shelf_refresh(shelf, &(Error){0}) || !shelf->count ||
                    fail(err, "%s: %s; the newest checkpoint there is %s, and `ferry checkpoints %s` lists them all",
                         path, strerror(ENOENT), shelf->items[0].path, prefix);
    shelf_free(shelf);
    free(prefix);
    return ok;
}

static bool examine(Shelf *shelf, Saved *saved, const char *path, Error *err)
{
    Checkpoint *checkpoint;
    bool ok = shelf_examine(shelf, saved, path, &checkpoint, err);
    checkpoint_close(checkpoint);
    return ok;
}

bool review_verify(Shelf *shelf, Saved *saved, Error *err)
{
    if (saved->label.health != HEALTH_PRESUMED)
        return true;
    if (!shelf->remote)
        return examine(shelf, saved, saved->path, err);
    char *folder = mem_format("%s/ferry-XXXXXX", storage_temporary_folder());
    bool ok = mkdtemp(folder) || fail_errno(err, "%s: cannot create the folder", folder);
    char *path = mem_format("%s/%s", folder, saved->name);
    ok = ok && remote_download(shelf->remote, saved->name, path, err) && examine(shelf, saved, path, err);
    unlink(path);
    rmdir(folder);
    free(path);
    free(folder);
    return ok;
}

Saved *review_newest(const Shelf *shelf)
{
    Saved *newest = NULL;
    for (Saved *saved = shelf->items; saved < shelf->items + shelf->count; saved++)
        if (saved->label.health >= HEALTH_PRESUMED &&
            (!newest || saved->label.run.generation > newest->label.run.generation))
            newest = saved;
    return newest;
}

bool review_verify_newest(Shelf *shelf, Saved **newest, Error *err)
{
    while ((*newest = review_newest(shelf)) && (*newest)->label.health != HEALTH_SOUND)
        if (!review_verify(shelf, *newest, err))
            return false;
    return true;
}

/* Of the files that led to `newest` and are not known to be damaged; or NULL. */
static Saved *best_present(const Shelf *shelf, const Saved *newest, Metric metric)
{
    const Retention retention = {.run = newest->label.run, .step = newest->step};
    Saved *best = NULL;
    for (Saved *saved = shelf->items; saved < shelf->items + shelf->count; saved++) {
        const Validation *own = saved_validation(saved);
        if (!own || saved->label.health < HEALTH_PRESUMED || !retention_owns(&retention, saved))
            continue;
        const Validation pair[] = {*own, best ? *saved_validation(best) : *own};
        if (validation_best(pair, 2, metric) == pair)
            best = saved;
    }
    return best;
}

bool review_prefer_best(Shelf *shelf, Metric metric, Saved **chosen, Error *err)
{
    const RunRecord *run = &(*chosen)->label.run;
    const Validation *best = validation_best(run->validations, run->validation_count, metric);
    Saved *present;
    while ((present = best_present(shelf, *chosen, metric)) && present->label.health != HEALTH_SOUND)
        if (!review_verify(shelf, present, err))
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

bool review_rejects(const Shelf *shelf, const Saved *newest, const Saved *saved, Bar bar)
{
    const RunRecord *run = &newest->label.run;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const Retention retention = {&(StoreConfig){.best_metric = metric}, *run, newest->step};
        if (saved == newest || !retention_owns(&retention, saved) || retention_protects(&retention, shelf, saved))
            return false;
    }
    for (int i = 0; i < run->validation_count; i++) {
        const Validation *next = &run->validations[i];
        if (next->step >= saved->step)
            return falls_short(next, bar) && (next->step == saved->step || i == 0 || falls_short(next - 1, bar));
    }
    return false;
}
