/* Which terms a glossary finds in a text, and which words of a translation count as using one. */
#include "core/base/span.h"
#include "data/dictionary/glossary.h"
#include "tests/support/support.h"

/* `terms` is "term=translation;...", and `expected` has "text=translation;" for each find. */
static void expect_found(const char *language, const char *terms, const char *text, const char *expected)
{
    AUTO_PTR(glossary_free) Glossary *glossary = glossary_create(language, "");
    Error err;
    for (Span rest = span_of(terms); rest.size;) {
        const Span term = span_cut(&rest, "=");
        expect_ok(glossary_add(glossary, term, span_cut(&rest, ";"), &err), &err);
    }
    AUTO(word_forms_free) WordForms forms = {0};
    AUTO(buffer_free) Buffer found = {0};
    for (TermMatch match = {0}; glossary_find(glossary, &forms, span_of(text), match.range.end, &match);)
        buffer_printf(&found, "%.*s=%.*s;", (int)(match.range.end - match.range.start), text + match.range.start,
                      (int)match.translations.size - 1, match.translations.data);
    assert_string_equal(buffer_span(&found).data, expected);
}

static void terms_are_found_in_their_forms(void **state)
{
    (void)state;
    expect_found("en", "village=A;city=B;stop=C;trade=D", "Villages, the city's cities stopped trading.",
                 "Villages=A;city=B;cities=B;stopped=C;trading=D;");
    expect_found("en", "universe=A;organ=B;won=C;cat=D", "The university's organization won't catch", "");
    expect_found("ru", "красная площадь=A;ёлка=B", "На Красной площади нет елки.", "Красной площади=A;елки=B;");
    expect_found("fr", "école=A", "l’e\u0301cole, les éco\u00adles", "e\u0301cole=A;éco\u00adles=A;");
    expect_found("", "village=A", "village villages", "village=A;");
}

static void the_longest_and_then_the_closest_term_wins(void **state)
{
    (void)state;
    expect_found("en", "bank=A;central bank=B;central bank of Peru=C;bank=D", "central banks of Chile, central, bank",
                 "central banks=B;bank=A;");
    expect_found("en", "glass=A;glasses=B", "glasses glass", "glasses=B;glass=A;");
    expect_found("en", "decision making=A;e-mail=B", "decision-making by e\u00a0mail",
                 "decision-making=A;e\u00a0mail=B;");
    expect_found("en", "C=A;C++=B;AT&T=C;St. Louis=D", "C++ or C at AT&T in St. Louis.",
                 "C++=B;C=A;AT&T=C;St. Louis=D;");
}

static void capitals_must_fit(void **state)
{
    (void)state;
    expect_found("en", "US=A;Turkey=B;turkey=C;Bush=D", "Us, the US and Turkey eat turkey in a bush",
                 "US=A;Turkey=B;turkey=C;");
    expect_found("en", "baker=A", "Mr. Baker walks with John Baker to the baker. THE BAKER", "baker=A;BAKER=A;");
    expect_found("en", "baker=A", "The Happy Baker of Bath", "Baker=A;");
}

static void scripts_need_no_spaces(void **state)
{
    (void)state;
    expect_found("zh", "北京=A;北京大学=B;Linux=C", "我在北京大学和北京用Linux系统", "北京大学=B;北京=A;Linux=C;");
    expect_found("th", "หมู่บ้าน=A;น=B", "ไปหมู่บ้านนี้", "หมู่บ้าน=A;");
    expect_found("ko", "마을=A", "마을이 크다", "마을=A;");
}

static void bad_terms_are_refused(void **state)
{
    (void)state;
    AUTO_PTR(glossary_free) Glossary *glossary = glossary_create("en", "de");
    static const char *const pairs[][2] = {{" ", "a"}, {"a", "\n"}, {"\xff", "a"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_false(glossary_add(glossary, span_of(pairs[i][0]), span_of(pairs[i][1]), &(Error){0}));
    for (int form = 0; form <= 256; form++) {
        char term[] = "abcdefghi";
        for (int i = 0; term[i]; i++)
            term[i] = (char)((form >> i & 1 ? 'A' : 'a') + i);
        assert_int_equal(glossary_add(glossary, span_of(term), span_of("a"), &(Error){0}), form < 256);
    }
}

static void a_translation_may_inflect_a_term(void **state)
{
    (void)state;
    static const struct {
        const char *language, *word, *term;
        bool uses;
    } cases[] = {
        {"de", "Ortschaften", "Ortschaft", true}, {"de", "Häusern", "Haus", true},
        {"de", "Welthandel", "Handel", true},     {"de", "gelacht", "lachen", true},
        {"de", "Bezahlung", "Zahlung", false},    {"de", "Keim", "Keime", false},
        {"de", "Github", "GitHub", false},        {"ru", "мельниц", "мельница", true},
        {"en", "cities", "city", true},           {"en", "university", "universe", false},
    };
    AUTO(word_forms_free) WordForms forms = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        word_forms_set_language(&forms, cases[i].language);
        expect(word_forms_uses(&forms, span_of(cases[i].word), span_of(cases[i].term), true) == cases[i].uses, "%s",
               cases[i].word);
    }
    word_forms_set_language(&forms, "de");
    assert_true(word_forms_has_wrong_ending(&forms, span_of("Karrel"), span_of("Karre")));
    static const char *const right[] = {"Karre", "Karren", "Schubkarren", "Karrenrad"};
    for (size_t i = 0; i < COUNT_OF(right); i++)
        assert_false(word_forms_has_wrong_ending(&forms, span_of(right[i]), span_of("Karre")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_are_found_in_their_forms),
        cmocka_unit_test(the_longest_and_then_the_closest_term_wins),
        cmocka_unit_test(capitals_must_fit),
        cmocka_unit_test(scripts_need_no_spaces),
        cmocka_unit_test(bad_terms_are_refused),
        cmocka_unit_test(a_translation_may_inflect_a_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
