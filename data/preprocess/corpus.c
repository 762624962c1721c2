#include "data/preprocess/corpus.h"

#include "tokenizers/text.h"

#include <inttypes.h>

#define FEATURE_SEPARATOR "\uffe8"

enum { BLOCK_BYTES = 1 << 20 };

bool pairs_open(PairReader *reader, const CorpusText *corpus, int64_t shard_size, Error *err)
{
    *reader = (PairReader){.shard_size = shard_size, .limit = INT64_MAX};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        reader->side[side] = lines_open(corpus->path[side], err);
        if (!reader->side[side])
            return false;
    }
    return true;
}

void pairs_close(PairReader *reader)
{
    lines_close(reader->side[SOURCE]);
    lines_close(reader->side[TARGET]);
}

static bool fail_unequal(PairReader *reader, Side longer, Error *err)
{
    LineStatus status;
    for (Span line; (status = lines_next(reader->side[longer], &line, err)) == LINE_READ;)
        continue;
    const LineReader *source = reader->side[SOURCE], *target = reader->side[TARGET];
    return status != LINE_FAILED &&
           fail(err,
                "%s has %" PRId64 " lines and %s has %" PRId64 "; each line needs its translation on the same line",
                lines_name(source), lines_number(source), lines_name(target), lines_number(target));
}

/* OpenNMT-py looks for features in the first word only. */
static bool check_no_features(const LineReader *reader, Span line, Error *err)
{
    Span word;
    if (!text_next_word(&line, &word) || !memmem(word.data, word.size, FEATURE_SEPARATOR, strlen(FEATURE_SEPARATOR)))
        return true;
    return fail(err, "%s: line 1: word features (word" FEATURE_SEPARATOR "feature) are not supported; remove them",
                lines_name(reader));
}

static bool read_pair(PairReader *reader, TextBlock *block, Error *err)
{
    LineStatus status[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        Span line;
        status[side] = lines_next(reader->side[side], &line, err);
        if (status[side] == LINE_FAILED)
            return false;
        if (status[side] == LINE_END)
            continue;
        if (reader->count == 0 && !check_no_features(reader->side[side], line, err))
            return false;
        buffer_append(&block->text[side], line);
        buffer_append_byte(&block->text[side], '\0');
    }
    if (status[SOURCE] != status[TARGET])
        return fail_unequal(reader, status[SOURCE] == LINE_READ ? SOURCE : TARGET, err);
    reader->ended = status[SOURCE] == LINE_END;
    reader->count += !reader->ended;
    block->count += !reader->ended;
    return true;
}

bool pairs_read(PairReader *reader, TextBlock *block, Error *err)
{
    buffer_truncate(&block->text[SOURCE], 0);
    buffer_truncate(&block->text[TARGET], 0);
    block->count = 0;
    block->first = reader->count;
    while (!reader->ended && reader->count < reader->limit && block->count < BLOCK_PAIRS &&
           block->text[SOURCE].size + block->text[TARGET].size < BLOCK_BYTES) {
        if (!read_pair(reader, block, err))
            return false;
        if (reader->shard_size && reader->count % reader->shard_size == 0)
            break;
    }
    for (Side side = SOURCE; side < SIDE_COUNT && block->count; side++)
        reader->hash = span_hash(buffer_span(&block->text[side]), reader->hash);
    return true;
}

void text_block_free(TextBlock *block)
{
    buffer_free(&block->text[SOURCE]);
    buffer_free(&block->text[TARGET]);
}
