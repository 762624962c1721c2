/* Every sentence that goes in is translated. The scripted predictor's answer is a function of the source's ids, so a
 * sentence that was cut wrongly, or joined to another, gets a different one. */
#include "core/base/memory.h"
#include "tests/models/search/rig.h"
#include "tokenizers/text.h"

#define PICK(random, list) (list)[random_below(random, COUNT_OF(list))]

enum { LINES = 400, MOST_SENTENCES = 5 };

/* Both sides have the special tokens and these. With `codes`, they are BPE's pieces. */
static Codec *make_codec(Rig *rig, const char *tokens, const char *codes)
{
    Vocab *vocab = vocab_create();
    const Span lists[] = {span_of(UNK_TOKEN " " PAD_TOKEN " " BOS_TOKEN " " EOS_TOKEN), span_of(tokens)};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (Span rest = lists[i], token; text_next_word(&rest, &token);)
            vocab_add(vocab, token);
    rig->script.vocab_size = vocab_size(vocab);
    assert_true(vocab_size(vocab) <= MAX_VOCAB);
    Error err;
    Codec *codec = codec_create(vocab, vocab, &err);
    for (Side side = SOURCE; side < SIDE_COUNT && codes; side++)
        expect_ok(codec_set_rules(codec, side, &(TextRules){.subwords = {TOKENIZER_BPE, span_of(codes)}}, &err), &err);
    return codec;
}

static void open_model(Rig *rig, bool subwords, SplitMode split)
{
    *rig = rig_default();
    rig->config.split = split;
    rig->codec = subwords ? make_codec(rig, "c@@ a@@ t@@ s@@ e@@ r@@ C@@ S@@ R@@ at@@ t s e . ! ? ] ။ ។ । ؟ 。",
                                       "#version: 0.2\na t\n")
                          : make_codec(rig, "cats rats eat stare rest . ! ? ။ ។ । ؟ 。 ) [ ] 7", NULL);
    rig_open(rig);
}

static void append_sentence(Buffer *text, Random *random, bool raw)
{
    static const char *const words[] = {"cats", "rats", "eat", "stare", "rest"};
    static const char *const openers[] = {"Cats", "Rats", "Stare", "Ca\u00adts", "\u200eRats", "rest"};
    static const char *const endings[] = {".", ".", "!", "?", "?!", "။", "។", "।", "؟", "。", "\u037e", "‼"};
    static const char *const raw_notes[] = {"", "", "", "[7]", "²", "**", "\u200b", "\u200f", "\u2060\u00ad"};
    static const char *const tokenised_notes[] = {"", "", "", "\u200b", "\u200f"};
    static const char *const spaces[] = {"", "", " ", "\u00a0", "\u202f"};
    buffer_printf(text, "%s", raw ? PICK(random, openers) : PICK(random, words));
    for (int count = 1 + (int)random_below(random, 4); count > 0; count--)
        buffer_printf(text, " %s", PICK(random, words));
    buffer_printf(text, "%s", raw ? PICK(random, spaces) : " ");
    buffer_printf(text, "%s", PICK(random, endings));
    buffer_printf(text, "%s", raw ? PICK(random, raw_notes) : PICK(random, tokenised_notes));
}

static void expect_every_sentence(bool subwords)
{
    static const char *const gaps[] = {" ", " ", "  ", "\u00a0", "\u3000", "\t", "\n", "\r\n\r\n", " \u2028", "\f"};
    static const char *const joints[] = {" ", " ", " ", " ", " ", "\t", "\n", "\r\n\r\n", " \u2028", "\f"};
    Buffer lines[LINES] = {0}, expected[LINES] = {0};
    Random random = {15};
    Rig rig;
    open_model(&rig, subwords, SPLIT_NEVER);
    for (int line = 0; line < LINES; line++) {
        for (int count = 2 + (int)random_below(&random, MOST_SENTENCES - 1); count > 0; count--) {
            const size_t start = lines[line].size, gap = random_below(&random, COUNT_OF(gaps));
            append_sentence(&lines[line], &random, subwords);
            buffer_append(&expected[line], rig_translate(&rig, lines[line].data + start)->hypotheses[0].text);
            buffer_printf(&lines[line], "%s", count > 1 ? gaps[gap] : "");
            buffer_printf(&expected[line], "%s", count > 1 ? joints[gap] : "");
        }
    }
    rig_close(&rig);

    open_model(&rig, subwords, SPLIT_AUTO);
    for (int line = 0; line < LINES; line++) {
        const Span found = rig_translate(&rig, lines[line].data)->hypotheses[0].text;
        expect(span_equal(found, buffer_span(&expected[line])), "\"%s\" gave \"%.*s\", not \"%s\"", lines[line].data,
               SPAN_ARGS(found), expected[line].data);
        buffer_free(&lines[line]);
        buffer_free(&expected[line]);
    }
    rig_close(&rig);
}

static void a_word_model_translates_every_sentence_of_a_line(void **state)
{
    (void)state;
    expect_every_sentence(false);
}

static void a_subword_model_translates_every_sentence_of_a_line(void **state)
{
    (void)state;
    expect_every_sentence(true);
}

static void a_forced_beginning_leaves_the_later_sentences_to_be_translated(void **state)
{
    (void)state;
    static const char *const heads[][3] = {{"cats eat .", "rats", "rats rest . cats stare !"},
                                           {"cats eat . rats rest .", "rats eat . cats", "cats stare !"}};
    Rig rig;
    open_model(&rig, false, SPLIT_AUTO);
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        Segment segment = {span_of(heads[i][0]), span_of(heads[i][1]), .force_target = true};
        Buffer expected = {0};
        buffer_append(&expected, rig_wait(&rig, rig_submit(&rig, &segment))->hypotheses[0].text);
        assert_memory_equal(expected.data, heads[i][1], strlen(heads[i][1]));
        buffer_append_byte(&expected, ' ');
        buffer_append(&expected, rig_translate(&rig, heads[i][2])->hypotheses[0].text);
        segment.text = span_of("cats eat . rats rest . cats stare !");
        const Span found = rig_wait(&rig, rig_submit(&rig, &segment))->hypotheses[0].text;
        expect_text(found, buffer_span(&expected));
        buffer_free(&expected);
    }
    rig_close(&rig);
}

static void the_length_limit_gives_way_to_a_translation_that_does_not_loop(void **state)
{
    (void)state;
    enum { LONGEST = 40 };
    for (int keep_loops = 0; keep_loops <= 1; keep_loops++) {
        Rig rig = rig_default();
        rig.config.keep_loops = keep_loops;
        rig.script.end_bias = -100;
        rig.codec = scripted_codec(rig.script.vocab_size);
        codec_add_training_stats(rig.codec, TARGET, (TrainingStats){.longest = LONGEST});
        rig_open(&rig);
        assert_int_equal(rig_translate(&rig, "a")->hypotheses[0].length, keep_loops ? 3 + 10 : LONGEST + 1);
        rig_close(&rig);
    }
}

static void a_cut_loop_still_counts_among_the_scored_tokens(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.keep_loops = false;
    rig.config.search.ban_unknown = true;
    rig.script.vocab_size = FIRST_LETTER + 1;
    rig.script.end_bias = -100;
    rig.codec = scripted_codec(rig.script.vocab_size);
    codec_set_banned(rig.codec, (Banned){2, {1, 2}});
    rig_open(&rig);
    const Translation *translation = rig_translate(&rig, "a");
    expect_text(translation->hypotheses[0].text, span_of("a"));
    assert_true(translation->looped && translation->hypotheses[0].length == 3 + 10);
    rig_close(&rig);
}

/* With protected spans, a line in pieces is translated as it stands, and its marks are kept. */
static void a_term_in_a_later_sentence_of_a_line_in_pieces_is_located(void **state)
{
    (void)state;
    Rig rig;
    open_model(&rig, true, SPLIT_ALWAYS);
    AUTO_PTR(glossary_free) Glossary *glossary = glossary_create("", "");
    Error err;
    expect_ok(glossary_add(glossary, span_of("e"), span_of("tree"), &err), &err);
    const Segment segment = {span_of("c@@ at@@ s t . r@@ at@@ s e ."), .protected_spans = &(ByteRange){11, 12},
                             .protected_count = 1, .glossary = glossary};
    const Translation *translation = rig_wait(&rig, rig_submit(&rig, &segment));
    assert_true(translation->source->in_pieces);
    assert_int_equal(translation->sentence_count, 2);
    const Hypothesis *best = translation->hypotheses;
    int terms = 0;
    for (const Mark *mark = best->marks; mark < best->marks + best->mark_count; mark++)
        if (mark->kind == MARK_GLOSSARY) {
            expect_text(((Span){segment.text.data + mark->term_start, mark->term_size}), span_of("e"));
            terms++;
        }
    assert_int_equal(terms, 1);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_word_model_translates_every_sentence_of_a_line),
        cmocka_unit_test(a_subword_model_translates_every_sentence_of_a_line),
        cmocka_unit_test(a_forced_beginning_leaves_the_later_sentences_to_be_translated),
        cmocka_unit_test(the_length_limit_gives_way_to_a_translation_that_does_not_loop),
        cmocka_unit_test(a_cut_loop_still_counts_among_the_scored_tokens),
        cmocka_unit_test(a_term_in_a_later_sentence_of_a_line_in_pieces_is_located),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
