/* Lines that are split and joined again, and loops. */
#include "core/base/memory.h"
#include "models/search/loops.h"
#include "models/translate/merge.h"
#include "tests/models/search/rig.h"
#include "tokenizers/text.h"

#include <stdlib.h>

static void expect_sentences(const Codec *codec, SplitMode mode, const char *line, const char *expected)
{
    Error err;
    EncodedLine encoded = {0};
    SentenceSplit split = {0};
    Buffer found = {0};
    expect_ok(codec_encode(codec, SOURCE, span_of(line), &encoded, &err), &err);
    split_sentences(&split, span_of(line), &encoded, &(SplitRules){codec, input_kind_of(codec), mode});
    for (const Sentence *sentence = split.items; sentence < split.items + split.count; sentence++)
        buffer_printf(&found, "%d[%.*s]", sentence->first_word, SPAN_ARGS(sentence->text));
    expect_text(buffer_span(&found), span_of(expected));
    buffer_free(&found);
    sentence_split_free(&split);
    encoded_line_free(&encoded);
}

static void the_mode_and_the_training_length_decide_the_sentences(void **state)
{
    (void)state;
    Error err;
    Codec *codec = scripted_codec(12);
    codec_add_training_stats(codec, SOURCE, (TrainingStats){.longest = 6});
    expect_sentences(codec, SPLIT_NEVER, "Go. We ran far and we ran fast.", "0[Go. We ran far and we ran fast.]");
    expect_sentences(codec, SPLIT_AUTO, "Go. We ran far and we ran fast.", "0[Go.]1[We ran far]4[and we ran fast.]");
    expect_sentences(codec, SPLIT_AUTO, "go . we ran far .", "0[go .]2[we ran far .]");
    expect_sentences(codec, SPLIT_AUTO, "go . run . we ran .", "0[go .]2[run .]4[we ran .]");
    expect_sentences(codec, SPLIT_AUTO, "走吧。好。 好。", "0[走吧。]0[好。]1[好。]");
    expect_sentences(codec, SPLIT_ALWAYS, " \t", "");

    /* Pieces count, and so does what truncation would drop. */
    TextRules rules = {.subwords = {TOKENIZER_BPE, span_of("x y")}};
    expect_ok(codec_set_rules(codec, SOURCE, &rules, &err), &err);
    expect_sentences(codec, SPLIT_AUTO, "abc abcdefghij", "0[abc]1[abcde]1[fghij]");
    expect_ok(codec_set_rules(codec, SOURCE, &(TextRules){.truncation = 2}, &err), &err);
    expect_sentences(codec, SPLIT_AUTO, "a b c d", "0[a b]2[c d]");
    rules.truncation = 3;
    expect_ok(codec_set_rules(codec, SOURCE, &rules, &err), &err);
    expect_sentences(codec, SPLIT_AUTO, "abcd", "0[ab]0[cd]");
    codec_free(codec);
}

static void a_model_of_passages_or_of_no_prose_gets_a_line_whole_if_it_fits(void **state)
{
    (void)state;
    for (LineKind lines = LINES_PASSAGES; lines <= LINES_NO_PROSE; lines++) {
        Codec *codec = scripted_codec(12);
        codec_add_training_stats(codec, SOURCE, (TrainingStats){.longest = 6, .lines = lines});
        expect_sentences(codec, SPLIT_AUTO, "go . we ran far .", "0[go . we ran far .]");
        expect_sentences(codec, SPLIT_AUTO, "Go. We ran.\nSit.", "0[Go. We ran.]3[Sit.]");
        expect_sentences(codec, SPLIT_AUTO, "go . run . we ran .", "0[go .]2[run .]4[we ran .]");
        expect_sentences(codec, SPLIT_ALWAYS, "go . we ran far .", "0[go .]2[we ran far .]");
        codec_free(codec);
    }
}

static void fifty_words_fit_where_the_model_does_not_say(void **state)
{
    (void)state;
    Codec *codec = scripted_codec(12);
    Buffer line = {0};
    for (int i = 0; i < 24; i++)
        buffer_append(&line, span_of("go on "));
    char *fifty = mem_format("%sso hi", line.data), *whole = mem_format("0[%s]", fifty);
    char *more = mem_format("%s all", fifty), *cut = mem_format("0[%.77s]26[%sso hi all]", line.data, line.data + 78);
    expect_sentences(codec, SPLIT_AUTO, fifty, whole);
    expect_sentences(codec, SPLIT_AUTO, more, cut);
    free(fifty), free(whole), free(more), free(cut);
    buffer_free(&line);
    codec_free(codec);
}

enum { N_BEST = 4, SENTENCES = 3 };

typedef struct Choices {
    char *text;
    float score;
} Choices;

static int by_score(const void *a, const void *b)
{
    const float first = ((const Choices *)a)->score, second = ((const Choices *)b)->score;
    return (first < second) - (first > second);
}

/* Every way to follow each of `count` choices with a hypothesis for `part`. */
static int extend_choices(Rig *rig, const char *sentence, Choices *choices, int count)
{
    const Hypothesis *hypotheses = rig_translate(rig, sentence)->hypotheses;
    for (int i = 0; i < count; i++) {
        const Choices earlier = choices[i];
        for (int rank = 0; rank < N_BEST; rank++)
            choices[rank * count + i] = (Choices){mem_format("%s %.*s", earlier.text, SPAN_ARGS(hypotheses[rank].text)),
                                                  earlier.score + hypotheses[rank].score};
        free(earlier.text);
    }
    return count * N_BEST;
}

static void a_split_line_gives_the_best_choices_of_its_sentences(void **state)
{
    (void)state;
    static const char *const split[SENTENCES] = {"a b c !", "d e !", "f a g h b !"};
    for (int batch_size = 1; batch_size <= SENTENCES; batch_size++) {
        Rig rig = rig_default();
        rig.script.seed = batch_size;
        rig.config.batch_size = batch_size;
        rig.config.split = SPLIT_ALWAYS;
        rig.config.search.n_best = N_BEST;
        rig_open(&rig);
        Choices choices[N_BEST * N_BEST * N_BEST] = {{mem_strdup("")}};
        int count = 1;
        for (int sentence = 0; sentence < SENTENCES; sentence++)
            count = extend_choices(&rig, split[sentence], choices, count);
        qsort(choices, count, sizeof *choices, by_score);

        const Translation *line = rig_translate(&rig, "a b c ! d e !  f a g h b !");
        for (int rank = 0; rank < N_BEST; rank++) {
            expect_text(line->hypotheses[rank].text, span_of(choices[rank].text + 1));
            expect_near(line->hypotheses[rank].score, choices[rank].score, 1e-4);
            assert_int_equal(line->hypotheses[rank].length, text_count_words(span_of(choices[rank].text)));
        }
        assert_int_equal(rig.script.widest_start, batch_size);
        while (count > 0)
            free(choices[--count].text);
        rig_close(&rig);
    }
}

static void a_line_can_be_cancelled_between_its_sentences(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.batch_size = 2;
    rig.config.split = SPLIT_ALWAYS;
    rig_open(&rig);
    const float expected = rig_translate(&rig, "c ! d !")->hypotheses[0].score;
    for (int steps = 0; steps < 40; steps++) {
        PendingSegment *doomed = rig_submit(&rig, &(Segment){span_of("a ! b b b ! c ! d d ! e !")});
        assert_false(translator_has_room(rig.translator));
        PendingSegment *kept = rig_submit(&rig, &(Segment){span_of("c ! d !")});
        for (int i = 0; i < steps; i++)
            rig_step(&rig);
        translator_cancel(rig.translator, doomed);
        expect_near(rig_wait(&rig, kept)->hypotheses[0].score, expected, 0);
        assert_true(translator_has_room(rig.translator) && rig.script.live_histories == 0);
    }
    rig_close(&rig);
}

static void a_target_is_scored_on_the_whole_line(void **state)
{
    (void)state;
    Hypothesis gold[2];
    for (int split = 0; split <= 1; split++) {
        Rig rig = rig_default();
        rig.config.split = split ? SPLIT_ALWAYS : SPLIT_NEVER;
        rig_open(&rig);
        Segment segment = {span_of("a b ! c !"), span_of("d e"), .score_target = true};
        gold[split] = rig_wait(&rig, rig_submit(&rig, &segment))->gold;
        assert_int_equal(rig.script.widest_start, 1 + split);
        rig_close(&rig);
    }
    assert_true(gold[0].score < 0 && gold[1].score == gold[0].score);
}

static void marks_and_links_move_with_their_sentences(void **state)
{
    (void)state;
    const SentenceSplit split = {(Sentence[]){{.first_word = 0}, {.first_word = 3}, {.first_word = 5}}, 3};
    const Hypothesis added[] = {
        {span_of("a b"), .links = (Link[]){{2, 1}}, .link_count = 1},
        {span_of("c 猫好。"), .marks = &(Mark){2, 3, MARK_COPIED, 1}, .links = (Link[]){{1, 1}}, 1, 1},
        {span_of("狗 d"), .marks = &(Mark){4, 1, MARK_DICTIONARY, 0}, .links = (Link[]){{0, 0}, {1, 1}}, 1, 2},
    };
    Merger merger = {0};
    Hypothesis line;
    merger_start(&merger, split.count, 1);
    for (int sentence = split.count; sentence-- > 0;)
        merger_add(&merger, sentence, 0, &added[sentence]);
    merger_merge(&merger, &split, &line);
    expect_text(line.text, span_of("a b c 猫好。狗 d"));
    assert_true(line.mark_count == 2 && line.link_count == 4);
    assert_true(line.marks[0].start == 6 && line.marks[0].size == 3 && line.marks[0].source == 4);
    assert_true(line.marks[1].start == line.text.size - 1 && line.marks[1].source == 5);
    assert_memory_equal(line.links, ((Link[]){{2, 1}, {4, 3}, {5, 3}, {6, 4}}), 4 * sizeof(Link));
    merger_free(&merger);
}

static void expect_unlooped(const char *source, const char *found, LoopRules rules, const char *expected)
{
    Error err;
    Rig rig = {.codec = scripted_codec(MAX_VOCAB)};
    EncodedLine encoded = {0};
    expect_ok(codec_encode(rig.codec, SOURCE, span_of(source), &encoded, &err), &err);
    rules.source = &encoded;
    rules.vocab = codec_vocab(rig.codec, TARGET);
    Sequence sequence = sequence_of(&rig, span_of(found));
    sequence.length = loops_cut(sequence.ids, sequence.length, &rules);
    expect_text(sequence_text(&rig, &sequence), span_of(expected ? expected : found));
    encoded_line_free(&encoded);
    codec_free(rig.codec);
}

static void loops_are_cut_and_other_repeats_stay(void **state)
{
    (void)state;
    const LoopRules ended = {0}, capped = {.capped = true};
    expect_unlooped("a b", "x a b a b a b a y", ended, "x a b a y");
    expect_unlooped("a b", "x x x x x x y z y z y z", ended, "x y z");
    expect_unlooped("a b", "x a b c a b c a b", capped, "x a b c");
    expect_unlooped("a b", "x a b c a b c a b", ended, NULL);
    expect_unlooped("a b", "x x x x x y", ended, NULL);
    expect_unlooped("a b c", "x y z w v u t", capped, NULL);

    expect_unlooped("n o n o n o", "a b a b a b a b", ended, NULL);
    expect_unlooped("n n n", "a a a a a a a a a b", ended, "a a a b");
    expect_unlooped("a b c d", "x <unk> <unk> <unk> <unk> <unk> <unk>", ended, NULL);
    expect_unlooped("a b c", "x <unk> <unk> <unk> <unk> <unk> <unk>", ended, "x <unk>");
    expect_unlooped("a", "x <s> <s> <s> <s> <s> <s>", ended, NULL);
    expect_unlooped("a b c d", "x <unk> <unk> <unk> <unk> <unk> <unk>", capped, "x <unk>");
    expect_unlooped("a b", "x x x x x x x x y", (LoopRules){.first = 2}, "x x x y");
    expect_unlooped("a b", "x x x x x x x x y", (LoopRules){.fewest = 5}, NULL);
}

static void a_verbatim_line_comes_back_as_it_is(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig_open(&rig);
    PendingSegment *pending = rig_submit(&rig, &(Segment){span_of("caf\xe9"), span_of("\xff"), true, .verbatim = true});
    expect_text(rig_wait(&rig, pending)->hypotheses[0].text, span_of("caf\xe9"));
    assert_int_equal(rig.script.starts, 0);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mode_and_the_training_length_decide_the_sentences),
        cmocka_unit_test(a_model_of_passages_or_of_no_prose_gets_a_line_whole_if_it_fits),
        cmocka_unit_test(fifty_words_fit_where_the_model_does_not_say),
        cmocka_unit_test(a_split_line_gives_the_best_choices_of_its_sentences),
        cmocka_unit_test(a_line_can_be_cancelled_between_its_sentences),
        cmocka_unit_test(a_target_is_scored_on_the_whole_line),
        cmocka_unit_test(marks_and_links_move_with_their_sentences),
        cmocka_unit_test(loops_are_cut_and_other_repeats_stay),
        cmocka_unit_test(a_verbatim_line_comes_back_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
