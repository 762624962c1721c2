/* Expectation-maximisation iterates by source token, not by sentence. One token's row of the table then fits in a dense
 * array, and no hash table is needed. */
#include "data/alignment/statistics.h"

#include "core/base/memory.h"

enum { ITERATIONS = 5, ENTRY_BYTES = 4, ROW_ENTRIES = STATISTICS_ROW_BYTES / ENTRY_BYTES };
/* A probability is quantised to one byte. */
enum { MIN_LEVEL = 8, MAX_LEVEL = 255 };

/* Added to each source token's count, so that a rare token does not claim the whole of its sentences. */
static const float smoothing_count = 2;
/* The probability that a target token comes from the NULL word. */
static const float null_probability = 0.002F;
/* A translation with a lower expected count is dropped as noise. */
static const float min_count = 1;

typedef struct Learner {
    const Batch *pairs;
    int32_t source_ids;
    int32_t *first_use, *uses; /* the sentences that have source token s are uses[first_use[s]] up to the next's */
    /* A cell is a source token and a target token that co-occur. Those of s begin at first_cell[s]. */
    size_t *first_cell, target_capacity, probability_capacity;
    int32_t *targets;
    float *probabilities;
    float *row;               /* by target id; zero between uses */
    float *totals, *inverses; /* for each target position: the sum of its probabilities over the source sentence */
} Learner;

static int32_t id_limit(const Sentences *sentences)
{
    int32_t limit = 0;
    for (int i = 0; i < sentences_tokens(sentences); i++)
        limit = MAX(limit, sentences->ids[i] + 1);
    return limit;
}

static void list_uses(Learner *learner)
{
    const Sentences *sources = &learner->pairs->side[SOURCE];
    int32_t *first = learner->first_use = mem_alloc(learner->source_ids + 1, sizeof *first);
    learner->uses = mem_alloc(sentences_tokens(sources), sizeof *learner->uses);
    for (int i = 0; i < sentences_tokens(sources); i++)
        first[sources->ids[i]]++;
    for (int32_t id = 1; id <= learner->source_ids; id++)
        first[id] += first[id - 1];
    for (int sentence = sources->count - 1; sentence >= 0; sentence--)
        for (int i = sources->offsets[sentence]; i < sources->offsets[sentence + 1]; i++)
            learner->uses[--first[sources->ids[i]]] = sentence;
}

static void list_cells(Learner *learner, int32_t source)
{
    const Sentences *targets = &learner->pairs->side[TARGET];
    size_t end = learner->first_cell[source];
    for (int use = learner->first_use[source]; use < learner->first_use[source + 1]; use++) {
        const int sentence = learner->uses[use];
        RESERVE(learner->targets, learner->target_capacity, end + sentence_length(targets, sentence) + 1);
        for (int i = targets->offsets[sentence]; i < targets->offsets[sentence + 1]; i++) {
            learner->targets[end] = targets->ids[i];
            end += learner->row[targets->ids[i]] == 0;
            learner->row[targets->ids[i]] = 1;
            learner->totals[i]++;
        }
    }
    RESERVE(learner->probabilities, learner->probability_capacity, end);
    for (size_t cell = learner->first_cell[source]; cell < end; cell++) {
        learner->probabilities[cell] = 1;
        learner->row[learner->targets[cell]] = 0;
    }
    learner->first_cell[source + 1] = end;
}

/* Re-estimates one source token's probabilities, and adds them to the next iteration's totals. */
static void estimate(Learner *learner, int32_t source)
{
    const int32_t *ids = learner->pairs->side[TARGET].ids, *offsets = learner->pairs->side[TARGET].offsets;
    const int32_t *first_use = learner->uses + learner->first_use[source];
    const int32_t *end_use = learner->uses + learner->first_use[source + 1];
    const size_t first = learner->first_cell[source], end = learner->first_cell[source + 1];
    float *row = learner->row, *probabilities = learner->probabilities, count = smoothing_count;
    for (const int32_t *use = first_use; use < end_use; use++)
        for (int i = offsets[*use]; i < offsets[*use + 1]; i++)
            row[ids[i]] += learner->inverses[i];
    for (size_t cell = first; cell < end; cell++)
        count += probabilities[cell] *= row[learner->targets[cell]];
    for (size_t cell = first; cell < end; cell++)
        row[learner->targets[cell]] = probabilities[cell] /= count;
    for (const int32_t *use = first_use; use < end_use; use++)
        for (int i = offsets[*use]; i < offsets[*use + 1]; i++)
            learner->totals[i] += row[ids[i]];
    for (size_t cell = first; cell < end; cell++)
        row[learner->targets[cell]] = 0;
}

static void append_row(const Learner *learner, int32_t source, Buffer *statistics)
{
    /* The probability is an entry's top byte, so entries sort by it. */
    uint32_t best[ROW_ENTRIES + 1] = {0};
    const float uses = (float)(learner->first_use[source + 1] - learner->first_use[source]);
    for (size_t cell = learner->first_cell[source]; cell < learner->first_cell[source + 1]; cell++) {
        const uint32_t level = (uint32_t)(learner->probabilities[cell] * MAX_LEVEL), target = learner->targets[cell];
        if (level < MIN_LEVEL || learner->probabilities[cell] * uses < min_count || target >= STATISTICS_TARGETS)
            continue;
        const uint32_t entry = level * STATISTICS_TARGETS + target;
        int place = ROW_ENTRIES;
        for (; place > 0 && best[place - 1] < entry; place--)
            best[place] = best[place - 1];
        best[place] = entry;
    }
    for (int i = 0; i < ROW_ENTRIES; i++)
        buffer_append_uint(statistics, best[i], ENTRY_BYTES);
}

void statistics_learn(const Batch *pairs, Buffer *statistics)
{
    const int tokens = sentences_tokens(&pairs->side[TARGET]);
    Learner learner = {pairs, id_limit(&pairs->side[SOURCE])};
    learner.first_cell = mem_alloc(learner.source_ids + 1, sizeof *learner.first_cell);
    learner.row = mem_alloc(id_limit(&pairs->side[TARGET]), sizeof *learner.row);
    learner.totals = mem_alloc(tokens, sizeof *learner.totals);
    learner.inverses = mem_alloc(tokens, sizeof *learner.inverses);
    list_uses(&learner);
    for (int32_t source = 0; source < learner.source_ids; source++)
        list_cells(&learner, source);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        for (int i = 0; i < tokens; i++) {
            learner.inverses[i] = 1 / (learner.totals[i] + null_probability);
            learner.totals[i] = 0;
        }
        for (int32_t source = 0; source < learner.source_ids; source++)
            estimate(&learner, source);
    }
    for (int32_t source = 0; source < MIN(learner.source_ids, STATISTICS_SOURCES); source++)
        append_row(&learner, source, statistics);
    free(learner.first_use);
    free(learner.uses);
    free(learner.first_cell);
    free(learner.targets);
    free(learner.probabilities);
    free(learner.row);
    free(learner.totals);
    free(learner.inverses);
}

/* Past the end, a row reads as zeros. */
static Cursor row_of(Span statistics, int32_t source)
{
    Cursor row = {statistics};
    cursor_take(&row, (size_t)source * STATISTICS_ROW_BYTES);
    return row;
}

bool statistics_know(Span statistics, int32_t source)
{
    Cursor row = row_of(statistics, source);
    return cursor_uint(&row, ENTRY_BYTES) != 0;
}

bool statistics_translation(Span statistics, int32_t source, int rank, TokenTranslation *translation)
{
    Cursor row = row_of(statistics, source);
    cursor_take(&row, (size_t)rank * ENTRY_BYTES);
    const uint64_t entry = cursor_uint(&row, ENTRY_BYTES), level = entry / STATISTICS_TARGETS;
    *translation = (TokenTranslation){(int32_t)(entry % STATISTICS_TARGETS), (float)level / MAX_LEVEL};
    return rank < ROW_ENTRIES && level > 0;
}

float statistics_probability(Span statistics, int32_t source, int32_t target)
{
    TokenTranslation translation;
    for (int rank = 0; statistics_translation(statistics, source, rank, &translation); rank++)
        if (translation.target == target)
            return translation.probability;
    return 0;
}
