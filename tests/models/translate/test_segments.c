/* What a segment may carry besides its text: a target language. test_spans.c has its spans. */
#include "core/base/memory.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_target_language_selects_the_tag_of_every_sentence),
        cmocka_unit_test(a_model_without_tags_accepts_any_language),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
