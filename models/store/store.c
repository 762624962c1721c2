#include "models/store/store.h"

#include "core/log.h"
#include "core/memory.h"
#include "data/file.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define STEP_INFIX "_step_"

struct Store {
    const StoreConfig *config;
    StorePlan plan;
};

char *store_path(const char *prefix, int64_t step)
{
    return mem_format("%s" STEP_INFIX "%" PRId64 ".pt", prefix, step);
}

/* The step that a file's name gives, or -1 unless it is exactly a name that store_path makes. */
static int64_t step_of(const char *name, const char *stem)
{
    size_t digits_at = strlen(stem) + strlen(STEP_INFIX);
    if (strlen(name) <= digits_at)
        return -1;
    int64_t step = strtoll(name + digits_at, NULL, 10);
    char *expected = store_path(stem, step);
    bool matches = strcmp(name, expected) == 0;
    free(expected);
    return matches ? step : -1;
}

static int newest_first(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first < second) - (first > second);
}

bool store_list(const char *prefix, StepList *list, Error *err)
{
    *list = (StepList){0};
    char *path = path_folder(prefix);
    const char *slash = strrchr(prefix, '/'), *stem = slash ? slash + 1 : prefix;
    DIR *folder = opendir(path);
    while (folder) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            break;
        int64_t step = step_of(entry->d_name, stem);
        if (step >= 0) {
            RESERVE(list->steps, list->capacity, list->count + 1);
            list->steps[list->count++] = step;
        }
    }
    bool ok = errno == (folder ? 0 : ENOENT) || fail_errno(err, "%s: cannot list the checkpoints", path);
    if (folder)
        closedir(folder);
    free(path);
    if (list->count)
        qsort(list->steps, list->count, sizeof *list->steps, newest_first);
    return ok;
}

static bool belongs_to_run(const char *path, uint64_t run_id)
{
    Error ignored;
    Checkpoint *checkpoint = checkpoint_open(path, &ignored);
    bool belongs = checkpoint && checkpoint_header(checkpoint)->run.id == run_id;
    checkpoint_close(checkpoint);
    return belongs;
}

static void prune(const Store *store, int64_t saved_step)
{
    StepList list;
    Error err;
    int kept = store->config->keep_checkpoint;
    if (!store_list(store->config->prefix, &list, &err))
        log_warning("%s", err.message);
    for (size_t i = 0; i < list.count; i++) {
        char *path = store_path(store->config->prefix, list.steps[i]);
        bool surplus = list.steps[i] <= saved_step && belongs_to_run(path, store->plan.run_id) && kept-- <= 0 &&
                       !(store->plan.start_path && path_same_file(path, store->plan.start_path));
        if (surplus && unlink(path) != 0)
            log_warning("%s: cannot remove: %s", path, strerror(errno));
        free(path);
    }
    free(list.steps);
}

Store *store_open(const StoreConfig *config, Error *err)
{
    char *path = mem_format("%s" STEP_INFIX "N.pt", config->prefix);
    bool ok = config->keep_checkpoint == 0 || (path_make_folders(path, err) && path_check_writable(path, err));
    free(path);
    if (!ok)
        return NULL;
    Store *store = mem_alloc(1, sizeof *store);
    store->config = config;
    return store;
}

void store_close(Store *store)
{
    free(store);
}

const StoreConfig *store_config(const Store *store)
{
    return store->config;
}

void store_begin(Store *store, const StorePlan *plan)
{
    store->plan = *plan;
}

bool store_save(Store *store, const CheckpointHeader *header, TensorSource *source, void *context, Error *err)
{
    if (store->config->keep_checkpoint == 0)
        return true;
    char *path = store_path(store->config->prefix, header->step);
    log_info("Saving checkpoint %s", path);
    bool ok = checkpoint_write(path, header, source, context, err);
    free(path);
    if (ok && store->config->keep_checkpoint > 0)
        prune(store, header->step);
    return ok;
}

double store_seconds_to_save(const Store *store)
{
    const double slow_disk = 50e6;
    return (double)store->plan.checkpoint_bytes / slow_disk;
}

bool store_finish(Store *store, Error *err)
{
    (void)store, (void)err;
    return true;
}
