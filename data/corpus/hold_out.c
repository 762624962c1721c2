#include "data/corpus/hold_out.h"

#include "core/base/log.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "data/cleaning/sentence.h"
#include "tokenizers/text.h"

#include <inttypes.h>

static const char *const set_names[HELD_OUT_SETS] = {"test", "valid"};

typedef struct Chooser {
    HoldOut *hold_out;
    Sentence source;
    size_t wanted;
    uint64_t *ranks; /* the lowest so far */
    size_t count, capacity;
    uint64_t threshold;
    bool *taken; /* for each rank; NULL in the first pass */
    int64_t pairs, removed;
} Chooser;

static int ascending(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void keep_lowest(Chooser *chooser)
{
    qsort(chooser->ranks, chooser->count, sizeof *chooser->ranks, ascending);
    size_t kept = 0;
    for (size_t i = 0; i < chooser->count && kept < chooser->wanted; i++)
        if (!kept || chooser->ranks[i] != chooser->ranks[kept - 1])
            chooser->ranks[kept++] = chooser->ranks[i];
    chooser->count = kept;
    chooser->threshold = kept == chooser->wanted ? chooser->ranks[kept - 1] : UINT64_MAX;
}

static void note_rank(Chooser *chooser, uint64_t rank)
{
    RESERVE(chooser->ranks, chooser->capacity, chooser->count + 1);
    chooser->ranks[chooser->count++] = rank;
    if (chooser->count == 2 * chooser->wanted)
        keep_lowest(chooser);
}

static void take_pair(Chooser *chooser, uint64_t rank, const Span pair[SIDE_COUNT])
{
    HoldOut *hold_out = chooser->hold_out;
    const uint64_t *found = bsearch(&rank, chooser->ranks, chooser->count, sizeof rank, ascending);
    chooser->removed++;
    if (!found || chooser->taken[found - chooser->ranks])
        return;
    chooser->taken[found - chooser->ranks] = true;
    stored_corpus_add(&hold_out->sets[found - chooser->ranks < hold_out->sizes[TEST_SET] ? TEST_SET : VALIDATION_SET],
                      (Span[]){text_strip(pair[SOURCE]), text_strip(pair[TARGET])});
}

static bool read_corpus(Chooser *chooser, const CorpusText *corpus, PairSet *left_out, Error *err)
{
    AUTO(pairs_close) PairReader reader = {0};
    AUTO(text_block_free) TextBlock block = {0};
    Span pairs[BLOCK_PAIRS][SIDE_COUNT];
    bool ok = pairs_open(&reader, corpus, 0, err);
    Progress progress = progress_start("Holding out", 0, pairs_total(&reader));
    while (ok && !reader.ended && (ok = pairs_read(&reader, &block, err))) {
        text_block_split(&block, pairs);
        for (int i = 0; i < block.count; i++) {
            sentence_read(&chooser->source, pairs[i][SOURCE]);
            const uint64_t rank = random_derive(random_mix(chooser->hold_out->seed), chooser->source.letter_hash);
            if (!chooser->source.letter_hash || !text_strip(pairs[i][TARGET]).size)
                continue;
            chooser->pairs += !chooser->taken;
            if (rank <= chooser->threshold && !chooser->taken) {
                note_rank(chooser, rank);
            } else if (rank <= chooser->threshold) {
                take_pair(chooser, rank, pairs[i]);
                pair_set_add(left_out, block.places[i]);
            }
        }
        progress_update(&progress, pairs_done(&reader));
    }
    progress_finish(&progress);
    return ok;
}

static bool choose(Chooser *chooser, const CorpusText *corpora, int count, PairSet *left_out, Error *err)
{
    for (int i = 0; i < count; i++)
        if (!read_corpus(chooser, &corpora[i], &left_out[i], err))
            return false;
    RESERVE(chooser->ranks, chooser->capacity, 1);
    keep_lowest(chooser);
    chooser->taken = mem_alloc(chooser->count + 1, sizeof *chooser->taken);
    for (int i = 0; i < count && chooser->count == chooser->wanted; i++)
        if (!read_corpus(chooser, &corpora[i], &left_out[i], err))
            return false;
    if (chooser->count < chooser->wanted || 2 * chooser->removed > chooser->pairs)
        return fail_usage(err,
                          "holding out %zu source sentences would take most of the %" PRId64
                          " pairs; lower -valid_size or -test_size",
                          chooser->wanted, chooser->pairs);
    log_info("Held out %zu pairs, and dropped %" PRId64 " others that have the same sources.", chooser->wanted,
             chooser->removed - (int64_t)chooser->wanted);
    return true;
}

/* A file that is there may be the user's own, so only the same text replaces it unasked. */
static bool write_side(HoldOut *hold_out, HeldOutSet set, Side side, Error *err)
{
    const char *path = hold_out->paths[set][side];
    AUTO(buffer_free) Buffer text = {0}, old = {0};
    for (size_t i = 0; i < hold_out->sets[set].count; i++)
        buffer_append(&text, buffer_span(&hold_out->sets[set].blocks[i].text[side]));
    for (size_t i = 0; i < text.size; i++)
        text.data[i] = (char)(text.data[i] ? text.data[i] : '\n');
    if (!hold_out->overwrite && path_has_content(path) &&
        !(file_read_whole(path, text.size, &old, err) && span_equal(buffer_span(&old), buffer_span(&text))))
        return fail(err, "%s: holds other text than is held out now; add -overwrite to replace it", path);
    OutputFile *file = hold_out->files[set][side] = output_open(path, err);
    return file && output_write(file, buffer_span(&text), err) && output_seal(file, err);
}

static char *text_path(const char *prefix, HeldOutSet set, Side side)
{
    return mem_format("%s.%s.%s", prefix, set_names[set], side_option(side));
}

static bool name_files(HoldOut *hold_out, HeldOutSet set, const CorpusText *corpora, int count, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const char *path = hold_out->paths[set][side] = text_path(hold_out->prefix, set, side);
        for (const CorpusText *corpus = corpora; corpus < corpora + count; corpus++)
            for (int i = 0; corpus_path(corpus, i); i++)
                if (path_same_file(path, corpus_path(corpus, i)))
                    return fail_usage(err, "%s: the held-out text would replace this; give another -save_data", path);
        if (!path_check_writable(path, err))
            return false;
    }
    return true;
}

bool hold_out_choose(HoldOut *hold_out, const CorpusText *corpora, int count, PairSet *left_out, Error *err)
{
    Chooser chooser = {hold_out, .wanted = (size_t)hold_out->sizes[TEST_SET] + hold_out->sizes[VALIDATION_SET],
                       .threshold = UINT64_MAX};
    bool ok = true;
    for (HeldOutSet set = TEST_SET; set < HELD_OUT_SETS && ok; set++)
        ok = !hold_out->sizes[set] || name_files(hold_out, set, corpora, count, err);
    for (int i = 0; i < count && ok; i++)
        ok = corpus_check_rereadable(&corpora[i], err);
    ok = ok && choose(&chooser, corpora, count, left_out, err);
    for (HeldOutSet set = TEST_SET; set < HELD_OUT_SETS && ok; set++)
        ok =
            !hold_out->sizes[set] || (write_side(hold_out, set, SOURCE, err) && write_side(hold_out, set, TARGET, err));
    sentence_free(&chooser.source);
    free(chooser.ranks);
    free(chooser.taken);
    return ok;
}

void hold_out_warn_of_old_text(const char *prefix, const int sizes[HELD_OUT_SETS], const char *valid_source)
{
    for (HeldOutSet set = TEST_SET; set < HELD_OUT_SETS; set++) {
        AUTO_FREE char *path = text_path(prefix, set, SOURCE);
        if (!sizes[set] && path_has_content(path) && !(valid_source && path_same_file(path, valid_source)))
            log_warning("If -%s_size wrote %s, do not score on it: its pairs are no longer held out.", set_names[set],
                        path);
    }
}

bool hold_out_commit(HoldOut *hold_out, Error *err)
{
    for (HeldOutSet set = TEST_SET; set < HELD_OUT_SETS; set++) {
        for (Side side = SOURCE; side < SIDE_COUNT && hold_out->sizes[set]; side++) {
            OutputFile *file = hold_out->files[set][side];
            hold_out->files[set][side] = NULL;
            if (!output_commit(file, err))
                return false;
        }
        if (hold_out->sizes[set])
            log_info("The text of the %s set is in %s and %s.", set == TEST_SET ? "test" : "validation",
                     hold_out->paths[set][SOURCE], hold_out->paths[set][TARGET]);
    }
    return true;
}

void hold_out_free(HoldOut *hold_out)
{
    for (HeldOutSet set = TEST_SET; set < HELD_OUT_SETS; set++) {
        stored_corpus_free(&hold_out->sets[set]);
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            output_abandon(hold_out->files[set][side]);
            free(hold_out->paths[set][side]);
        }
    }
}
