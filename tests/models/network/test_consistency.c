/* The consistency loss of whole models, against its formula. */
#include "models/network/consistency.h"

#include "core/base/memory.h"
#include "tests/models/network/gradient_check.h"
#include "tests/models/network/meter.h"
#include "tests/models/network/variants.h"
#include "tests/support/support.h"

#include <math.h>

#define WEIGHT 2.5F

typedef struct Update {
    Model *model;
    const Pairs *pairs;
    int split; /* the first sentence of a second batch, or 0 */
} Update;

static Pairs copies_of(const Pairs *pairs, int first, int end, int copies)
{
    Pairs result = {0};
    for (int s = copies * first; s < copies * end; s++)
        for (Side side = 0; side < SIDE_COUNT; side++)
            text_add_from(&result.side[side], &pairs->side[side], s / copies);
    return result;
}

static void run_update(Pass *p, const void *context, Totals *totals)
{
    const Update *update = context;
    const int bounds[] = {0, update->split, update->pairs->side[SOURCE].count};
    for (int i = update->split ? 0 : 1; i < 2; i++) {
        const Pairs part = copies_of(update->pairs, bounds[i], bounds[i + 1], 1);
        const Batch batch = pairs_batch(&part);
        consistency_loss(p, update->model, &batch, bounds[i], 0.1F, WEIGHT, totals);
    }
}

static double divergence(const float *p_logits, const float *q_logits, int size)
{
    double p_sum = 0, q_sum = 0, sum = 0;
    for (int i = 0; i < size; i++) {
        p_sum += exp((double)p_logits[i]);
        q_sum += exp((double)q_logits[i]);
    }
    for (int i = 0; i < size; i++) {
        const double p = exp((double)p_logits[i]) / p_sum, q = exp((double)q_logits[i]) / q_sum;
        sum += p * log(p / q);
    }
    return sum;
}

/* The totals lack the divergences, so this adds them, from another forward pass with the same dropout. */
static void run_with_divergences(Pass *p, const void *context, Totals *totals)
{
    const Update *update = context;
    run_update(p, update, totals);
    const Pairs twice = copies_of(update->pairs, 0, update->pairs->side[SOURCE].count, 2);
    const Batch batch = pairs_batch(&twice);
    Tensor *hidden = model_force(p, update->model, &batch, 0, (Matrix){0}).hidden;
    Matrix logits = op_linear(p, &update->model->output, hidden, (Epilogue){0})->value;
    AUTO_FREE float *values = logits.data = fetch(p->device, logits.data, matrix_bytes(logits));
    AUTO_FREE Totals *sum = fetch(p->device, totals, sizeof *totals);
    for (int s = 0, row = 0; s < batch.side[TARGET].count; s++) {
        const int length = sentence_length(&batch.side[TARGET], s) + 1, to_twin = s % 2 ? -length : length;
        for (const int end = row + length; row < end; row++)
            sum->loss += WEIGHT / 2 *
                         divergence(values + (size_t)row * logits.stride,
                                    values + (size_t)(row + to_twin) * logits.stride, logits.columns);
    }
    LAUNCH(p, upload, totals, sum, sizeof *sum);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    const Pairs pairs = random_pairs(1, 4, 5); /* one target is empty */
    Device *device = meter_open();
    for (int variant = 0; variant < VARIANTS; variant += FIRST_LSTM) {
        const Update update = {variant_create(variant, device, TYPE_F32, true), &pairs};
        Objective objective = {variant_name(variant), &update.model->parameters, TYPE_F32, run_update, &update};
        const double reported = objective_evaluate(&objective, NULL);
        objective.run = run_with_divergences;
        assert_true(objective_evaluate(&objective, NULL) > reported * 1.001); /* the copies' dropout differs */
        assert_true(check_gradient(&objective, 1) > 0);
        model_free(update.model);
    }
    meter_close(device);
}

static void run_plain(Pass *p, const void *context, Totals *totals)
{
    const Update *update = context;
    const Batch batch = pairs_batch(update->pairs);
    model_loss(p, update->model, &batch, 0, 0.1F, totals);
}

static void expect_same(const Objective *a, const Objective *b)
{
    AUTO_FREE float *actual = NULL, *expected = NULL;
    const double ratio = objective_evaluate(a, &actual) / objective_evaluate(b, &expected);
    const double distance = relative_distance(actual, expected, a->set->block_size);
    expect(fabs(ratio - 1) <= 1e-6 && distance <= 1e-5, "%s: the losses differ by %g, and the gradients by %g", a->name,
           ratio - 1, distance);
}

/* The batch is long enough for the output layer to work in slices. */
static void splitting_changes_nothing_and_without_dropout_it_is_the_plain_loss(void **state)
{
    (void)state;
    const Pairs pairs = random_pairs(2, 100, 9);
    Device *device = meter_open();
    for (int variant = 0; variant < VARIANTS; variant++) {
        Model *model = variant_create(variant, device, TYPE_F32, true);
        const Update whole = {model, &pairs}, split = {model, &pairs, 37};
        const Objective objective = {variant_name(variant), &model->parameters, TYPE_F32, run_update, &whole};
        Objective other = objective;
        other.context = &split;
        expect_same(&objective, &other);
        model->dropout = model->attention_dropout = 0;
        other.run = run_plain;
        expect_same(&objective, &other);
        model_free(model);
    }
    meter_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(splitting_changes_nothing_and_without_dropout_it_is_the_plain_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
