#include "data/preprocess/ingest.h"

#include "core/log.h"
#include "core/memory.h"
#include "core/progress.h"
#include "core/random.h"
#include "core/threads.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BLOCKS_PER_THREAD = 16, MAX_ROUND_BLOCKS = 256 };
/* The first frames are packed hard, which costs a moment and makes small corpora as small as can be. */
enum { HARD_PACKED_PAIRS = 1 << 15, HARD_LEVEL = 16, FAST_LEVEL = 1 };

typedef struct Block {
    TextBlock text, next_text;
    BlockSide side[SIDE_COUNT];
    Buffer ids[SIDE_COUNT], kept_text[SIDE_COUNT], packed;
    Frame frame;
    CorpusReport report;
    bool last_kept;
} Block;

/* A round is a number of blocks that go through each step together, while the next round's text is read. */
struct Ingest {
    Lexicon lexicon[SIDE_COUNT];
    DatasetWriter *writer;
    int64_t shard_size;
    ThreadPool *pool;
    ZSTD_CCtx **packers; /* one for each thread */
    Block *blocks;
    int capacity, count, next_count;

    const CorpusText *corpus;
    PairReader reader;
    Error *err; /* reading and writing never run at the same time */
    bool failed;
};

Ingest *ingest_open(const TextRules rules[SIDE_COUNT], DatasetWriter *writer, int64_t shard_size, int threads,
                    Error *err)
{
    ThreadPool *pool = pool_create(threads, err);
    if (!pool)
        return NULL;
    Ingest *ingest = mem_alloc(1, sizeof *ingest);
    *ingest = (Ingest){.writer = writer, .shard_size = shard_size, .pool = pool};
    ingest->capacity = MIN(BLOCKS_PER_THREAD * pool_size(pool), MAX_ROUND_BLOCKS);
    ingest->blocks = mem_alloc(ingest->capacity, sizeof *ingest->blocks);
    ingest->packers = mem_alloc(pool_size(pool), sizeof *ingest->packers);
    bool ok = lexicon_open(&ingest->lexicon[SOURCE], &rules[SOURCE], err) &&
              lexicon_open(&ingest->lexicon[TARGET], &rules[TARGET], err);
    for (int i = 0; i < pool_size(pool) && ok; i++) {
        ingest->packers[i] = ZSTD_createCCtx();
        ok = ingest->packers[i] || fail(err, "out of memory");
    }
    if (ok)
        return ingest;
    ingest_close(ingest);
    return NULL;
}

void ingest_close(Ingest *ingest)
{
    if (!ingest)
        return;
    for (Block *block = ingest->blocks; block < ingest->blocks + ingest->capacity; block++) {
        text_block_free(&block->text);
        text_block_free(&block->next_text);
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            block_side_free(&block->side[side]);
            buffer_free(&block->ids[side]);
            buffer_free(&block->kept_text[side]);
        }
        buffer_free(&block->packed);
    }
    for (int i = 0; i < pool_size(ingest->pool); i++)
        ZSTD_freeCCtx(ingest->packers[i]);
    lexicon_free(&ingest->lexicon[SOURCE]);
    lexicon_free(&ingest->lexicon[TARGET]);
    pool_free(ingest->pool);
    free(ingest->packers);
    free(ingest->blocks);
    free(ingest);
}

Lexicon *ingest_lexicon(Ingest *ingest, Side side)
{
    return &ingest->lexicon[side];
}

static void read_next_round(Ingest *ingest)
{
    /* Rounds start small, since each block of a round cuts for itself the words that are new. */
    int wanted = MIN(2 * ingest->count + 1, ingest->capacity);
    for (ingest->next_count = 0; ingest->next_count < wanted; ingest->next_count++) {
        TextBlock *text = &ingest->blocks[ingest->next_count].next_text;
        ingest->failed = !pairs_read(&ingest->reader, text, ingest->err);
        if (ingest->failed || !text->count)
            break;
    }
}

static void read_and_scan(void *context, int task, int thread)
{
    (void)thread;
    Ingest *ingest = context;
    if (task == 0) {
        read_next_round(ingest);
        return;
    }
    /* One side after the other, so that one table at a time is in the cache. */
    Side side = (task - 1) / ingest->count;
    Block *block = &ingest->blocks[(task - 1) % ingest->count];
    lexicon_scan(&ingest->lexicon[side], buffer_span(&block->text.text[side]), block->text.count, &block->side[side]);
}

static void learn(void *context, int side, int thread)
{
    (void)thread;
    Ingest *ingest = context;
    for (int i = 0; i < ingest->count; i++)
        lexicon_learn(&ingest->lexicon[side], &ingest->blocks[i].side[side]);
}

/* Notes the pair's fate in the block's report, and returns whether it is kept. */
static bool judge(const Ingest *ingest, Block *block, int line, const int length[SIDE_COUNT])
{
    const CorpusText *corpus = ingest->corpus;
    CorpusReport *report = &block->report;
    if ((!length[SOURCE] || !length[TARGET]) && corpus->empty != EMPTY_KEPT) {
        if (!report->empty++)
            report->first_empty = block->text.first + line + 1;
        return false;
    }
    bool truncated = false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const size_t *starts = block->side[side].line_starts;
        if ((corpus->length_in_words ? (int)(starts[line + 1] - starts[line]) : length[side]) >
            corpus->max_length[side]) {
            report->too_long[side]++;
            return false;
        }
        truncated |= length[side] && length[side] == ingest->lexicon[side].truncation;
    }
    report->kept++;
    report->truncated += truncated;
    report->with_source += length[SOURCE] > 0;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        report->longest[side] = MAX(report->longest[side], length[side] + (int)ingest->lexicon[side].prefix.count);
    return true;
}

/* buffer_append_varint, unrolled over a sentence: this is the inner loop. */
static void append_sentence(Buffer *bytes, const int32_t *types, size_t count)
{
    enum { MAX_VARINT = 5 };
    size_t before = bytes->size;
    char *start = buffer_extend(bytes, count * MAX_VARINT + 1), *out = start;
    for (size_t i = 0; i < count; i++) {
        uint32_t value = (uint32_t)types[i] + 1;
        for (; value >= 0x80; value >>= 7)
            *out++ = (char)(value | 0x80);
        *out++ = (char)value;
    }
    *out++ = 0;
    buffer_truncate(bytes, before + (out - start));
}

static void spell_pair(const Ingest *ingest, Block *block, int line, const Span text[SIDE_COUNT])
{
    size_t types_before[SIDE_COUNT], words_before[SIDE_COUNT];
    int length[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        types_before[side] = block->side[side].kept_types.count;
        words_before[side] = block->side[side].kept_words.count;
        length[side] = lexicon_spell(&ingest->lexicon[side], &block->side[side], line);
    }
    block->last_kept = judge(ingest, block, line, length);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        IdList *types = &block->side[side].kept_types;
        if (!block->last_kept || !length[side]) {
            types->count = types_before[side];
            block->side[side].kept_words.count = words_before[side];
        }
        if (!block->last_kept)
            continue;
        size_t count = types->count - types_before[side];
        append_sentence(&block->ids[side], count ? types->items + types_before[side] : NULL, count);
        if (ingest->corpus->validation)
            buffer_append(&block->kept_text[side], text[side]);
    }
}

static void spell_and_pack(void *context, int task, int thread)
{
    const Ingest *ingest = context;
    Block *block = &ingest->blocks[task];
    block->report = (CorpusReport){.pairs = block->text.count};
    Span text[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        buffer_truncate(&block->ids[side], 0);
        buffer_truncate(&block->kept_text[side], 0);
        text[side] = (Span){block->text.text[side].data, 0};
    }
    for (int line = 0; line < block->text.count; line++) {
        for (Side side = SOURCE; side < SIDE_COUNT && ingest->corpus->validation; side++)
            text[side] = (Span){text[side].data + text[side].size, strlen(text[side].data + text[side].size) + 1};
        spell_pair(ingest, block, line, text);
    }
    FrameParts parts;
    block->frame = (Frame){.pairs = block->report.kept};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        parts.ids[side] = buffer_span(&block->ids[side]);
        parts.text[side] = buffer_span(&block->kept_text[side]);
        block->frame.tokens += block->side[side].kept_types.count;
        block->report.content_hash = span_hash(parts.ids[side], block->report.content_hash);
    }
    int level = block->text.first < HARD_PACKED_PAIRS ? HARD_LEVEL : FAST_LEVEL;
    if (ingest->writer)
        frame_pack(ingest->packers[thread], level, &parts, &block->packed, &block->frame);
}

static bool write_block(Ingest *ingest, const Block *block)
{
    if (!ingest->corpus->validation)
        pair_sample_add_frame(&ingest->writer->sample,
                              (Span[]){buffer_span(&block->ids[SOURCE]), buffer_span(&block->ids[TARGET])});
    int shard = ingest->shard_size ? (int)(block->text.first / ingest->shard_size) : 0;
    return writer_add_frame(ingest->writer, shard, buffer_span(&block->packed), &block->frame, ingest->err);
}

static void count_and_write(void *context, int task, int thread)
{
    (void)thread;
    Ingest *ingest = context;
    for (const Block *block = ingest->blocks; block < ingest->blocks + ingest->count; block++) {
        if (task < SIDE_COUNT)
            lexicon_count(&ingest->lexicon[task], &block->side[task]);
        else if (ingest->writer && !ingest->failed)
            ingest->failed = !write_block(ingest, block);
    }
}

static void add_report(CorpusReport *total, const CorpusReport *part)
{
    total->first_empty = total->empty ? total->first_empty : part->first_empty;
    total->pairs += part->pairs;
    total->kept += part->kept;
    total->empty += part->empty;
    total->truncated += part->truncated;
    total->with_source += part->with_source;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        total->too_long[side] += part->too_long[side];
        total->longest[side] = MAX(total->longest[side], part->longest[side]);
    }
    total->content_hash = random_derive(total->content_hash, part->content_hash);
}

static bool run_round(Ingest *ingest, CorpusReport *report)
{
    ingest->count = ingest->next_count;
    for (Block *block = ingest->blocks; block < ingest->blocks + ingest->count; block++) {
        TextBlock used = block->text;
        block->text = block->next_text;
        block->next_text = used;
    }
    pool_run(ingest->pool, 1 + SIDE_COUNT * ingest->count, read_and_scan, ingest);
    if (ingest->failed)
        return false;
    pool_run(ingest->pool, SIDE_COUNT, learn, ingest);
    pool_run(ingest->pool, ingest->count, spell_and_pack, ingest);
    pool_run(ingest->pool, SIDE_COUNT + 1, count_and_write, ingest);
    for (int i = 0; i < ingest->count; i++)
        add_report(report, &ingest->blocks[i].report);
    if (ingest->failed)
        return false;
    const CorpusText *corpus = ingest->corpus;
    return !report->empty || corpus->empty != EMPTY_REFUSED ||
           fail(ingest->err, "%s and %s: line %" PRId64 " is empty in one of them, and -skip_empty_level is error",
                corpus->path[SOURCE], corpus->path[TARGET], report->first_empty);
}

bool ingest_corpus(Ingest *ingest, const CorpusText *corpus, int64_t sample, CorpusReport *report, Error *err)
{
    *report = (CorpusReport){0};
    ingest->corpus = corpus;
    ingest->err = err;
    ingest->next_count = 0;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        lexicon_begin_corpus(&ingest->lexicon[side], corpus->already_cut, corpus->prefix[side]);
    PairReader *reader = &ingest->reader;
    bool ok = pairs_open(reader, corpus, ingest->shard_size, err);
    reader->limit = sample > 0 ? sample : reader->limit;
    Progress progress = progress_start("Reading", 0, ok ? (double)lines_size(reader->side[SOURCE]) : 0);
    while (ok && (ingest->next_count || !reader->ended)) {
        ok = run_round(ingest, report);
        progress_update(&progress, (double)lines_offset(reader->side[SOURCE]));
        if (report->pairs < reader->limit)
            continue;
        if (ingest->blocks[ingest->count - 1].last_kept)
            break;
        reader->limit++;
    }
    progress_finish(&progress);
    report->text_hash = reader->hash;
    pairs_close(reader);
    return ok;
}

void corpus_report_log(const CorpusReport *report, const CorpusText *corpus)
{
    log_info(" * %s%skept %" PRId64 " of %" PRId64 " pairs.", corpus->id, corpus->id[0] ? ": " : "", report->kept,
             report->pairs);
    if (report->empty)
        log_info(" * dropped %" PRId64 " with an empty side, the first at line %" PRId64 ".", report->empty,
                 report->first_empty);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (report->too_long[side])
            log_info(" * dropped %" PRId64 " with a %s of more than %d %s (-%s_seq_length).", report->too_long[side],
                     side_name(side), corpus->max_length[side], corpus->length_in_words ? "words" : "tokens",
                     side_option(side));
    if (report->truncated)
        log_info(" * %" PRId64 " reached the length at which sentences are truncated.", report->truncated);
}
