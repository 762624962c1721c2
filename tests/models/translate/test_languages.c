/* Names of languages, the choice of a prompt, and what the translator does with it. */
#include "core/base/span.h"
#include "data/text/languages.h"
#include "models/translate/languages.h"
#include "tests/models/search/rig.h"
#include "tokenizers/text.h"

static Error err;

static LanguagePair pair_of(const char *source, const char *target)
{
    return (LanguagePair){{span_of(source), span_of(target)}};
}

/* A prompt for each target, from any source. Its text is the target's name. */
static Prompts prompts_into(const char *targets)
{
    Prompts prompts = {0};
    for (Span rest = span_of(targets), name; text_next_word(&rest, &name);)
        prompts_add(&prompts, span_of(""), name, name);
    return prompts;
}

static Prompts t5_prompts(void)
{
    Prompts prompts = {0};
    prompts_add(&prompts, span_of("en"), span_of("de"), span_of("a b"));
    prompts_add(&prompts, span_of("en"), span_of("fr"), span_of("a c"));
    prompts_set_form(&prompts, span_of("translate {source} to {target}:"));
    return prompts;
}

static void a_name_finds_the_models_own_spelling(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"fr de", "de deu deu_Latn de_DE de-CH DE ger German german", "de"},
        {"fra_Latn deu_Latn", "de deu de_DE German", "deu_Latn"},
        {"en_XX de_DE", "en eng_Latn en_GB", "en_XX"},
        {"zh_Hant zh", "zh zho_Hans cmn zh_CN Chinese", "zh"},
        {"zh zh_Hant", "zho_Hant zh_TW zh-Hant-HK", "zh_Hant"},
        {"srp_Latn srp_Cyrl", "sr Serbian", "srp_Cyrl"},
        {"pt_BR pt pt_PT", "por pt_AO", "pt"},
        {"pt pt_PT pt_BR", "pt-br por_BR", "pt_BR"},
        {"nno nob", "nb no", "nob"},
        {"rom ron", "ro Romanian", "ron"},
        {"ace_Latn ceb_Latn", "ceb CEB_latn", "ceb_Latn"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(prompts_free) Prompts prompts = prompts_into(cases[i][0]);
        for (Span rest = span_of(cases[i][1]), name; text_next_word(&rest, &name);) {
            const Prompt *prompt = prompt_choose(&prompts, (LanguagePair){{span_of("anything"), name}}, &err);
            expect_ok(prompt, &err);
            assert_string_equal(prompt->text, cases[i][2]);
        }
    }
    assert_null(language_code(span_of("en_note")));
    assert_true(language_code(span_of("zu")) && !language_is_common(span_of("zu")));
}

static void a_wrong_or_missing_language_names_the_choices(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"de fr", "", "needs -tgt_lang, the language to translate into; it has de (German), fr (French)"},
        {"de fr", "ru", "-tgt_lang ru: the model has no such target language; it has de (German), fr (French)"},
        {"de fr", "\xff", "no such target language"},
        {"de sr", "srp_Latn", "no such target language; it has sr (Serbian), de"},
        {"de pt_PT", "pt_BR", "no such target language; it has pt_PT"},
        {"de pt_PT pt_BR", "pt", "more than one such target language; it has pt_PT (Portuguese), pt_BR"},
        {"af ar be bg ca cs cy da el de", "Germn", "it has de (German), el (Greek), af"},
        {"af ar be bg ca cs cy da el de", "", "da (Danish) and 2 more"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(prompts_free) Prompts prompts = prompts_into(cases[i][0]);
        expect_error(prompt_choose(&prompts, pair_of("", cases[i][1]), &err), &err, cases[i][2]);
    }
}

static void fine_tuning_may_add_a_pair_which_becomes_the_default(void **state)
{
    (void)state;
    AUTO(prompts_free) Prompts prompts = t5_prompts();
    expect_error(prompt_choose_for_tuning(&prompts, pair_of("", ""), &err), &err, "needs -tgt_lang");
    expect_error(prompt_choose_for_tuning(&prompts, pair_of("qq", "de"), &err), &err, "knows no such language");
    expect_ok(prompt_choose_for_tuning(&prompts, pair_of("rus_Cyrl", "deu"), &err), &err);
    expect_ok(prompt_choose_for_tuning(&prompts, pair_of("Russian", "de"), &err), &err);
    assert_int_equal(prompts.count, 3);
    assert_string_equal(prompt_choose(&prompts, pair_of("", ""), &err)->text, "translate Russian to German:");
    assert_string_equal(prompt_choose(&prompts, pair_of("en", "de"), &err)->text, "a b");
    assert_string_equal(prompt_choose(&prompts, pair_of("", "fr"), &err)->text, "a c");
    expect_error(prompt_choose(&prompts, pair_of("ru", "fr"), &err), &err, "for the source ru; it has de (German)");
    expect_ok(prompt_choose_for_tuning(&prompts, pair_of("", "fr"), &err), &err);
    expect_error(prompt_choose(&prompts, pair_of("", "de"), &err), &err, "needs -src_lang");
}

static void prompts_and_the_output_limit_are_stored(void **state)
{
    (void)state;
    AUTO(prompts_free) Prompts prompts = t5_prompts();
    prompts.tuned = 2;
    AUTO_PTR(codec_free) Codec *codec = scripted_codec(12), *loaded = scripted_codec(12), *small = scripted_codec(8);
    codec_set_prompts(codec, SOURCE, &prompts);
    codec_set_output_limit(codec, 10);
    AUTO(buffer_free) Buffer extras = {0}, bytes = {0};
    codec_save_extras(codec, &extras);
    expect_ok(codec_load_extras(loaded, buffer_span(&extras), &err), &err);
    AUTO_PTR(codec_free) Codec *copy = codec_copy(loaded, &err);
    assert_int_equal(codec_output_limit(copy), 10);
    assert_string_equal(codec_prompts(copy, SOURCE)->form, prompts.form);
    assert_string_equal(prompt_choose(codec_prompts(copy, SOURCE), pair_of("en", ""), &err)->text, "a c");
    expect_error(codec_load_extras(small, buffer_span(&extras), &err), &err, "damaged");
    prompts.tuned = 3;
    prompts_save(&prompts, &bytes);
    AUTO(prompts_free) Prompts damaged = {0};
    assert_false(prompts_load(&damaged, buffer_span(&bytes)));
}

static void open_prompted(Rig *rig)
{
    AUTO(prompts_free) Prompts prompts = t5_prompts();
    rig->codec = scripted_codec(rig->script.vocab_size);
    codec_set_prompts(rig->codec, SOURCE, &prompts);
    rig_open(rig);
}

/* The scripted model's score is a function of every source token. With no language, this adds no prompt. */
static float score_of(Rig *rig, const char *text, const char *target)
{
    const Segment segment = {span_of(text), .languages = pair_of("", target)};
    return rig_wait(rig, rig_submit(rig, &segment))->hypotheses[0].score;
}

static void the_prompt_goes_before_every_sentence(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.split = SPLIT_ALWAYS;
    rig.config.search.max_length = 6;
    open_prompted(&rig);
    assert_true(score_of(&rig, "d e", "de") == score_of(&rig, "a b d e", ""));
    expect_near(score_of(&rig, "d e !\nf g !", "fr"), score_of(&rig, "a c d e !", "") + score_of(&rig, "a c f g !", ""),
                1e-4);
    assert_true(score_of(&rig, " ", "de") == 0);
    expect_error(translator_submit(rig.translator, &(Segment){span_of("a"), .from_user = true}, &err), &err,
                 "needs -tgt_lang");
    rig_close(&rig);
}

static void the_prompt_has_no_links_and_no_share_in_the_length_limit(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.languages = pair_of("en", "de");
    rig.config.align = true;
    rig.config.search.max_length = 0;
    rig.config.search.max_length_ratio = 1;
    rig.script.end_bias = -100;
    open_prompted(&rig);
    const Translation *translation = rig_translate(&rig, "d e");
    assert_true(translation->source->count == 4 && translation->source->word_count == 2);
    const Hypothesis *best = &translation->hypotheses[0];
    assert_int_equal(best->length, 2 + 5);
    assert_true(best->link_count > 0);
    for (int i = 0; i < best->link_count; i++)
        assert_in_range(best->links[i].source, 0, 1);
    rig_close(&rig);
}

/* With a beam of 1, of 4, and sampling. */
static void the_output_limit_is_a_ban_on_the_ids_above_it(void **state)
{
    (void)state;
    enum { LIMIT = FIRST_LETTER + 3 };
    for (int mode = 0; mode < 3; mode++) {
        Rig limited = rig_default();
        limited.config.search.beam_size = mode == 1 ? 4 : 1;
        limited.config.search.top_k = mode == 2 ? -1 : 0;
        Rig banning = limited;
        limited.codec = scripted_codec(limited.script.vocab_size);
        banning.codec = scripted_codec(banning.script.vocab_size);
        codec_set_output_limit(limited.codec, LIMIT);
        Banned banned = {0};
        for (int32_t id = LIMIT; id < banning.script.vocab_size; id++)
            banned.ids[banned.count++] = id;
        codec_set_banned(banning.codec, banned);
        rig_open(&limited);
        rig_open(&banning);
        for (Span rest = span_of("a,b c,d e f,g h a b,h"); rest.size;) {
            const Segment segment = {span_cut(&rest, ",")};
            const Span text = rig_wait(&limited, rig_submit(&limited, &segment))->hypotheses[0].text;
            const Span expected = rig_wait(&banning, rig_submit(&banning, &segment))->hypotheses[0].text;
            expect_text(text, expected);
        }
        rig_close(&limited);
        rig_close(&banning);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_finds_the_models_own_spelling),
        cmocka_unit_test(a_wrong_or_missing_language_names_the_choices),
        cmocka_unit_test(fine_tuning_may_add_a_pair_which_becomes_the_default),
        cmocka_unit_test(prompts_and_the_output_limit_are_stored),
        cmocka_unit_test(the_prompt_goes_before_every_sentence),
        cmocka_unit_test(the_prompt_has_no_links_and_no_share_in_the_length_limit),
        cmocka_unit_test(the_output_limit_is_a_ban_on_the_ids_above_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
