#include "data/preprocess/corpus.h"

#include "tokenizers/text.h"

#define FEATURE_SEPARATOR "\uffe8"

enum { BLOCK_BYTES = 1 << 20 };

bool pairs_open(PairReader *reader, const CorpusText *corpus, int64_t shard_size, Error *err)
{
    *reader = (PairReader){.shard_size = shard_size, .limit = INT64_MAX};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        reader->side[side] = lines_open_as(corpus->path[side], &(ReadOptions){.raw = true}, err);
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
    Span lines[SIDE_COUNT];
    LineStatus status = lines_next_together(reader->side, SIDE_COUNT, lines, err);
    reader->ended = status == LINE_END;
    if (status != LINE_READ)
        return reader->ended;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        if (reader->count == 0 && !check_no_features(reader->side[side], lines[side], err))
            return false;
        buffer_append(&block->text[side], lines[side]);
        buffer_append_byte(&block->text[side], '\0');
    }
    reader->count++;
    block->count++;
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
