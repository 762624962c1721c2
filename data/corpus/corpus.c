#include "data/corpus/corpus.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "data/corpus/pair_file.h"
#include "tokenizers/text.h"

#include <inttypes.h>

#define FEATURE_SEPARATOR "\uffe8"

enum { BLOCK_BYTES = 1 << 20, LISTED_FAULTS = 10000, SHOWN_BYTES = 60 };

static void describe_file(PairReader *reader)
{
    const CorpusText *corpus = reader->corpus;
    PairFile *file = &reader->file;
    file->layout = corpus->layout;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        file->path[side] = corpus->files ? corpus->files[reader->file_index] : corpus->path[side];
        file->reading[side] = corpus->reading[side];
        const char *earlier = reader->earlier.name[side];
        file->language[side] = corpus->language[side] || !earlier[0] ? corpus->language[side] : earlier;
    }
}

bool pairs_open(PairReader *reader, const CorpusText *corpus, int64_t shard_size, Error *err)
{
    if (corpus->stored) {
        pairs_open_stored(reader, corpus, corpus->stored);
        return true;
    }
    *reader = (PairReader){corpus, .shard_size = shard_size, .limit = INT64_MAX};
    describe_file(reader);
    return corpus->files      ? pair_file_open_any(&reader->file, err)
           : corpus->one_file ? pair_file_open_tsv(&reader->file, err)
                              : pair_file_open_parallel(&reader->file, err);
}

bool pairs_open_side(PairReader *reader, const CorpusText *corpus, Side side, Error *err)
{
    if (corpus->one_file || corpus->stored || read_options_skip(&corpus->reading[side]))
        return pairs_open(reader, corpus, 0, err);
    *reader = (PairReader){corpus, .limit = INT64_MAX};
    describe_file(reader);
    return pair_file_open_side(&reader->file, side, err);
}

static bool open_next_file(PairReader *reader, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!reader->earlier.name[side][0])
            side_languages_set(&reader->earlier, side, span_of(reader->file.found.name[side]));
    pair_file_close(&reader->file);
    reader->file_index++;
    reader->file_ended = false;
    describe_file(reader);
    return pair_file_open_any(&reader->file, err);
}

void pairs_close(PairReader *reader)
{
    pair_file_close(&reader->file);
}

double pairs_total(const PairReader *reader)
{
    return reader->file.lines[0] && lines_size(reader->file.lines[0]) ? MAX(reader->corpus->file_count, 1) : 0;
}

double pairs_done(const PairReader *reader)
{
    const LineReader *lines = reader->file.lines[0];
    return reader->file_index + (pairs_total(reader) ? (double)lines_offset(lines) / (double)lines_size(lines) : 0);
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
    log_info(" * the first pair of %s%s: %.*s | %.*s", lines_name(reader->file.lines[0]),
             reader->file.layout.quotes == QUOTES_SPREADSHEET && !reader->file.layout.separator
                 ? ", without its spreadsheet's quotes"
                 : "",
             SPAN_ARGS(text_shorten(text_strip(cells[SOURCE]), SHOWN_BYTES)),
             SPAN_ARGS(text_shorten(text_strip(cells[TARGET]), SHOWN_BYTES)));
}

static bool log_bad_lines(PairReader *reader)
{
    bool bad = false;
    for (int i = 0; i < reader->file.count; i++) {
        const char *fault = lines_fault(reader->file.lines[i]);
        if (!fault)
            continue;
        bad = true;
        if (++reader->faults == 1)
            error_set(&reader->first_fault, ERROR_FAILED, "%s", fault);
        if (reader->logs && reader->faults <= LISTED_FAULTS)
            log_warning("%s; the pair is dropped.", fault);
        else if (reader->logs && reader->faults == LISTED_FAULTS + 1)
            log_warning("%s: further bad lines are only counted.", lines_name(reader->file.lines[i]));
    }
    return bad;
}

static void end_file(PairReader *reader)
{
    reader->file_ended = true;
    reader->ended = reader->file_index + 1 >= reader->corpus->file_count;
    reader->incomplete += reader->file.incomplete;
    if (reader->ended && reader->logs && reader->incomplete)
        log_info(" * passed over %" PRId64 " entries that lack a side or are marked fuzzy.", reader->incomplete);
}

static bool pair_set_has(const PairSet *set, int64_t place)
{
    return set && (size_t)place / CHAR_BIT < set->capacity && set->bits[place / CHAR_BIT] >> place % CHAR_BIT & 1;
}

void pair_set_add(PairSet *set, int64_t place)
{
    RESERVE(set->bits, set->capacity, (size_t)place / CHAR_BIT + 1);
    set->bits[place / CHAR_BIT] |= 1 << place % CHAR_BIT;
}

static bool read_pair(PairReader *reader, TextBlock *block, Error *err)
{
    PairFile *file = &reader->file;
    Span lines[SIDE_COUNT] = {span_of(""), span_of("")};
    const LineStatus status = file->format->next(file, lines, err);
    if (status == LINE_END)
        end_file(reader);
    if (status != LINE_READ || pair_set_has(reader->corpus->left_out, reader->place++))
        return status != LINE_FAILED;
    block->path = file->path[SOURCE];
    block->lines[block->count] = file->line;
    block->places[block->count] = reader->place - 1;
    const bool bad = block->bad[block->count] = log_bad_lines(reader);
    if (!bad && reader->count == 0 && reader->logs && reader->corpus->one_file)
        show_first_row(reader, lines);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        if (!bad && reader->count == 0 && !check_no_features(file->path[side], lines[side], err))
            return false;
        if (!bad)
            buffer_append(&block->text[side], lines[side]);
        else if (reader->keeps_bad)
            text_append_valid(&block->text[side], (Span){lines[side].data, MIN(lines[side].size, MAX_LINE_BYTES)});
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

static bool is_full(const TextBlock *block)
{
    return block->count == BLOCK_PAIRS || block->text[SOURCE].size + block->text[TARGET].size >= BLOCK_BYTES;
}

bool pairs_read(PairReader *reader, TextBlock *block, Error *err)
{
    buffer_truncate(&block->text[SOURCE], 0);
    buffer_truncate(&block->text[TARGET], 0);
    block->count = 0;
    block->first = reader->count;
    if (reader->stored && !reader->ended)
        copy_stored(reader, block);
    while (!reader->stored && !reader->ended && reader->count < reader->limit && !is_full(block)) {
        if (reader->file_ended && block->count)
            break;
        if ((reader->file_ended && !open_next_file(reader, err)) || !read_pair(reader, block, err))
            return false;
        if (block->count && reader->shard_size && reader->count % reader->shard_size == 0)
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

void stored_corpus_add(StoredCorpus *stored, const Span pair[SIDE_COUNT])
{
    const TextBlock *last = stored->count ? &stored->blocks[stored->count - 1] : NULL;
    const int64_t line = last ? last->lines[last->count - 1] + 1 : 1;
    if (!last || is_full(last))
        RESERVE(stored->blocks, stored->capacity, ++stored->count);
    TextBlock *block = &stored->blocks[stored->count - 1];
    block->lines[block->count++] = line;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        buffer_append(&block->text[side], pair[side]);
        buffer_append_byte(&block->text[side], '\0');
    }
}

void stored_corpus_free(StoredCorpus *stored)
{
    for (size_t i = 0; i < stored->count; i++)
        text_block_free(&stored->blocks[i]);
    free(stored->blocks);
}

void text_block_split(const TextBlock *block, Span pairs[][SIDE_COUNT])
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        for (size_t i = 0, at = 0; i < (size_t)block->count; at += pairs[i++][side].size + 1)
            pairs[i][side] = span_of(block->text[side].data + at);
}

void text_block_free(TextBlock *block)
{
    buffer_free(&block->text[SOURCE]);
    buffer_free(&block->text[TARGET]);
}

const char *corpus_path(const CorpusText *corpus, int index)
{
    if (corpus->files)
        return index < corpus->file_count ? corpus->files[index] : NULL;
    return !corpus->stored && index < (corpus->one_file ? 1 : SIDE_COUNT) ? corpus->path[index] : NULL;
}

bool corpus_can_reopen(const CorpusText *corpus)
{
    for (int i = 0; corpus_path(corpus, i); i++)
        if (!lines_can_reopen(corpus_path(corpus, i)))
            return false;
    return true;
}

bool corpus_check_rereadable(const CorpusText *corpus, Error *err)
{
    const char *path;
    for (int i = 0; (path = corpus_path(corpus, i)); i++) {
        if (!path_check_readable(path, err))
            return false;
        if (!lines_can_reopen(path))
            return fail(err, "%s: is a pipe, and this text is read twice; give a file, which may be gzip or zstd",
                        path);
    }
    return true;
}

bool fail_within_corpus(const CorpusText *corpus, Error *err)
{
    if (corpus->one_file)
        return fail_within(err, "%s%s", corpus->path[SOURCE], corpus->file_count > 1 ? " and the files after it" : "");
    return fail_within(err, "%s and %s", corpus->path[SOURCE], corpus->path[TARGET]);
}
