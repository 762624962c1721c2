#include "models/train/checkpoints/retention.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/train/checkpoints/lineage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SETTLING_SECONDS = 3600, SUCCESSORS_OF_A_PASSING_SAVE = 2, MOST_BLIND_THINNINGS = 2 };

bool retention_owns(const Retention *retention, const CheckpointEntry *saved)
{
    return saved->step <= retention->step && saved->label.run.id &&
           lineage_includes(&retention->run, &saved->label.run, saved->step);
}

static bool is_usable(const Retention *retention, const CheckpointEntry *saved)
{
    return saved->label.health >= HEALTH_PRESUMED && retention_owns(retention, saved);
}

static bool is_passing(const CheckpointEntry *saved)
{
    return saved->label.run.reason == SAVED_BY_CLOCK || saved->label.run.reason == SAVED_BY_SIGNAL;
}

/* Saved only as the best so far, without -keep_best. It goes once it is beaten, and takes no place of
 * -keep_checkpoint's. */
static bool is_extra(const Retention *retention, const CheckpointEntry *saved)
{
    return saved->label.run.reason == SAVED_BY_SCORE && !retention->config->keep_best;
}

const Validation *entry_validation(const CheckpointEntry *saved)
{
    const RunRecord *run = &saved->label.run;
    const Validation *last = run->validation_count ? &run->validations[run->validation_count - 1] : NULL;
    return last && last->step == saved->step ? last : NULL;
}

/* A mount that uploads late may not have sent the recent ones. So the newest that is an hour old stays, and the oldest
 * that is not: without that heir, the first could never be replaced. */
static bool is_anchor(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *saved)
{
    if (dir->kind < STORAGE_CACHED)
        return false;
    const CheckpointEntry *heir = NULL;
    for (const CheckpointEntry *other = dir->items; other < dir->items + dir->count; other++) {
        if (!is_usable(retention, other))
            continue;
        if ((double)time(NULL) - other->modified >= SETTLING_SECONDS)
            return saved == other || saved == heir;
        heir = other;
    }
    return saved == heir;
}

static bool is_among_best(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *saved)
{
    if (!entry_validation(saved) || !is_usable(retention, saved))
        return false;
    Validation *scores = mem_alloc(dir->count, sizeof *scores);
    int count = 0;
    for (const CheckpointEntry *other = dir->items; other < dir->items + dir->count; other++)
        if (entry_validation(other) && is_usable(retention, other))
            scores[count++] = *entry_validation(other);
    bool among = validation_is_among_best(scores, count, saved->step, retention->config->best_metric,
                                          store_best_count(retention->config));
    free(scores);
    return among;
}

static bool is_start(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *saved)
{
    const char *start = retention->start_path;
    return start && (dir->remote ? strcmp(path_name(start), saved->name) == 0 : path_same_file(start, saved->path));
}

static bool is_read_only(const CheckpointEntry *saved)
{
    return !path_check_not_read_only(saved->path, &(Error){0});
}

bool retention_protects(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *saved)
{
    return is_among_best(retention, dir, saved) || is_anchor(retention, dir, saved) ||
           is_start(retention, dir, saved) || is_read_only(saved) || checkpoint_dir_is_busy_with(dir, saved);
}

static bool is_released(const Retention *retention, const CheckpointEntry *saved)
{
    return !retention->release || retention->release(retention->context, saved->path);
}

static bool may_replace(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *holder)
{
    if (is_read_only(holder))
        return false;
    return holder->label.health == HEALTH_DAMAGED ||
           lineage_includes(&retention->run, &holder->label.run, holder->step) ||
           (retention->config->overwrite && holder->label.run.id != retention->run.id &&
            !is_start(retention, dir, holder));
}

char *retention_place(const Retention *retention, CheckpointDir *dir, int64_t step, Error *err)
{
    char *name = checkpoint_dir_name(dir->stem, step);
    CheckpointEntry *holder = checkpoint_dir_find(dir, name);
    if (holder && !checkpoint_dir_read_summary(dir, holder, err)) {
        free(name);
        return NULL;
    }
    if (!holder || may_replace(retention, dir, holder))
        return name;
    free(name);
    return checkpoint_dir_side_name(dir->stem, step, lineage_at(&retention->run, step));
}

static bool line_is_mentioned(const CheckpointDir *dir, const CheckpointEntry *saved)
{
    for (const CheckpointEntry *other = dir->items; other < dir->items + dir->count; other++)
        if (other->mentioned && (lineage_includes(&other->label.run, &saved->label.run, saved->step) ||
                                 lineage_includes(&saved->label.run, &other->label.run, other->step)))
            return true;
    return false;
}

static void mention(const Retention *retention, const CheckpointEntry *saved)
{
    if (saved->label.run.id != retention->run.id)
        log_warning("%s is another run's. It is kept, and this command goes on with its own run.", saved->path);
    else if (lineage_includes(&retention->run, &saved->label.run, saved->step))
        log_warning("%s is ahead of this command, which is at step %" PRId64 ": another machine is making the same "
                    "steps. The next start continues from the highest.",
                    saved->path, retention->step);
    else
        log_warning("The run has forked: %s is on another line. Both are kept. This command continues its own line, "
                    "%08" PRIx64 ", from step %" PRId64 "; the next start continues whichever has got further.",
                    saved->path, lineage_at(&retention->run, retention->step) >> 32, retention->step);
}

bool retention_survey(const Retention *retention, CheckpointDir *dir, size_t depth, Error *err)
{
    for (CheckpointEntry *saved = dir->items; saved < dir->items + MIN(dir->count, depth); saved++) {
        /* On a disk, one file that cannot be read says nothing about the rest. It stays. */
        if (!checkpoint_dir_read_summary(dir, saved, err) && (dir->remote || dir->kind != STORAGE_DISK))
            return false;
        if (saved->mentioned || saved->label.health < HEALTH_PRESUMED || retention_owns(retention, saved))
            continue;
        if (!line_is_mentioned(dir, saved))
            mention(retention, saved);
        saved->mentioned = true;
    }
    return true;
}

bool retention_prune(const Retention *retention, CheckpointDir *dir, Error *err)
{
    const CheckpointStoreConfig *config = retention->config;
    if (!retention_survey(retention, dir, SIZE_MAX, err))
        return false;
    int counted = 0, verified = 0; /* of the newer ones */
    for (size_t i = 0; i < dir->count;) {
        CheckpointEntry *saved = &dir->items[i];
        const bool surplus = (config->keep_checkpoint > 0 && counted >= config->keep_checkpoint && verified) ||
                             (is_extra(retention, saved) && verified) ||
                             (is_passing(saved) && verified >= SUCCESSORS_OF_A_PASSING_SAVE);
        if (surplus && retention_owns(retention, saved) && !retention_protects(retention, dir, saved) &&
            is_released(retention, saved)) {
            if (!checkpoint_dir_remove(dir, saved, err))
                return false;
            continue;
        }
        if (is_usable(retention, saved)) {
            counted += !is_extra(retention, saved);
            verified += saved->label.health == HEALTH_SOUND;
        }
        i++;
    }
    return true;
}

/* A passing save if there is one, and otherwise the one that leaves the smallest gap, so that the rest stay spread over
 * the run. */
static CheckpointEntry *least_missed(const Retention *retention, const CheckpointDir *dir,
                                     const CheckpointEntry *spared)
{
    CheckpointEntry *choice = NULL;
    int64_t least = INT64_MAX, above = 0;
    bool has_successor = false;
    for (CheckpointEntry *saved = dir->items, *end = saved + dir->count; saved < end; saved++) {
        if (!retention_owns(retention, saved))
            continue;
        const int64_t below = saved + 1 < end ? saved[1].step : 0;
        const int64_t gap = is_passing(saved) || !is_usable(retention, saved) ? 0 : above - below;
        if (has_successor && gap <= least && saved != spared && !retention_protects(retention, dir, saved)) {
            choice = saved;
            least = gap;
        }
        has_successor |= saved->label.health == HEALTH_SOUND;
        above = saved->step;
    }
    return choice;
}

void retention_prune_for_space(const Retention *retention, CheckpointDir *dir, uint64_t bytes, const char *reason)
{
    Error err;
    bool ok = retention_survey(retention, dir, SIZE_MAX, &err);
    for (uint64_t freed = 0; ok && freed < bytes;) {
        CheckpointEntry *choice = least_missed(retention, dir, NULL);
        if (choice && !is_released(retention, choice)) {
            choice = least_missed(retention, dir, choice);
            choice = choice && is_released(retention, choice) ? choice : NULL;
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
    if (!retention->config->thin_when_full)
        return;
    /* Storage that stays full whatever is removed must not cost the run all that it has. */
    const uint64_t space = failures ? UNKNOWN_SPACE : checkpoint_dir_free_bytes(dir);
    if (space < size)
        retention_prune_for_space(retention, dir, size - space, reason);
    else if (failures && failures <= MOST_BLIND_THINNINGS && storage_was_full(failure))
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

/* The most files that will be there at once, beyond those of now; -1 for no limit. */
static int64_t files_to_come(const CheckpointStoreConfig *config, const StorePlan *plan, const CheckpointDir *dir)
{
    enum { BY_CLOCK = 2, FOR_A_LATE_MOUNT = 2 };
    const int64_t best = plan->validates ? store_best_count(config) : 0;
    const int64_t extra = best + (dir->kind >= STORAGE_CACHED ? FOR_A_LATE_MOUNT : 0);
    const int64_t all = plan->scheduled_saves < 0 ? -1 : plan->scheduled_saves + best + BY_CLOCK;
    if (config->keep_checkpoint < 0)
        return all;
    const int64_t kept = MAX(config->keep_checkpoint + extra - (int64_t)dir->count, 0) + 1;
    return all < 0 ? kept : MIN(all, kept);
}

void retention_log_space(const CheckpointStoreConfig *config, const StorePlan *plan, CheckpointDir *dir)
{
    const int64_t files = files_to_come(config, plan, dir);
    const double needed = (double)files * (double)plan->checkpoint_bytes;
    const uint64_t space = checkpoint_dir_free_bytes(dir);
    const bool fits = space == UNKNOWN_SPACE || needed <= (double)space;
    char size[SIZE_TEXT];
    Buffer line = {0};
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
                      config->thin_when_full
                          ? "Once that is full, older checkpoints are thinned out; -keep_checkpoint N "
                            "keeps the last N instead"
                          : "Make room, or lower -keep_checkpoint");
    log_line(fits ? LOG_INFO : LOG_WARNING, "%s.", line.data);
    buffer_free(&line);
}
