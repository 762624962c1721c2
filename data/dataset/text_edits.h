/* The changes that text noise makes to the text of a training pair. Each leaves text that does not suit it as it is.
 * Texts are valid UTF-8, with one space between words and none at their ends. */
#pragma once

#include "core/base/random.h"
#include "tokenizers/capitals.h"
#include "tokenizers/encode.h"

/* These two change only a text that is_cased. */
void edit_to_capitals(Buffer *text, CaseRules rules);
void edit_to_title_case(Buffer *text, CaseRules rules);

/* Removes the mark that ends a sentence, if both sides have exactly one. */
void edit_drop_stops(Buffer texts[SIDE_COUNT]);
/* Appends the next pair, if both sides end a sentence. */
void edit_join(Buffer texts[SIDE_COUNT], const Buffer next[SIDE_COUNT]);
/* Drops, doubles, swaps or replaces a letter in about one word in ten, and in at least one. It spares short words, and
 * those that the translation has too, since a name is to be copied as it is typed. */
void edit_add_typos(Buffer *text, Span translation, Random *random);

/* Writes `span` as a word in place of the range, which begins a word and may be empty. */
void edit_put_span(Buffer *text, ByteRange range, Span span);

typedef struct CharacterRange {
    int32_t first, count;
} CharacterRange;

/* Appends a random word that a translation should copy: a number, a code, one of protection's masks, a placeholder, or
 * characters from one of the ranges, of which there may be none. */
void draw_copied_span(const CharacterRange *ranges, int range_count, Random *random, Buffer *span);
