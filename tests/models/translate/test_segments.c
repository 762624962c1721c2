/* What a segment may carry besides its text: a target language, and spans. */
#include "core/base/memory.h"
#include "models/translate/spans.h"
#include "tests/models/search/rig.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

static Error err;

/* The source's tokenizer reads language tags, and its vocabulary has `tags`. */
static void open_tagged_model(Rig *rig, const char *tags)
{
    *rig = rig_default();
    rig->config.split = SPLIT_ALWAYS;
    Codec *letters = scripted_codec(rig->script.vocab_size);
    Vocab *source = vocab_copy(codec_vocab(letters, SOURCE));
    const Span lists[] = {span_of("\u2581 !"), span_of(tags)};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (Span rest = lists[i], token; text_next_word(&rest, &token);)
            vocab_add(source, token);
    rig->codec = codec_create(source, vocab_copy(codec_vocab(letters, TARGET)), &err);
    Buffer model = {0};
    expect_ok(rig->codec && sentencepiece_train(&(CountedWord){span_of("h"), 9}, 1, 300, &model, &err) &&
                  codec_set_rules(rig->codec, SOURCE, &(TextRules){.subwords = {TOKENIZER_TAGGED, buffer_span(&model)}},
                                  &err),
              &err);
    buffer_free(&model);
    codec_free(letters);
    rig_open(rig);
}

/* The scripted model's score is a function of every source token. */
static float score_of(Rig *rig, const char *text, const char *language)
{
    const Segment segment = {span_of(text), .languages.name[TARGET] = span_of(language ? language : ""),
                             .from_user = true};
    return rig_wait(rig, rig_submit(rig, &segment))->hypotheses[0].score;
}

static void the_target_language_selects_the_tag_of_every_sentence(void **state)
{
    (void)state;
    Rig rig;
    open_tagged_model(&rig, ">>deu<< >>fra<<");
    assert_true(score_of(&rig, "a b", "deu") == score_of(&rig, ">>deu<< a b", NULL));
    assert_true(score_of(&rig, "a b", "deu") != score_of(&rig, "a b", "fra"));
    assert_true(score_of(&rig, ">>fra<< a b", "deu") == score_of(&rig, "a b", "fra"));
    expect_near(score_of(&rig, "a b !\nc d !\n>>fra<< e f", "deu"),
                score_of(&rig, "a b !", "deu") + score_of(&rig, "c d !", "deu") + score_of(&rig, "e f", "fra"), 1e-4);
    assert_true(score_of(&rig, "a b", "de_DE") == score_of(&rig, "a b", "deu"));
    expect_error(
        translator_submit(rig.translator, &(Segment){span_of("a"), .languages.name[TARGET] = span_of("rus")}, &err),
        &err, "no such target language; it has deu (German), fra (French)");
    expect_error(translator_submit(rig.translator, &(Segment){span_of("a"), .from_user = true}, &err), &err,
                 "would guess the language");
    rig_close(&rig);
}

static void a_model_without_tags_accepts_any_language(void **state)
{
    (void)state;
    Rig rig;
    open_tagged_model(&rig, "");
    assert_true(score_of(&rig, "a b", "deu") == score_of(&rig, "a b", NULL));
    rig_close(&rig);
}

static void a_span_covers_the_words_that_its_own_are_linked_to(void **state)
{
    (void)state;
    Codec *codec = scripted_codec(12);
    EncodedLine source = {0};
    expect_ok(codec_encode(codec, SOURCE, span_of(" o\u00adne  two lost three"), &source, &err), &err);
    const Hypothesis found = {span_of("drei eins zwo zwei"), .links = (Link[]){{3, 0}, {0, 1}, {1, 2}, {1, 3}},
                              .link_count = 4};
    ByteRange spans[] = {{1, 6}, {9, 10}, {0, 22}, {8, 18}, {12, 16}, {6, 8}, {9, 9}};
    const ByteRange expected[] = {{5, 9}, {10, 18}, {0, 18}, {0, 18}, {0}, {0}, {0}};
    spans_project(spans, COUNT_OF(spans), &source, &found, NULL);
    assert_memory_equal(spans, expected, sizeof expected);
    encoded_line_free(&source);
    codec_free(codec);
}

static void spans_follow_their_sentences_into_the_translation(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.split = SPLIT_ALWAYS;
    rig_open(&rig);
    Buffer first = {0}, second = {0};
    buffer_append(&first, rig_translate(&rig, "a b !")->hypotheses[0].text);
    buffer_append(&second, rig_translate(&rig, "c d e !")->hypotheses[0].text);

    const Span text = span_of("\u200e a\u00ad b !\n\nc d e !");
    const size_t cut = text.size - strlen("c d e !");
    const Segment segment = {text, .spans = (ByteRange[]){{cut, text.size}, {0, cut}}, .span_count = 2};
    const Translation *translation = rig_wait(&rig, rig_submit(&rig, &segment));
    const Span expected[] = {buffer_span(&second), buffer_span(&first)};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const ByteRange span = translation->spans[i];
        const Span found = {translation->hypotheses[0].text.data + span.start, span.end - span.start};
        expect_text(found, expected[i]);
    }
    expect_error(
        translator_submit(rig.translator, &(Segment){span_of("a"), .spans = &(ByteRange){0, 2}, .span_count = 1}, &err),
        &err, "not within the text");
    buffer_free(&first);
    buffer_free(&second);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_target_language_selects_the_tag_of_every_sentence),
        cmocka_unit_test(a_model_without_tags_accepts_any_language),
        cmocka_unit_test(a_span_covers_the_words_that_its_own_are_linked_to),
        cmocka_unit_test(spans_follow_their_sentences_into_the_translation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
