#include "tests/support/support.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

static void words_are_cut_at_any_white_space(void **state)
{
    (void)state;
    static const char text[] = " a\tb\rc\xc2\x85"
                               "d\u00a0e\u2003f\u2028g\u3000h\x1fi\0j  \u00e0\u200b\u20ac\u00a1\x01 ";
    Buffer joined = {0};
    for (Span rest = {text, sizeof text - 1}, word; text_next_word(&rest, &word);)
        buffer_printf(&joined, "%.*s|", SPAN_ARGS(word));
    assert_string_equal(joined.data, "a|b|c|d|e|f|g|h|i|j|\u00e0\u200b\u20ac\u00a1\x01|");
    assert_int_equal(text_count_words(span_of("\u00a0 \t")), 0);
    assert_int_equal(text_count_words((Span){0}), 0);
    buffer_free(&joined);
}

static void invalid_utf8_is_found_at_any_offset(void **state)
{
    (void)state;
    static const char *const invalid[] = {"\x80",         "\xc0\xaf",         "\xe9 ",    "\xe0\x80\x80",
                                          "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\xff"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        for (int offset = 0; offset < 20; offset++) {
            Buffer text = {0};
            buffer_printf(&text, "%*s\U0001f600\u00e9%*s", offset, "", offset / 2, "");
            size_t valid = text.size;
            assert_int_equal(text_valid_prefix(buffer_span(&text)), valid);
            buffer_printf(&text, "%s%*s", invalid[i], offset % 3 * 6, "");
            assert_int_equal(text_valid_prefix(buffer_span(&text)), valid);
            buffer_free(&text);
        }
    }
}

static void lower_case_covers_other_scripts(void **state)
{
    (void)state;
    Buffer lower = {0};
    buffer_append(&lower, span_of("KEPT "));
    text_append_lower(&lower, span_of("@AZ[ ÄRGER Straße МЕЛЬНИЦА ΣΟΦΟΣ, Σ \u023a 東京"));
    assert_string_equal(lower.data, "KEPT @az[ ärger straße мельница σοφος, σ \u2c65 東京");
    buffer_free(&lower);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_cut_at_any_white_space),
        cmocka_unit_test(invalid_utf8_is_found_at_any_offset),
        cmocka_unit_test(lower_case_covers_other_scripts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
