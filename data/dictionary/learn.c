/* Two words of a pair are aligned when each is the other's likeliest translation there, by IBM Model 1 in the two
 * directions. An entry is two words that were aligned often enough. */
#include "data/dictionary/learn.h"

#include "core/log.h"
#include "core/memory.h"
#include "core/progress.h"
#include "data/alignment/statistics.h"
#include "data/dictionary/census.h"
#include "data/dictionary/gloss.h"

#include <inttypes.h>
#include <stdlib.h>

/* A dictionary is for rare words, so a pair is kept only for a source word that has had fewer than ENOUGH_USES. */
enum { MAX_CELLS = 100 << 20, MAX_SENTENCE_WORDS = 100, ENOUGH_USES = 50, NOWHERE = -1 };

typedef struct Half {
    Census *census;
    WordList line;
    int32_t *ids, *offsets;
    size_t capacities[2];
    int32_t *order;    /* the census's id for each of `ids`, once those go by frequency */
    Buffer statistics; /* from this side to the other */
} Half;

typedef struct Corpus {
    Half side[SIDE_COUNT];
    int pairs;
    int64_t cells;
} Corpus;

typedef struct Pairing {
    int32_t source, target, count;
} Pairing;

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
        if (census_times_seen(source->census, source->line.words[i]) < ENOUGH_USES)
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
            half->ids[end++] = census_add(half->census, half->line.words[i]);
        half->offsets[corpus->pairs + 1] = end;
    }
    corpus->pairs++;
    /* A very short pair takes more memory than its cells. */
    corpus->cells += MAX(corpus->side[SOURCE].line.count * corpus->side[TARGET].line.count, MAX_SENTENCE_WORDS / 4);
}

static bool read_corpus(Corpus *corpus, LineReader *const *readers, Error *err)
{
    Progress progress = progress_start("Reading", 0, (double)lines_size(readers[SOURCE]));
    Span lines[SIDE_COUNT];
    LineStatus status = LINE_READ;
    while (corpus->cells < MAX_CELLS && (status = lines_next_together(readers, SIDE_COUNT, lines, err)) == LINE_READ) {
        const char *fault = lines_fault(readers[lines_fault(readers[SOURCE]) ? SOURCE : TARGET]);
        if (fault)
            log_warning("%s; the pair is dropped", fault);
        else
            consider_pair(corpus, lines);
        progress_update(&progress, (double)lines_offset(readers[SOURCE]));
    }
    progress_finish(&progress);
    if (status == LINE_READ)
        log_warning("Only the first %" PRId64 " lines are used, as memory is bounded; to use the rest, learn again "
                    "from the lines after those",
                    lines_number(readers[SOURCE]));
    return status != LINE_FAILED && (corpus->pairs > 0 || fail(err, "%s: no pair has from 1 to %d words on both sides",
                                                               lines_name(readers[SOURCE]), MAX_SENTENCE_WORDS));
}

/* Only the lowest ids get statistics. */
static void number_by_frequency(Half *half, int pairs)
{
    half->order = census_order(half->census);
    int32_t *ranks = mem_alloc(census_size(half->census), sizeof *ranks);
    for (int32_t rank = 0; rank < census_size(half->census); rank++)
        ranks[half->order[rank]] = rank;
    for (int32_t i = 0; i < half->offsets[pairs]; i++)
        half->ids[i] = ranks[half->ids[i]];
    free(ranks);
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

/* There is room for one for each source word of the corpus. */
static int count_pairings(const Corpus *corpus, Pairing *pairings)
{
    const Half *source = &corpus->side[SOURCE], *target = &corpus->side[TARGET];
    int found = 0, count = 0;
    for (int pair = 0; pair < corpus->pairs; pair++) {
        for (int32_t i = source->offsets[pair]; i < source->offsets[pair + 1]; i++) {
            const int32_t partner = likeliest_cause(target, pair, source->ids[i]);
            if (partner != NOWHERE && likeliest_cause(source, pair, partner) == source->ids[i])
                pairings[found++] = (Pairing){source->ids[i], partner, 1};
        }
    }
    qsort(pairings, found, sizeof *pairings, by_words);
    for (int i = 0; i < found; i++) {
        if (count > 0 && by_words(&pairings[count - 1], &pairings[i]) == 0)
            pairings[count - 1].count++;
        else
            pairings[count++] = pairings[i];
    }
    qsort(pairings, count, sizeof *pairings, by_source_and_count);
    return count;
}

static bool give_entries(Corpus *corpus, const LearnOptions *options, EntrySink sink, Error *err)
{
    Half *source = &corpus->side[SOURCE], *target = &corpus->side[TARGET];
    log_info("Aligning the %d pairs that have words to teach.", corpus->pairs);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        number_by_frequency(&corpus->side[side], corpus->pairs);
    statistics_learn(&(Batch){{sentences_of(corpus, SOURCE), sentences_of(corpus, TARGET)}}, &source->statistics);
    statistics_learn(&(Batch){{sentences_of(corpus, TARGET), sentences_of(corpus, SOURCE)}}, &target->statistics);

    Pairing *pairings = mem_try_alloc(source->offsets[corpus->pairs], sizeof *pairings, "the aligned words", err);
    bool ok = pairings != NULL;
    const int count = ok ? count_pairings(corpus, pairings) : 0;
    for (int i = 0; ok && i < count; i++) {
        const int32_t id = source->order[pairings[i].source];
        const Span word = census_word(source->census, id);
        if (pairings[i].count >= options->least_count && spelling_script(word) != SCRIPT_NONE &&
            pairings[i].count >= options->least_share * (double)census_count(source->census, id))
            ok = entry_put(sink, word, census_word(target->census, target->order[pairings[i].target]), err);
    }
    free(pairings);
    return ok;
}

bool learn_entries(LineReader *const readers[SIDE_COUNT], const LearnOptions *options, EntrySink sink, Error *err)
{
    Corpus corpus = {{{census_create()}, {census_create()}}};
    const bool ok = read_corpus(&corpus, readers, err) && give_entries(&corpus, options, sink, err);
    for (Half *half = corpus.side; half < corpus.side + SIDE_COUNT; half++) {
        census_free(half->census);
        word_list_free(&half->line);
        free(half->ids);
        free(half->offsets);
        free(half->order);
        buffer_free(&half->statistics);
    }
    return ok;
}
