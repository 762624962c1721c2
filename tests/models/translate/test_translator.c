/* The life of a segment in the translator, and the text that comes of it. */
#include "core/base/memory.h"
#include "models/network/spec.h"
#include "tests/models/search/rig.h"

#include <stdlib.h>

enum { LINES = 200 };

/* The linker sends the library's calls here. */
static int allocations;
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *items, size_t size), *__wrap_realloc(void *items, size_t size);
__typeof__(codec_decode) __real_codec_decode, __wrap_codec_decode;

void *__wrap_calloc(size_t count, size_t size)
{
    allocations++;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *items, size_t size)
{
    allocations++;
    return __real_realloc(items, size);
}

/* Joining a finished line's pieces is the tokenizer's work, and SentencePiece allocates for it. */
void __wrap_codec_decode(const Codec *codec, const int32_t *ids, int count, Buffer *text)
{
    int before = allocations;
    __real_codec_decode(codec, ids, count, text);
    allocations = before;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static PendingSegment *submit_numbered(Rig *rig, int number)
{
    Random random = {number};
    Sequence source = random_sequence(&random, 1 + number % 9, rig->script.vocab_size);
    return rig_submit(rig, &(Segment){sequence_text(rig, &source), .number = number});
}

static uint64_t fingerprint(const Translation *translation)
{
    uint64_t hash = 0;
    for (int rank = 0; rank < translation->count; rank++) {
        const Hypothesis *hypothesis = &translation->hypotheses[rank];
        hash = span_hash(hypothesis->text, span_hash((Span){(const char *)&hypothesis->score, sizeof(float)}, hash));
    }
    return hash;
}

/* As a caller with plenty of lines does it. */
static void translate_all(Rig *rig, uint64_t *fingerprints)
{
    PendingSegment *pending[LINES];
    for (int read = 0, written = 0; written < LINES; rig_step(rig)) {
        for (; read < LINES && translator_has_room(rig->translator); read++)
            pending[read] = submit_numbered(rig, read);
        for (const Translation *done; written < read && (done = translator_collect(rig->translator, pending[written]));)
            fingerprints[written++] = fingerprint(done);
    }
}

static void results_do_not_depend_on_the_batch(void **state)
{
    (void)state;
    static const int sizes[] = {1, 7, 64, 5, 40},
                     units[] = {UNIT_SENTENCES, UNIT_SENTENCES, UNIT_SENTENCES, UNIT_TOKENS, UNIT_TOKENS};
    for (int top_k = 0; top_k <= 5; top_k += 5) {
        uint64_t results[COUNT_OF(sizes)][LINES];
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            Rig rig = rig_default();
            rig.config.search.n_best = rig.config.search.blocked_ngram = 2;
            rig.config.search.top_k = top_k;
            rig.config.batch_size = sizes[i];
            rig.config.batch_unit = units[i];
            rig_open(&rig);
            translate_all(&rig, results[i]);
            assert_memory_equal(results[i], results[0], sizeof results[0]);
            int most_lines = units[i] == UNIT_TOKENS ? sizes[i] / 3 : sizes[i];
            assert_in_range(rig.script.widest_step, 1, most_lines * rig.config.search.beam_size);
            rig_close(&rig);
        }
    }
}

static void lines_are_admitted_in_groups_before_the_batch_drains(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.batch_size = 32;
    rig_open(&rig);
    uint64_t results[LINES];
    translate_all(&rig, results);
    assert_int_equal(rig.script.widest_start, 32);
    assert_in_range(rig.script.starts, DIVIDE_UP(LINES, 32) + 1, LINES / 8);
    rig_close(&rig);
}

static void a_lone_line_is_admitted_at_once(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.search.min_length = 20;
    rig_open(&rig);
    for (int count = 1; count <= rig.config.batch_size + 1; count++) {
        submit_numbered(&rig, count);
        rig_step(&rig);
        assert_int_equal(rig.script.starts, MIN(count, rig.config.batch_size));
    }
    rig_close(&rig);
}

static void cancelling_in_any_state_leaves_the_others_alone(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig_open(&rig);
    uint64_t expected[LINES];
    translate_all(&rig, expected);

    Random random = {7};
    PendingSegment *pending[LINES];
    for (int i = 0; i < LINES; i++) {
        pending[i] = submit_numbered(&rig, i);
        if (random_below(&random, 3) > 0)
            rig_step(&rig);
        int victim = i - (int)random_below(&random, MIN(i + 1, 20));
        if (i % 2 && pending[victim]) {
            translator_cancel(rig.translator, pending[victim]);
            pending[victim] = NULL;
        }
    }
    for (int i = 0; i < LINES; i++)
        if (pending[i])
            assert_int_equal(fingerprint(rig_wait(&rig, pending[i])), expected[i]);
    assert_int_equal(rig.script.live_histories, 0);
    rig_close(&rig);
}

static void a_failed_step_can_be_tried_again(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.search.min_length = 5;
    rig_open(&rig);
    uint64_t expected = fingerprint(rig_wait(&rig, submit_numbered(&rig, 3)));
    PendingSegment *pending = submit_numbered(&rig, 3);
    for (int step = 0; step < 3; step++) {
        Error err;
        rig.script.failing = true;
        expect_error(translator_step(rig.translator, &err), &err, "scripted failure");
        rig.script.failing = false;
        rig.script.diverged = true;
        expect_error(translator_step(rig.translator, &err), &err, "training diverged");
        rig.script.diverged = false;
        rig_step(&rig);
    }
    assert_int_equal(fingerprint(rig_wait(&rig, pending)), expected);
    rig_close(&rig);
}

static void search_allocates_nothing_once_warm(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.search.n_best = rig.config.search.blocked_ngram = 2;
    rig.config.replace_unknown = true;
    rig_open(&rig);
    uint64_t results[LINES];
    int before = allocations;
    for (int round = 0; round < 30; round++)
        translate_all(&rig, results);
    assert_true(allocations > before);
    before = allocations;
    translate_all(&rig, results);
    assert_int_equal(allocations, before);
    rig_close(&rig);
}

static void a_blank_line_stays_blank(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.search.n_best = 3;
    rig_open(&rig);
    assert_true(rig_translate(&rig, "a b")->hypotheses[2].length > 0);
    PendingSegment *pending =
        rig_submit(&rig, &(Segment){span_of(" \t"), span_of("a"), .score_target = true, .force_target = true});
    const Translation *translation = translator_collect(rig.translator, pending);
    expect(translation && translation->count == 3, "a blank line should be finished at once");
    for (int rank = 0; rank < 3; rank++)
        assert_true(translation->hypotheses[rank].text.size == 0 && translation->hypotheses[rank].score == 0);
    assert_int_equal(rig.script.starts, 1);
    rig_close(&rig);
}

static void targets_are_scored_only_where_asked(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig_open(&rig);
    static const char *const targets[] = {"b c", NULL, "", "c unheard a"}, *const read[] = {"b c", "", "", "c <unk> a"};
    PendingSegment *pending[COUNT_OF(targets)];
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        pending[i] =
            rig_submit(&rig, &(Segment){span_of("a"), span_of(targets[i] ? targets[i] : "a"), targets[i] != NULL});
    uint64_t context = script_begin(&rig.script, (int32_t[]){FIRST_LETTER}, 1);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        const Hypothesis *gold = &rig_wait(&rig, pending[i])->gold;
        Sequence target = sequence_of(&rig, span_of(read[i]));
        expect_text(gold->text, span_of(read[i]));
        expect_near(gold->score, targets[i] ? script_score(&rig.script, context, target.ids, target.length) : 0, 0);
    }
    rig_close(&rig);
}

static void overlong_lines_are_refused(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.script.end_bias = -100;
    rig_open(&rig);
    Buffer text = {0};
    for (int i = 0; i <= MAX_POSITIONS; i++)
        buffer_append(&text, span_of("a "));
    Span too_long = buffer_span(&text), longest = {text.data, text.size - 2},
         longest_target = {text.data, text.size - 4};
    Error err;
    expect_error(translator_submit(rig.translator, &(Segment){too_long}, &err), &err, "source has 5001 tokens");
    expect_error(translator_submit(rig.translator, &(Segment){longest, longest, .score_target = true}, &err), &err,
                 "target has 5000 tokens");
    PendingSegment *pending = rig_submit(&rig, &(Segment){longest, longest_target, .force_target = true});
    assert_int_equal(rig_wait(&rig, pending)->hypotheses[0].length, MAX_POSITIONS);
    buffer_free(&text);
    rig_close(&rig);
}

static void a_bad_phrase_table_is_refused_with_its_line(void **state)
{
    (void)state;
    static const char *const tables[] = {"a|||b\nno separator\n", "a|||b\nc ||| d ||| 0.5\n", "a|||b\n|||d\n"};
    Error err;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        expect_error(phrase_table_load(scratch_file("bad", span_of(tables[i])), NULL, &err), &err,
                     "bad: line 2: expected a word");
}

static void the_codecs_target_prefix_is_forced_and_taken_off(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig_open(&rig);
    PendingSegment *pending = rig_submit(&rig, &(Segment){span_of("a b"), span_of("g h"), .force_target = true});
    Hypothesis forced = rig_wait(&rig, pending)->hypotheses[0];
    char *rest = mem_format("%.*s", (int)forced.text.size - 4, forced.text.data + 4);
    rig_close(&rig);

    Error err;
    rig.codec = scripted_codec(rig.script.vocab_size);
    expect_ok(codec_set_rules(rig.codec, TARGET, &(TextRules){.prefix = span_of("g h")}, &err), &err);
    rig_open(&rig);
    Hypothesis found = rig_translate(&rig, "a b")->hypotheses[0];
    expect_text(found.text, span_of(rest));
    expect_near(found.score, forced.score, 0);
    free(rest);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_do_not_depend_on_the_batch),
        cmocka_unit_test(lines_are_admitted_in_groups_before_the_batch_drains),
        cmocka_unit_test(a_lone_line_is_admitted_at_once),
        cmocka_unit_test(cancelling_in_any_state_leaves_the_others_alone),
        cmocka_unit_test(a_failed_step_can_be_tried_again),
        cmocka_unit_test(search_allocates_nothing_once_warm),
        cmocka_unit_test(a_blank_line_stays_blank),
        cmocka_unit_test(targets_are_scored_only_where_asked),
        cmocka_unit_test(overlong_lines_are_refused),
        cmocka_unit_test(a_bad_phrase_table_is_refused_with_its_line),
        cmocka_unit_test(the_codecs_target_prefix_is_forced_and_taken_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
