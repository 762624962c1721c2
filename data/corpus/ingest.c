#include "data/corpus/ingest.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/base/threads.h"
#include "data/corpus/formats.h"
#include "tokenizers/nfc.h"
#include "tokenizers/plain.h"
#include "tokenizers/text.h"

#include <inttypes.h>

enum { BLOCKS_PER_THREAD = 16, MAX_ROUND_BLOCKS = 256 };
/* The first frames get a high zstd level, which costs little time and makes small corpora as small as possible. */
enum { HIGH_LEVEL_PAIRS = 1 << 15, HIGH_LEVEL = 16, FAST_LEVEL = 1 };

typedef struct Block {
    TextBlock text, next_text;
    Buffer visible[SIDE_COUNT], normal[SIDE_COUNT];
    Span lines[SIDE_COUNT];                   /* after normalize(): the text itself, or one of those buffers */
    uint64_t hashes[SIDE_COUNT][BLOCK_PAIRS]; /* of each line's words, for filters.duplicates */
    uint8_t statuses[BLOCK_PAIRS];            /* PairStatus; set by compare_pairs, and final after record_pair */
    BlockSide side[SIDE_COUNT];
    Buffer ids[SIDE_COUNT], kept_text[SIDE_COUNT], compressed;
    Frame frame;
    CorpusReport report;
    bool last_kept;
} Block;

/* A round is a number of blocks that go through each step together, while the next round's text is read. */
struct Ingest {
    TokenTable table[SIDE_COUNT];
    DatasetWriter *writer;
    int64_t shard_size;
    bool skip_nfc[SIDE_COUNT]; /* the given tokenizer was trained on text that was not NFC */
    Filters filters;
    HashSet seen, held_out, held_out_lengths;
    const StoredCorpus *validation;
    ThreadPool *pool;
    ZSTD_CCtx **compressors; /* one for each thread */
    Block *blocks;
    int capacity, count, next_count;

    const CorpusText *corpus;
    bool drops_held_out;
    PairReader reader;
    Error *err; /* reading and writing never run at the same time */
    bool failed;
};

/* Returns the side's lines without invisible characters, in NFC, and in lower case if the table folds case. */
static Span normalize(const Ingest *ingest, Block *block, const TextBlock *text, Side side)
{
    Span lines = buffer_span(&text->text[side]);
    if (!ingest->filters.keep_characters)
        lines = plain_visible_text(lines, &block->visible[side]);
    block->lines[side] = ingest->skip_nfc[side] ? lines : nfc_view(lines, &block->normal[side]);
    return token_table_fold(&ingest->table[side], block->lines[side], &block->side[side]);
}

/* Finds the lines and their length hashes as token_table_scan does, without adding to the token tables. */
static const Block *preview(Ingest *ingest, const TextBlock *text)
{
    Block *block = ingest->blocks;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        BlockSide *own = &block->side[side];
        const char *next = normalize(ingest, block, text, side).data;
        for (int i = 0; i < text->count; i++) {
            Span rest = own->lines[i] = span_of(next);
            next += rest.size + 1;
            own->length_hashes[i] = 0;
            for (Span word; text_next_word(&rest, &word);)
                own->length_hashes[i] = length_hash_add(own->length_hashes[i], word);
        }
    }
    return block;
}

static uint64_t pair_length_hash(const Block *block, int line)
{
    return random_derive(random_mix(block->side[SOURCE].length_hashes[line]), block->side[TARGET].length_hashes[line]);
}

static uint64_t pair_hash(const Block *block, int line)
{
    return random_derive(words_hash(block->side[SOURCE].lines[line]), words_hash(block->side[TARGET].lines[line]));
}

static bool is_blank(const Block *block, int line)
{
    return !block->side[SOURCE].length_hashes[line] && !block->side[TARGET].length_hashes[line];
}

static bool is_held_out(const Ingest *ingest, const Block *block, int line)
{
    return hash_set_has(&ingest->held_out_lengths, pair_length_hash(block, line)) &&
           hash_set_has(&ingest->held_out, pair_hash(block, line));
}

void ingest_hold_out(Ingest *ingest, const StoredCorpus *stored)
{
    ingest->validation = stored;
    for (size_t i = 0; i < stored->count && !ingest->filters.keep_overlap; i++) {
        const Block *block = preview(ingest, &stored->blocks[i]);
        for (int line = 0; line < stored->blocks[i].count; line++) {
            if (is_blank(block, line))
                continue;
            hash_set_add(&ingest->held_out_lengths, pair_length_hash(block, line));
            hash_set_add(&ingest->held_out, pair_hash(block, line));
        }
    }
}

/* Whether most of a training corpus is in the validation set, as when a model is tried out on its own training text.
 * Reading stops once the other pairs outnumber that set. */
static bool is_mostly_held_out(Ingest *ingest, const CorpusText *corpus)
{
    Error ignored; /* the main pass will report the same error */
    AUTO(pairs_close) PairReader reader = {0};
    TextBlock *text = &ingest->blocks->text;
    size_t held_out = 0, others = 0;
    if (!pairs_open(&reader, corpus, 0, &ignored))
        return false;
    while (!reader.ended && others <= ingest->held_out.count) {
        if (!pairs_read(&reader, text, &ignored))
            return false;
        const Block *block = preview(ingest, text);
        for (int line = 0; line < text->count; line++) {
            const bool found = is_held_out(ingest, block, line);
            held_out += found;
            others += !found && !is_blank(block, line);
        }
    }
    if (others > ingest->held_out.count || held_out <= others)
        return false;
    log_warning("%zu of the %zu pairs of %s are in the validation set too. That looks intended, so they are kept, and "
                "validation measures memory rather than translation.",
                held_out, held_out + others, corpus->path[SOURCE]);
    return true;
}

Ingest *ingest_open(const PreprocessJob *job, const TextRules rules[SIDE_COUNT], DatasetWriter *writer, Error *err)
{
    ThreadPool *pool = pool_create(job->threads, err);
    if (!pool)
        return NULL;
    Ingest *ingest = mem_alloc(1, sizeof *ingest);
    *ingest = (Ingest){.writer = writer, .shard_size = job->shard_size, .filters = job->filters, .pool = pool};
    ingest->seen.limit = (size_t)job->filters.memory << 20;
    /* Training holds the whole validation set anyway. */
    ingest->held_out.limit = ingest->held_out_lengths.limit = SIZE_MAX;
    for (Side side = SOURCE; side < SIDE_COUNT && job->given; side++)
        ingest->skip_nfc[side] = rules[side].subwords.kind != TOKENIZER_WORDS && !codec_is_normal(job->given, side);
    ingest->capacity = MIN(BLOCKS_PER_THREAD * pool_size(pool), MAX_ROUND_BLOCKS);
    ingest->blocks = mem_alloc(ingest->capacity, sizeof *ingest->blocks);
    ingest->compressors = mem_alloc(pool_size(pool), sizeof *ingest->compressors);
    bool ok = token_table_open(&ingest->table[SOURCE], &rules[SOURCE], err) &&
              token_table_open(&ingest->table[TARGET], &rules[TARGET], err);
    for (int i = 0; i < pool_size(pool) && ok; i++) {
        ingest->compressors[i] = ZSTD_createCCtx();
        ok = ingest->compressors[i] || fail(err, "out of memory");
    }
    ingest->table[SOURCE].use_fallback = ingest->table[TARGET].use_fallback = !job->filters.keep_characters;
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
            buffer_free(&block->visible[side]);
            buffer_free(&block->normal[side]);
            buffer_free(&block->ids[side]);
            buffer_free(&block->kept_text[side]);
        }
        buffer_free(&block->compressed);
    }
    for (int i = 0; i < pool_size(ingest->pool); i++)
        ZSTD_freeCCtx(ingest->compressors[i]);
    token_table_free(&ingest->table[SOURCE]);
    token_table_free(&ingest->table[TARGET]);
    hash_set_free(&ingest->seen);
    hash_set_free(&ingest->held_out);
    hash_set_free(&ingest->held_out_lengths);
    pool_free(ingest->pool);
    free(ingest->compressors);
    free(ingest->blocks);
    free(ingest);
}

TokenTable *ingest_token_table(Ingest *ingest, Side side)
{
    return &ingest->table[side];
}

static void read_next_round(Ingest *ingest)
{
    /* Rounds start small, because blocks of one round each tokenise the same new words. */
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
    Span text = normalize(ingest, block, &block->text, side);
    token_table_scan(&ingest->table[side], text, block->text.count, &block->side[side]);
    for (int line = 0; line < block->text.count && ingest->filters.duplicates; line++)
        block->hashes[side][line] = words_hash(block->side[side].lines[line]);
}

/* Equal pairs with different prefixes are not duplicates. */
static void compare_pairs(Ingest *ingest, Block *block)
{
    const CorpusText *corpus = ingest->corpus;
    const uint64_t prefixes = random_derive(words_hash(corpus->prefix[SOURCE]), words_hash(corpus->prefix[TARGET]));
    for (int line = 0; line < block->text.count; line++) {
        block->statuses[line] = block->text.bad[line] ? PAIR_BAD_LINE : PAIR_KEPT;
        if (corpus->validation || block->text.bad[line])
            continue;
        const uint64_t hash = random_derive(block->hashes[SOURCE][line], block->hashes[TARGET][line]);
        if (ingest->drops_held_out && is_held_out(ingest, block, line))
            block->statuses[line] = PAIR_IN_VALIDATION;
        else if (ingest->filters.duplicates && !hash_set_add(&ingest->seen, hash ^ prefixes))
            block->statuses[line] = PAIR_DUPLICATE;
    }
}

static void add_new_and_compare(void *context, int task, int thread)
{
    (void)thread;
    Ingest *ingest = context;
    for (Block *block = ingest->blocks; block < ingest->blocks + ingest->count; block++) {
        if (task < SIDE_COUNT)
            token_table_add_new(&ingest->table[task], &block->side[task]);
        else
            compare_pairs(ingest, block);
    }
}

static bool is_truncated(const Ingest *ingest, const int length[SIDE_COUNT])
{
    return (length[SOURCE] && length[SOURCE] == ingest->table[SOURCE].truncation) ||
           (length[TARGET] && length[TARGET] == ingest->table[TARGET].truncation);
}

static PairStatus classify_pair(const Ingest *ingest, const Block *block, int line, const int length[SIDE_COUNT])
{
    const CorpusText *corpus = ingest->corpus;
    const int shorter = MIN(length[SOURCE], length[TARGET]), longer = MAX(length[SOURCE], length[TARGET]);
    if (block->statuses[line] == PAIR_BAD_LINE)
        return PAIR_BAD_LINE;
    if (!shorter && (longer || corpus->empty != EMPTY_KEPT))
        return PAIR_EMPTY;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const size_t *starts = block->side[side].line_starts;
        if ((corpus->length_in_words ? (int)(starts[line + 1] - starts[line]) : length[side]) >
            corpus->max_length[side])
            return side == SOURCE ? PAIR_LONG_SOURCE : PAIR_LONG_TARGET;
    }
    /* Truncation hides the true ratio. */
    const double ratio = corpus->validation || is_truncated(ingest, length) ? 0 : ingest->filters.max_ratio;
    return ratio > 0 && longer > ratio * shorter ? PAIR_LENGTH_RATIO : block->statuses[line];
}

/* Records the pair's status in the block's report, and returns whether it is kept. */
static bool record_pair(const Ingest *ingest, Block *block, int line, const int length[SIDE_COUNT])
{
    CorpusReport *report = &block->report;
    const PairStatus status = block->statuses[line] = classify_pair(ingest, block, line, length);
    if (!report->count[status]++)
        report->first_line[status] = block->text.lines[line];
    report->blank += status == PAIR_EMPTY && is_blank(block, line);
    if (status != PAIR_KEPT)
        return false;
    report->truncated += is_truncated(ingest, length);
    report->with_source += length[SOURCE] > 0;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        report->longest[side] = MAX(report->longest[side], length[side] + (int)ingest->table[side].prefix.count);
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

static void encode_pair(const Ingest *ingest, Block *block, int line, const Span text[SIDE_COUNT])
{
    size_t types_before[SIDE_COUNT], words_before[SIDE_COUNT];
    int length[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        types_before[side] = block->side[side].kept_types.count;
        words_before[side] = block->side[side].kept_words.count;
        length[side] = token_table_encode(&ingest->table[side], &block->side[side], line);
    }
    block->last_kept = record_pair(ingest, block, line, length);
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

static void encode_and_compress(void *context, int task, int thread)
{
    const Ingest *ingest = context;
    Block *block = &ingest->blocks[task];
    block->report = (CorpusReport){.pairs = block->text.count};
    Span text[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        buffer_truncate(&block->ids[side], 0);
        buffer_truncate(&block->kept_text[side], 0);
        text[side] = (Span){block->lines[side].data, 0};
    }
    for (int line = 0; line < block->text.count; line++) {
        for (Side side = SOURCE; side < SIDE_COUNT && ingest->corpus->validation; side++)
            text[side] = (Span){text[side].data + text[side].size, strlen(text[side].data + text[side].size) + 1};
        encode_pair(ingest, block, line, text);
    }
    FrameParts parts;
    block->frame = (Frame){.pairs = block->report.count[PAIR_KEPT]};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        parts.ids[side] = buffer_span(&block->ids[side]);
        parts.text[side] = buffer_span(&block->kept_text[side]);
        block->frame.tokens += block->side[side].kept_types.count;
        block->report.content_hash = span_hash(parts.ids[side], block->report.content_hash);
    }
    int level = block->text.first < HIGH_LEVEL_PAIRS ? HIGH_LEVEL : FAST_LEVEL;
    if (ingest->writer)
        frame_compress(ingest->compressors[thread], level, &parts, &block->compressed, &block->frame);
}

static bool write_block(Ingest *ingest, const Block *block)
{
    if (!ingest->corpus->validation)
        pair_sample_add_frame(&ingest->writer->sample,
                              (Span[]){buffer_span(&block->ids[SOURCE]), buffer_span(&block->ids[TARGET])});
    int shard = ingest->shard_size ? (int)(block->text.first / ingest->shard_size) : 0;
    return writer_add_frame(ingest->writer, shard, buffer_span(&block->compressed), &block->frame, ingest->err);
}

static void count_and_write(void *context, int task, int thread)
{
    (void)thread;
    Ingest *ingest = context;
    for (const Block *block = ingest->blocks; block < ingest->blocks + ingest->count; block++) {
        if (task < SIDE_COUNT) {
            token_table_count(&ingest->table[task], &block->side[task]);
            line_sample_add(&ingest->table[task].sample, block->lines[task], block->statuses, block->text.count);
        } else if (ingest->writer && !ingest->failed) {
            ingest->failed = !write_block(ingest, block);
        }
    }
}

static bool check_pieces(const Ingest *ingest, const TextBlock *text)
{
    for (Side side = SOURCE; side < SIDE_COUNT && !ingest->filters.skip_checks; side++)
        if (!formats_check_pieces(ingest->corpus, text, side, tokenizer_model(ingest->table[side].tokenizer).kind,
                                  ingest->err))
            return false;
    return true;
}

static bool run_round(Ingest *ingest, CorpusReport *report)
{
    ingest->count = ingest->next_count;
    for (Block *block = ingest->blocks; block < ingest->blocks + ingest->count; block++) {
        TextBlock used = block->text;
        block->text = block->next_text;
        block->next_text = used;
    }
    if (ingest->count && ingest->blocks->text.first == 0 && !check_pieces(ingest, &ingest->blocks->text))
        return false;
    pool_run(ingest->pool, 1 + SIDE_COUNT * ingest->count, read_and_scan, ingest);
    if (ingest->failed)
        return false;
    pool_run(ingest->pool, SIDE_COUNT + 1, add_new_and_compare, ingest);
    pool_run(ingest->pool, ingest->count, encode_and_compress, ingest);
    pool_run(ingest->pool, SIDE_COUNT + 1, count_and_write, ingest);
    for (int i = 0; i < ingest->count; i++)
        corpus_report_add(report, &ingest->blocks[i].report);
    if (ingest->failed)
        return false;
    if (!report->count[PAIR_EMPTY] || ingest->corpus->empty != EMPTY_REFUSED)
        return true;
    error_set(ingest->err, ERROR_FAILED, "line %" PRId64 " is empty on one side, and -skip_empty_level is error",
              report->first_line[PAIR_EMPTY]);
    return fail_within_corpus(ingest->corpus, ingest->err);
}

static bool open_corpus(Ingest *ingest, const CorpusText *corpus, Error *err)
{
    ingest->drops_held_out =
        !corpus->validation && ingest->held_out.count &&
        (ingest->filters.drop_overlap || !corpus_can_reopen(corpus) || !is_mostly_held_out(ingest, corpus));
    if (corpus->validation) {
        pairs_open_stored(&ingest->reader, corpus, ingest->validation);
        return true;
    }
    return pairs_open(&ingest->reader, corpus, ingest->shard_size, err) &&
           (ingest->filters.skip_checks || formats_check_files(&ingest->reader, err));
}

bool ingest_corpus(Ingest *ingest, const CorpusText *corpus, int64_t sample, CorpusReport *report, Error *err)
{
    *report = (CorpusReport){0};
    ingest->corpus = corpus;
    ingest->err = err;
    ingest->next_count = 0;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        token_table_begin_corpus(&ingest->table[side], corpus->pretokenized, corpus->prefix[side]);
    PairReader *reader = &ingest->reader;
    bool ok = open_corpus(ingest, corpus, err);
    const bool was_full = ingest->seen.full;
    reader->logs = true;
    reader->limit = sample > 0 ? sample : reader->limit;
    Progress progress = progress_start("Reading", 0, pairs_total(reader));
    while (ok && (ingest->next_count || !reader->ended)) {
        ok = run_round(ingest, report);
        progress_update(&progress, pairs_done(reader));
        if (report->pairs < reader->limit)
            continue;
        if (ingest->blocks[ingest->count - 1].last_kept)
            break;
        reader->limit++;
    }
    progress_finish(&progress);
    if (ingest->seen.full && !was_full)
        log_warning("-duplicates_memory %d holds the first %zu different pairs; repeats of later ones are kept.",
                    ingest->filters.memory, ingest->seen.count);
    report->text_hash = reader->hash;
    pairs_close(reader);
    return ok;
}
