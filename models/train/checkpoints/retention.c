#include "models/train/checkpoints/retention.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/train/checkpoints/lineage.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum { LATE_UPLOAD_SECONDS = 3600, SAVES_AFTER_TEMPORARY = 2, MAX_PRUNES_AFTER_FAILURE = 2 };

bool retention_owns(const Retention *retention, const CheckpointEntry *entry)
{
    return entry->step <= retention->step && entry->summary.run.id &&
           lineage_includes(&retention->run, &entry->summary.run, entry->step);
}

static bool is_usable(const Retention *retention, const CheckpointEntry *entry)
{
    return entry->summary.status >= CHECKPOINT_UNCHECKED && retention_owns(retention, entry);
}

/* Saved by -save_every or at a stop, only to be resumed from. */
static bool is_temporary(const CheckpointEntry *entry)
{
    return entry->summary.run.reason == SAVED_BY_CLOCK || entry->summary.run.reason == SAVED_BY_SIGNAL;
}

/* Saved only as the best so far, without -keep_best. It goes once it is beaten, and does not count toward
 * -keep_checkpoint. */
static bool is_best_only(const Retention *retention, const CheckpointEntry *entry)
{
    return entry->summary.run.reason == SAVED_BY_SCORE && !retention->config->keep_best;
}

const Validation *entry_validation(const CheckpointEntry *entry)
{
    const RunRecord *run = &entry->summary.run;
    const Validation *last = run->validation_count ? &run->validations[run->validation_count - 1] : NULL;
    return last && last->step == entry->step ? last : NULL;
}

/* Drive and other caching mounts upload late, so ferry always keeps the newest checkpoint that is at least an hour old.
 * It also keeps the oldest one that is younger than that, or else no other would ever reach that age. */
static bool guards_late_upload(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *entry)
{
    if (dir->kind < STORAGE_CACHED)
        return false;
    const CheckpointEntry *oldest_recent = NULL;
    for (const CheckpointEntry *other = dir->entries; other < dir->entries + dir->count; other++) {
        if (!is_usable(retention, other))
            continue;
        if ((double)time(NULL) - other->modified >= LATE_UPLOAD_SECONDS)
            return entry == other || entry == oldest_recent;
        oldest_recent = other;
    }
    return entry == oldest_recent;
}

static bool is_among_best(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *entry)
{
    if (!entry_validation(entry) || !is_usable(retention, entry))
        return false;
    AUTO_FREE Validation *scores = mem_alloc(dir->count, sizeof *scores);
    int count = 0;
    for (const CheckpointEntry *other = dir->entries; other < dir->entries + dir->count; other++)
        if (entry_validation(other) && is_usable(retention, other))
            scores[count++] = *entry_validation(other);
    return validation_is_among_best(scores, count, entry->step, retention->config->best_metric,
                                    store_best_count(retention->config));
}

static bool is_start(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *entry)
{
    const char *start = retention->start_path;
    return start && (dir->remote ? strcmp(path_name(start), entry->name) == 0 : path_same_file(start, entry->path));
}

static bool is_read_only(const CheckpointEntry *entry)
{
    return !path_check_not_read_only(entry->path, &(Error){0});
}

bool retention_protects(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *entry)
{
    return is_among_best(retention, dir, entry) || guards_late_upload(retention, dir, entry) ||
           is_start(retention, dir, entry) || is_read_only(entry) || checkpoint_dir_is_uploading(dir, entry);
}

static bool may_remove_now(const Retention *retention, const CheckpointEntry *entry)
{
    return !retention->before_remove || retention->before_remove(retention->context, entry->path);
}

static bool may_replace(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *existing)
{
    if (is_read_only(existing))
        return false;
    return existing->summary.status == CHECKPOINT_DAMAGED ||
           lineage_includes(&retention->run, &existing->summary.run, existing->step) ||
           (retention->config->overwrite && existing->summary.run.id != retention->run.id &&
            !is_start(retention, dir, existing));
}

char *retention_choose_name(const Retention *retention, CheckpointDir *dir, int64_t step, Error *err)
{
    if (!checkpoint_dir_refresh(dir, err))
        return NULL;
    AUTO_FREE char *name = checkpoint_dir_name(dir->stem, step);
    CheckpointEntry *existing = checkpoint_dir_find(dir, name);
    if (existing && !checkpoint_dir_read_summary(dir, existing, err))
        return NULL;
    if (!existing || may_replace(retention, dir, existing))
        return mem_strdup(name);
    return checkpoint_dir_branch_name(dir->stem, step, lineage_branch_at(&retention->run, step));
}

static bool branch_was_warned_of(const CheckpointDir *dir, const CheckpointEntry *entry)
{
    for (const CheckpointEntry *other = dir->entries; other < dir->entries + dir->count; other++)
        if (other->warned && (lineage_includes(&other->summary.run, &entry->summary.run, entry->step) ||
                              lineage_includes(&entry->summary.run, &other->summary.run, other->step)))
            return true;
    return false;
}

static void warn_of_other(const Retention *retention, const CheckpointEntry *entry)
{
    if (entry->summary.run.id != retention->run.id)
        log_warning("%s is another run's. It is kept, and this command goes on with its own run.", entry->path);
    else if (lineage_includes(&retention->run, &entry->summary.run, entry->step))
        log_warning("%s is ahead of this command, which is at step %" PRId64 ": another machine is making the same "
                    "steps. The next start continues from the highest.",
                    entry->path, retention->step);
    else
        log_warning(
            "The run has forked: %s is on another branch. Both are kept. This command continues its own branch, "
            "%08" PRIx64 ", from step %" PRId64 "; the next start continues whichever has got further.",
            entry->path, lineage_branch_at(&retention->run, retention->step) >> 32, retention->step);
}

bool retention_warn_of_others(const Retention *retention, CheckpointDir *dir, size_t depth, Error *err)
{
    for (CheckpointEntry *entry = dir->entries; entry < dir->entries + MIN(dir->count, depth); entry++) {
        /* On a disk, one file that cannot be read says nothing about the rest. It stays. */
        if (!checkpoint_dir_read_summary(dir, entry, err) && (dir->remote || dir->kind != STORAGE_DISK))
            return false;
        if (entry->warned || entry->summary.status < CHECKPOINT_UNCHECKED || retention_owns(retention, entry))
            continue;
        if (!branch_was_warned_of(dir, entry))
            warn_of_other(retention, entry);
        entry->warned = true;
    }
    return true;
}

bool retention_prune(const Retention *retention, CheckpointDir *dir, Error *err)
{
    const CheckpointStoreConfig *config = retention->config;
    if (!retention_warn_of_others(retention, dir, SIZE_MAX, err))
        return false;
    int counted = 0, verified = 0; /* of the newer ones */
    for (size_t i = 0; i < dir->count;) {
        CheckpointEntry *entry = &dir->entries[i];
        const bool expired = (config->keep_checkpoint > 0 && counted >= config->keep_checkpoint && verified) ||
                             (is_best_only(retention, entry) && verified) ||
                             (is_temporary(entry) && verified >= SAVES_AFTER_TEMPORARY);
        if (expired && retention_owns(retention, entry) && !retention_protects(retention, dir, entry) &&
            may_remove_now(retention, entry)) {
            if (!checkpoint_dir_remove(dir, entry, err))
                return false;
            continue;
        }
        if (is_usable(retention, entry)) {
            counted += !is_best_only(retention, entry);
            verified += entry->summary.status == CHECKPOINT_VERIFIED;
        }
        i++;
    }
    return true;
}

/* A temporary save if there is one, and otherwise the one that leaves the smallest gap, so that the rest stay spread
 * over the run. */
static CheckpointEntry *choose_to_prune(const Retention *retention, const CheckpointDir *dir,
                                        const CheckpointEntry *excluded)
{
    CheckpointEntry *choice = NULL;
    int64_t least = INT64_MAX, above = 0;
    bool has_newer_verified = false;
    for (CheckpointEntry *entry = dir->entries, *end = entry + dir->count; entry < end; entry++) {
        if (!retention_owns(retention, entry))
            continue;
        const int64_t below = entry + 1 < end ? entry[1].step : 0;
        const int64_t gap = is_temporary(entry) || !is_usable(retention, entry) ? 0 : above - below;
        if (has_newer_verified && gap <= least && entry != excluded && !retention_protects(retention, dir, entry)) {
            choice = entry;
            least = gap;
        }
        has_newer_verified |= entry->summary.status == CHECKPOINT_VERIFIED;
        above = entry->step;
    }
    return choice;
}

void retention_prune_for_space(const Retention *retention, CheckpointDir *dir, uint64_t bytes, const char *reason)
{
    Error err;
    bool ok = retention_warn_of_others(retention, dir, SIZE_MAX, &err);
    for (uint64_t freed = 0; ok && freed < bytes;) {
        CheckpointEntry *choice = choose_to_prune(retention, dir, NULL);
        if (choice && !may_remove_now(retention, choice)) {
            choice = choose_to_prune(retention, dir, choice);
            choice = choice && may_remove_now(retention, choice) ? choice : NULL;
        }
        if (!choice)
            return;
        log_warning("Removing %s: %s.", choice->path, reason);
        freed += choice->size;
        ok = checkpoint_dir_remove(dir, choice, &err);
    }
    if (!ok)
        log_warning("%s", err.message);
}

void retention_make_room(const Retention *retention, CheckpointDir *dir, uint64_t size, int failures,
                         const Error *failure)
{
    static const char reason[] = "the storage is full, and no -keep_checkpoint says what to keep";
    if (!retention->config->prune_when_full)
        return;
    /* Storage may stay full whatever is removed, so only the first few failures prune. */
    const uint64_t space = failures ? UNKNOWN_SPACE : checkpoint_dir_free_bytes(dir);
    if (space < size)
        retention_prune_for_space(retention, dir, size - space, reason);
    else if (failures && failures <= MAX_PRUNES_AFTER_FAILURE && storage_was_full(failure))
        retention_prune_for_space(retention, dir, 1, reason);
}

const char *format_size(char text[SIZE_TEXT], double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    snprintf(text, SIZE_TEXT, "%.*f %s", unit && bytes < 9.95, bytes, units[unit]);
    return text;
}

/* The most files that the run will add to those there now; -1 for no limit. */
static int64_t future_file_count(const CheckpointStoreConfig *config, const StorePlan *plan, const CheckpointDir *dir)
{
    enum { BY_CLOCK = 2, FOR_A_CACHING_MOUNT = 2 };
    const int64_t best = plan->validations ? store_best_count(config) : 0;
    const int64_t guards = dir->kind >= STORAGE_CACHED ? FOR_A_CACHING_MOUNT : 0;
    /* With -keep_best, a checkpoint that has been beaten stays until -keep_checkpoint removes it. */
    const int64_t by_score = config->keep_best ? plan->validations : best;
    const int64_t all =
        plan->scheduled_saves < 0 || by_score < 0 ? -1 : plan->scheduled_saves + by_score + guards + BY_CLOCK;
    if (config->keep_checkpoint < 0)
        return all;
    const int64_t kept = MAX(config->keep_checkpoint + best + guards - (int64_t)dir->count, 0) + 1;
    return all < 0 ? kept : MIN(all, kept);
}

void retention_log_space(const CheckpointStoreConfig *config, const StorePlan *plan, CheckpointDir *dir)
{
    const int64_t files = future_file_count(config, plan, dir);
    const double needed = (double)files * (double)plan->checkpoint_bytes;
    const uint64_t space = checkpoint_dir_free_bytes(dir);
    const bool fits = space == UNKNOWN_SPACE || needed <= (double)space;
    char size[SIZE_TEXT];
    AUTO(buffer_free) Buffer line = {0};
    buffer_printf(&line, "A checkpoint takes %s. At %s%s this run ", format_size(size, (double)plan->checkpoint_bytes),
                  dir->folder, dir->stem);
    if (files < 0)
        buffer_printf(&line, "keeps every one");
    else
        buffer_printf(&line, "needs up to %s for %" PRId64 " more", format_size(size, needed), files);
    if (space != UNKNOWN_SPACE)
        buffer_printf(&line, ", and %s%s is free", fits ? "" : "only ", format_size(size, (double)space));
    if (!fits)
        buffer_printf(&line, ". %s",
                      config->prune_when_full ? "Once that is full, older checkpoints are pruned; -keep_checkpoint N "
                                                "keeps the last N instead"
                                              : "Make room, or lower -keep_checkpoint");
    log_line(fits ? LOG_INFO : LOG_WARNING, "%s.", line.data);
}
