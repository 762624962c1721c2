#include "data/dataset/writer.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "data/alignment/statistics_file.h"

#include <stdio.h>
#include <unistd.h>

static ManifestCorpus *current_corpus(const DatasetWriter *writer)
{
    return &writer->manifest.corpora[writer->manifest.corpus_count - 1];
}

void writer_begin_corpus(DatasetWriter *writer, const char *id, bool validation, int weight)
{
    Manifest *manifest = &writer->manifest;
    manifest->corpora = mem_resize(manifest->corpora, ++manifest->corpus_count, sizeof *manifest->corpora);
    *current_corpus(writer) = (ManifestCorpus){mem_strdup(id), validation, weight};
}

static void keep_for_commit(DatasetWriter *writer, OutputFile *file)
{
    RESERVE(writer->sealed, writer->sealed_capacity, writer->sealed_count + 1);
    writer->sealed[writer->sealed_count++] = file;
}

bool writer_end_corpus(DatasetWriter *writer, Error *err)
{
    ManifestCorpus *corpus = current_corpus(writer);
    if (!writer->shard.file)
        return true;
    AUTO_FREE char *name = manifest_corpus_name(corpus),
                   *path = manifest_shard_path(writer->prefix, corpus, corpus->shard_count);
    log_info(" * saving %dth %s data shard to %s.", corpus->shard_count, name, path);
    if (!shard_finish(&writer->shard, corpus->id, err))
        return false;
    corpus->shards = mem_resize(corpus->shards, corpus->shard_count + 1, sizeof *corpus->shards);
    corpus->shards[corpus->shard_count++] = writer->shard.digest;
    keep_for_commit(writer, writer->shard.file);
    writer->shard = (ShardWriter){0};
    return true;
}

bool writer_add_frame(DatasetWriter *writer, int shard, Span compressed, const Frame *frame, Error *err)
{
    const ManifestCorpus *corpus = current_corpus(writer);
    if (shard > corpus->shard_count && !writer_end_corpus(writer, err))
        return false;
    if (!writer->shard.file) {
        log_info("Building shard %d.", shard);
        AUTO_FREE char *path = manifest_shard_path(writer->prefix, corpus, shard);
        writer->shard.file = output_open(path, err);
    }
    return writer->shard.file && (!frame->pairs || shard_append(&writer->shard, compressed, frame, err));
}

typedef enum Move { BACK_UP, RESTORE, DISCARD } Move;

/* Whether `path` is the file that the manifest lists with this digest. */
typedef bool FileTest(const char *path, ShardDigest digest);

static bool is_listed_shard(const char *path, ShardDigest digest)
{
    AUTO(shard_close) Shard shard = {0};
    Error ignored;
    return shard_open(&shard, path, digest, &ignored);
}

static bool is_listed_statistics(const char *path, ShardDigest digest)
{
    AUTO(buffer_free) Buffer statistics = {0};
    Error ignored;
    return statistics_read(path, digest.checksum, &statistics, &ignored);
}

/* Frees `path`. Only BACK_UP has to succeed, because readers find a file under either name. */
static bool move_file(char *path, FileTest *is_listed, ShardDigest digest, Move move, Error *err)
{
    AUTO_FREE char *backup = mem_format("%s" BACKUP_SUFFIX, path);
    bool ok = true;
    if (move == BACK_UP && is_listed(path, digest))
        ok = rename(path, backup) == 0 || fail_errno(err, "%s: cannot replace", path);
    else if (move == RESTORE && is_listed(backup, digest))
        rename(backup, path);
    else if (move == DISCARD)
        unlink(backup);
    free(path);
    return ok;
}

static bool move_files(const char *prefix, const Manifest *older, Move move, Error *err)
{
    bool ok =
        !older->statistics_checksum || move_file(mem_format("%s" STATISTICS_SUFFIX, prefix), is_listed_statistics,
                                                 (ShardDigest){.checksum = older->statistics_checksum}, move, err);
    for (int i = 0; i < older->corpus_count; i++) {
        const ManifestCorpus *corpus = &older->corpora[i];
        for (int number = 0; number < corpus->shard_count && ok; number++)
            ok = move_file(manifest_shard_path(prefix, corpus, number), is_listed_shard, corpus->shards[number], move,
                           err);
    }
    return ok;
}

static bool write_statistics(DatasetWriter *writer, Error *err)
{
    Manifest *manifest = &writer->manifest;
    codec_set_statistics(manifest->codec, span_of("")); /* a model's, if the vocabulary came from one */
    AUTO(buffer_free) Buffer statistics = {0};
    pair_sample_learn(&writer->sample, manifest->types, manifest->codec, &statistics);
    AUTO_FREE char *path = mem_format("%s" STATISTICS_SUFFIX, writer->prefix);
    log_info(" * saving word-alignment statistics from %zu pairs to %s.", writer->sample.count, path);
    OutputFile *file = output_open(path, err);
    keep_for_commit(writer, file);
    return file && statistics_write(buffer_span(&statistics), file, &manifest->statistics_checksum, err) &&
           output_seal(file, err);
}

bool writer_commit(DatasetWriter *writer, Error *err)
{
    if (!write_statistics(writer, err))
        return false;
    AUTO_FREE char *path = mem_format("%s" MANIFEST_SUFFIX, writer->prefix);
    OutputFile *file = output_open(path, err);
    keep_for_commit(writer, file);
    bool ok = file && manifest_write(&writer->manifest, file, err) && output_seal(file, err);

    AUTO(manifest_free) Manifest older = {0};
    Error unreadable;
    if (ok && manifest_read(&older, path, &unreadable))
        ok = move_files(writer->prefix, &older, BACK_UP, err);
    for (size_t i = 0; i < writer->sealed_count && ok; i++) {
        ok = output_commit(writer->sealed[i], err);
        writer->sealed[i] = NULL;
    }
    move_files(writer->prefix, &older, ok ? DISCARD : RESTORE, err);
    return ok;
}

void writer_free(DatasetWriter *writer)
{
    output_abandon(writer->shard.file);
    buffer_free(&writer->shard.index);
    for (size_t i = 0; i < writer->sealed_count; i++)
        output_abandon(writer->sealed[i]);
    free(writer->sealed);
    pair_sample_free(&writer->sample);
    manifest_free(&writer->manifest);
}
