#include "data/dataset/dataset.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "data/alignment/statistics_file.h"

struct Dataset {
    char *path;
    Manifest manifest;
    Corpus *corpora; /* [manifest.corpus_count] */
    Shard *shards;
    size_t shard_count, shard_capacity;
};

static bool fail_missing(const char *prefix, Error *err)
{
    if (path_exists_with(prefix, ".vocab.pt") || path_exists_with(prefix, ".train.0.pt"))
        return fail(err,
                    "%s.vocab.pt: OpenNMT-py's pickled shards are not supported; make ferry's from the text, with "
                    "`ferry preprocess -train_src SRC -train_tgt TGT -save_data '%s'`",
                    prefix, prefix);
    if (path_exists_with(prefix, ""))
        return fail(err, "%s: -data takes the prefix that preprocess got as -save_data, not a file or a folder",
                    prefix);
    return fail(err, "%s" MANIFEST_SUFFIX ": no such file; run `ferry preprocess -save_data '%s' ...` to its end first",
                prefix, prefix);
}

static bool open_shard(Shard *shard, const char *prefix, const ManifestCorpus *listed, int number, Error *err)
{
    AUTO_FREE char *path = manifest_shard_path(prefix, listed, number), *backup = mem_format("%s" BACKUP_SUFFIX, path);
    Error ignored;
    return shard_open(shard, path, listed->shards[number], err) ||
           shard_open(shard, backup, listed->shards[number], &ignored);
}

static bool open_corpus(Dataset *dataset, const char *prefix, int index, Error *err)
{
    const ManifestCorpus *listed = &dataset->manifest.corpora[index];
    Corpus *corpus = &dataset->corpora[index];
    *corpus = (Corpus){listed->id, listed->validation, listed->validation ? 0 : listed->weight};
    size_t capacity = 0;
    for (int number = 0; number < listed->shard_count; number++) {
        RESERVE(dataset->shards, dataset->shard_capacity, dataset->shard_count + 1);
        Shard *shard = &dataset->shards[dataset->shard_count++];
        if (!open_shard(shard, prefix, listed, number, err))
            return false;
        RESERVE(corpus->frames, capacity, corpus->frame_count + shard->frame_count);
        for (size_t i = 0; i < shard->frame_count; i++) {
            corpus->frames[corpus->frame_count++] = shard->frames[i];
            corpus->pairs += shard->frames[i].pairs;
            corpus->tokens += shard->frames[i].tokens;
        }
    }
    return true;
}

/* Training does not need the statistics, so a missing file is only a warning. */
static bool read_statistics(Manifest *manifest, const char *prefix, Error *err)
{
    AUTO_FREE char *path = mem_format("%s" STATISTICS_SUFFIX, prefix), *backup = mem_format("%s" BACKUP_SUFFIX, path);
    AUTO(buffer_free) Buffer statistics = {0};
    Error ignored;
    bool ok = statistics_read(path, manifest->statistics_checksum, &statistics, err) ||
              statistics_read(backup, manifest->statistics_checksum, &statistics, &ignored);
    if (!ok && !path_exists(path)) {
        log_warning("%s: no such file, so -replace_unk will do without this corpus's statistics", path);
        ok = true;
    }
    codec_set_statistics(manifest->codec, buffer_span(&statistics));
    return ok;
}

Dataset *dataset_open(const char *prefix, Error *err)
{
    Dataset *dataset = mem_alloc(1, sizeof *dataset);
    dataset->path = mem_format("%s" MANIFEST_SUFFIX, prefix);
    bool ok =
        path_exists(dataset->path) ? manifest_read(&dataset->manifest, dataset->path, err) : fail_missing(prefix, err);
    dataset->corpora = mem_alloc(dataset->manifest.corpus_count, sizeof *dataset->corpora);
    for (int i = 0; i < dataset->manifest.corpus_count && ok; i++)
        ok = open_corpus(dataset, prefix, i, err);
    if (ok && (!dataset->manifest.statistics_checksum || read_statistics(&dataset->manifest, prefix, err)))
        return dataset;
    dataset_close(dataset);
    return NULL;
}

void dataset_close(Dataset *dataset)
{
    if (!dataset)
        return;
    for (int i = 0; i < dataset->manifest.corpus_count; i++)
        free(dataset->corpora[i].frames);
    for (size_t i = 0; i < dataset->shard_count; i++)
        shard_close(&dataset->shards[i]);
    manifest_free(&dataset->manifest);
    free(dataset->corpora);
    free(dataset->shards);
    free(dataset->path);
    free(dataset);
}

const Codec *dataset_codec(const Dataset *dataset)
{
    return dataset->manifest.codec;
}

bool dataset_has_validation(const Dataset *dataset)
{
    for (int i = 0; i < dataset->manifest.corpus_count; i++)
        if (dataset->corpora[i].validation && dataset->corpora[i].pairs)
            return true;
    return false;
}

uint64_t dataset_hash(const Dataset *dataset)
{
    return dataset->manifest.content_hash;
}

static Corpus *find_training_corpus(Dataset *dataset, const char *id, Error *err)
{
    AUTO(buffer_free) Buffer known = {0};
    for (Corpus *corpus = dataset->corpora; corpus < dataset->corpora + dataset->manifest.corpus_count; corpus++) {
        if (!corpus->validation && strcmp(corpus->id, id) == 0)
            return corpus;
        if (corpus->id[0])
            buffer_printf(&known, "%s%s", known.size ? ", " : "it has ", corpus->id);
    }
    error_set(err, ERROR_USAGE, "%s: there is no corpus %s; %s", dataset->path, id,
              known.size ? known.data : "preprocess was given no -train_ids");
    return NULL;
}

void dataset_spare(Dataset *dataset, int corpus, unsigned augmentations)
{
    dataset->corpora[corpus].spared = augmentations;
}

bool dataset_select(Dataset *dataset, const char *const *ids, const int *weights, int count, Error *err)
{
    for (int i = 0; i < dataset->manifest.corpus_count; i++)
        dataset->corpora[i].weight = 0;
    for (int i = 0; i < count; i++) {
        Corpus *corpus = find_training_corpus(dataset, ids[i], err);
        if (!corpus)
            return false;
        if (corpus->weight)
            return fail_usage(err, "the corpus %s is named twice", ids[i]);
        if (weights[i] < 0 || weights[i] > MAX_CORPUS_WEIGHT)
            return fail_usage(err, "the weight of the corpus %s must be from 0 to %d", ids[i], MAX_CORPUS_WEIGHT);
        corpus->weight = weights[i];
    }
    return true;
}

bool dataset_verify(const Dataset *dataset, Error *err)
{
    AUTO(buffer_free) Buffer storage = {0};
    FrameParts parts;
    for (const Shard *shard = dataset->shards; shard < dataset->shards + dataset->shard_count; shard++)
        for (size_t i = 0; i < shard->frame_count; i++)
            if (!frame_read(&shard->frames[i], &storage, &parts, err))
                return false;
    return true;
}

const Corpus *dataset_corpora(const Dataset *dataset, int *count)
{
    *count = dataset->manifest.corpus_count;
    return dataset->corpora;
}

const Manifest *dataset_manifest(const Dataset *dataset)
{
    return &dataset->manifest;
}
