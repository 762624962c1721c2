#include "models/train/checkpoints/synced_inputs.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/alignment/statistics_file.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define DATA_NAME "data"

enum { MAX_LOG = 1 << 30 };

typedef struct Supply {
    char *path, *name;
} Supply;

struct Supplies {
    Shelf *shelf;
    char *inputs, *logs; /* the subfolders, with their slashes */
    Supply *queue;       /* the vocabulary file, which makes a data set whole, comes after the shards */
    size_t count, capacity, sent;
    char *log_path, *log_name;
    uint64_t log_start, log_sent; /* offsets in the file */
};

Supplies *supplies_create(Shelf *shelf)
{
    Supplies *supplies = mem_alloc(1, sizeof *supplies);
    supplies->shelf = shelf;
    supplies->inputs = mem_format("%s.inputs/", shelf->stem);
    supplies->logs = mem_format("%s.logs/", shelf->stem);
    return supplies;
}

void supplies_free(Supplies *supplies)
{
    if (!supplies)
        return;
    for (size_t i = 0; i < supplies->count; i++) {
        free(supplies->queue[i].path);
        free(supplies->queue[i].name);
    }
    free(supplies->queue);
    free(supplies->inputs);
    free(supplies->logs);
    free(supplies->log_path);
    free(supplies->log_name);
    free(supplies);
}

/* The file gets its name only when it is whole. */
static bool fetch(const Supplies *supplies, const char *subfolder, const char *name, const char *path, Error *err)
{
    char *from = mem_format("%s%s", subfolder, name), *temporary = mem_format("%s.fetching", path);
    log_info("Fetching %s%s", supplies->shelf->folder, from);
    bool ok = storage_check_mounted(path, err) && path_make_folders(path, err) &&
              remote_download(supplies->shelf->remote, from, temporary, err) &&
              (rename(temporary, path) == 0 || fail_errno(err, "%s: cannot give the fetched file its name", path));
    if (!ok)
        unlink(temporary);
    free(from);
    free(temporary);
    return ok;
}

static bool fetch_shards(const Supplies *supplies, const Manifest *manifest, const char *prefix, Error *err)
{
    bool ok = true;
    for (const ListedCorpus *corpus = manifest->corpora; corpus < manifest->corpora + manifest->corpus_count; corpus++)
        for (int number = 0; ok && number < corpus->shard_count; number++) {
            char *name = listed_shard_path(DATA_NAME, corpus, number),
                 *path = listed_shard_path(prefix, corpus, number);
            ok = fetch(supplies, supplies->inputs, name, path, err);
            free(name);
            free(path);
        }
    return ok;
}

bool supplies_fetch_data(Supplies *supplies, const char *prefix, Error *err)
{
    char *path = mem_format("%s" MANIFEST_SUFFIX, prefix), *early = mem_format("%s.fetched", path);
    char *statistics = mem_format("%s" STATISTICS_SUFFIX, prefix);
    FileList kept = {0};
    Manifest manifest = {0};
    bool ok = path_exists(path) || remote_list(supplies->shelf->remote, supplies->inputs, &kept, err);
    if (ok && file_list_find(&kept, DATA_NAME MANIFEST_SUFFIX)) {
        ok = fetch(supplies, supplies->inputs, DATA_NAME MANIFEST_SUFFIX, early, err) &&
             manifest_read(&manifest, early, err) && fetch_shards(supplies, &manifest, prefix, err) &&
             (!file_list_find(&kept, DATA_NAME STATISTICS_SUFFIX) ||
              fetch(supplies, supplies->inputs, DATA_NAME STATISTICS_SUFFIX, statistics, err)) &&
             (rename(early, path) == 0 || fail_errno(err, "%s: cannot give the fetched file its name", path));
        unlink(early);
    }
    manifest_free(&manifest);
    file_list_free(&kept);
    free(path);
    free(early);
    free(statistics);
    return ok;
}

bool supplies_fetch_start(Supplies *supplies, const char *path, Error *err)
{
    if (path_exists(path))
        return true;
    FileList kept = {0};
    bool ok = remote_list(supplies->shelf->remote, supplies->inputs, &kept, err);
    if (ok && file_list_find(&kept, path_name(path)))
        ok = fetch(supplies, supplies->inputs, path_name(path), path, err);
    else if (ok && shelf_find(supplies->shelf, path_name(path)))
        ok = fetch(supplies, "", path_name(path), path, err);
    file_list_free(&kept);
    return ok;
}

/* Empties `folder` into the log, in the order of the names, which begin with the time. */
static bool gather_logs(const char *folder, const char *path, Error *err)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return fail_errno(err, "%s", folder);
    Buffer text = {0};
    bool ok = true;
    for (int i = 0; i < count; i++) {
        char *part = mem_format("%s/%s", folder, entries[i]->d_name);
        ok = ok && (entries[i]->d_name[0] == '.' || file_read_whole(part, MAX_LOG, &text, err));
        unlink(part);
        free(part);
        free(entries[i]);
    }
    free(entries);
    FILE *log = ok ? fopen(path, "ae") : NULL;
    const bool written = log && fwrite(buffer_span(&text).data, 1, text.size, log) == text.size;
    ok = ok && ((log && fclose(log) == 0 && written) || fail_errno(err, "%s: cannot write", path));
    buffer_free(&text);
    return ok;
}

static bool restore_log(const Supplies *supplies, const char *scratch_folder, Error *err)
{
    FileList kept = {0};
    char *folder = mem_format("%s%s.logs-XXXXXX", scratch_folder, supplies->shelf->stem);
    bool ok = remote_list(supplies->shelf->remote, supplies->logs, &kept, err);
    if (ok && kept.count) {
        ok = (mkdtemp(folder) || fail_errno(err, "%s: cannot create the folder", folder)) &&
             remote_download_folder(supplies->shelf->remote, supplies->logs, folder, err) &&
             gather_logs(folder, supplies->log_path, err);
        rmdir(folder);
    }
    file_list_free(&kept);
    free(folder);
    return ok;
}

bool supplies_fetch_log(Supplies *supplies, const char *path, const char *scratch_folder, Error *err)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return true;
    struct timespec now;
    struct tm fields;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &fields));
    supplies->log_path = mem_strdup(path);
    supplies->log_name = mem_format("%s%s.%03ldZ-%08" PRIx32 ".log", supplies->logs, stamp, now.tv_nsec / 1000000,
                                    (uint32_t)random_fresh_seed());
    bool ok = info.st_size > 0 || restore_log(supplies, scratch_folder, err);
    supplies->log_start = supplies->log_sent = stat(path, &info) == 0 ? info.st_size : 0;
    return ok;
}

bool supplies_send_log(Supplies *supplies, Error *err)
{
    if (!supplies || !supplies->log_path)
        return true;
    InputFile file;
    Buffer text = {0};
    bool ok = input_open(&file, supplies->log_path, err);
    if (ok && file.size > supplies->log_sent) {
        const size_t size = file.size - supplies->log_start;
        ok = input_read(&file, supplies->log_start, buffer_extend(&text, size), size, err) &&
             remote_write(supplies->shelf->remote, supplies->log_name, buffer_span(&text), err);
        if (ok)
            supplies->log_sent = file.size;
    }
    input_close(&file);
    buffer_free(&text);
    return ok;
}

/* Takes over both strings. */
static void enqueue(Supplies *supplies, char *path, char *name)
{
    RESERVE(supplies->queue, supplies->capacity, supplies->count + 1);
    supplies->queue[supplies->count++] = (Supply){path, mem_format("%s%s", supplies->inputs, name)};
    free(name);
}

void supplies_offer(Supplies *supplies, const char *prefix, const Dataset *dataset, const char *start_path)
{
    const Manifest *manifest = dataset_manifest(dataset);
    for (const ListedCorpus *corpus = manifest->corpora; corpus < manifest->corpora + manifest->corpus_count; corpus++)
        for (int number = 0; number < corpus->shard_count; number++)
            enqueue(supplies, listed_shard_path(prefix, corpus, number), listed_shard_path(DATA_NAME, corpus, number));
    if (codec_statistics(manifest->codec).size)
        enqueue(supplies, mem_format("%s" STATISTICS_SUFFIX, prefix), mem_strdup(DATA_NAME STATISTICS_SUFFIX));
    enqueue(supplies, mem_format("%s" MANIFEST_SUFFIX, prefix), mem_strdup(DATA_NAME MANIFEST_SUFFIX));
    if (start_path)
        enqueue(supplies, mem_strdup(start_path), mem_strdup(path_name(start_path)));
}

bool supplies_are_sent(const Supplies *supplies)
{
    return !supplies || supplies->sent == supplies->count;
}

bool supplies_send_next(Supplies *supplies, Error *err)
{
    const Supply *next = &supplies->queue[supplies->sent];
    if (!remote_upload(supplies->shelf->remote, next->path, next->name, UPLOAD_IF_DIFFERENT, err))
        return false;
    supplies->sent++;
    return true;
}
