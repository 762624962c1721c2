#include "tests/support/support.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "tokenizers/nfc.h"
#include "tokenizers/text.h"

#include <stdlib.h>
#include <utf8proc.h>

static void append_character(Buffer *text, int32_t character)
{
    uint8_t bytes[4];
    buffer_append(text, (Span){(const char *)bytes, utf8proc_encode_char(character, bytes)});
}

/* utf8proc, given the whole text, is the reference. */
static void expect_both_forms(const Buffer *text)
{
    char *composed = (char *)utf8proc_NFC((const uint8_t *)text->data);
    char *decomposed = (char *)utf8proc_NFD((const uint8_t *)text->data);
    Buffer scratch = {0};
    expect(span_equal(nfc_view(buffer_span(text), &scratch), span_of(composed)), "NFC of \"%s\"", text->data);
    expect(span_equal(nfc_view(span_of(decomposed), &scratch), span_of(composed)), "NFC of \"%s\"", decomposed);
    buffer_truncate(&scratch, 0);
    nfc_append_decomposed(&scratch, buffer_span(text));
    expect(span_equal(buffer_span(&scratch), span_of(decomposed)), "NFD of \"%s\"", text->data);
    buffer_free(&scratch);
    free(composed);
    free(decomposed);
}

static void every_character_gets_its_form(void **state)
{
    (void)state;
    Buffer text = {0};
    for (int32_t c = 1; c < 0x30000; c++) {
        if (c == 0xfeff || !utf8proc_codepoint_valid(c) || utf8proc_category(c) == UTF8PROC_CATEGORY_CN)
            continue;
        buffer_truncate(&text, 0);
        append_character(&text, 'a');
        append_character(&text, c);
        expect_both_forms(&text);
    }
    buffer_free(&text);
}

static void so_does_any_mixture(void **state)
{
    (void)state;
    /* Letters, marks of several classes, singletons, exclusions, Hangul and its parts, two-part vowels, and the astral.
     */
    static const int32_t hard[] = {'a',    'e',    ' ',    0xe9,   0x438,   0x301,   0x306,   0x323,
                                   0x327,  0x316,  0x344,  0x212b, 0x958,   0x93c,   0x94d,   0x5b0,
                                   0x5bc,  0xf73,  0x1100, 0x1161, 0x11a8,  0xac00,  0xbc6,   0xbbe,
                                   0x304b, 0x3099, 0xe48,  0xe38,  0x11099, 0x110ba, 0x1d15e, 0x1f600};
    Random random = {6};
    Buffer text = {0};
    for (int round = 0; round < 30000; round++) {
        buffer_truncate(&text, 0);
        buffer_printf(&text, "%*s", (int)random_below(&random, 12), "x");
        for (uint64_t left = random_below(&random, 9); left > 0; left--)
            append_character(&text, hard[random_below(&random, COUNT_OF(hard))]);
        expect_both_forms(&text);
    }
    buffer_free(&text);
}

/* Long enough to be normalised in several slices, with a boundary at every position of a syllable. */
static void so_does_a_long_run_without_spaces(void **state)
{
    (void)state;
    static const char *const syllables[] = {"\u1100\u1161\u11a8", "\u304b\u3099",       "\u0b95\u0bc6\u0bbe",
                                            "\u03b1\u0301\u0323", "\u0e19\u0e48\u0e38", "\u304b"};
    Random random = {7};
    Buffer text = {0};
    for (int i = 0; i < 3000; i++)
        buffer_append(&text, span_of(syllables[random_below(&random, COUNT_OF(syllables))]));
    expect_both_forms(&text);
    buffer_free(&text);
}

static void normal_text_is_not_copied(void **state)
{
    (void)state;
    Span text = span_of("Grüße, ёжик, 日本語, 한국어, हिन्दी, น้ำ");
    Buffer scratch = {0};
    assert_ptr_equal(nfc_view(text, &scratch).data, text.data);
    assert_true(span_equal(nfc_view(span_of("\ufeffe\ufeff\u0301 \ufeff"), &scratch), span_of("\u00e9 ")));
    buffer_free(&scratch);
}

/* Ordered in one piece, this would take minutes. */
static void a_long_run_of_marks_loses_none(void **state)
{
    (void)state;
    Buffer text = {0}, normal = {0};
    for (int i = 0; i < 200000; i++)
        append_character(&text, i % 2 ? 0x316 : 0x301);
    nfc_append(&normal, buffer_span(&text));
    assert_int_equal(text_valid_prefix(buffer_span(&normal)), text.size);
    buffer_free(&text);
    buffer_free(&normal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_gets_its_form),     cmocka_unit_test(so_does_any_mixture),
        cmocka_unit_test(so_does_a_long_run_without_spaces), cmocka_unit_test(normal_text_is_not_copied),
        cmocka_unit_test(a_long_run_of_marks_loses_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
