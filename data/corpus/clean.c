#include "data/corpus/clean.h"

#include "core/base/log.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "data/cleaning/cleaner.h"
#include "data/corpus/filters.h"
#include "data/corpus/formats.h"
#include "data/corpus/pair_writer.h"
#include "data/text/csv.h"
#include "tokenizers/text.h"

#include <inttypes.h>

/* A short pair counts as MIN_PAIR_BYTES, since each has a fixed cost too. */
enum { SAMPLE_BYTES = 12 << 20, MIN_PAIR_BYTES = 100, MAX_PAIR_BYTES = 1 << 14 };
enum { BLOCKS_PER_THREAD = 8, MAX_ROUND_BLOCKS = 128, EXAMPLE_BYTES = 70 };

static const struct {
    const char *name, *description;
} reasons[VERDICT_COUNT] = {
    [VERDICT_SWAPPED] = {"swapped", "with the sides swapped"},
    [VERDICT_OTHER_LANGUAGE] = {"language", "with a side in another language"},
    [VERDICT_MISALIGNED] = {"misaligned", "with sides that do not translate each other"},
    [VERDICT_TRUNCATED] = {"truncated", "with a side that is cut short"},
    [VERDICT_MERGED] = {"merged", "with extra text on one side"},
    [VERDICT_UNREADABLE] = {"unreadable", "with a line that cannot be read"},
    [VERDICT_EMPTY] = {"empty", "with an empty side"},
    [VERDICT_ENCODING] = {"encoding", "with a broken encoding"},
    [VERDICT_MARKUP] = {"markup", "with remains of markup"},
    [VERDICT_COPY] = {"copy", "with the same text on both sides"},
    [VERDICT_DUPLICATE] = {"duplicate", "repeating an earlier pair"},
};

/* The pairs whose hash is below a threshold, which falls whenever there are too many. So a pair that is repeated has no
 * better chance than another. */
typedef struct Sample {
    Buffer records; /* a hash and two sized sentences each */
    size_t cost;
    uint64_t threshold;
    HashSet hashes;
} Sample;

typedef struct Block {
    TextBlock text;
    Span pairs[BLOCK_PAIRS][SIDE_COUNT];
    Verdict verdicts[BLOCK_PAIRS];
    uint64_t hashes[BLOCK_PAIRS];
} Block;

typedef struct Cleaning {
    const CleanJob *job;
    ThreadPool *pool;
    Cleaner *cleaner;
    Block *blocks;
    int capacity;
    HashSet seen;
    PairWriter output;
    OutputFile *rejected;
    char rejected_separator;
    Buffer row;
    int64_t pairs, counts[VERDICT_COUNT];
    Buffer examples[VERDICT_COUNT];
} Cleaning;

static void sample_free(Sample *sample)
{
    buffer_free(&sample->records);
    hash_set_free(&sample->hashes);
}

static TextPair take_record(Cursor *records, uint64_t *hash)
{
    *hash = cursor_uint(records, sizeof *hash);
    const Span source = cursor_sized(records);
    return (TextPair){{source, cursor_sized(records)}};
}

static void offer(Sample *sample, TextPair pair, uint64_t hash)
{
    const size_t size = pair.side[SOURCE].size + pair.side[TARGET].size;
    if (hash > sample->threshold || size > MAX_PAIR_BYTES || !hash_set_add(&sample->hashes, hash))
        return;
    buffer_append_uint(&sample->records, hash, sizeof hash);
    buffer_append_sized(&sample->records, pair.side[SOURCE]);
    buffer_append_sized(&sample->records, pair.side[TARGET]);
    sample->cost += MAX(size, MIN_PAIR_BYTES);
}

static void downsample(Sample *sample)
{
    AUTO(sample_free) Sample old = *sample;
    *sample = (Sample){.threshold = old.threshold / 8 * 7, .hashes.limit = SIZE_MAX};
    for (Cursor records = {buffer_span(&old.records)}; records.rest.size;) {
        uint64_t hash;
        const TextPair pair = take_record(&records, &hash);
        offer(sample, pair, hash);
    }
}

static TextPair pair_at(const Block *block, int index)
{
    return (TextPair){{block->pairs[index][SOURCE], block->pairs[index][TARGET]}};
}

static bool sample_corpus(Sample *sample, const CorpusText *corpus, Block *block, Error *err)
{
    AUTO(pairs_close) PairReader reader = {0};
    bool ok = pairs_open(&reader, corpus, 0, err) && formats_check_files(&reader, err);
    Progress progress = progress_start("Sampling", 0, pairs_total(&reader));
    while (ok && !reader.ended && (ok = pairs_read(&reader, &block->text, err))) {
        text_block_split(&block->text, block->pairs);
        for (int i = 0; i < block->text.count; i++)
            offer(sample, pair_at(block, i),
                  random_mix(span_hash(block->pairs[i][TARGET], span_hash(block->pairs[i][SOURCE], 0))));
        while (sample->cost > SAMPLE_BYTES)
            downsample(sample);
        progress_update(&progress, pairs_done(&reader));
    }
    progress_finish(&progress);
    /* So many are no accident: the encoding or the layout is wrong. */
    return ok && (reader.faults <= 1 || 10 * reader.faults <= reader.count ||
                  fail(err, "%s; %" PRId64 " of %" PRId64 " pairs cannot be read", reader.first_fault.message,
                       reader.faults, reader.count));
}

static bool learn(Cleaning *cleaning, Error *err)
{
    AUTO(sample_free) Sample sample = {.threshold = UINT64_MAX, .hashes.limit = SIZE_MAX};
    for (int i = 0; i < cleaning->job->corpus_count; i++)
        if (!sample_corpus(&sample, &cleaning->job->corpora[i], cleaning->blocks, err))
            return false;
    AUTO_FREE TextPair *pairs = mem_alloc(sample.hashes.count + 1, sizeof *pairs);
    int count = 0;
    uint64_t hash;
    for (Cursor records = {buffer_span(&sample.records)}; records.rest.size;)
        pairs[count++] = take_record(&records, &hash);
    log_info("Learning what is normal from %d pairs...", count);
    cleaning->cleaner = cleaner_learn(pairs, count, cleaning->pool);
    return true;
}

static void judge_block(void *context, int task, int thread)
{
    const Cleaning *cleaning = context;
    Block *block = &cleaning->blocks[task];
    text_block_split(&block->text, block->pairs);
    for (int i = 0; i < block->text.count; i++)
        block->verdicts[i] = block->text.bad[i]
                                 ? VERDICT_UNREADABLE
                                 : cleaner_judge(cleaning->cleaner, thread, pair_at(block, i), &block->hashes[i]);
}

static bool write_rejected(Cleaning *cleaning, Span source, Span target, const char *reason, const char *path,
                           const char *line, Error *err)
{
    const Span cells[] = {source, target, span_of(reason), span_of(path), span_of(line)};
    csv_append_row(&cleaning->row, cells, COUNT_OF(cells), cleaning->rejected_separator);
    const bool ok = output_write(cleaning->rejected, buffer_span(&cleaning->row), err);
    buffer_truncate(&cleaning->row, 0);
    return ok;
}

static bool record_pair(Cleaning *cleaning, const Block *block, int index, PairSet *dropped, Error *err)
{
    Verdict verdict = block->verdicts[index];
    if (verdict == VERDICT_KEPT && !hash_set_add(&cleaning->seen, block->hashes[index]))
        verdict = VERDICT_DUPLICATE;
    cleaning->pairs++;
    cleaning->counts[verdict]++;
    if (verdict == VERDICT_KEPT)
        return !cleaning->output.file || pair_writer_add(&cleaning->output, pair_at(block, index), err);
    const Span source = text_strip(block->pairs[index][SOURCE]), target = text_strip(block->pairs[index][TARGET]);
    AUTO_FREE char *line = mem_format("%" PRId64, block->text.lines[index]);
    if (cleaning->counts[verdict] == 1)
        buffer_printf(&cleaning->examples[verdict], "line %s: %.*s | %.*s", line,
                      SPAN_ARGS(text_shorten(source, EXAMPLE_BYTES)), SPAN_ARGS(text_shorten(target, EXAMPLE_BYTES)));
    if (dropped)
        pair_set_add(dropped, block->text.places[index]);
    return !cleaning->rejected ||
           write_rejected(cleaning, source, target, reasons[verdict].name, block->text.path, line, err);
}

static bool judge_corpus(Cleaning *cleaning, const CorpusText *corpus, PairSet *dropped, Error *err)
{
    AUTO(pairs_close) PairReader reader = {0};
    bool ok = pairs_open(&reader, corpus, 0, err);
    reader.keeps_bad = true;
    reader.logs = cleaning->job->output != NULL; /* otherwise a later pass does */
    Progress progress = progress_start("Cleaning", 0, pairs_total(&reader));
    while (ok && !reader.ended) {
        int count = 0;
        while (ok && !reader.ended && count < cleaning->capacity)
            ok = pairs_read(&reader, &cleaning->blocks[count++].text, err);
        if (ok)
            pool_run(cleaning->pool, count, judge_block, cleaning);
        for (const Block *block = cleaning->blocks; block < cleaning->blocks + count; block++)
            for (int i = 0; i < block->text.count && ok; i++)
                ok = record_pair(cleaning, block, i, dropped, err);
        progress_update(&progress, pairs_done(&reader));
    }
    progress_finish(&progress);
    return ok;
}

static bool report(const Cleaning *cleaning, Error *err)
{
    log_info("Cleaning kept %" PRId64 " of %" PRId64 " pairs.", cleaning->counts[VERDICT_KEPT], cleaning->pairs);
    for (Verdict verdict = VERDICT_KEPT + 1; verdict < VERDICT_COUNT; verdict++)
        if (cleaning->counts[verdict])
            log_info(" * %s: %" PRId64 " %s, such as %s", reasons[verdict].name, cleaning->counts[verdict],
                     reasons[verdict].description, cleaning->examples[verdict].data);
    if (cleaning->seen.full)
        log_warning("-duplicates_memory %d holds the first %zu different pairs; repeats of later ones are kept.",
                    cleaning->job->duplicates_memory, cleaning->seen.count);
    if (cleaning->counts[VERDICT_KEPT])
        return true;
    error_set(err, ERROR_FAILED,
              cleaning->pairs ? "every pair was dropped, for the reasons above" : "there is no pair");
    return fail_within_corpus(cleaning->job->corpora, err);
}

static bool open_files(Cleaning *cleaning, Error *err)
{
    const CleanJob *job = cleaning->job;
    for (int i = 0; i < job->corpus_count; i++)
        if (!corpus_check_rereadable(&job->corpora[i], err))
            return false;
    if (job->output && !pair_writer_open(&cleaning->output, job->output, err))
        return false;
    if (!job->rejected)
        return true;
    cleaning->rejected_separator = csv_begin(&cleaning->row, job->rejected);
    cleaning->rejected = output_open(job->rejected, err);
    return cleaning->rejected &&
           write_rejected(cleaning, span_of("source"), span_of("target"), "reason", "file", "line", err);
}

bool clean_run(const CleanJob *job, Error *err)
{
    Cleaning cleaning = {job, pool_create(job->threads, err), .seen.limit = (size_t)job->duplicates_memory << 20};
    if (!cleaning.pool)
        return false;
    cleaning.capacity = MIN(BLOCKS_PER_THREAD * pool_size(cleaning.pool), MAX_ROUND_BLOCKS);
    cleaning.blocks = mem_alloc(cleaning.capacity, sizeof *cleaning.blocks);
    bool ok = open_files(&cleaning, err) && learn(&cleaning, err);
    for (int i = 0; i < job->corpus_count && ok; i++)
        ok = judge_corpus(&cleaning, &job->corpora[i], job->dropped ? &job->dropped[i] : NULL, err);
    /* The rejected pairs go first, since the output alone would look like a finished run. */
    ok = cleaning.rejected ? output_end(cleaning.rejected, ok, err) : ok;
    ok = ok && report(&cleaning, err) && (!job->output || pair_writer_commit(&cleaning.output, err));
    for (int i = 0; i < cleaning.capacity; i++)
        text_block_free(&cleaning.blocks[i].text);
    for (Verdict verdict = VERDICT_KEPT; verdict < VERDICT_COUNT; verdict++)
        buffer_free(&cleaning.examples[verdict]);
    free(cleaning.blocks);
    buffer_free(&cleaning.row);
    pair_writer_free(&cleaning.output);
    hash_set_free(&cleaning.seen);
    cleaner_free(cleaning.cleaner);
    pool_free(cleaning.pool);
    return ok;
}
