/* What search finds, against a plain reference and against brute force. */
#include "core/base/memory.h"
#include "models/network/spec.h"
#include "tests/models/search/rig.h"

#include <math.h>
#include <stdlib.h>

static int pick(Random *random, int low, int high)
{
    return low + (int)random_below(random, high - low + 1);
}

static SearchConfig random_search(Random *random)
{
    static const char *const exempt[] = {"b"};
    SearchConfig config = {.beam_size = pick(random, 1, MAX_REFERENCE_BEAM), .temperature = 1};
    config.n_best = pick(random, 1, config.beam_size);
    config.max_length = pick(random, 1, 12);
    config.min_length = pick(random, 0, 1) ? pick(random, 0, config.max_length) : 0;
    config.length_penalty = pick(random, PENALTY_NONE, PENALTY_PATIENT_AVERAGE);
    config.alpha = 2 * random_unit(random);
    config.ratio = pick(random, 0, 2) ? 0 : 0.5 + random_unit(random);
    config.ban_unknown = pick(random, 0, 1);
    config.blocked_ngram = pick(random, 0, 3);
    config.exempt_tokens = exempt;
    config.exempt_count = pick(random, 0, 1);
    return config;
}

static void check_against_reference(Rig *rig, Random *random)
{
    enum { LINES = 6 };
    Sequence sources[LINES], prefixes[LINES], best[MAX_REFERENCE_BEAM];
    PendingSegment *pending[LINES];
    for (int i = 0; i < LINES; i++) {
        sources[i] = random_sequence(random, pick(random, 1, 9), rig->script.vocab_size);
        prefixes[i] = random_sequence(random, pick(random, 0, 1) * pick(random, 0, 3), rig->script.vocab_size);
        Segment segment = {sequence_text(rig, &sources[i]), sequence_text(rig, &prefixes[i]), .force_target = true};
        pending[i] = rig_submit(rig, &segment);
        for (int steps = pick(random, 0, 3); steps > 0; steps--)
            rig_step(rig);
    }
    for (int i = 0; i < LINES; i++) {
        const Translation *translation = rig_wait(rig, pending[i]);
        reference_search(&rig->script, &rig->config.search, &sources[i], &prefixes[i], best);
        assert_int_equal(translation->count, rig->config.search.n_best);
        for (int rank = 0; rank < translation->count; rank++) {
            Span expected = sequence_text(rig, &best[rank]);
            expect_text(translation->hypotheses[rank].text, expected);
            assert_int_equal(translation->hypotheses[rank].length, best[rank].length);
            expect_near(translation->hypotheses[rank].score, best[rank].score, 1e-5);
        }
    }
    assert_int_equal(rig->script.live_histories, 0);
}

static void every_option_matches_the_reference_as_lines_join(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 500; seed++) {
        Random random = {seed};
        Rig rig = rig_default();
        rig.config.search = random_search(&random);
        rig.config.batch_size = pick(&random, 1, 6);
        /* Few tokens make repeats likely, but blocking every repeated token needs enough to last. */
        int vocab_size = rig.config.search.blocked_ngram == 1 ? 28 : 14;
        rig.script = (Script){.seed = seed, .vocab_size = vocab_size, .end_bias = 3 * random_unit(&random) - 1};
        rig_open(&rig);
        check_against_reference(&rig, &random);
        rig_close(&rig);
    }
}

static int descending(const void *a, const void *b)
{
    float x = *(const float *)a, y = *(const float *)b;
    return (x < y) - (x > y);
}

/* Appends the score of every way to go on for at most `left` tokens. */
static void enumerate(const Script *script, uint64_t context, float score, int left, float *scores, int *count)
{
    float log_probs[MAX_VOCAB];
    script_log_probs(script, context, log_probs);
    for (int32_t token = 0; token < script->vocab_size; token++)
        if (token == END || left == 1)
            scores[(*count)++] = score + log_probs[token];
        else
            enumerate(script, script_follow(context, token), score + log_probs[token], left - 1, scores, count);
}

static void a_beam_that_holds_everything_equals_brute_force(void **state)
{
    (void)state;
    enum { EVERYTHING = 1 + 5 + 25 + 125 * 6 };
    Rig rig = rig_default();
    rig.script.vocab_size = 6;
    rig.config.search = (SearchConfig){.beam_size = 800, .n_best = 800, .max_length = 4};
    rig_open(&rig);
    float scores[EVERYTHING];
    int count = 0;
    enumerate(&rig.script, script_begin(&rig.script, (int32_t[]){FIRST_LETTER}, 1), 0, 4, scores, &count);
    assert_int_equal(count, EVERYTHING);
    qsort(scores, count, sizeof *scores, descending);

    const Translation *translation = rig_translate(&rig, "a");
    for (int rank = 0; rank < EVERYTHING; rank++)
        expect_near(translation->hypotheses[rank].score, scores[rank], 1e-5);
    for (int rank = EVERYTHING; rank < translation->count; rank++)
        expect(translation->hypotheses[rank].score == -INFINITY && translation->hypotheses[rank].text.size == 0,
               "rank %d should be empty", rank);
    rig_close(&rig);
}

static int endless_length(SearchConfig search, const char *source)
{
    Rig rig = rig_default();
    rig.script.end_bias = -100;
    search.beam_size = search.n_best = 1;
    rig.config.search = search;
    rig_open(&rig);
    int length = rig_translate(&rig, source)->hypotheses[0].length;
    rig_close(&rig);
    return length;
}

static void each_line_is_capped_by_its_own_length(void **state)
{
    (void)state;
    assert_int_equal(endless_length((SearchConfig){0}, "a"), 13);
    assert_int_equal(endless_length((SearchConfig){0}, "a b c d"), 22);
    assert_int_equal(endless_length((SearchConfig){.min_length = 30}, "a b c d"), 30);
    assert_int_equal(endless_length((SearchConfig){.max_length = 100}, "a b c d"), 100);
    assert_int_equal(endless_length((SearchConfig){.max_length_ratio = 1.25}, "a b c"), 8);
    assert_int_equal(endless_length((SearchConfig){.max_length_ratio = 1.25, .max_length = 6}, "a b c"), 6);
    assert_int_equal(endless_length((SearchConfig){.max_length_ratio = 1e30}, "a b c"), MAX_POSITIONS);
}

static void bans_never_leave_a_hypothesis_without_a_token(void **state)
{
    (void)state;
    for (int top_k = -1; top_k <= 0; top_k++) {
        Rig rig = rig_default();
        rig.script.vocab_size = 6;
        rig.config.search.top_k = top_k;
        rig.config.search.min_length = rig.config.search.max_length = 20;
        rig.config.search.blocked_ngram = 1;
        rig_open(&rig);
        assert_int_equal(rig_translate(&rig, "a b")->hypotheses[0].length, 20);
        rig_close(&rig);
    }
}

static void samples_follow_the_model_and_its_bans(void **state)
{
    (void)state;
    enum { LINES = 4000 };
    Rig rig = rig_default();
    rig.config.search = (SearchConfig){.beam_size = 1,
                                       .n_best = 1,
                                       .min_length = 1,
                                       .max_length = 1,
                                       .ban_unknown = true,
                                       .top_k = -1,
                                       .temperature = 2};
    rig_open(&rig);
    int counts[MAX_VOCAB] = {0};
    for (int number = 0; number < LINES; number++) {
        const Translation *translation = rig_wait(&rig, rig_submit(&rig, &(Segment){span_of("a"), .number = number}));
        assert_int_equal(translation->hypotheses[0].length, 1);
        counts[sequence_of(&rig, translation->hypotheses[0].text).ids[0]]++;
    }
    float log_probs[MAX_VOCAB];
    script_log_probs(&rig.script, script_begin(&rig.script, (int32_t[]){FIRST_LETTER}, 1), log_probs);
    log_probs[UNKNOWN] = log_probs[END] = -INFINITY;
    double total = 0;
    for (int id = 0; id < rig.script.vocab_size; id++)
        total += expf(log_probs[id] / 2);
    for (int id = 0; id < rig.script.vocab_size; id++) {
        double expected = LINES * expf(log_probs[id] / 2) / total;
        expect_near(counts[id], expected, 4 * sqrt(expected));
    }
    rig_close(&rig);
}

static void several_samples_are_independent_scored_and_ranked(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.script.end_bias = 2;
    rig.config.search = (SearchConfig){.beam_size = 8, .n_best = 8, .max_length = 60, .top_k = -1, .temperature = 1};
    rig_open(&rig);
    PendingSegment *pending = rig_submit(&rig, &(Segment){span_of("a"), span_of("c d"), .force_target = true});
    const Hypothesis *samples = rig_wait(&rig, pending)->hypotheses;
    uint64_t context = script_begin(&rig.script, (int32_t[]){FIRST_LETTER}, 1);
    int different = 0;
    for (int rank = 0; rank < 8; rank++) {
        Sequence sample = sequence_of(&rig, samples[rank].text);
        assert_memory_equal(samples[rank].text.data, "c d", 3);
        expect_near(samples[rank].score, script_score(&rig.script, context, sample.ids, sample.length), 1e-5);
        expect(rank == 0 || samples[rank].score <= samples[rank - 1].score, "rank %d is out of order", rank);
        different += rank == 0 || !span_equal(samples[rank].text, samples[rank - 1].text);
    }
    assert_in_range(different, 4, 8);
    rig_close(&rig);
}

static float first_score(SearchConfig search)
{
    Rig rig = rig_default();
    rig.config.search = search;
    rig_open(&rig);
    float score = rig_translate(&rig, "a b c")->hypotheses[0].score;
    rig_close(&rig);
    return score;
}

static void the_seed_decides_samples_and_zero_temperature_is_greedy(void **state)
{
    (void)state;
    SearchConfig greedy = {.beam_size = 1, .n_best = 1, .min_length = 10}, sampled = greedy;
    sampled.top_k = -1;
    assert_true(first_score(sampled) == first_score(greedy));
    sampled.temperature = 1;
    float score = first_score(sampled);
    assert_true(score != first_score(greedy) && score == first_score(sampled));
    sampled.seed++;
    assert_true(score != first_score(sampled));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_option_matches_the_reference_as_lines_join),
        cmocka_unit_test(a_beam_that_holds_everything_equals_brute_force),
        cmocka_unit_test(each_line_is_capped_by_its_own_length),
        cmocka_unit_test(bans_never_leave_a_hypothesis_without_a_token),
        cmocka_unit_test(samples_follow_the_model_and_its_bans),
        cmocka_unit_test(several_samples_are_independent_scored_and_ranked),
        cmocka_unit_test(the_seed_decides_samples_and_zero_temperature_is_greedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
