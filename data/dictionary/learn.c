/* Two words of a pair are aligned when each is the other's likeliest translation there, by IBM Model 1 in the two
 * directions. An entry is two words that were aligned often enough. To bound memory, the corpus is aligned a part at a
 * time. */
#include "data/dictionary/learn.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "data/alignment/statistics.h"
#include "data/dictionary/word_counts.h"
#include "data/dictionary/words.h"
#include "data/text/parallel.h"

#include <stdlib.h>

/* A dictionary is for rare words, so a pair is kept only for a source word that has had fewer than ENOUGH_USES. */
enum { PART_CELLS = 100 << 20, MAX_SENTENCE_WORDS = 100, ENOUGH_USES = 50, NOWHERE = -1 };

typedef struct Half {
    WordCounts *census;
    WordList line;
    int32_t *ids, *offsets;
    size_t capacities[2];
    int32_t *order;    /* the census's id for each of `ids`, once those go by frequency in the part */
    Buffer statistics; /* from this side to the other */
} Half;

typedef struct Pairing {
    int32_t source, target, count;
} Pairing;

typedef struct Corpus {
    Half side[SIDE_COUNT];
    int pairs; /* of the part at hand */
    int64_t cells;
    Pairing *pairings; /* of all parts so far, in the census's ids */
    size_t pairing_count, pairing_capacity;
} Corpus;

static Sentences sentences_of(const Corpus *corpus, Side side)
{
    return (Sentences){corpus->pairs, corpus->side[side].ids, corpus->side[side].offsets};
}

static bool is_useful(Corpus *corpus)
{
    Half *source = &corpus->side[SOURCE];
    const int shorter = MIN(source->line.count, corpus->side[TARGET].line.count);
    if (shorter == 0 || MAX(source->line.count, corpus->side[TARGET].line.count) > MAX_SENTENCE_WORDS)
        return false;
    for (int i = 0; i < source->line.count; i++)
        if (word_counts_times_seen(source->census, source->line.words[i]) < ENOUGH_USES)
            return true;
    return false;
}

static void consider_pair(Corpus *corpus, const Span *lines)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        word_list_read(&corpus->side[side].line, lines[side]);
    if (!is_useful(corpus))
        return;
    for (Half *half = corpus->side; half < corpus->side + SIDE_COUNT; half++) {
        RESERVE(half->offsets, half->capacities[0], (size_t)corpus->pairs + 2);
        int32_t end = half->offsets[corpus->pairs];
        RESERVE(half->ids, half->capacities[1], (size_t)end + half->line.count);
        for (int i = 0; i < half->line.count; i++)
            half->ids[end++] = word_counts_add(half->census, half->line.words[i]);
        half->offsets[corpus->pairs + 1] = end;
    }
    corpus->pairs++;
    /* A very short pair takes more memory than its cells. */
    corpus->cells += MAX(corpus->side[SOURCE].line.count * corpus->side[TARGET].line.count, MAX_SENTENCE_WORDS / 4);
}

static int commonest_first(const void *left, const void *right, void *context)
{
    const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right, *counts = context;
    return counts[a] != counts[b] ? counts[b] - counts[a] : a - b;
}

/* The inverse of a permutation, to be freed. */
static int32_t *ranks_of(const int32_t *order, int32_t count)
{
    int32_t *ranks = mem_alloc(count, sizeof *ranks);
    for (int32_t rank = 0; rank < count; rank++)
        ranks[order[rank]] = rank;
    return ranks;
}

/* Only the lowest ids get statistics. */
static void number_by_frequency(Half *half, int pairs)
{
    const int32_t size = word_counts_size(half->census);
    int32_t *counts = mem_alloc(size, sizeof *counts);
    for (int32_t i = 0; i < half->offsets[pairs]; i++)
        counts[half->ids[i]]++;
    half->order = mem_resize(half->order, size, sizeof *half->order);
    for (int32_t id = 0; id < size; id++)
        half->order[id] = id;
    qsort_r(half->order, size, sizeof *half->order, commonest_first, counts);
    int32_t *ranks = ranks_of(half->order, size);
    for (int32_t i = 0; i < half->offsets[pairs]; i++)
        half->ids[i] = ranks[half->ids[i]];
    free(ranks);
    free(counts);
}

/* The word of one side of a pair that most likely gave `word`, which is of the other side. */
static int32_t likeliest_cause(const Half *half, int pair, int32_t word)
{
    int32_t best = NOWHERE;
    float highest = 0;
    for (int32_t i = half->offsets[pair]; i < half->offsets[pair + 1]; i++) {
        const float probability = statistics_probability(buffer_span(&half->statistics), half->ids[i], word);
        if (probability > highest)
            highest = probability, best = half->ids[i];
    }
    return best;
}

static int by_words(const void *left, const void *right)
{
    const Pairing *a = left, *b = right;
    return a->source != b->source ? a->source - b->source : a->target - b->target;
}

static int by_source_and_count(const void *left, const void *right)
{
    const Pairing *a = left, *b = right;
    return a->source == b->source && a->count != b->count ? b->count - a->count : by_words(a, b);
}

static void add_pairings(Corpus *corpus)
{
    const Half *source = &corpus->side[SOURCE], *target = &corpus->side[TARGET];
    size_t found = corpus->pairing_count, count = 0;
    Pairing *pairings = RESERVE(corpus->pairings, corpus->pairing_capacity, found + source->offsets[corpus->pairs]);
    for (int pair = 0; pair < corpus->pairs; pair++) {
        for (int32_t i = source->offsets[pair]; i < source->offsets[pair + 1]; i++) {
            const int32_t partner = likeliest_cause(target, pair, source->ids[i]);
            if (partner != NOWHERE && likeliest_cause(source, pair, partner) == source->ids[i])
                pairings[found++] = (Pairing){source->order[source->ids[i]], target->order[partner], 1};
        }
    }
    qsort(pairings, found, sizeof *pairings, by_words);
    for (size_t i = 0; i < found; i++) {
        if (count > 0 && by_words(&pairings[count - 1], &pairings[i]) == 0)
            pairings[count - 1].count += pairings[i].count;
        else
            pairings[count++] = pairings[i];
    }
    corpus->pairing_count = count;
}

/* Counts the aligned words of the pairs at hand, and then forgets those pairs. */
static void align_part(Corpus *corpus)
{
    log_info("Aligning %d pairs that have words to teach.", corpus->pairs);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        number_by_frequency(&corpus->side[side], corpus->pairs);
        buffer_truncate(&corpus->side[side].statistics, 0);
    }
    const Sentences source = sentences_of(corpus, SOURCE), target = sentences_of(corpus, TARGET);
    statistics_learn(&(Batch){{source, target}}, &corpus->side[SOURCE].statistics);
    statistics_learn(&(Batch){{target, source}}, &corpus->side[TARGET].statistics);
    add_pairings(corpus);
    corpus->pairs = 0;
    corpus->cells = 0;
}

static bool align_corpus(Corpus *corpus, LineReader *const *readers, int64_t part_cells, Error *err)
{
    Progress progress = progress_start("Reading", 0, (double)lines_size(readers[SOURCE]));
    Span lines[SIDE_COUNT];
    LineStatus status;
    while ((status = lines_next_together(readers, SIDE_COUNT, lines, err)) == LINE_READ) {
        const char *fault = lines_fault(readers[lines_fault(readers[SOURCE]) ? SOURCE : TARGET]);
        if (fault)
            log_warning("%s; the pair is dropped", fault);
        else
            consider_pair(corpus, lines);
        if (corpus->cells >= part_cells)
            align_part(corpus);
        progress_update(&progress, (double)lines_offset(readers[SOURCE]));
    }
    progress_finish(&progress);
    if (status == LINE_FAILED)
        return false;
    if (corpus->pairs > 0)
        align_part(corpus);
    return corpus->pairings || fail(err, "%s: no pair has from 1 to %d words on both sides",
                                    lines_name(readers[SOURCE]), MAX_SENTENCE_WORDS);
}

/* The commonest source words come first, each with its commonest translation first. */
static bool give_entries(Corpus *corpus, const LearnOptions *options, EntrySink sink, Error *err)
{
    const WordCounts *source = corpus->side[SOURCE].census, *target = corpus->side[TARGET].census;
    int32_t *sources = word_counts_order(source), *source_ranks = ranks_of(sources, word_counts_size(source));
    int32_t *targets = word_counts_order(target), *target_ranks = ranks_of(targets, word_counts_size(target));
    Pairing *const end = corpus->pairings + corpus->pairing_count;
    for (Pairing *pairing = corpus->pairings; pairing < end; pairing++)
        *pairing = (Pairing){source_ranks[pairing->source], target_ranks[pairing->target], pairing->count};
    qsort(corpus->pairings, corpus->pairing_count, sizeof *end, by_source_and_count);
    bool ok = true;
    for (const Pairing *pairing = corpus->pairings; ok && pairing < end; pairing++) {
        const int32_t id = sources[pairing->source];
        const Span word = word_counts_word(source, id);
        if (pairing->count >= options->least_count && spelling_script(word) != SCRIPT_NONE &&
            pairing->count >= options->least_share * (double)word_counts_count(source, id))
            ok = entry_put(sink, word, word_counts_word(target, targets[pairing->target]), err);
    }
    free(sources);
    free(source_ranks);
    free(targets);
    free(target_ranks);
    return ok;
}

bool learn_entries(LineReader *const readers[SIDE_COUNT], const LearnOptions *options, EntrySink sink, Error *err)
{
    Corpus corpus = {{{word_counts_create()}, {word_counts_create()}}};
    const bool ok = align_corpus(&corpus, readers, options->part_cells ? options->part_cells : PART_CELLS, err) &&
                    give_entries(&corpus, options, sink, err);
    free(corpus.pairings);
    for (Half *half = corpus.side; half < corpus.side + SIDE_COUNT; half++) {
        word_counts_free(half->census);
        word_list_free(&half->line);
        free(half->ids);
        free(half->offsets);
        free(half->order);
        buffer_free(&half->statistics);
    }
    return ok;
}
