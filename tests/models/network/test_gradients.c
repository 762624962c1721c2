/* The loss and the gradient of whole models, with dropout on. */
#include "tests/models/network/gradient_check.h"
#include "tests/models/network/meter.h"
#include "tests/models/network/variants.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

typedef struct Update {
    Model *model;
    const Pairs *pairs;
    int split; /* the first sentence of a second batch, or 0 */
} Update;

static void run_update(Pass *p, const void *context, Totals *totals)
{
    const Update *update = context;
    Pairs parts[2] = {0};
    for (int s = 0; s < update->pairs->side[SOURCE].count; s++)
        for (Side side = 0; side < SIDE_COUNT; side++)
            text_add_from(&parts[s >= update->split].side[side], &update->pairs->side[side], s);
    for (int i = update->split ? 0 : 1; i < 2; i++) {
        Batch batch = pairs_batch(&parts[i]);
        model_loss(p, update->model, &batch, i * update->split, 0.1F, totals);
    }
}

static Objective objective_of(int variant, const Update *update)
{
    return (Objective){variant_name(variant), &update->model->parameters, update->model->precision, run_update, update};
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    /* Mixed lengths with an empty target among them; one sentence; and sentences that are over in one step. */
    const Pairs batches[] = {random_pairs(1, 4, 5), random_pairs(3, 1, 4), random_pairs(1, 3, 1)};
    Device *device = meter_open();
    for (int variant = 0; variant < VARIANTS; variant++) {
        Update update = {variant_create(variant, device, TYPE_F32, true), batches};
        const Parameters *set = &update.model->parameters;
        const Objective objective = objective_of(variant, &update);
        int learned = 0;
        for (int i = 0; i < set->tensor_count; i++)
            learned += tensor_is_parameter(&set->tensors[i]);
        assert_int_equal(check_gradient(&objective, 6), learned);
        for (update.pairs++; update.pairs < batches + 3; update.pairs++)
            check_gradient(&objective, 1);
        model_free(update.model);
    }
    meter_close(device);
}

static void expect_close(int variant, const Update *a, const Update *b, double tolerance)
{
    const Objective first = objective_of(variant, a), second = objective_of(variant, b);
    float *actual, *expected;
    double ratio = objective_evaluate(&first, &actual) / objective_evaluate(&second, &expected);
    double distance = relative_distance(actual, expected, first.set->block_size);
    expect(fabs(ratio - 1) <= tolerance / 10 && distance <= tolerance,
           "%s: the losses differ by %g, and the gradients by %g", first.name, ratio - 1, distance);
    free(actual);
    free(expected);
}

/* The whole batch is long enough for the output layer to work in slices. */
static void a_split_batch_gives_the_same(void **state)
{
    (void)state;
    const Pairs pairs = random_pairs(2, 100, 9);
    Device *device = meter_open();
    for (int variant = 0; variant < VARIANTS; variant++) {
        Model *model = variant_create(variant, device, TYPE_F32, true);
        expect_close(variant, &(Update){model, &pairs, 37}, &(Update){model, &pairs}, 1e-5);
        expect_close(variant, &(Update){model, &pairs, 99}, &(Update){model, &pairs}, 1e-5);
        model_free(model);
    }
    meter_close(device);
}

static void the_training_type_is_close_to_float32(void **state)
{
    (void)state;
    const Pairs pairs = random_pairs(2, 100, 9);
    Device *device = meter_open();
    for (int variant = 0; variant < VARIANTS; variant++) {
        Model *fast = variant_create(variant, device, device->training_type, true);
        Model *exact = variant_create(variant, device, TYPE_F32, true);
        expect_close(variant, &(Update){fast, &pairs}, &(Update){exact, &pairs}, 0.03);
        model_free(fast);
        model_free(exact);
    }
    meter_close(device);
}

static double loss_of(const Model *model, bool training, uint64_t key, int first_sentence)
{
    const Pairs pairs = random_pairs(4, 5, 6);
    const Batch batch = pairs_batch(&pairs);
    Pass pass = pass_create(model->parameters.device, model->precision);
    pass_begin(&pass, training, key);
    Totals *totals = pass_upload(&pass, &(Totals){0}, 1, sizeof *totals);
    model_loss(&pass, model, &batch, first_sentence, 0, totals);
    totals = fetch(pass.device, totals, sizeof *totals);
    double loss = totals->loss;
    free(totals);
    pass_free(&pass);
    return loss;
}

static void dropout_follows_the_key_and_acts_only_in_training(void **state)
{
    (void)state;
    Device *device = meter_open();
    for (int variant = 0; variant < VARIANTS; variant++) {
        Model *model = variant_create(variant, device, TYPE_F32, true);
        const double plain = loss_of(model, false, 1, 0), dropped = loss_of(model, true, 1, 0);
        assert_true(dropped != plain);
        expect_near(loss_of(model, true, 1, 0), dropped, 0);
        assert_true(loss_of(model, true, 2, 0) != dropped);
        assert_true(loss_of(model, true, 1, 5) != dropped);
        model->dropout = 0;
        assert_int_equal(loss_of(model, true, 1, 0) != plain, variant < FIRST_LSTM);
        model->attention_dropout = 0;
        expect_near(loss_of(model, true, 1, 0), plain, 0);
        model_free(model);
    }
    meter_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(a_split_batch_gives_the_same),
        cmocka_unit_test(the_training_type_is_close_to_float32),
        cmocka_unit_test(dropout_follows_the_key_and_acts_only_in_training),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
