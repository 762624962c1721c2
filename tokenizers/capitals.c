#include "tokenizers/capitals.h"

#include "core/base/span.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

enum { SHARP_S = 0xdf, DOTTED_CAPITAL_I = 0x130, GREEK_BLOCK = 0x370, CYRILLIC_BLOCK = 0x400 };
#define DOTLESS_I "ı"

/* Other languages have a dotless i only in the odd name. */
enum { SAMPLED_WORDS = 2000, WORDS_PER_DOTLESS = 8 };

CaseRules case_rules_of_text(Span text)
{
    int words = 0, dotless = 0;
    for (Span word; words < SAMPLED_WORDS && text_next_word(&text, &word); words++)
        dotless += memmem(word.data, word.size, DOTLESS_I, strlen(DOTLESS_I)) != NULL;
    return WORDS_PER_DOTLESS * dotless > words ? CASE_TURKIC : CASE_COMMON;
}

CaseRules case_rules_of(const Codec *codec, Side side)
{
    const bool multilingual = codec_prompts(codec, SOURCE)->count > 1 || codec_prompts(codec, TARGET)->count > 1;
    return multilingual ? CASE_COMMON : case_rules_of_text(codec_training_stats(codec, side).words);
}

bool is_cased(Span text)
{
    int capitals = 0, small = 0, caseless = 0;
    while (text.size) {
        const utf8proc_category_t category = utf8proc_category(text_next_character(&text));
        capitals += category == UTF8PROC_CATEGORY_LU;
        small += category == UTF8PROC_CATEGORY_LL;
        caseless += category == UTF8PROC_CATEGORY_LO;
    }
    return capitals > 0 && capitals + small > caseless;
}

static int32_t without_greek_accent(int32_t code)
{
    static const uint_least32_t accented[] = U"άέήίόύώΐΰΆΈΉΊΌΎΏ", plain[] = U"αεηιουωϊϋΑΕΗΙΟΥΩ";
    for (int i = 0; code >= GREEK_BLOCK && code < CYRILLIC_BLOCK && accented[i]; i++)
        if (code == (int32_t)accented[i])
            return (int32_t)plain[i];
    return code;
}

static void append_capital(Buffer *out, int32_t code, CaseRules rules)
{
    if (code == SHARP_S)
        buffer_append(out, span_of("SS"));
    else
        text_append_character(out, code == 'i' && rules == CASE_TURKIC ? DOTTED_CAPITAL_I : utf8proc_toupper(code));
}

void append_capitals(Buffer *out, Span text, CaseRules rules)
{
    while (text.size)
        append_capital(out, without_greek_accent(text_next_character(&text)), rules);
}

void append_capitalized(Buffer *out, Span word, CaseRules rules)
{
    if (word.size)
        append_capital(out, text_next_character(&word), rules);
    buffer_append(out, word);
}

void append_lower_case(Buffer *out, Span text, CaseRules rules)
{
    for (const char *capital; rules == CASE_TURKIC && text.size && (capital = memchr(text.data, 'I', text.size));) {
        const size_t before = capital - text.data;
        text_append_lower(out, (Span){text.data, before});
        buffer_append(out, span_of(DOTLESS_I));
        text = span_after(text, before + 1);
    }
    text_append_lower(out, text);
}
