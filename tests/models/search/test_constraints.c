/* Search with lexical constraints, over the scripted predictor. */
#include "models/search/beam.h"
#include "tests/models/search/rig.h"

enum { VOCAB = 14, MOST_PHRASES = 4 };

typedef struct Task {
    Sequence source, phrases[MOST_PHRASES];
    Constraint constraints[MOST_PHRASES];
    int count;
} Task;

static SearchRules rules_of(int beam_size)
{
    return (SearchRules){{.beam_size = beam_size, .n_best = 1, .min_length = 1, .max_length = 40},
                         VOCAB,
                         END,
                         UNKNOWN,
                         .output_limit = VOCAB};
}

/* `crowded` adds a row with many bans to each step, for which every row is given more candidates. */
static Sequence search(Script *script, const SearchRules *rules, Task *task, bool crowded)
{
    Predictor *predictor = scripted_predictor(script);
    const EncodedLine source = {task->source.length, task->source.ids};
    const Sentences sources = {1, source.ids, (int32_t[]){0, source.count}};
    History history, other;
    Error err;
    expect_ok(predictor_start(predictor, &sources, &history, &err) &&
                  predictor_start(predictor, &sources, &other, &err),
              &err);
    Beam *beam = beam_create(rules, predictor);
    beam_start(beam, &(BeamStart){history, &source, .n_best = 1, .constraints = {task->constraints, task->count}});
    StepBatch batch = {0};
    for (; !beam_is_finished(beam); batch.count = 0) {
        beam_add_rows(beam, &batch);
        if (crowded) {
            step_batch_add(&batch, other, 0, NO_ID, 0);
            for (int32_t id = 0; id < VOCAB / 2; id++)
                step_batch_ban(&batch, id, VOCAB);
        }
        expect_ok(step_batch_predict(&batch, predictor, &rules->config, VOCAB, VOCAB, &err), &err);
        beam_advance(beam, &batch);
        if (crowded)
            predictor_release(predictor, batch.prediction.histories[batch.count - 1]);
    }
    const BeamResult result = beam_result(beam, 0);
    Sequence found = {.length = result.length, .score = result.score};
    memcpy(found.ids, result.ids, result.length * sizeof *result.ids);
    beam_free(beam);
    step_batch_free(&batch);
    predictor_release(predictor, other);
    assert_int_equal(script->live_histories, 0);
    return found;
}

/* Whether the phrases from `first` on are all in the text, without overlapping. */
static bool contains(Sequence text, const Task *task, int first)
{
    if (first == task->count)
        return true;
    const Constraint *phrase = &task->constraints[first];
    for (int at = 0; at + phrase->count <= text.length; at++) {
        if (memcmp(text.ids + at, phrase->ids, phrase->count * sizeof *phrase->ids) != 0)
            continue;
        Sequence rest = text;
        memset(rest.ids + at, 0, phrase->count * sizeof *rest.ids);
        if (contains(rest, task, first + 1))
            return true;
    }
    return false;
}

static void every_phrase_occurs_whatever_the_beam_and_the_batch(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 400; seed++) {
        Random random = {seed};
        Script script = {.seed = seed, .vocab_size = VOCAB, .end_bias = 4 * random_unit(&random) - 2};
        const SearchRules rules = rules_of(1 + (int)random_below(&random, 5));
        Task task = {random_sequence(&random, 5, VOCAB), .count = 1 + (int)random_below(&random, MOST_PHRASES)};
        for (int i = 0; i < task.count; i++) {
            task.phrases[i] = random_sequence(&random, 1 + (int)random_below(&random, 4), VOCAB);
            const Rival rival = {random_sequence(&random, 1, VOCAB).ids[0], 0, (int)random_below(&random, 12)};
            task.constraints[i] = (Constraint){task.phrases[i].ids, task.phrases[i].length, rival};
        }
        const Sequence alone = search(&script, &rules, &task, false), crowded = search(&script, &rules, &task, true);
        expect(contains(alone, &task, 0), "seed %d: a phrase is missing", (int)seed);
        assert_memory_equal(&alone, &crowded, sizeof alone);
    }
}

static void a_phrase_takes_its_rivals_place(void **state)
{
    (void)state;
    int replaced[2] = {0};
    for (uint64_t seed = 1; seed <= 100; seed++) {
        Random random = {seed};
        Script script = {.seed = seed, .vocab_size = VOCAB};
        SearchRules rules = rules_of(4);
        rules.config.min_length = rules.config.max_length = 6;
        Task task = {random_sequence(&random, 5, VOCAB)};
        const Sequence own = search(&script, &rules, &task, false);
        const int32_t phrase[] = {own.ids[2] == FIRST_LETTER ? FIRST_LETTER + 1 : FIRST_LETTER, VOCAB - 1, VOCAB - 2};
        task.count = 1;
        for (int has_rival = 0; has_rival < 2; has_rival++) {
            task.constraints[0] = (Constraint){phrase, 3, {own.ids[2], 2, has_rival ? 3 : 0}};
            replaced[has_rival] += memcmp(search(&script, &rules, &task, false).ids + 2, phrase, sizeof phrase) == 0;
        }
    }
    expect(replaced[0] < 50 && replaced[1] > 85, "%d without the rival, and %d with it", replaced[0], replaced[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_phrase_occurs_whatever_the_beam_and_the_batch),
        cmocka_unit_test(a_phrase_takes_its_rivals_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
