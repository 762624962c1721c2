/* Search's step-by-step view of a model against the whole-target view that training has. */
#include "core/base/memory.h"
#include "models/network/predictor.h"
#include "tests/models/network/meter.h"
#include "tests/models/network/variants.h"
#include "tests/support/support.h"

#include <math.h>

enum { STEPS = 20, MOST_ROWS = 130, MOST_ALIVE = 1000 };

/* The history has read all of `tokens` but the last. */
typedef struct Hypothesis {
    History history;
    int source, length;
    int32_t tokens[STEPS];
    double log_prob;
} Hypothesis;

/* Hypotheses branch, wait and die at random, and new sentences join them. */
typedef struct Walk {
    const char *name;
    Predictor *predictor;
    double tolerance;
    Random random;
    Text sources;
    Hypothesis alive[MOST_ALIVE];
    int count;
} Walk;

static int below(Walk *walk, int bound)
{
    return (int)random_below(&walk->random, bound);
}

static void join(Walk *walk, int count)
{
    Error err;
    Text joining = {0};
    History histories[MOST_SENTENCES];
    for (int i = 0; i < count; i++)
        text_add_random(&joining, &walk->random, 1 + below(walk, i ? 5 : 40));
    const Sentences sentences = text_sentences(&joining);
    expect_ok(predictor_start(walk->predictor, &sentences, histories, &err), &err);
    for (int i = 0; i < count; i++) {
        walk->alive[walk->count++] = (Hypothesis){histories[i], walk->sources.count};
        text_add_from(&walk->sources, &joining, i);
    }
}

/* Returns the log-probability of `word`. */
static double check_candidates(const Prediction *prediction, int row, int32_t word)
{
    const float *log_probs = prediction->log_probs + row * WORDS;
    double found = NAN;
    for (int i = 0; i < WORDS; i++) {
        assert_true(i == 0 || log_probs[i] <= log_probs[i - 1]);
        if (prediction->ids[row * WORDS + i] == END_ID)
            expect_near(prediction->wanted_log_probs[row], log_probs[i], 0);
        if (prediction->ids[row * WORDS + i] == word)
            found = log_probs[i];
    }
    return found;
}

static void check_alone(Walk *walk, History history, int32_t token, float expected)
{
    Error err;
    Prediction prediction;
    expect_ok(predictor_step(walk->predictor, &(Query){1, &history, &token, 1, &(int32_t){END_ID}}, &prediction, &err),
              &err);
    expect(prediction.wanted_log_probs[0] == expected, "%s: a row depends on the others in its step", walk->name);
    predictor_release(walk->predictor, prediction.histories[0]);
}

static void step(Walk *walk, int count)
{
    const Hypothesis *parents[MOST_ROWS];
    History histories[MOST_ROWS];
    int32_t tokens[MOST_ROWS], ends[MOST_ROWS];
    for (int i = 0; i < count; i++) {
        parents[i] = i && below(walk, 3) == 0 ? parents[i - 1] : &walk->alive[below(walk, walk->count)];
        histories[i] = parents[i]->history;
        tokens[i] = parents[i]->length ? parents[i]->tokens[parents[i]->length - 1] : -1;
        ends[i] = END_ID;
    }
    Error err;
    Prediction prediction;
    expect_ok(predictor_step(walk->predictor, &(Query){count, histories, tokens, WORDS, ends}, &prediction, &err),
              &err);

    Pairs ended = {0};
    float end_log_probs[MOST_ROWS] = {0}, scores[MOST_ROWS];
    for (int i = 0; i < count; i++) {
        const Hypothesis *parent = parents[i];
        Hypothesis *child = &walk->alive[walk->count++];
        *child = *parent;
        child->history = prediction.histories[i];
        child->tokens[child->length++] = random_word(&walk->random);
        child->log_prob += check_candidates(&prediction, i, child->tokens[parent->length]);
        end_log_probs[i] = prediction.wanted_log_probs[i];
        text_add_from(&ended.side[SOURCE], &walk->sources, parent->source);
        text_add(&ended.side[TARGET], parent->tokens, parent->length);
    }
    const Batch batch = pairs_batch(&ended);
    expect_ok(predictor_score(walk->predictor, &batch, scores, &err), &err);
    for (int i = 0; i < count; i++)
        expect(fabs(parents[i]->log_prob + end_log_probs[i] - scores[i]) <= walk->tolerance * (parents[i]->length + 1),
               "%s: %d steps give %g, and the whole target %g", walk->name, parents[i]->length + 1,
               parents[i]->log_prob + end_log_probs[i], scores[i]);
    check_alone(walk, histories[count - 1], tokens[count - 1], end_log_probs[count - 1]);
}

static void thin_out(Walk *walk, int survivors)
{
    while (walk->count > survivors) {
        Hypothesis *doomed = &walk->alive[below(walk, walk->count)];
        predictor_release(walk->predictor, doomed->history);
        *doomed = walk->alive[--walk->count];
    }
}

/* Every head's weights are a distribution, and row t has not seen target token t. */
static void check_attention(Walk *walk)
{
    enum { KEYS = 5, LENGTH = 3 };
    int32_t source[KEYS], target[LENGTH] = {END_ID + 1, END_ID + 2, END_ID + 1};
    for (int k = 0; k < KEYS; k++)
        source[k] = END_ID + 1 + k;
    const Batch pair = {{{1, source, (int32_t[]){0, KEYS}}, {1, target, (int32_t[]){0, LENGTH}}}};
    const int heads = predictor_heads(walk->predictor);
    const size_t row_bytes = sizeof(float) * heads * KEYS;
    Attended attended;
    Error err;
    expect_ok(predictor_attend(walk->predictor, &pair, &attended, &err), &err);
    for (int i = 0; i < (LENGTH + 1) * heads; i++) {
        double total = 0;
        for (int k = 0; k < KEYS; k++)
            total += fabsf(attended.weights[i * KEYS + k]);
        expect_near(total, 1, 1e-5);
    }
    assert_true(attended.depths[0] > 0 && attended.depths[heads - 1] == 1);
    Buffer before = {0};
    buffer_append(&before, (Span){(const char *)attended.weights, LENGTH * row_bytes});
    target[1]++;
    expect_ok(predictor_attend(walk->predictor, &pair, &attended, &err), &err);
    assert_memory_equal(attended.weights, before.data, 2 * row_bytes);
    assert_memory_not_equal(attended.weights, before.data, 3 * row_bytes);
    buffer_free(&before);
}

/* The crowded steps make the pools grow while in use, and an ensemble work in slices. */
static void check_walk(const char *name, Model *const *models, int count, bool average_probabilities)
{
    static Walk walk;
    walk = (Walk){name,
                  predictor_create(models, count, average_probabilities),
                  models[0]->output.weight->weights.type == TYPE_F32 ? 2e-5 : 0.03,
                  {1}};
    for (int i = 0; i < STEPS; i++) {
        const bool crowded = i >= 12 && i < 16;
        if (i % 3 == 0 || crowded)
            join(&walk, crowded ? 30 : 1 + below(&walk, 3));
        step(&walk, crowded ? MOST_ROWS : 1 + below(&walk, 12));
        thin_out(&walk, crowded ? MOST_ALIVE : 3);
        if (i == 0)
            check_attention(&walk);
    }
    thin_out(&walk, 0);
    predictor_free(walk.predictor);
}

static void steps_match_whole_targets(void **state)
{
    (void)state;
    Device *device = meter_open();
    for (int i = 0; i < 2 * VARIANTS; i++) {
        Model *model = variant_create(i / 2, device, i % 2 ? device->training_type : TYPE_F32, false);
        check_walk(variant_name(i / 2), &model, 1, false);
        model_free(model);
    }
    meter_close(device);
}

/* Steps of many rows are split over the threads, while whole targets and lone rows are not. In int8 too a step and a
 * whole target differ only in rounding, though now and then that moves a byte. */
static void batch_split_and_int8_match_whole_targets(void **state)
{
    (void)state;
    Error err;
    Device *device = device_open_cpu(2, &err);
    expect_ok(device, &err);
    for (int i = 0; i < 6; i++) {
        const int variant = (int[]){0, FIRST_T5, FIRST_LSTM}[i / 2];
        Model *model = variant_create(variant, device, i % 2 ? TYPE_INT8 : TYPE_F32, false);
        check_walk(variant_name(variant), &model, 1, false);
        model_free(model);
    }
    device_close(device);
}

enum { MEMBERS = 3 };

typedef struct ModelLoader {
    Device *device;
    Model *models[MEMBERS];
} ModelLoader;

/* The members differ in architecture, width, start token and output bias. */
static int open_ensemble(void **state)
{
    static ModelLoader ensemble;
    ensemble.device = meter_open();
    for (int m = 0; m < MEMBERS; m++)
        ensemble.models[m] =
            variant_create((int[]){FIRST_T5, FIRST_LSTM, FIRST_LSTM - 1}[m], ensemble.device, TYPE_F32, false);
    *state = &ensemble;
    return 0;
}

static int close_ensemble(void **state)
{
    ModelLoader *ensemble = *state;
    for (int m = 0; m < MEMBERS; m++)
        model_free(ensemble->models[m]);
    meter_close(ensemble->device);
    return 0;
}

static void ensemble_steps_match_whole_targets(void **state)
{
    const ModelLoader *ensemble = *state;
    check_walk("the mean log-probability", ensemble->models, MEMBERS, false);
    check_walk("the mean probability", ensemble->models, MEMBERS, true);
}

/* The log-probability of ending at once. */
static float score_empty_target(Model *const *models, int count, bool average_probabilities)
{
    Error err;
    const Pairs pairs = random_pairs(1, 1, 1);
    const Batch batch = pairs_batch(&pairs);
    Predictor *predictor = predictor_create(models, count, average_probabilities);
    float score;
    expect_ok(predictor_score(predictor, &batch, &score, &err), &err);
    predictor_free(predictor);
    return score;
}

static void an_ensemble_is_the_mean_of_its_members(void **state)
{
    const ModelLoader *ensemble = *state;
    double log_prob = 0, probability = 0;
    for (int m = 0; m < MEMBERS; m++) {
        double score = score_empty_target(&ensemble->models[m], 1, false);
        log_prob += score / MEMBERS;
        probability += exp(score) / MEMBERS;
    }
    expect_near(score_empty_target(ensemble->models, MEMBERS, false), log_prob, 1e-5);
    expect_near(score_empty_target(ensemble->models, MEMBERS, true), log(probability), 1e-5);
}

/* Each row forbids all but two neighbouring words, and its draw picks one of them; there are rows for two slices. */
static void each_row_samples_with_its_own_draw_and_bans(void **state)
{
    const ModelLoader *ensemble = *state;
    Error err;
    Predictor *predictor = predictor_create(ensemble->models, 1, false);
    const Pairs pairs = random_pairs(1, MOST_ROWS, 3);
    const Sentences sources = text_sentences(&pairs.side[SOURCE]);
    History histories[MOST_ROWS];
    expect_ok(predictor_start(predictor, &sources, histories, &err), &err);

    Text bans = {0};
    float draws[MOST_ROWS];
    int32_t tokens[MOST_ROWS] = {0}, expected[MOST_ROWS];
    for (int i = 0; i < MOST_ROWS; i++) {
        int32_t first = i % 11, banned[WORDS - 2];
        for (int j = 0; j < WORDS - 2; j++)
            banned[j] = j < first ? j : j + 2;
        text_add(&bans, banned, WORDS - 2);
        expected[i] = first + (i % 5 == 0);
        draws[i] = i % 5 == 0 ? 0.9F : 0.1F;
    }
    const Sampling sampling = {100, .draws = draws, .forbidden = text_sentences(&bans)};
    Prediction prediction;
    expect_ok(
        predictor_step(predictor, &(Query){MOST_ROWS, histories, tokens, 1, expected, &sampling}, &prediction, &err),
        &err);
    assert_memory_equal(prediction.ids, expected, sizeof expected);
    assert_memory_equal(prediction.log_probs, prediction.wanted_log_probs, sizeof draws);
    predictor_free(predictor);
}

#define WITH_ENSEMBLE(test) cmocka_unit_test_setup_teardown(test, open_ensemble, close_ensemble)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_match_whole_targets),
        cmocka_unit_test(batch_split_and_int8_match_whole_targets),
        WITH_ENSEMBLE(ensemble_steps_match_whole_targets),
        WITH_ENSEMBLE(an_ensemble_is_the_mean_of_its_members),
        WITH_ENSEMBLE(each_row_samples_with_its_own_draw_and_bans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
