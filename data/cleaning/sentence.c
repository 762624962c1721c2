#include "data/cleaning/sentence.h"

#include "core/base/random.h"
#include "tokenizers/nfc.h"
#include "tokenizers/plain.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

enum { STEM_LETTERS = 5, STEM_SYLLABLES = 2 };

typedef enum CharacterKind {
    SPACE,
    LETTER,
    SYLLABLE,
    UNSPACED_LETTER,
    IDEOGRAPH,
    DIGIT,
    SIGN,
    INVISIBLE
} CharacterKind;

static CharacterKind kind_of_letter(int32_t c)
{
    if ((c >= 0x3400 && c <= 0x9fff) || (c >= 0xf900 && c <= 0xfaff) || c >= 0x20000)
        return IDEOGRAPH;
    if ((c >= 0x3040 && c <= 0x30ff) || is_southeast_asian(c)) /* the range is kana */
        return UNSPACED_LETTER;
    return (c >= 0xac00 && c <= 0xd7a3) || (c >= 0x1200 && c <= 0x137f) ? SYLLABLE : LETTER; /* Hangul and Ethiopic */
}

static CharacterKind kind_of(int32_t c)
{
    if (c >= 'a' && c <= 'z')
        return LETTER;
    if (c <= ' ')
        return SPACE;
    const utf8proc_category_t category = utf8proc_category(c);
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME)
        return kind_of_letter(c);
    if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP)
        return SPACE;
    return category == UTF8PROC_CATEGORY_ND ? DIGIT : category == UTF8PROC_CATEGORY_CF ? INVISIBLE : SIGN;
}

/* The full stops, question marks and exclamation marks of the major scripts. */
static bool ends_sentence(int32_t c)
{
    static const int32_t ends[] = {'.', '?', '!', 0x589, 0x61f, 0x6d4, 0x964, 0x104b, 0x1362, 0x17d4, 0x3002};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (c == ends[i])
            return true;
    return false;
}

static int32_t fold(int32_t c)
{
    enum { FULL_WIDTH_OFFSET = 0xff01 - '!' };
    return c >= 'a' && c <= 'z' ? c : utf8proc_tolower(c >= 0xff01 && c <= 0xff5e ? c - FULL_WIDTH_OFFSET : c);
}

/* Puts the last character into the tokens. `run` counts those of the same kind just before it. */
static void tokenize(Sentence *sentence, CharacterKind kind, int run)
{
    const int at = sentence->length - 1;
    if (sentence->token_count == MAX_TOKENS)
        return;
    if (run && (kind == LETTER || kind == SYLLABLE || kind == DIGIT || (kind == UNSPACED_LETTER && run == 1))) {
        sentence->tokens[sentence->token_count - 1].length +=
            kind == DIGIT || run < (kind == SYLLABLE ? STEM_SYLLABLES : STEM_LETTERS);
        return;
    }
    const bool overlaps = kind == UNSPACED_LETTER && run;
    sentence->tokens[sentence->token_count++] = (Token){at - overlaps, 1 + overlaps,
                                                        kind == DIGIT  ? TOKEN_NUMBER
                                                        : kind == SIGN ? TOKEN_PUNCTUATION
                                                                       : TOKEN_WORD};
}

void sentence_read(Sentence *sentence, Span text)
{
    text = text_strip(nfc_view(text, &sentence->normal));
    RESERVE(sentence->characters, sentence->capacity, text.size + 1);
    sentence->length = sentence->token_count = sentence->inner_ends = 0;
    sentence->hash = sentence->letter_hash = 0;
    sentence->capitalised = false;
    CharacterKind previous = SPACE;
    bool after_end = false;
    for (int run = 0; text.size;) {
        const int32_t original = text_next_character(&text), c = fold(original);
        const CharacterKind kind = kind_of(c);
        if (kind == INVISIBLE || (kind == SPACE && previous == SPACE))
            continue;
        run = kind == previous ? run + 1 : 0;
        sentence->characters[sentence->length++] = kind == SPACE ? ' ' : c;
        if (kind != SPACE) {
            sentence->hash = random_derive(sentence->hash, c);
            tokenize(sentence, kind, run);
        }
        if (kind != SPACE && kind != SIGN) {
            sentence->capitalised |= !sentence->letter_hash && c != original;
            sentence->letter_hash = random_derive(sentence->letter_hash, c);
            sentence->inner_ends += after_end && (previous == SPACE || kind != DIGIT);
            after_end = false;
        }
        after_end |= kind == SIGN && ends_sentence(c);
        previous = kind;
    }
    sentence->ends_in_punctuation = previous == SIGN;
}

void sentence_free(Sentence *sentence)
{
    free(sentence->characters);
    buffer_free(&sentence->normal);
}

static Span spelling(const Sentence *sentence, int index)
{
    const Token *token = &sentence->tokens[index];
    return (Span){(const char *)(sentence->characters + token->start), token->length * sizeof *sentence->characters};
}

void sentence_add_tokens(const Sentence *sentence, Vocab *vocab)
{
    for (int i = 0; i < sentence->token_count; i++)
        vocab_add(vocab, spelling(sentence, i));
}

void sentence_find_ids(Sentence *sentence, const Vocab *vocab)
{
    for (int i = 0; i < sentence->token_count; i++) {
        const int32_t id = vocab_find(vocab, spelling(sentence, i));
        sentence->tokens[i].id =
            id != NO_ID ? id : vocab_size(vocab) + (int32_t)(span_hash(spelling(sentence, i), 0) % UNKNOWN_IDS);
    }
}
