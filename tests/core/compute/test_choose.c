#include "tests/core/compute/rig.h"

#include <stdlib.h>

typedef struct Chosen {
    Array *ids, *log_probs, *wanted, *wanted_log_probs;
    int excluded;
} Chosen;

static Chosen new_chosen(Rig *rig, int rows, int best, int size)
{
    Chosen chosen = {new_ints(rig, rows, best, size)};
    chosen.log_probs = new_floats(rig, rows, best);
    chosen.wanted = draw_flag(rig) ? new_ints(rig, rows, 1, size) : absent(rig);
    chosen.wanted_log_probs = chosen.wanted->values ? new_floats(rig, rows, 1) : absent(rig);
    FOR_EACH (chosen.wanted, r, c)
        if (r % 3 == 2)
            AT(chosen.wanted, r, c) = r % 2 ? -1 : size - 1;
    chosen.excluded = rig->number % 3 == 1 && size > best + 2 ? draw_below(rig, size - best - 2) : 0;
    return chosen;
}

static Choice choice_from(Chosen chosen, int row)
{
    return (Choice){chosen.ids->matrix.columns,
                    row_address(chosen.ids, row),
                    row_address(chosen.log_probs, row),
                    row_address(chosen.wanted, row),
                    row_address(chosen.wanted_log_probs, row),
                    chosen.excluded};
}

static void expect_wanted(Chosen chosen, int row, const double *log_probs)
{
    if (chosen.wanted->values && chosen.wanted->values[row] >= 0)
        chosen.wanted_log_probs->values[row] = log_probs[(int)chosen.wanted->values[row]];
}

/* Destroys the log-probabilities. */
static void expect_best(Chosen chosen, int row, double *log_probs, int size)
{
    expect_wanted(chosen, row, log_probs);
    for (int place = 0; place < chosen.ids->matrix.columns; place++) {
        int best = 0;
        for (int id = 1; id < size - chosen.excluded; id++)
            best = log_probs[id] > log_probs[best] ? id : best;
        AT(chosen.ids, row, place) = best;
        AT(chosen.log_probs, row, place) = log_probs[best];
        log_probs[best] = -INFINITY;
    }
}

/* Sums of products of these values are exact in every type, so the ranking is beyond doubt, and ties are common. */
static void coarsen(Array *array)
{
    FOR_EACH (array, r, c)
        AT(array, r, c) = round(4 * AT(array, r, c)) / 2;
}

static void predict(Rig *rig)
{
    static const int shapes[][4] = {{1, 1, 1, 1},      {195, 300, 5, 2}, {3, 4400, 9, 10}, {2, 513, 515, 513},
                                    {7, 1030, 3, 300}, {4, 768, 64, 5},  {5, 9003, 16, 8}};
    const int *shape = shapes[rig->number % COUNT_OF(shapes)];
    const bool listed = rig->number < (int)COUNT_OF(shapes);
    const int rows = listed ? shape[0] : draw_size(rig, 14), size = listed ? shape[1] : draw_width(rig, 1100);
    const int width = listed ? shape[2] : draw_width(rig, 40), best = listed ? shape[3] : draw_size(rig, MIN(size, 12));
    Array *input = new_matrix(rig, rows, width, draw_type(rig)), *values = new_floats(rig, size, width);
    Array *bias = draw_flag(rig) ? new_floats(rig, 1, size) : absent(rig);
    Chosen chosen = new_chosen(rig, rows, best, size);
    coarsen(input);
    coarsen(values);
    coarsen(bias);
    rig_upload(rig);
    Weights weights = rig_weights(rig, values, draw_flag(rig));
    for (RowRange range = {0}; next_range(rig, rows, &range);)
        RUN(rig, predict,
            &(PredictArgs){rows_in(input, range), weights, bias->matrix.data, choice_from(chosen, range.first)});
    if (!rig_download(rig))
        return;

    double *logits = mem_alloc(size, sizeof *logits);
    for (int r = 0; r < rows; r++) {
        for (int id = 0; id < size; id++) {
            logits[id] = bias->values ? bias->values[id] : 0;
            for (int k = 0; k < width; k++)
                logits[id] += AT(input, r, k) * AT(values, id, k);
        }
        log_softmax(logits, size);
        expect_best(chosen, r, logits, size);
    }
    free(logits);
    chosen.log_probs->tolerance = chosen.wanted_log_probs->tolerance = 2e-6;
}

static void choose(Rig *rig)
{
    const int rows = draw_size(rig, 14), size = draw_width(rig, rig->number % 8 == 1 ? 5000 : 600);
    const int best = draw_size(rig, MIN(size, 40));
    Array *log_probs = new_matrix(rig, rows, size, TYPE_F32);
    Chosen chosen = new_chosen(rig, rows, best, size);
    if (draw_flag(rig))
        coarsen(log_probs);
    rig_upload(rig);
    for (RowRange range = {0}; next_range(rig, rows, &range);)
        RUN(rig, choose, &(ChooseArgs){rows_in(log_probs, range), choice_from(chosen, range.first)});
    if (!rig_download(rig))
        return;

    for (int r = 0; r < rows; r++)
        expect_best(chosen, r, &AT(log_probs, r, 0), size);
    log_probs->tolerance = INFINITY;
}

/* A model that has diverged must not send search outside the vocabulary. */
static void ids_stay_valid_on_nan(Rig *rig)
{
    enum { ROWS = 3, SIZE = 300 };
    Array *spoilt = new_floats(rig, ROWS, SIZE), *values = new_floats(rig, SIZE, SIZE);
    Array *draws = new_floats(rig, ROWS, 1), *offsets = new_ints(rig, ROWS + 1, 1, 1);
    Chosen chosen = new_chosen(rig, ROWS, rig->number == 2 ? 1 : 4, SIZE);
    scale_values(spoilt, NAN);
    scale_values(chosen.ids, -1000);
    scale_values(draws, 0);
    rig_upload(rig);
    if (rig->number == 0)
        RUN(rig, predict,
            &(PredictArgs){spoilt->matrix, rig_weights(rig, values, false), NULL, choice_from(chosen, 0)});
    else
        RUN(rig, choose,
            &(ChooseArgs){spoilt->matrix, choice_from(chosen, 0), rig->number == 2 ? draws->matrix.data : NULL, 1, 0.5F,
                          3, NULL, offsets->matrix.data});
    if (!rig_download(rig))
        return;

    FOR_EACH (chosen.ids, r, c)
        expect(result_at(chosen.ids, r, c) >= 0 && result_at(chosen.ids, r, c) < SIZE, "no valid id in row %d", r);
    chosen.ids->tolerance = chosen.log_probs->tolerance = chosen.wanted_log_probs->tolerance = INFINITY;
}

static void mix(Rig *rig)
{
    enum { MODELS = 3 };
    const int rows = draw_size(rig, 40), size = draw_width(rig, rig->number % 3 ? 70 : 1500);
    const bool probabilities = rig->number % 2;
    const float shares[MODELS] = {0.5F, 0.125F, 0.375F};
    Array *mixture = new_matrix(rig, rows, size, TYPE_F32), *logits[MODELS];
    for (int m = 0; m < MODELS; m++) {
        logits[m] = new_matrix(rig, rows, size, TYPE_F32);
        scale_values(logits[m], draw_flag(rig) ? 4 : 120);
    }
    rig_upload(rig);
    for (RowRange range = {0}; next_range(rig, rows, &range);)
        for (int m = 0; m < MODELS; m++)
            RUN(rig, mix,
                &(MixArgs){rows_in(logits[m], range), rows_in(mixture, range), shares[m], m == 0, probabilities});
    if (!rig_download(rig))
        return;

    for (int m = 0; m < MODELS; m++) {
        for (int r = 0; r < rows; r++)
            log_softmax(&AT(logits[m], r, 0), size);
        logits[m]->tolerance = INFINITY;
    }
    FOR_EACH (mixture, r, c) {
        double sum = 0;
        for (int m = 0; m < MODELS; m++)
            sum += shares[m] * (probabilities ? exp(AT(logits[m], r, c)) : AT(logits[m], r, c));
        AT(mixture, r, c) = probabilities ? log(sum) : sum;
    }
    mixture->tolerance = 2e-6;
}

enum { DRAWS = 1000, MAX_WORDS = 40 };

static void sampling_distribution(const ChooseArgs *args, const double *log_probs, const double *forbidden, int bans,
                                  double *chances)
{
    const int size = args->log_probs.columns;
    double tempered[MAX_WORDS], total = 0;
    for (int id = 0; id < size; id++)
        tempered[id] = id < size - args->choice.excluded ? log_probs[id] / args->temperature : -INFINITY;
    for (int i = 0; i < bans; i++)
        tempered[(int)forbidden[i]] = -INFINITY;
    log_softmax(tempered, size);
    for (int id = 0; id < size; id++) {
        int likelier = 0;
        double their_share = 0;
        for (int other = 0; other < size; other++) {
            likelier += tempered[other] > tempered[id];
            their_share += tempered[other] > tempered[id] ? exp(tempered[other]) : 0;
        }
        bool kept = (!args->top_k || likelier < args->top_k) && (args->top_p == 0 || their_share < args->top_p);
        total += chances[id] = kept ? exp(tempered[id]) : 0;
    }
    for (int id = 0; id < size; id++)
        chances[id] /= total;
}

/* Every row is the same, and the draws are evenly spaced from 0 to just under 1. So each word is drawn as often as its
 * chance says, give or take one. */
static void sample(Rig *rig)
{
    const int size = 3 + draw_size(rig, MAX_WORDS - 3), bans = draw_below(rig, 3);
    Array *log_probs = new_matrix(rig, DRAWS, size, TYPE_F32), *draws = new_floats(rig, DRAWS, 1);
    Array *offsets = new_ints(rig, DRAWS + 1, 1, 1), *forbidden = bans ? new_ints(rig, DRAWS, bans, size) : absent(rig);
    Chosen chosen = new_chosen(rig, DRAWS, 1, size);
    scale_values(log_probs, 3);
    log_softmax(log_probs->values, size);
    FOR_EACH (log_probs, r, c) {
        AT(log_probs, r, c) = log_probs->values[c];
        draws->values[r] = r * (1 - 0x1p-24) / (DRAWS - 1);
        offsets->values[r + 1] = (r + 1) * bans;
    }
    FOR_EACH (forbidden, r, c)
        AT(forbidden, r, c) = forbidden->values[c];
    rig_upload(rig);
    ChooseArgs args = {.temperature = (float[]){1, 0.5F, 3, 0.01F}[rig->number % 4],
                       .forbidden = forbidden->matrix.data};
    args.top_p = (float[]){0, 0, 0.01F, 0.6F, 0.9F, 1}[draw_below(rig, 6)];
    args.top_k = (int[]){0, 0, 1, 2, 7, 1000}[draw_below(rig, 6)];
    for (RowRange range = {0}; next_range(rig, DRAWS, &range);) {
        args.log_probs = rows_in(log_probs, range);
        args.choice = choice_from(chosen, range.first);
        args.draws = row_address(draws, range.first);
        args.forbidden_offsets = row_address(offsets, range.first);
        RUN(rig, choose, &args);
    }
    if (!rig_download(rig))
        return;

    double chances[MAX_WORDS] = {0}, counts[MAX_WORDS] = {0};
    sampling_distribution(&args, log_probs->values, forbidden->values, bans, chances);
    for (int r = 0; r < DRAWS; r++) {
        int id = (int)(chosen.ids->values[r] = result_at(chosen.ids, r, 0));
        expect(id >= 0 && id < size && chances[id] > 0, "trial %d: word %d has no chance", rig->number, id);
        counts[id]++;
        chosen.log_probs->values[r] = log_probs->values[id];
        expect_wanted(chosen, r, log_probs->values);
    }
    for (int id = 0; id < size; id++)
        expect_near(counts[id], DRAWS * chances[id], 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRIALS(predict, 40), TRIALS(choose, 40), TRIALS(ids_stay_valid_on_nan, 3),
                                       TRIALS(mix, 24), TRIALS(sample, 36, .float32_only = true)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
