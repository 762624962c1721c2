/* Device memory: none is asked for once warm, and running out of it at any point is an error like any other. */
#include "core/base/memory.h"
#include "models/network/predictor.h"
#include "models/train/optimizer.h"
#include "tests/models/network/meter.h"
#include "tests/models/network/variants.h"
#include "tests/support/support.h"

enum { SENTENCES = 40, WARM_UP = 3, ROUNDS = 8 };
static const int variants[] = {0, FIRST_LSTM + 6};

/* Each of these builds what it needs and works through some rounds. `warm` gets the allocations after WARM_UP. */
typedef bool Work(Model *model, int *warm, Error *err);

static bool training(Model *model, int *warm, Error *err)
{
    Optimizer optimizer;
    Pass pass = pass_create(model->parameters.device, model->precision);
    bool ok =
        optimizer_create(&optimizer, &(OptimizerConfig){OPTIMIZER_ADAM, 0.01, .start_decay_steps = -1}, model, err);
    for (int round = 0; round < ROUNDS && ok; round++) {
        if (round == WARM_UP)
            *warm = meter.allocations;
        const Pairs pairs = random_pairs(1, round < WARM_UP ? SENTENCES : SENTENCES - 3 * (round - WARM_UP), 9);
        const Batch batch = pairs_batch(&pairs);
        pass_begin(&pass, round % 4 != 3, round);
        Totals *totals = pass_upload(&pass, &(Totals){0}, 1, sizeof *totals);
        model_loss(&pass, model, &batch, 0, 0.1F, totals);
        ok = pass_finish(&pass, err);
        if (ok)
            optimizer_update(&optimizer, SENTENCES, totals);
        ok = ok && optimizer_average(&optimizer, 0.1, err);
    }
    pass_free(&pass);
    optimizer_free(&optimizer);
    return ok;
}

static bool decode(Predictor *predictor, float *result, Error *err)
{
    const Pairs pairs = random_pairs(1, SENTENCES, 9);
    const Batch batch = pairs_batch(&pairs);
    History histories[SENTENCES];
    int32_t tokens[SENTENCES] = {0};
    float scores[SENTENCES];
    Batch first = batch;
    first.side[SOURCE].count = first.side[TARGET].count = 1;
    Attended attended;
    if (!predictor_attend(predictor, &first, &attended, err) || !predictor_score(predictor, &batch, scores, err) ||
        !predictor_start(predictor, &batch.side[SOURCE], histories, err))
        return false;
    *result = scores[0];
    bool ok = true;
    for (int length = 0; length < 8 && ok; length++) {
        Prediction prediction;
        ok = predictor_step(predictor, &(Query){SENTENCES, histories, tokens, 1}, &prediction, err);
        for (int i = 0; i < SENTENCES && ok; i++) {
            predictor_release(predictor, histories[i]);
            histories[i] = prediction.histories[i];
            tokens[i] = prediction.ids[i];
            *result += prediction.log_probs[i];
        }
    }
    for (int i = 0; i < SENTENCES; i++)
        predictor_release(predictor, histories[i]);
    return ok;
}

/* A predictor that has run out of memory once works as before afterwards. */
static bool searching(Model *model, int *warm, Error *err)
{
    Predictor *predictor = predictor_create(&model, 1, false);
    bool ok = true;
    float first = 0, result;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == WARM_UP)
            *warm = meter.allocations;
        if (!decode(predictor, &result, err)) {
            expect(ok, "a round fails though memory is back");
            meter.failing = 0;
            ok = false;
            continue;
        }
        first = first == 0 ? result : first;
        expect_near(result, first, 0);
    }
    predictor_free(predictor);
    return ok;
}

static void check_work(Work *work)
{
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        bool ok = false;
        for (int failing = 1; !ok; failing++) {
            Device *device = meter_open();
            meter.failing = failing;
            Error err;
            int warm = 0;
            Model *model = variant_try(variants[i], device, device->training_type, work == training, &err);
            ok = model && work(model, &warm, &err);
            assert_int_equal(ok, meter.allocations < failing);
            if (ok)
                assert_int_equal(meter.allocations, warm);
            else
                expect(strstr(err.message, "out of memory"), "%s", err.message);
            model_free(model);
            meter_close(device);
        }
    }
}

static void memory_in_training(void **state)
{
    (void)state;
    check_work(training);
}

static void memory_in_search(void **state)
{
    (void)state;
    check_work(searching);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_in_training), cmocka_unit_test(memory_in_search)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
