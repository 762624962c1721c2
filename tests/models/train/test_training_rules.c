/* OpenNMT-py 1.2's rules for rates, stopping, averaging and first weights, against values worked out by hand. */
#include "core/base/memory.h"
#include "models/network/positions.h"
#include "models/train/early_stopping.h"
#include "models/train/loss_scaling.h"
#include "models/train/optimizer.h"
#include "tests/models/network/meter.h"
#include "tests/models/network/variants.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

static void rates(void **state)
{
    (void)state;
    static const struct {
        DecayMethod method;
        int64_t step;
        double rate;
    } expected[] = {
        {DECAY_NONE, 1, 2},
        {DECAY_NONE, 49999, 2},
        {DECAY_NONE, 50000, 1},
        {DECAY_NONE, 59999, 1},
        {DECAY_NONE, 60000, 0.5},
        {DECAY_NONE, 80000, 0.125},
        {DECAY_RSQRT, 1, 0.04},
        {DECAY_RSQRT, 2500, 0.04},
        {DECAY_RSQRT, 10000, 0.02},
        {DECAY_RSQRT, 62500, 0.008},
        {DECAY_NOAM, 1, 1e-6},
        {DECAY_NOAM, 1250, 0.00125},
        {DECAY_NOAM, 2500, 0.0025},
        {DECAY_NOAM, 62500, 0.0005},
        {DECAY_NOAMWD, 1250, 0.00125},
        {DECAY_NOAMWD, 40000, 0.000625},
        {DECAY_NOAMWD, 62500, 0.000125},
    };
    OptimizerConfig config = {.learning_rate = 2,
                              .learning_rate_decay = 0.5,
                              .warmup_steps = 2500,
                              .start_decay_steps = 50000,
                              .decay_steps = 10000};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        config.decay_method = expected[i].method;
        expect_near(scheduled_rate(&config, 256, expected[i].step), expected[i].rate, 1e-15);
    }
    config.decay_method = DECAY_NONE;
    config.start_decay_steps = -1;
    expect_near(scheduled_rate(&config, 256, 1000000), 2, 0);
}

static void loss_scales(void **state)
{
    (void)state;
    expect_near(loss_scale_for_step(TYPE_BF16, 64, 1), 1, 0);
    expect_near(loss_scale_for_step(TYPE_F16, 64, 999), 64, 0);
    expect_near(loss_scale_for_step(TYPE_F16, 64, 1000), 128, 0);
    expect_near(loss_scale_for_step(TYPE_F16, 32768, 1000), 32768, 0);
    const double unusable[] = {0, -4, 1e-30, 1e30, NAN};
    for (size_t i = 0; i < COUNT_OF(unusable); i++)
        expect_near(loss_scale_for_step(TYPE_F16, unusable[i], 7), 32768, 0);

    const Totals finite = {3, 1, 5}, overflowing = {3, 1, INFINITY}, diverged = {NAN, 0, NAN};
    assert_true(loss_scale_overflowed(TYPE_F16, 64, &overflowing));
    assert_false(loss_scale_overflowed(TYPE_F16, 64, &finite));
    assert_false(loss_scale_overflowed(TYPE_F16, 64, &diverged));
    assert_false(loss_scale_overflowed(TYPE_F16, 0x1p-8f, &overflowing));
    assert_false(loss_scale_overflowed(TYPE_BF16, 1, &overflowing));
}

static void a_stage_starts_after_its_step(void **state)
{
    (void)state;
    const Stages stages = {3, {0.3, 0.2, 0.1}, {0, 10, 20}};
    expect_near(stages_value(&stages, 1), 0.3, 0);
    expect_near(stages_value(&stages, 10), 0.3, 0);
    expect_near(stages_value(&stages, 11), 0.2, 0);
    expect_near(stages_value(&stages, 21), 0.1, 0);
}

/* Each letter is a validation against the best so far: Better, Worse, Equal, or better in Perplexity or Accuracy only
 * and worse in the other. The last one must be the first to stop training, and `best` counts from 1. */
static void expect_stop(EarlyStopping stopping, const char *verdicts, int best)
{
    Validation last_best = {0, 50, 50};
    for (int i = 0; verdicts[i]; i++) {
        expect(!early_stopping_reached(&stopping), "%s stops after %d", verdicts, i);
        Validation next = {i + 1, last_best.perplexity, last_best.accuracy};
        if (verdicts[i] != 'E') {
            next.perplexity += strchr("BP", verdicts[i]) ? -1 : 1;
            next.accuracy += strchr("BA", verdicts[i]) ? 1 : -1;
        }
        early_stopping_update(&stopping, next, false);
        last_best = stopping.best;
    }
    expect(early_stopping_reached(&stopping), "%s does not stop", verdicts);
    assert_int_equal(stopping.best.step, best);
}

static void early_stopping(void **state)
{
    (void)state;
    expect_stop(early_stopping_start(2, true, true), "BWW", 1);
    expect_stop(early_stopping_start(2, true, true), "BPA", 1);
    expect_stop(early_stopping_start(2, true, true), "BWEW", 1);
    expect_stop(early_stopping_start(2, true, true), "BWEBEWE", 4);
    expect_stop(early_stopping_start(1, true, true), "BBBE", 3);
    expect_stop(early_stopping_start(2, true, false), "BPPAEA", 3);
    expect_stop(early_stopping_start(2, false, true), "BAPAPP", 4);

    EarlyStopping never = early_stopping_start(0, true, true);
    for (int step = 1; step < 5; step++)
        early_stopping_update(&never, (Validation){step, 10 + step, 10 - step}, false);
    assert_false(early_stopping_reached(&never));
}

static void set_first(Device *device, float *block, float value)
{
    device->kernels->upload(device, block, &value, sizeof value);
}

static float first_of(Device *device, const float *block)
{
    float *copy = fetch(device, block, sizeof *copy), value = *copy;
    free(copy);
    return value;
}

static void the_average_weighs_new_values_by_the_step(void **state)
{
    (void)state;
    static const struct {
        int64_t step;
        float value, average;
    } rounds[] = {{5, 8, 8}, {8, 4, 6}, {26, 2, 5}, {1000, 15, 6}};
    Error err;
    Device *device = meter_open();
    Model *model = variant_create(0, device, TYPE_F32, true);
    Optimizer optimizer;
    expect_ok(optimizer_create(&optimizer, &(OptimizerConfig){OPTIMIZER_SGD}, model, &err), &err);
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        optimizer.step = rounds[i].step;
        set_first(device, model->parameters.values, rounds[i].value);
        expect_ok(optimizer_average(&optimizer, 0.1, &err), &err);
        expect_near(first_of(device, optimizer_block(&optimizer, PART_WEIGHTS)), rounds[i].average, 1e-6);
        expect_near(first_of(device, optimizer_block(&optimizer, PART_RAW_WEIGHTS)), rounds[i].value, 0);
    }
    optimizer_free(&optimizer);
    model_free(model);
    meter_close(device);
}

/* The largest magnitude in a tensor of the first variant, which is 12 wide, must be from `low` to `high`. */
static void expect_extent(double bound, bool glorot, const char *name, double low, double high)
{
    Error err;
    Device *device = meter_open();
    Model *model = variant_create(0, device, TYPE_F32, true);
    const Parameters *set = &model->parameters;
    expect_ok(model_initialize(model, bound, glorot, 1, &err), &err);
    float values[256], extent = -1;
    for (int i = 0; i < set->tensor_count; i++) {
        if (strcmp(set->tensors[i].name, name) != 0)
            continue;
        expect_ok(parameters_fetch(set, set->values, &set->tensors[i], values, &err), &err);
        for (size_t j = 0; j < tensor_info_size(&set->tensors[i]); j++)
            extent = fmaxf(extent, fabsf(values[j]));
    }
    expect(extent >= low && extent <= high, "%s reaches %g, not %g to %g", name, extent, low, high);
    model_free(model);
    meter_close(device);
}

static void first_weights(void **state)
{
    (void)state;
    const char *query = "encoder.transformer.0.self_attn.linear_query.weight", *gain = "encoder.layer_norm.weight",
               *table = "encoder.embeddings.make_embedding.emb_luts.0.weight";
    expect_extent(0.1, false, query, 0.095, 0.1);
    expect_extent(0.1, false, gain, 0.06, 0.1);
    expect_extent(0.1, true, gain, 0.06, 0.1);
    expect_extent(0.1, true, query, 0.475, 0.5);
    expect_extent(0, true, table, 0.46, sqrt(6.0 / (WORDS + 12)));
    expect_extent(0, true, gain, 1, 1);
    expect_extent(0, true, "encoder.layer_norm.bias", 0, 0);
    expect_extent(0, true, "generator.bias", 0.17, 1 / sqrt(12));
    expect_extent(0, false, query, 0.27, 1 / sqrt(12));
    expect_extent(0, false, table, 2, 4.5);
}

static void position_tables(void **state)
{
    (void)state;
    static float table[MAX_POSITIONS][4];
    fill_positions(table[0], 0, MAX_POSITIONS, 4, POSITIONS_INTERLEAVED);
    for (int i = 0; i < 4; i++)
        expect_near(table[3][i], ((double[]){sin(3), cos(3), sin(0.03), cos(0.03)})[i], 1e-6);
    fill_positions(table[0], 0, MAX_POSITIONS, 4, POSITIONS_CONCATENATED);
    for (int i = 0; i < 4; i++)
        expect_near(table[3][i], ((double[]){sin(3), sin(0.0003), cos(3), cos(0.0003)})[i], 1e-6);
    fill_positions(table[0], 499, 1, 4, POSITIONS_MARIAN_F16);
    static const float from_numpy[] = {0.490966796875F, -0.9619140625F, -0.87109375F, 0.274169921875F};
    assert_memory_equal(table[0], from_numpy, sizeof from_numpy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates),
        cmocka_unit_test(loss_scales),
        cmocka_unit_test(a_stage_starts_after_its_step),
        cmocka_unit_test(early_stopping),
        cmocka_unit_test(the_average_weighs_new_values_by_the_step),
        cmocka_unit_test(first_weights),
        cmocka_unit_test(position_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
