#include "models/train/checkpoints/disk_space.h"

#include "core/base/log.h"
#include "core/base/memory.h"

#include <inttypes.h>
#include <stdio.h>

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

void check_disk_space(const CheckpointStoreConfig *config, const StorePlan *plan, CheckpointDir *dir)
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
