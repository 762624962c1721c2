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
enum { PART_CELLS = 100 << 20, MAX_SENTENCE_WORDS = 100, ENOUGH_USES = 50, UNALIGNED = -1 };

typedef struct LearnerSide {
    WordCounts *counts;
    WordList line;
    int32_t *ids, *offsets;
    size_t capacities[2];
    int32_t *order;    /* the WordCounts id for each of `ids`, once those are ranks within the part */
    Buffer statistics; /* from this side to the other */
} LearnerSide;

typedef struct Link {
    int32_t source, target, count;
} Link;

typedef struct Learner {
    LearnerSide side[SIDE_COUNT];
    int pairs; /* in the current part */
    int64_t cells;
    Link *links; /* of all parts so far, by WordCounts ids */
    size_t link_count, link_capacity;
} Learner;

static Sentences sentences_of(const Learner *learner, Side side)
{
    return (Sentences){learner->pairs, learner->side[side].ids, learner->side[side].offsets};
}

static bool is_useful(Learner *learner)
{
    LearnerSide *source = &learner->side[SOURCE];
    const int shorter = MIN(source->line.count, learner->side[TARGET].line.count);
    if (shorter == 0 || MAX(source->line.count, learner->side[TARGET].line.count) > MAX_SENTENCE_WORDS)
        return false;
    for (int i = 0; i < source->line.count; i++)
        if (word_counts_times_seen(source->counts, source->line.words[i]) < ENOUGH_USES)
            return true;
    return false;
}

static void add_pair(Learner *learner, const Span *lines)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        word_list_read(&learner->side[side].line, lines[side]);
    if (!is_useful(learner))
        return;
    for (LearnerSide *own = learner->side; own < learner->side + SIDE_COUNT; own++) {
        RESERVE(own->offsets, own->capacities[0], (size_t)learner->pairs + 2);
        int32_t end = own->offsets[learner->pairs];
        RESERVE(own->ids, own->capacities[1], (size_t)end + own->line.count);
        for (int i = 0; i < own->line.count; i++)
            own->ids[end++] = word_counts_add(own->counts, own->line.words[i]);
        own->offsets[learner->pairs + 1] = end;
    }
    learner->pairs++;
    /* A very short pair takes more memory than its cells. */
    learner->cells += MAX(learner->side[SOURCE].line.count * learner->side[TARGET].line.count, MAX_SENTENCE_WORDS / 4);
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
static void number_by_frequency(LearnerSide *own, int pairs)
{
    const int32_t size = word_counts_size(own->counts);
    AUTO_FREE int32_t *counts = mem_alloc(size, sizeof *counts);
    for (int32_t i = 0; i < own->offsets[pairs]; i++)
        counts[own->ids[i]]++;
    own->order = mem_resize(own->order, size, sizeof *own->order);
    for (int32_t id = 0; id < size; id++)
        own->order[id] = id;
    qsort_r(own->order, size, sizeof *own->order, commonest_first, counts);
    AUTO_FREE int32_t *ranks = ranks_of(own->order, size);
    for (int32_t i = 0; i < own->offsets[pairs]; i++)
        own->ids[i] = ranks[own->ids[i]];
}

/* The word of one side of a pair that most likely gave `word`, which is of the other side. */
static int32_t best_alignment(const LearnerSide *own, int pair, int32_t word)
{
    int32_t best = UNALIGNED;
    float highest = 0;
    for (int32_t i = own->offsets[pair]; i < own->offsets[pair + 1]; i++) {
        const float probability = statistics_probability(buffer_span(&own->statistics), own->ids[i], word);
        if (probability > highest)
            highest = probability, best = own->ids[i];
    }
    return best;
}

static int by_words(const void *left, const void *right)
{
    const Link *a = left, *b = right;
    return a->source != b->source ? a->source - b->source : a->target - b->target;
}

static int by_source_and_count(const void *left, const void *right)
{
    const Link *a = left, *b = right;
    return a->source == b->source && a->count != b->count ? b->count - a->count : by_words(a, b);
}

static void add_links(Learner *learner)
{
    const LearnerSide *source = &learner->side[SOURCE], *target = &learner->side[TARGET];
    size_t found = learner->link_count, count = 0;
    Link *links = RESERVE(learner->links, learner->link_capacity, found + source->offsets[learner->pairs]);
    for (int pair = 0; pair < learner->pairs; pair++) {
        for (int32_t i = source->offsets[pair]; i < source->offsets[pair + 1]; i++) {
            const int32_t partner = best_alignment(target, pair, source->ids[i]);
            if (partner != UNALIGNED && best_alignment(source, pair, partner) == source->ids[i])
                links[found++] = (Link){source->order[source->ids[i]], target->order[partner], 1};
        }
    }
    qsort(links, found, sizeof *links, by_words);
    for (size_t i = 0; i < found; i++) {
        if (count > 0 && by_words(&links[count - 1], &links[i]) == 0)
            links[count - 1].count += links[i].count;
        else
            links[count++] = links[i];
    }
    learner->link_count = count;
}

/* Aligns the current part, counts its links, and then discards its pairs. */
static void align_part(Learner *learner)
{
    log_info("Aligning %d pairs that have rare words.", learner->pairs);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        number_by_frequency(&learner->side[side], learner->pairs);
        buffer_truncate(&learner->side[side].statistics, 0);
    }
    const Sentences source = sentences_of(learner, SOURCE), target = sentences_of(learner, TARGET);
    statistics_learn(&(Batch){{source, target}}, &learner->side[SOURCE].statistics);
    statistics_learn(&(Batch){{target, source}}, &learner->side[TARGET].statistics);
    add_links(learner);
    learner->pairs = 0;
    learner->cells = 0;
}

static bool align_corpus(Learner *learner, LineReader *const *readers, int64_t part_cells, Error *err)
{
    Progress progress = progress_start("Reading", 0, (double)lines_size(readers[SOURCE]));
    Span lines[SIDE_COUNT];
    LineStatus status;
    while ((status = lines_next_together(readers, SIDE_COUNT, lines, err)) == LINE_READ) {
        const char *fault = lines_fault(readers[lines_fault(readers[SOURCE]) ? SOURCE : TARGET]);
        if (fault)
            log_warning("%s; the pair is dropped", fault);
        else
            add_pair(learner, lines);
        if (learner->cells >= part_cells)
            align_part(learner);
        progress_update(&progress, (double)lines_offset(readers[SOURCE]));
    }
    progress_finish(&progress);
    if (status == LINE_FAILED)
        return false;
    if (learner->pairs > 0)
        align_part(learner);
    return learner->links || fail(err, "%s: no pair has from 1 to %d words on both sides", lines_name(readers[SOURCE]),
                                  MAX_SENTENCE_WORDS);
}

/* The commonest source words come first, each with its commonest translation first. */
static bool emit_entries(Learner *learner, const LearnOptions *options, EntrySink sink, Error *err)
{
    const WordCounts *source = learner->side[SOURCE].counts, *target = learner->side[TARGET].counts;
    AUTO_FREE int32_t *sources = word_counts_order(source), *source_ranks = ranks_of(sources, word_counts_size(source));
    AUTO_FREE int32_t *targets = word_counts_order(target), *target_ranks = ranks_of(targets, word_counts_size(target));
    Link *const end = learner->links + learner->link_count;
    for (Link *link = learner->links; link < end; link++)
        *link = (Link){source_ranks[link->source], target_ranks[link->target], link->count};
    qsort(learner->links, learner->link_count, sizeof *end, by_source_and_count);
    bool ok = true;
    for (const Link *link = learner->links; ok && link < end; link++) {
        const int32_t id = sources[link->source];
        const Span word = word_counts_word(source, id);
        if (link->count >= options->min_count && spelling_script(word) != SCRIPT_NONE &&
            link->count >= options->min_share * (double)word_counts_count(source, id))
            ok = entry_put(sink, word, word_counts_word(target, targets[link->target]), err);
    }
    return ok;
}

bool learn_entries(LineReader *const readers[SIDE_COUNT], const LearnOptions *options, EntrySink sink, Error *err)
{
    Learner learner = {{{word_counts_create()}, {word_counts_create()}}};
    const bool ok = align_corpus(&learner, readers, options->part_cells ? options->part_cells : PART_CELLS, err) &&
                    emit_entries(&learner, options, sink, err);
    free(learner.links);
    for (LearnerSide *own = learner.side; own < learner.side + SIDE_COUNT; own++) {
        word_counts_free(own->counts);
        word_list_free(&own->line);
        free(own->ids);
        free(own->offsets);
        free(own->order);
        buffer_free(&own->statistics);
    }
    return ok;
}
