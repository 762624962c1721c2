#include "data/corpus/corpus.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "data/text/parallel.h"
#include "tokenizers/text.h"

#define FEATURE_SEPARATOR "\uffe8"

enum { BLOCK_BYTES = 1 << 20, LISTED_FAULTS = 10000, SHOWN_BYTES = 60 };

static bool open_file(PairReader *reader, Side side, Error *err)
{
    ReadOptions reading = reader->corpus->reading[side];
    reading.raw = true;
    reader->files[reader->file_count] = lines_open_as(reader->corpus->path[side], &reading, err);
    return reader->files[reader->file_count++] != NULL;
}

static bool open_tsv(PairReader *reader, Error *err)
{
    const CorpusText *corpus = reader->corpus;
    reader->layout = corpus->layout;
    if (reader->layout.quotes == QUOTES_AUTO)
        reader->layout.quotes = tsv_find_quotes(corpus->path[SOURCE], &corpus->reading[SOURCE]);
    Span header;
    return open_file(reader, SOURCE, err) &&
           (!corpus->layout.header ||
            tsv_next_row(reader->files[0], &reader->layout, &reader->row, &header, err) != LINE_FAILED);
}

bool pairs_open(PairReader *reader, const CorpusText *corpus, int64_t shard_size, Error *err)
{
    *reader = (PairReader){corpus, .shard_size = shard_size, .limit = INT64_MAX};
    return corpus->is_tsv ? open_tsv(reader, err) : open_file(reader, SOURCE, err) && open_file(reader, TARGET, err);
}

bool pairs_open_side(PairReader *reader, const CorpusText *corpus, Side side, Error *err)
{
    if (corpus->is_tsv || read_options_skip(&corpus->reading[side]))
        return pairs_open(reader, corpus, 0, err);
    *reader = (PairReader){corpus, .first_side = side, .limit = INT64_MAX};
    return open_file(reader, side, err);
}

void pairs_close(PairReader *reader)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        lines_close(reader->files[side]);
        buffer_free(&reader->unquoted[side]);
    }
    buffer_free(&reader->row);
}

/* OpenNMT-py looks for features in the first word only. */
static bool check_no_features(const char *path, Span line, Error *err)
{
    Span word;
    if (!text_next_word(&line, &word) || !memmem(word.data, word.size, FEATURE_SEPARATOR, strlen(FEATURE_SEPARATOR)))
        return true;
    return fail(err, "%s: line 1: word features (word" FEATURE_SEPARATOR "feature) are not supported; remove them",
                path);
}

/* A heading, or the wrong columns, would otherwise go unseen. */
static void show_first_row(const PairReader *reader, const Span cells[SIDE_COUNT])
{
    log_info(" * the first pair of %s%s: %.*s | %.*s", lines_name(reader->files[0]),
             reader->layout.quotes == QUOTES_SPREADSHEET ? ", without its spreadsheet's quotes" : "",
             SPAN_ARGS(text_shorten(text_strip(cells[SOURCE]), SHOWN_BYTES)),
             SPAN_ARGS(text_shorten(text_strip(cells[TARGET]), SHOWN_BYTES)));
}

static bool log_bad_lines(PairReader *reader)
{
    bool bad = false;
    for (int i = 0; i < reader->file_count; i++) {
        const char *fault = lines_fault(reader->files[i]);
        if (!fault)
            continue;
        bad = true;
        if (reader->logs && ++reader->faults <= LISTED_FAULTS)
            log_warning("%s; the pair is dropped.", fault);
        else if (reader->faults == LISTED_FAULTS + 1)
            log_warning("%s: further bad lines are only counted.", lines_name(reader->files[i]));
    }
    return bad;
}

static bool has_word(Span line)
{
    Span word;
    return text_next_word(&line, &word);
}

static LineStatus next_lines(PairReader *reader, Span lines[SIDE_COUNT], Error *err)
{
    if (reader->file_count == SIDE_COUNT) {
        const LineStatus status = lines_next_pair(reader->files, lines, reader->aligned, err);
        reader->aligned = status == LINE_READ && has_word(lines[SOURCE]) == has_word(lines[TARGET]);
        return status;
    }
    if (!reader->corpus->is_tsv)
        return lines_next(reader->files[0], &lines[reader->first_side], err);
    LineStatus status = tsv_next_row(reader->files[0], &reader->layout, &reader->row, &lines[0], err);
    if (status != LINE_READ || lines_fault(reader->files[0]))
        return status;
    bool ok = tsv_split(lines[0], &reader->layout, lines, reader->unquoted, err) || lines_reject(reader->files[0], err);
    return ok ? LINE_READ : LINE_FAILED;
}

static bool read_pair(PairReader *reader, TextBlock *block, Error *err)
{
    Span lines[SIDE_COUNT] = {span_of(""), span_of("")};
    block->lines[block->count] = lines_number(reader->files[0]) + 1;
    LineStatus status = next_lines(reader, lines, err);
    reader->ended = status == LINE_END;
    if (status != LINE_READ)
        return reader->ended;
    const bool bad = block->bad[block->count] = log_bad_lines(reader);
    if (bad)
        lines[SOURCE] = lines[TARGET] = span_of("");
    else if (reader->count == 0 && reader->logs && reader->corpus->is_tsv)
        show_first_row(reader, lines);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        if (reader->count == 0 && !check_no_features(reader->corpus->path[side], lines[side], err))
            return false;
        buffer_append(&block->text[side], lines[side]);
        buffer_append_byte(&block->text[side], '\0');
    }
    reader->count++;
    block->count++;
    return true;
}

static void copy_stored(PairReader *reader, TextBlock *block)
{
    const TextBlock *stored = &reader->stored->blocks[reader->next_stored++];
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        buffer_append(&block->text[side], buffer_span(&stored->text[side]));
    memcpy(block->bad, stored->bad, sizeof block->bad);
    memcpy(block->lines, stored->lines, sizeof block->lines);
    reader->count += block->count = stored->count;
    reader->ended = reader->next_stored == reader->stored->count;
}

bool pairs_read(PairReader *reader, TextBlock *block, Error *err)
{
    buffer_truncate(&block->text[SOURCE], 0);
    buffer_truncate(&block->text[TARGET], 0);
    block->count = 0;
    block->first = reader->count;
    if (reader->stored && !reader->ended)
        copy_stored(reader, block);
    while (!reader->stored && !reader->ended && reader->count < reader->limit && block->count < BLOCK_PAIRS &&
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

bool pairs_hash_all(const CorpusText *corpus, int64_t shard_size, uint64_t *hash, Error *err)
{
    AUTO(pairs_close) PairReader reader = {0};
    AUTO(text_block_free) TextBlock block = {0};
    bool ok = pairs_open(&reader, corpus, shard_size, err);
    while (ok && !reader.ended)
        ok = pairs_read(&reader, &block, err);
    *hash = reader.hash;
    return ok;
}

bool pairs_store(PairReader *reader, StoredCorpus *stored, Error *err)
{
    while (!reader->ended) {
        RESERVE(stored->blocks, stored->capacity, stored->count + 1);
        TextBlock *block = &stored->blocks[stored->count++];
        *block = (TextBlock){0};
        if (!pairs_read(reader, block, err))
            return false;
    }
    return true;
}

void pairs_open_stored(PairReader *reader, const CorpusText *corpus, const StoredCorpus *stored)
{
    *reader = (PairReader){corpus, stored, .limit = INT64_MAX, .ended = !stored->count};
}

void stored_corpus_free(StoredCorpus *stored)
{
    for (size_t i = 0; i < stored->count; i++)
        text_block_free(&stored->blocks[i]);
    free(stored->blocks);
}

void text_block_free(TextBlock *block)
{
    buffer_free(&block->text[SOURCE]);
    buffer_free(&block->text[TARGET]);
}

bool corpus_can_reopen(const CorpusText *corpus)
{
    return lines_can_reopen(corpus->path[SOURCE]) && lines_can_reopen(corpus->path[TARGET]);
}

bool fail_within_corpus(const CorpusText *corpus, Error *err)
{
    return corpus->is_tsv ? fail_within(err, "%s", corpus->path[SOURCE])
                          : fail_within(err, "%s and %s", corpus->path[SOURCE], corpus->path[TARGET]);
}
