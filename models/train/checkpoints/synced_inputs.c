#include "models/train/checkpoints/synced_inputs.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/alignment/statistics_file.h"
#include "models/formats/huggingface/folder.h"
#include "models/formats/huggingface/hub.h"
#include "models/formats/huggingface/huggingface.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define DATA_NAME "data"
#define START_FOLDER "start/" /* for the files of a -train_from folder */

enum { MAX_LOG = 1 << 30 };

typedef struct SyncedFile {
    char *path, *name;
} SyncedFile;

struct SyncedInputs {
    CheckpointDir *dir;
    char *inputs, *logs; /* the subfolders, with their slashes */
    SyncedFile *queue;   /* the vocabulary file, which completes a data set, comes after the shards */
    size_t count, capacity, sent;
    char *log_path, *log_name;
    uint64_t log_start, log_sent; /* offsets in the file */
};

SyncedInputs *synced_inputs_create(CheckpointDir *dir)
{
    SyncedInputs *inputs = mem_alloc(1, sizeof *inputs);
    inputs->dir = dir;
    inputs->inputs = mem_format("%s.inputs/", dir->stem);
    inputs->logs = mem_format("%s.logs/", dir->stem);
    return inputs;
}

void synced_inputs_free(SyncedInputs *inputs)
{
    if (!inputs)
        return;
    for (size_t i = 0; i < inputs->count; i++) {
        free(inputs->queue[i].path);
        free(inputs->queue[i].name);
    }
    free(inputs->queue);
    free(inputs->inputs);
    free(inputs->logs);
    free(inputs->log_path);
    free(inputs->log_name);
    free(inputs);
}

/* The file gets its name only when it is whole. */
static bool fetch(const SyncedInputs *inputs, const char *subfolder, const char *name, const char *path, Error *err)
{
    AUTO_FREE char *from = mem_format("%s%s", subfolder, name), *temporary = mem_format("%s.fetching", path);
    log_info("Fetching %s%s", inputs->dir->folder, from);
    bool ok = storage_check_mounted(path, err) && path_make_folders(path, err) &&
              remote_download(inputs->dir->remote, from, temporary, err) &&
              (rename(temporary, path) == 0 || fail_errno(err, "%s: cannot give the fetched file its name", path));
    if (!ok)
        unlink(temporary);
    return ok;
}

static bool fetch_shards(const SyncedInputs *inputs, const Manifest *manifest, const char *prefix, Error *err)
{
    for (int i = 0; i < manifest->corpus_count; i++)
        for (int number = 0; number < manifest->corpora[i].shard_count; number++) {
            AUTO_FREE char *name = manifest_shard_path(DATA_NAME, &manifest->corpora[i], number);
            AUTO_FREE char *path = manifest_shard_path(prefix, &manifest->corpora[i], number);
            if (!fetch(inputs, inputs->inputs, name, path, err))
                return false;
        }
    return true;
}

/* The manifest gets its name last, so that an interrupted fetch leaves no data set. */
static bool fetch_data(const SyncedInputs *inputs, const FileList *kept, const char *prefix, const char *path,
                       Error *err)
{
    AUTO_FREE char *temporary = mem_format("%s.fetched", path),
                   *statistics = mem_format("%s" STATISTICS_SUFFIX, prefix);
    AUTO(manifest_free) Manifest manifest = {0};
    const bool ok =
        fetch(inputs, inputs->inputs, DATA_NAME MANIFEST_SUFFIX, temporary, err) &&
        manifest_read(&manifest, temporary, err) && fetch_shards(inputs, &manifest, prefix, err) &&
        (!file_list_find(kept, DATA_NAME STATISTICS_SUFFIX) ||
         fetch(inputs, inputs->inputs, DATA_NAME STATISTICS_SUFFIX, statistics, err)) &&
        (rename(temporary, path) == 0 || fail_errno(err, "%s: cannot give the fetched file its name", path));
    unlink(temporary);
    return ok;
}

/* config.json comes last, in both directions, so a folder that has it is complete. */
static bool fetch_start_folder(const SyncedInputs *inputs, const char *folder, Error *err)
{
    AUTO_FREE char *subfolder = mem_format("%s" START_FOLDER, inputs->inputs);
    AUTO(file_list_free) FileList kept = {0};
    if (!remote_list(inputs->dir->remote, subfolder, &kept, err))
        return false;
    if (!file_list_find(&kept, HF_CONFIG))
        return true;
    for (size_t i = 0; i < kept.count; i++) {
        const char *name = kept.entries[i].name;
        AUTO_FREE char *path = mem_format("%s/%s", folder, name);
        if (strcmp(name, HF_CONFIG) != 0 && !fetch(inputs, subfolder, name, path, err))
            return false;
    }
    AUTO_FREE char *config = mem_format("%s/" HF_CONFIG, folder);
    return fetch(inputs, subfolder, HF_CONFIG, config, err);
}

static bool is_missing(const char *start_path)
{
    return path_is_folder(start_path) ? !path_is_huggingface(start_path)
                                      : !path_exists(start_path) && !hub_is_address(start_path);
}

bool synced_inputs_fetch(SyncedInputs *inputs, const char *prefix, const char *start_path, Error *err)
{
    AUTO_FREE char *manifest = mem_format("%s" MANIFEST_SUFFIX, prefix);
    const bool lacks_data = !path_exists(manifest), lacks_start = start_path && is_missing(start_path);
    AUTO(file_list_free) FileList kept = {0};
    if ((lacks_data || lacks_start) && !remote_list(inputs->dir->remote, inputs->inputs, &kept, err))
        return false;
    if (lacks_data && file_list_find(&kept, DATA_NAME MANIFEST_SUFFIX) &&
        !fetch_data(inputs, &kept, prefix, manifest, err))
        return false;
    if (!lacks_start)
        return true;
    const char *name = path_name(start_path);
    if (file_list_find(&kept, name))
        return fetch(inputs, inputs->inputs, name, start_path, err);
    return checkpoint_dir_find(inputs->dir, name) ? fetch(inputs, "", name, start_path, err)
                                                  : fetch_start_folder(inputs, start_path, err);
}

/* Empties `folder` into the log, in the order of the names, which begin with the time. */
static bool concatenate_logs(const char *folder, const char *path, Error *err)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return fail_errno(err, "%s", folder);
    AUTO(buffer_free) Buffer text = {0};
    bool ok = true;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *part = mem_format("%s/%s", folder, entries[i]->d_name);
        ok = ok && (entries[i]->d_name[0] == '.' || file_read_whole(part, MAX_LOG, &text, err));
        unlink(part);
        free(entries[i]);
    }
    free(entries);
    FILE *log = ok ? fopen(path, "ae") : NULL;
    const bool written = log && fwrite(buffer_span(&text).data, 1, text.size, log) == text.size;
    return ok && ((log && fclose(log) == 0 && written) || fail_errno(err, "%s: cannot write", path));
}

static bool restore_log(const SyncedInputs *inputs, const char *scratch_folder, Error *err)
{
    AUTO(file_list_free) FileList remote_files = {0};
    AUTO_FREE char *folder = mem_format("%s%s.logs-XXXXXX", scratch_folder, inputs->dir->stem);
    bool ok = remote_list(inputs->dir->remote, inputs->logs, &remote_files, err);
    if (ok && remote_files.count) {
        ok = (mkdtemp(folder) || fail_errno(err, "%s: cannot create the folder", folder)) &&
             remote_download_folder(inputs->dir->remote, inputs->logs, folder, err) &&
             concatenate_logs(folder, inputs->log_path, err);
        rmdir(folder);
    }
    return ok;
}

bool synced_inputs_fetch_log(SyncedInputs *inputs, const char *path, const char *scratch_folder, Error *err)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return true;
    struct timespec now;
    struct tm fields;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &fields));
    inputs->log_path = mem_strdup(path);
    inputs->log_name = mem_format("%s%s.%03ldZ-%08" PRIx32 ".log", inputs->logs, stamp, now.tv_nsec / 1000000,
                                  (uint32_t)random_fresh_seed());
    bool ok = info.st_size > 0 || restore_log(inputs, scratch_folder, err);
    inputs->log_start = inputs->log_sent = stat(path, &info) == 0 ? info.st_size : 0;
    return ok;
}

bool synced_inputs_send_log(SyncedInputs *inputs, Error *err)
{
    if (!inputs || !inputs->log_path)
        return true;
    AUTO(input_close) InputFile file = {0};
    if (!input_open(&file, inputs->log_path, err))
        return false;
    if (file.size <= inputs->log_sent)
        return true;
    const size_t size = file.size - inputs->log_start;
    AUTO_FREE char *text = mem_alloc(size, 1);
    if (!input_read(&file, inputs->log_start, text, size, err) ||
        !remote_write(inputs->dir->remote, inputs->log_name, (Span){text, size}, err))
        return false;
    inputs->log_sent = file.size;
    return true;
}

/* Takes over both strings. */
static void enqueue(SyncedInputs *inputs, char *path, char *name)
{
    RESERVE(inputs->queue, inputs->capacity, inputs->count + 1);
    inputs->queue[inputs->count++] = (SyncedFile){path, mem_format("%s%s", inputs->inputs, name)};
    free(name);
}

static void enqueue_start_folder(SyncedInputs *inputs, const char *folder)
{
    AUTO_PTR(vocab_free) Vocab *files = huggingface_list_files(folder, &(Error){0});
    for (int32_t i = files ? vocab_size(files) : 0; i-- > 0;) {
        const Span name = vocab_token(files, i);
        enqueue(inputs, mem_format("%s/%.*s", folder, SPAN_ARGS(name)),
                mem_format(START_FOLDER "%.*s", SPAN_ARGS(name)));
    }
}

void synced_inputs_enqueue(SyncedInputs *inputs, const char *prefix, const Dataset *dataset, const char *start_path)
{
    const Manifest *manifest = dataset_manifest(dataset);
    for (const ManifestCorpus *corpus = manifest->corpora; corpus < manifest->corpora + manifest->corpus_count;
         corpus++)
        for (int number = 0; number < corpus->shard_count; number++)
            enqueue(inputs, manifest_shard_path(prefix, corpus, number),
                    manifest_shard_path(DATA_NAME, corpus, number));
    if (codec_statistics(manifest->codec).size)
        enqueue(inputs, mem_format("%s" STATISTICS_SUFFIX, prefix), mem_strdup(DATA_NAME STATISTICS_SUFFIX));
    enqueue(inputs, mem_format("%s" MANIFEST_SUFFIX, prefix), mem_strdup(DATA_NAME MANIFEST_SUFFIX));
    if (start_path && path_is_folder(start_path))
        enqueue_start_folder(inputs, start_path);
    else if (start_path && !hub_is_address(start_path))
        enqueue(inputs, mem_strdup(start_path), mem_strdup(path_name(start_path)));
}

bool synced_inputs_are_sent(const SyncedInputs *inputs)
{
    return !inputs || inputs->sent == inputs->count;
}

bool synced_inputs_send_next(SyncedInputs *inputs, Error *err)
{
    const SyncedFile *next = &inputs->queue[inputs->sent];
    if (!remote_upload(inputs->dir->remote, next->path, next->name, UPLOAD_IF_DIFFERENT, err))
        return false;
    inputs->sent++;
    return true;
}
