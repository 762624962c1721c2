/* Character classes and iteration for the rules that split and rejoin sentences. The text is valid UTF-8. */
#pragma once

#include "core/base/bytes.h"

/* Beyond either end of the text, the code is a space and the character is empty. */
typedef struct Character {
    int32_t code; /* any white space is ' ' */
    size_t start, end;
} Character;

/* A tokeniser's escape, such as &quot; or '', is one character. Invisible characters, such as a soft hyphen or a
 * direction mark, are part of the character before them. */
Character character_at(Span text, size_t start);
Character character_before(Span text, size_t end);
/* The same, passing over white space. */
Character visible_at(Span text, size_t start);
Character visible_before(Span text, size_t end);

/* The letters and digits that start or end there: as many as any listed word has, and more. */
Span letters_at(Span text, size_t start);
Span letters_before(Span text, size_t end);

bool is_letter(int32_t code);
bool is_digit(int32_t code);
bool is_capital(int32_t code);
bool is_lowercase(int32_t code);
bool is_accent(int32_t code);
bool is_dash(int32_t code);
bool is_quote(int32_t code);
bool is_closing_bracket(int32_t code);
/* A comma, a colon or a semicolon. */
bool is_clause_mark(int32_t code);
/* What can end a sentence. */
bool is_terminator(int32_t code);
/* What may be attached to a sentence's stop: a superscript, a dagger, an emoji, or Markdown's emphasis. */
bool is_note_mark(int32_t code);
/* A letter or a mark of Chinese or Japanese, which put no spaces between words. */
bool is_unspaced(int32_t code);

static inline bool is_alphanumeric(int32_t code)
{
    return is_letter(code) || is_digit(code);
}

static inline Span text_between(Span text, size_t start, size_t end)
{
    return (Span){text.data + start, end - start};
}

bool has_letters(Span text);
/* Whether white space has a line break of any kind that Unicode knows. */
bool has_line_break(Span space);
/* Whether the texts go side by side with no space, as untokenised Chinese and Japanese do. */
bool texts_abut(Span left, Span right);
/* Whether a cut between two words of text that is already in subword pieces would part the pieces of one word. */
bool cuts_inside_word(Span text, size_t left_end, size_t right_start);
