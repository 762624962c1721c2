#include "data/dictionary/spelling.h"

#include "core/base/memory.h"
#include "tokenizers/nfc.h"
#include "tokenizers/text.h"

#include <ctype.h>
#include <utf8proc.h>

enum { SOFT_HYPHEN = 0xad, GRAVE = 0x300, ACUTE = 0x301, LONGEST_TAG = 200, LONGEST_ENTITY = 10 };

/* text_next_character, inlined for two-byte characters: loading a large dictionary decodes millions of them. */
static inline int32_t take(Span *rest)
{
    const uint8_t *bytes = (const uint8_t *)rest->data;
    if (bytes[0] >= 0xe0)
        return text_next_character(rest);
    const bool is_ascii = bytes[0] < 0x80 || rest->size == 1;
    *rest = span_after(*rest, is_ascii ? 1 : 2);
    return is_ascii ? bytes[0] : (bytes[0] & 0x1f) << 6 | (bytes[1] & 0x3f);
}

/* Accented letters, from À to the end of Latin Extended-B. */
static inline bool is_latin_letter(int32_t c)
{
    return c >= u'À' && c < 0x250 && c != u'×' && c != u'÷';
}

static inline bool is_cyrillic_letter(int32_t c)
{
    return c >= 0x400 && c <= 0x481;
}

static inline bool is_ascii_letter(int32_t c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_letter(int32_t c)
{
    if (c < 0x80)
        return is_ascii_letter(c);
    return is_cyrillic_letter(c) || is_latin_letter(c) ||
           (utf8proc_category(c) >= UTF8PROC_CATEGORY_LU && utf8proc_category(c) <= UTF8PROC_CATEGORY_LO);
}

/* A letter, a mark or a digit. */
static inline bool is_in_words(int32_t c)
{
    if (c < 0x80)
        return is_ascii_letter(c) || (c >= '0' && c <= '9');
    return is_cyrillic_letter(c) || is_latin_letter(c) ||
           (utf8proc_category(c) >= UTF8PROC_CATEGORY_LU && utf8proc_category(c) <= UTF8PROC_CATEGORY_ND);
}

static bool is_hyphen(int32_t c)
{
    return c == '-' || c == 0x2010 || c == 0x2011;
}

static bool is_apostrophe(int32_t c)
{
    return c == '\'' || c == 0x2019 || c == 0x2bc;
}

static inline bool is_joiner(int32_t c)
{
    return c != ' ' && (is_hyphen(c) || is_apostrophe(c) || c == '.' || c == '_' || c == '@' || c == SOFT_HYPHEN ||
                        c == 0x200c || c == 0x200d);
}

/* The size of the tag or entity that `text` starts with, or 0. */
static size_t markup_size(Span text)
{
    const bool is_tag = text.data[0] == '<';
    if ((!is_tag && text.data[0] != '&') || text.size < 3)
        return 0;
    size_t at = 1 + (text.data[1] == (is_tag ? '/' : '#'));
    const size_t name = at, limit = MIN(text.size, (size_t)(is_tag ? LONGEST_TAG : LONGEST_ENTITY));
    while (at < limit && isalnum((unsigned char)text.data[at]))
        at++;
    if (at == name || at == limit)
        return 0;
    if (text.data[at] == (is_tag ? '>' : ';'))
        return at + 1;
    const char *end = is_tag ? memchr(text.data + at, '>', limit - at) : NULL;
    return end && memchr(text.data, '=', end - text.data) ? (size_t)(end + 1 - text.data) : 0;
}

/* The size of the ASCII and Russian letters that `text` starts with, which need no decoding. */
static size_t common_letters_size(Span text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t at = 0;
    while (at < text.size && is_ascii_letter(bytes[at]))
        at++;
    while (at + 1 < text.size && (bytes[at] | 1) == 0xd1)
        at += 2;
    return at;
}

static size_t word_size(Span text)
{
    size_t size = common_letters_size(text);
    Span rest = span_after(text, size);
    for (bool joined = false; rest.size;) {
        const int32_t c = take(&rest);
        if (is_in_words(c))
            size = text.size - rest.size, joined = false;
        else if (!joined && is_joiner(c))
            joined = true;
        else
            break;
    }
    return size;
}

bool spelling_next_word(Span *rest, Span *word)
{
    while (rest->size) {
        Span next = *rest, address;
        if (!is_in_words(take(&next))) {
            const size_t markup = markup_size(*rest);
            *rest = markup ? span_after(*rest, markup) : next;
            continue;
        }
        *word = (Span){rest->data, word_size(*rest)};
        *rest = span_after(*rest, word->size);
        if (!span_starts_with(*rest, "://"))
            return true;
        text_next_word(rest, &address);
    }
    return false;
}

/* Whether every character is one that spelling_append_plain leaves alone, wherever it stands. */
static bool is_surely_plain(Span text)
{
    bool has_latin = false, has_cyrillic = false;
    while (text.size) {
        const int32_t c = take(&text);
        if (c < 0x80)
            continue;
        if (c < GRAVE && c != SOFT_HYPHEN)
            has_latin = true;
        else if (is_cyrillic_letter(c) && c != u'ѐ' && c != u'ѝ')
            has_cyrillic = true;
        else
            return false;
    }
    return !(has_latin && has_cyrillic);
}

static bool is_cyrillic_vowel(int32_t c)
{
    for (Span vowels = span_of("аеёиоуыэюяіїєъ"); vowels.size && is_cyrillic_letter(c);)
        if (take(&vowels) == utf8proc_tolower(c))
            return true;
    return false;
}

/* Inside a Cyrillic word, a stressed vowel is often typed as the Latin letter that looks like it. */
static int32_t unstressed(int32_t c)
{
    for (Span pairs = span_of("áаéеóоýуÁАÉЕÓОѐеѝи"); pairs.size;) {
        const int32_t stressed = take(&pairs), plain = take(&pairs);
        if (c == stressed)
            return plain;
    }
    return c;
}

void spelling_append_plain(Buffer *plain, Span text)
{
    if (is_surely_plain(text)) {
        buffer_append(plain, text);
        return;
    }
    AUTO(buffer_free) Buffer bare = {0};
    for (int32_t previous = ' '; text.size;) {
        int32_t c = take(&text);
        if (c == SOFT_HYPHEN || ((c == ACUTE || c == GRAVE) && is_cyrillic_vowel(previous)))
            continue;
        Span ahead = text;
        if (is_cyrillic_letter(previous) || (ahead.size && is_cyrillic_letter(take(&ahead))))
            c = unstressed(c);
        text_append_character(&bare, previous = c);
    }
    nfc_append(plain, buffer_span(&bare));
}

Span spelling_plain(Span text, Buffer *scratch)
{
    if (is_surely_plain(text))
        return text;
    buffer_truncate(scratch, 0);
    spelling_append_plain(scratch, text);
    return buffer_span(scratch);
}

static inline int32_t fold(int32_t c)
{
    if (c >= u'А' && c <= u'я')
        return c < u'а' ? c + (u'а' - u'А') : c;
    if (c >= u'ß' && c <= u'ÿ')
        return c;
    c = utf8proc_tolower(c);
    return c == u'ё' ? u'е' : c == u'ς' ? u'σ' : is_hyphen(c) ? '-' : is_apostrophe(c) ? '\'' : c;
}

void spelling_append_folded(Buffer *folded, Span plain)
{
    const size_t start = folded->size;
    /* No character grows by more than half. */
    uint8_t *first = (uint8_t *)buffer_extend(folded, 2 * plain.size), *out = first;
    while (plain.size) {
        int32_t c = take(&plain);
        if (c < 0x80) {
            *out++ = is_ascii_letter(c) ? c | 0x20 : c;
        } else if ((c = fold(c)) == u'ß') {
            *out++ = 's';
            *out++ = 's';
        } else if (c >= 0x80 && c < 0x800) {
            *out++ = 0xc0 | c >> 6;
            *out++ = 0x80 | (c & 0x3f);
        } else {
            out += utf8proc_encode_char(c, out);
        }
    }
    buffer_truncate(folded, start + (out - first));
}

static WritingScript script_of(int32_t letter)
{
    static const struct {
        int32_t end;
        WritingScript script;
    } blocks[] = {
        {0x370, SCRIPT_LATIN},  {0x400, SCRIPT_GREEK},  {0x530, SCRIPT_CYRILLIC}, {0x590, SCRIPT_ARMENIAN},
        {0x600, SCRIPT_HEBREW}, {0x900, SCRIPT_ARABIC}, {0xe00, SCRIPT_INDIC},    {0x1e00, SCRIPT_OTHER},
        {0x1f00, SCRIPT_LATIN}, {0x2000, SCRIPT_GREEK}, {0xfb00, SCRIPT_OTHER},   {0xfb10, SCRIPT_LATIN},
    };
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (letter < blocks[i].end)
            return blocks[i].script;
    return SCRIPT_OTHER;
}

WritingScript spelling_script(Span word)
{
    if (word.size && (uint8_t)word.data[0] < 0x80 && common_letters_size(word) == word.size)
        return (uint8_t)word.data[word.size - 1] < 0x80 ? SCRIPT_LATIN : SCRIPT_CYRILLIC;
    WritingScript script = SCRIPT_NONE;
    while (word.size && script <= SCRIPT_LATIN) {
        const int32_t c = take(&word);
        if (is_letter(c))
            script = c < 0x80 ? SCRIPT_LATIN : script_of(c);
    }
    return script;
}

Capitals spelling_capitals(Span text)
{
    int capitals = 0;
    while (text.size) {
        const utf8proc_category_t category = utf8proc_category(take(&text));
        if (category == UTF8PROC_CATEGORY_LL)
            return capitals ? CAPITALS_FIRST : CAPITALS_NONE;
        capitals += category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LT;
    }
    return capitals > 1 ? CAPITALS_ALL : capitals ? CAPITALS_FIRST : CAPITALS_NONE;
}

bool spelling_has_capital(Span text)
{
    while (text.size)
        if (utf8proc_category(take(&text)) == UTF8PROC_CATEGORY_LU)
            return true;
    return false;
}

void spelling_append_capitalized(Buffer *out, Span text, Capitals capitals)
{
    while (text.size && capitals != CAPITALS_NONE) {
        const int32_t c = take(&text);
        if (c == u'ß')
            buffer_append(out, span_of("SS"));
        else
            text_append_character(out, utf8proc_toupper(c));
        if (capitals == CAPITALS_FIRST && is_in_words(c))
            break;
    }
    buffer_append(out, text);
}
