/* A hidden Markov model: the source tokens are its states, and it emits the target. A cell is a target token and a
 * source token. The weights below were fitted on Multi30k's validation set, for three models at once. */
#include "models/translate/aligner.h"

#include "core/base/memory.h"
#include "data/alignment/statistics.h"
#include "models/network/spec.h"

#include <math.h>
#include <stdlib.h>

/* Added to the logarithm of a cell's evidence. */
static const float both_unknown = 2, only_source_unknown = -3, same_spelling = 2, per_rarity_gap = -6;
/* For the distance between the two tokens' relative positions in their sentences. It is just enough to settle ties. */
static const float per_position_gap = -0.5F;
/* Floors keep one kind of evidence from overruling the others. */
static const float attention_floor = 0.05F, attention_power = 4;
static const float statistics_floor = 0.013F, statistics_neutral = 0.054F, evidence_floor = 1e-12F;
/* The next target token comes from the next source token, with weight 1, from the one after, or from anywhere. */
static const float skip_weight = 0.1F, jump_weight = 0.05F;
/* A round divides a source token's evidence by its expected uses plus this, so that each tends to be used once. */
static const float use_floor = 0.6F;
/* Attention from the step that reads a token replaces the usual kind if it agrees at least this share as well with the
 * first alignment. These two were fitted on EU documents, with t5-small and flan-t5-small. */
static const float least_reading_agreement = 0.8F, reading_power = 24;

enum { FERTILITY_ROUNDS = 3, MAX_CELLS = MAX_POSITIONS * MAX_POSITIONS, MAX_ATTENTION_WEIGHTS = 1 << 25, FREE = -1 };

typedef struct Column {
    float rarity, uses, backward;
} Column;

struct Aligner {
    Predictor *predictor;
    const Codec *codec;
    int32_t unknown[SIDE_COUNT];

    /* The sentence pair being aligned. Columns are the source's tokens after its prefix. */
    const EncodedLine *source;
    const int32_t *ids;
    int rows, width;
    Attended attended;
    int heads;                   /* 0 if the pair goes without attention */
    float *evidence, *posterior; /* [rows, width], in one block */
    Column *columns;
    Alignment *alignments;
    int *unknown_rows, *taken_by; /* the rows of <unk>, and for each source word the one that has it */
    size_t cell_capacity, column_capacity, alignment_capacity, unknown_capacity, taken_capacity;
};

Aligner *aligner_create(Predictor *predictor, const Codec *codec)
{
    Aligner *aligner = mem_alloc(1, sizeof *aligner);
    *aligner = (Aligner){predictor, codec};
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        aligner->unknown[side] = codec_special_ids(codec, side).unknown;
    return aligner;
}

void aligner_free(Aligner *aligner)
{
    free(aligner->evidence);
    free(aligner->columns);
    free(aligner->alignments);
    free(aligner->unknown_rows);
    free(aligner->taken_by);
    free(aligner);
}

static bool reserve_cells(Aligner *a, Error *err)
{
    const size_t cells = (size_t)a->rows * a->width;
    if (cells > MAX_CELLS)
        return fail(err, "%d and %d tokens are too many to align; put each sentence on a line of its own", a->width,
                    a->rows);
    if (cells > a->cell_capacity) {
        free(a->evidence);
        a->evidence = mem_try_alloc(2 * cells, sizeof(float), "aligning a line", err);
        a->cell_capacity = a->evidence ? cells : 0;
        if (!a->evidence)
            return false;
    }
    a->posterior = a->evidence + cells;
    memset(a->evidence, 0, cells * sizeof(float));
    RESERVE(a->columns, a->column_capacity, a->width);
    RESERVE(a->alignments, a->alignment_capacity, a->rows);
    RESERVE(a->unknown_rows, a->unknown_capacity, a->rows);
    RESERVE(a->taken_by, a->taken_capacity, a->source->word_count);
    return true;
}

static float *row_of(const Aligner *a, float *cells, int row)
{
    return cells + (size_t)row * a->width;
}

/* The decoder's step whose attention stands for a target token: the one that predicts it, or the next, which reads it.
 */
typedef enum Step { PREDICTING, READING } Step;

static size_t stride_of(const Aligner *a)
{
    return (size_t)a->heads * a->source->count;
}

/* [rows, width], with stride_of between the rows. */
static const float *weights_of(const Aligner *a, int head, Step step)
{
    return a->attended.weights + step * stride_of(a) + (size_t)head * a->source->count + a->source->prefix_count;
}

/* How much a head's weights depend on the target token: their mutual information, as a share of the most there can be.
 * It is 0 for a head that attends evenly, and for one that always attends to the same token. */
static float information_of(const Aligner *a, const float *weights)
{
    const size_t stride = stride_of(a);
    double information = 0;
    for (int s = 0; s < a->width; s++) {
        float total = 0;
        for (int t = 0; t < a->rows; t++) {
            const float weight = weights[t * stride + s];
            total += weight;
            information += weight > 0 ? weight * logf(weight) : 0;
        }
        information -= total > 0 ? total * (logf(total) - logf((float)a->rows)) : 0;
    }
    return information > 0 ? (float)information / (float)a->rows / logf((float)a->width) : 0;
}

static void add_head(Aligner *a, const float *weights, float share)
{
    const size_t stride = stride_of(a);
    for (int t = 0; t < a->rows && share > 0; t++)
        for (int s = 0; s < a->width; s++)
            row_of(a, a->evidence, t)[s] += share * weights[t * stride + s];
}

/* Turns the sum of the heads, whose shares add up to `total`, into logarithmic evidence. */
static void finish_heads(Aligner *a, float total, float power)
{
    for (int s = 0; s < a->width && total > 0; s++) {
        float column = 0;
        for (int t = 0; t < a->rows; t++)
            column += row_of(a, a->evidence, t)[s] = row_of(a, a->evidence, t)[s] / total + attention_floor;
        for (int t = 0; t < a->rows; t++) {
            float *cell = &row_of(a, a->evidence, t)[s];
            *cell = power / total * logf(*cell / column);
        }
    }
}

/* Sets `evidence` from the attention that predicts each token. A head counts for more the deeper and the more
 * informative it is, and if none is informative, attention as a whole counts for little. */
static void weigh_predicting_heads(Aligner *a)
{
    float total = 0, information = 0;
    for (int head = 0; head < a->heads; head++) {
        const float *weights = weights_of(a, head, PREDICTING);
        const float own = information_of(a, weights), depth = a->attended.depths[head], share = own * depth * depth;
        add_head(a, weights, share);
        total += share;
        information += share * own;
    }
    finish_heads(a, total, attention_power * information);
}

/* The attention that a head gives to the posteriors, beyond what it would if it ignored the target token: 0 to 1. */
static float agreement_of(const Aligner *a, const float *weights)
{
    const size_t stride = stride_of(a);
    const float per_row = 1 / (float)a->rows;
    float sum = 0;
    for (int t = 0; t < a->rows; t++)
        for (int s = 0; s < a->width; s++)
            sum += weights[t * stride + s] * (row_of(a, a->posterior, t)[s] - a->columns[s].uses * per_row);
    return MAX(sum * per_row, 0);
}

/* In deep models, early heads look up the source of the token that they have just read, which is surer than attention
 * that has yet to choose a token. If this model has such heads, sets `evidence` from them and returns true. */
static bool weigh_reading_heads(Aligner *a)
{
    memset(a->evidence, 0, (size_t)a->rows * a->width * sizeof(float));
    float total = 0, agreement = 0, best_reading = 0, best_predicting = 0;
    for (int head = 0; head < a->heads; head++) {
        const float *weights = weights_of(a, head, READING);
        const float own = a->attended.depths[head] < 1 ? agreement_of(a, weights) : 0, share = own * own * own * own;
        const float predicting = agreement_of(a, weights_of(a, head, PREDICTING));
        add_head(a, weights, share);
        total += share;
        agreement += share * own;
        best_reading = MAX(best_reading, own);
        best_predicting = MAX(best_predicting, predicting);
    }
    if (best_reading <= least_reading_agreement * best_predicting)
        return false;
    finish_heads(a, total, reading_power * agreement);
    return true;
}

/* A line so long that its weights would not fit goes without them. */
static bool attend(Aligner *a, Error *err)
{
    const int heads = predictor_heads(a->predictor), keys = a->source->count;
    a->heads = 0;
    if (a->width == 1 || MAX(keys, a->rows) > MAX_POSITIONS || (int64_t)heads * keys * a->rows > MAX_ATTENTION_WEIGHTS)
        return true;
    const Batch pair = {{{1, a->source->ids, (int32_t[]){0, keys}}, {1, a->ids, (int32_t[]){0, a->rows}}}};
    a->heads = heads;
    return predictor_attend(a->predictor, &pair, &a->attended, err);
}

/* From 0 to 1. A vocabulary has its commonest tokens first. */
static float rarity_of(const Aligner *a, Side side, int32_t id)
{
    if (id == a->unknown[side])
        return 1;
    return logf((float)id + 1) / logf((float)vocab_size(codec_vocab(a->codec, side)));
}

/* Adds what the tokens and their places say to one row, and takes it out of logarithms. */
static void add_lexical_evidence(Aligner *a, int t)
{
    const int32_t *ids = a->source->ids + a->source->prefix_count, target = a->ids[t];
    const Span *tokens = a->source->tokens + a->source->prefix_count, statistics = codec_statistics(a->codec);
    const Span spelling = vocab_token(codec_vocab(a->codec, TARGET), target);
    const bool is_unknown = target == a->unknown[TARGET];
    const float rarity = rarity_of(a, TARGET, target), place = ((float)t + 0.5F) / (float)a->rows;
    float *row = row_of(a, a->evidence, t), best = -INFINITY;
    for (int s = 0; s < a->width; s++) {
        row[s] += per_rarity_gap * fabsf(rarity - a->columns[s].rarity);
        row[s] += per_position_gap * fabsf(place - ((float)s + 0.5F) / (float)a->width);
        if (!is_unknown && span_equal(tokens[s], spelling))
            row[s] += same_spelling;
        if (ids[s] == a->unknown[SOURCE])
            row[s] += is_unknown ? both_unknown : only_source_unknown;
        else if (statistics_know(statistics, ids[s]))
            row[s] +=
                logf((statistics_probability(statistics, ids[s], target) + statistics_floor) / statistics_neutral);
        best = MAX(best, row[s]);
    }
    for (int s = 0; s < a->width; s++)
        row[s] = expf(row[s] - best) + evidence_floor;
}

static void normalize(float *row, int width)
{
    float total = 0;
    for (int s = 0; s < width; s++)
        total += row[s];
    for (int s = 0; s < width; s++)
        row[s] /= total;
}

static void run_forward(Aligner *a)
{
    for (int t = 0; t < a->rows; t++) {
        const float *evidence = row_of(a, a->evidence, t), *before = t ? row_of(a, a->posterior, t - 1) : NULL;
        float *row = row_of(a, a->posterior, t);
        float one_back = t == 0, two_back = 0; /* a target starts from before the source's first token */
        for (int s = 0; s < a->width; s++) {
            row[s] = evidence[s] * (one_back + skip_weight * two_back + jump_weight);
            two_back = one_back;
            one_back = before ? before[s] : 0;
        }
        normalize(row, a->width);
    }
}

/* Turns the forward probabilities into posteriors, and sums those by column. */
static void run_backward(Aligner *a)
{
    Column *columns = a->columns;
    for (int s = 0; s < a->width; s++)
        columns[s] = (Column){columns[s].rarity, .backward = 1};
    for (int t = a->rows - 1; t >= 0; t--) {
        float *row = row_of(a, a->posterior, t), total = 0;
        for (int s = 0; s < a->width; s++) {
            row[s] *= columns[s].backward;
            total += columns[s].backward *= row_of(a, a->evidence, t)[s];
        }
        normalize(row, a->width);
        float one_on = 0, two_on = 0;
        for (int s = a->width - 1; s >= 0; s--) {
            const float here = columns[s].backward / total;
            columns[s].uses += row[s];
            columns[s].backward = one_on + skip_weight * two_on + jump_weight;
            two_on = one_on;
            one_on = here;
        }
    }
}

/* `evidence` has the attention's. */
static void find_posteriors(Aligner *a)
{
    for (int t = 0; t < a->rows; t++)
        add_lexical_evidence(a, t);
    for (int round = 0; round <= FERTILITY_ROUNDS; round++) {
        for (int t = 0; t < a->rows && round > 0; t++)
            for (int s = 0; s < a->width; s++)
                row_of(a, a->evidence, t)[s] /= a->columns[s].uses + use_floor;
        run_forward(a);
        run_backward(a);
    }
}

/* The likeliest word that is free for the token, the first on a tie. Its probability is negative if none is. */
static Alignment likeliest_word(const Aligner *a, int t)
{
    const int32_t *word_of = a->source->word_of + a->source->prefix_count;
    const float *row = row_of(a, a->posterior, t);
    Alignment best = {.probability = -1};
    for (int first = 0, end; first < a->width; first = end) {
        Alignment own = {word_of[first]};
        for (end = first; end < a->width && word_of[end] == own.word; end++)
            own.probability += row[end];
        const int owner = a->taken_by[own.word];
        if ((owner == FREE || abs(owner - t) < end - first) && own.probability > best.probability)
            best = own;
    }
    return best;
}

/* The <unk> with the likeliest alignment chooses first, and the earlier on a tie. */
static void choose_words(Aligner *a)
{
    Alignment *alignments = a->alignments;
    for (int word = 0; word < a->source->word_count; word++)
        a->taken_by[word] = FREE;
    int unknowns = 0;
    for (int t = 0; t < a->rows; t++) {
        alignments[t] = likeliest_word(a, t);
        if (a->ids[t] != a->unknown[TARGET])
            continue;
        int place = unknowns++;
        for (; place > 0 && alignments[a->unknown_rows[place - 1]].probability < alignments[t].probability; place--)
            a->unknown_rows[place] = a->unknown_rows[place - 1];
        a->unknown_rows[place] = t;
    }
    for (const int *row = a->unknown_rows; row < a->unknown_rows + unknowns; row++) {
        const Alignment best = likeliest_word(a, *row);
        if (best.probability < 0)
            continue;
        alignments[*row] = best;
        a->taken_by[best.word] = *row;
    }
}

const Alignment *aligner_align(Aligner *aligner, const EncodedLine *source, const int32_t *ids, int count, Error *err)
{
    REQUIRE(count > 0 && source->count > source->prefix_count);
    aligner->source = source;
    aligner->ids = ids;
    aligner->rows = count;
    aligner->width = source->count - source->prefix_count;
    if (!reserve_cells(aligner, err) || !attend(aligner, err))
        return NULL;
    for (int s = 0; s < aligner->width; s++)
        aligner->columns[s].rarity = rarity_of(aligner, SOURCE, source->ids[source->prefix_count + s]);
    weigh_predicting_heads(aligner);
    find_posteriors(aligner);
    if (weigh_reading_heads(aligner))
        find_posteriors(aligner);
    choose_words(aligner);
    return aligner->alignments;
}

const float *aligner_posteriors(const Aligner *aligner)
{
    return aligner->posterior;
}
