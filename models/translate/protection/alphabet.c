#include "models/translate/protection/alphabet.h"

#include "core/base/span.h"
#include "tokenizers/nfc.h"
#include "tokenizers/onmt/options.h"
#include "tokenizers/plain.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

enum { CODE_POINTS = 0x110000, KEYCAP = 0x20e3, FIRST_EMOJI = 0x231a };

static void add_vocabulary(Alphabet *alphabet, const Vocab *vocab)
{
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        Span token = vocab_token(vocab, id);
        const bool is_special = token.size > 2 && token.data[0] == '<' && token.data[token.size - 1] == '>';
        if (is_special || language_tag_size(token) || span_starts_with(token, PLACEHOLDER_OPEN))
            continue;
        for (token.size = text_valid_prefix(token); token.size;) {
            const int32_t code = text_next_character(&token);
            alphabet->known[code / 8] |= 1 << code % 8;
        }
    }
}

Alphabet alphabet_of(const Codec *codec)
{
    const TextRules rules = codec_rules(codec, SOURCE);
    const bool has_words = rules.subwords.kind == TOKENIZER_WORDS;
    Alphabet alphabet = {mem_alloc(CODE_POINTS / 8, 1),
                         .any_case =
                             has_words || rules.fold_case || tokenizer_marks_case(codec_tokenizer(codec, SOURCE)),
                         .reads_tags = rules.subwords.kind == TOKENIZER_TAGGED};
    add_vocabulary(&alphabet, codec_vocab(codec, SOURCE));
    if (has_words)
        add_vocabulary(&alphabet, codec_vocab(codec, TARGET));
    return alphabet;
}

void alphabet_free(Alphabet *alphabet)
{
    free(alphabet->known);
}

static bool has_exactly(const Alphabet *alphabet, int32_t code)
{
    return alphabet->known[code / 8] >> code % 8 & 1;
}

bool alphabet_has(const Alphabet *alphabet, int32_t code)
{
    return has_exactly(alphabet, code) || (alphabet->any_case && has_exactly(alphabet, utf8proc_tolower(code))) ||
           (alphabet->spells_all && (is_letter(code) || is_accent(code) || is_digit(code)));
}

bool alphabet_has_any_letter(const Alphabet *alphabet, Span text)
{
    const Alphabet strict = {alphabet->known, alphabet->any_case};
    while (text.size) {
        const int32_t code = text_next_character(&text);
        if (is_letter(code) && alphabet_has(&strict, code))
            return true;
    }
    return false;
}

/* The plain form of a symbol, as 2 is of a superscript two, would change the meaning. */
static bool is_readable(const Alphabet *alphabet, int32_t code, Buffer *scratch)
{
    const utf8proc_category_t category = utf8proc_category(code);
    if (code == ' ' || category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CC ||
        alphabet_has(alphabet, code))
        return true;
    buffer_truncate(scratch, 0);
    if (category == UTF8PROC_CATEGORY_NO || category == UTF8PROC_CATEGORY_SO || code < 0x80 ||
        !plain_append(scratch, code))
        return false;
    for (Span plain = buffer_span(scratch); plain.size;) {
        code = text_next_character(&plain);
        if (code != ' ' && !alphabet_has(alphabet, code))
            return false;
    }
    return true;
}

static bool is_spaced_letter(int32_t code)
{
    return (is_letter(code) || is_accent(code)) && !is_unspaced(code) && !is_southeast_asian(code);
}

/* A word, or else one character. */
static ByteRange next_unit(Span text, size_t start)
{
    Character next = character_at(text, start);
    if (!is_spaced_letter(next.code))
        return (ByteRange){start, next.end};
    while (is_spaced_letter(next.code) || is_digit(next.code))
        next = character_at(text, next.end);
    return (ByteRange){start, next.start};
}

static bool is_all_readable(const Alphabet *alphabet, Span unit, Buffer *scratch)
{
    if (unit.size > 1 && unit.data[0] == '&') /* a tokeniser's escape */
        return true;
    for (Character next = character_at(unit, 0); next.start < unit.size; next = character_at(unit, next.end))
        if (!is_readable(alphabet, next.code, scratch))
            return false;
    return true;
}

/* The size of the text at `at` that the encoder reads as one special token, or 0. */
static size_t special_size(const Alphabet *alphabet, Span text, size_t at)
{
    enum { LONGEST_TAG = 32 };
    const Span rest = {text.data + at, MIN(text.size - at, LONGEST_TAG)};
    return span_starts_with(rest, UNK_TOKEN) ? strlen(UNK_TOKEN) : alphabet->reads_tags ? language_tag_size(rest) : 0;
}

/* Neighbours of one kind become one span, so that a foreign phrase keeps its order. */
static void add_joined(Requirements *found, int first, RequirementKind kind, Span text, ByteRange range)
{
    const Requirement *last = found->count > first ? &found->items[found->count - 1] : NULL;
    if (last && (last->source.end >= range.start ||
                 (last->kind == kind && visible_at(text, last->source.end).start == range.start))) {
        range.start = MIN(last->source.start, range.start);
        kind = last->kind == kind ? kind : REQUIRED_VERBATIM;
        found->count--;
    }
    requirements_add(found, kind, text, range);
}

void find_unknown(const Alphabet *alphabet, Span text, ByteRange gap, Requirements *found)
{
    AUTO(buffer_free) Buffer scratch = {0}, normal = {0};
    const int first = found->count;
    text.size = gap.end;
    for (ByteRange unit = {gap.start, gap.start}, previous = unit; unit.end < gap.end; previous = unit) {
        const size_t special = special_size(alphabet, text, unit.end);
        unit = special ? (ByteRange){unit.end, unit.end + special} : next_unit(text, unit.end);
        const Span own = span_range(text, unit);
        if (special || is_all_readable(alphabet, own, &scratch) ||
            is_all_readable(alphabet, nfc_view(own, &normal), &scratch))
            continue;
        const int32_t code = character_at(own, 0).code;
        const bool is_word = is_letter(code) || is_accent(code) || is_digit(code);
        const bool is_inside = code < 0x80 && is_spaced_letter(character_at(span_range(text, previous), 0).code) &&
                               is_spaced_letter(character_at(text, unit.end).code);
        if (is_inside)
            unit = (ByteRange){previous.start, next_unit(text, unit.end).end};
        add_joined(found, first, is_word || is_inside ? REQUIRED_VERBATIM : REQUIRED_SYMBOL, text, unit);
    }
}

bool find_unk_token(Span text, size_t start, ByteRange *found)
{
    const size_t size = strlen(UNK_TOKEN);
    const char *at = start < text.size ? memmem(text.data + start, text.size - start, UNK_TOKEN, size) : NULL;
    if (at)
        *found = range_in(text, (Span){at, size});
    return at != NULL;
}

/* The end of the emoji that begins with `first`, or 0. character_at takes a selector, a joiner and a flag's tags along
 * with the character before them. */
static size_t emoji_end(Span text, Character first)
{
    const Character next = character_at(text, first.end);
    if (first.code == ' ')
        return 0;
    if (next.code == KEYCAP)
        return next.end;
    const utf8proc_category_t category = utf8proc_category(first.code);
    const bool is_symbol = category == UTF8PROC_CATEGORY_SO || category == UTF8PROC_CATEGORY_SK;
    const bool is_pictograph = (first.code >= 0x1f000 && first.code <= 0x1faff) ||
                               (is_symbol && ((first.code >= FIRST_EMOJI && first.code <= 0x23ff) ||
                                              (first.code >= 0x2600 && first.code <= 0x2bff)));
    return is_pictograph || span_ends_with(text_between(text, first.start, first.end), "\ufe0f") ? first.end : 0;
}

void find_emoji(Span text, ByteRange gap, Requirements *found)
{
    const int first = found->count;
    text.size = gap.end;
    for (Character next = character_at(text, gap.start); next.start < gap.end; next = character_at(text, next.end)) {
        if (next.end - next.start == 1 && (next.end == gap.end || (uint8_t)text.data[next.end] < 0x80))
            continue;
        const size_t end = emoji_end(text, next);
        if (end)
            add_joined(found, first, REQUIRED_SYMBOL, text, (ByteRange){next.start, next.end = end});
    }
}
