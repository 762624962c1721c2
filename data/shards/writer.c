#include "data/shards/writer.h"

#include "core/log.h"
#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static ListedCorpus *current_corpus(const DatasetWriter *writer)
{
    return &writer->manifest.corpora[writer->manifest.corpus_count - 1];
}

void writer_begin_corpus(DatasetWriter *writer, const char *id, bool validation, int weight)
{
    Manifest *manifest = &writer->manifest;
    manifest->corpora = mem_resize(manifest->corpora, ++manifest->corpus_count, sizeof *manifest->corpora);
    *current_corpus(writer) = (ListedCorpus){mem_strdup(id), validation, weight};
}

bool writer_end_corpus(DatasetWriter *writer, Error *err)
{
    ListedCorpus *corpus = current_corpus(writer);
    if (!writer->shard.file)
        return true;
    char *name = listed_corpus_name(corpus), *path = listed_shard_path(writer->prefix, corpus, corpus->shard_count);
    log_info(" * saving %dth %s data shard to %s.", corpus->shard_count, name, path);
    free(name);
    free(path);
    if (!shard_finish(&writer->shard, corpus->id, err))
        return false;
    corpus->shards = mem_resize(corpus->shards, corpus->shard_count + 1, sizeof *corpus->shards);
    corpus->shards[corpus->shard_count++] = writer->shard.seal;
    RESERVE(writer->sealed, writer->sealed_capacity, writer->sealed_count + 1);
    writer->sealed[writer->sealed_count++] = writer->shard.file;
    writer->shard = (ShardWriter){0};
    return true;
}

bool writer_add_frame(DatasetWriter *writer, int shard, Span packed, const Frame *frame, Error *err)
{
    const ListedCorpus *corpus = current_corpus(writer);
    if (shard > corpus->shard_count && !writer_end_corpus(writer, err))
        return false;
    if (!writer->shard.file) {
        log_info("Building shard %d.", shard);
        char *path = listed_shard_path(writer->prefix, corpus, shard);
        writer->shard.file = output_open(path, err);
        free(path);
    }
    return writer->shard.file && (!frame->pairs || shard_append(&writer->shard, packed, frame, err));
}

typedef enum Move { SET_ASIDE, PUT_BACK, DISCARD } Move;

static bool is_listed_shard(const char *path, ShardSeal seal)
{
    Shard shard;
    Error ignored;
    bool listed = shard_open(&shard, path, seal, &ignored);
    shard_close(&shard);
    return listed;
}

/* Only setting aside must succeed: a shard is found under either name. */
static bool move_shards(const char *prefix, const Manifest *older, Move move, Error *err)
{
    bool ok = true;
    for (int i = 0; i < older->corpus_count; i++) {
        const ListedCorpus *corpus = &older->corpora[i];
        for (int number = 0; number < corpus->shard_count && ok; number++) {
            char *path = listed_shard_path(prefix, corpus, number), *aside = mem_format("%s" SET_ASIDE_SUFFIX, path);
            if (move == SET_ASIDE && is_listed_shard(path, corpus->shards[number]))
                ok = rename(path, aside) == 0 || fail_errno(err, "%s: cannot replace", path);
            else if (move == PUT_BACK && is_listed_shard(aside, corpus->shards[number]))
                rename(aside, path);
            else if (move == DISCARD)
                unlink(aside);
            free(path);
            free(aside);
        }
    }
    return ok;
}

bool writer_commit(DatasetWriter *writer, Error *err)
{
    char *path = mem_format("%s" MANIFEST_SUFFIX, writer->prefix);
    OutputFile *file = output_open(path, err);
    RESERVE(writer->sealed, writer->sealed_capacity, writer->sealed_count + 1);
    writer->sealed[writer->sealed_count++] = file;
    bool ok = file && manifest_write(&writer->manifest, file, err) && output_seal(file, err);

    Manifest older = {0};
    Error unreadable;
    if (ok && manifest_read(&older, path, &unreadable))
        ok = move_shards(writer->prefix, &older, SET_ASIDE, err);
    for (size_t i = 0; i < writer->sealed_count && ok; i++) {
        ok = output_commit(writer->sealed[i], err);
        writer->sealed[i] = NULL;
    }
    move_shards(writer->prefix, &older, ok ? DISCARD : PUT_BACK, err);
    manifest_free(&older);
    free(path);
    return ok;
}

void writer_free(DatasetWriter *writer)
{
    output_abandon(writer->shard.file);
    buffer_free(&writer->shard.index);
    for (size_t i = 0; i < writer->sealed_count; i++)
        output_abandon(writer->sealed[i]);
    free(writer->sealed);
    manifest_free(&writer->manifest);
}
