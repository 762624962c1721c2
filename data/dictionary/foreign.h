/* Decides which words of a translation were left untranslated. Correct text must never change, so every edit of the
 * dictionary pass is checked here, with or without a source or a model. */
#pragma once

#include "data/dictionary/hash_map.h"
#include "data/dictionary/words.h"

/* How a word occurs in a line, whatever its case. */
typedef struct Occurrences {
    int count, first;
    int capitalised; /* the index of the last capitalised one, or NO_WORD */
} Occurrences;

enum { NO_WORD = -1 };

/* A line's words, and an index of them. The index is made when it is first needed. */
typedef struct IndexedLine {
    WordList list;
    bool is_indexed;
    HashMap index; /* from a folded word to its place in `occurrences`, plus 1 */
    Occurrences *occurrences;
    size_t capacity;
} IndexedLine;

/* A translation and its source. Zero it once, set the matcher, and reuse it. */
typedef struct LinePair {
    Matcher *matcher;
    bool capitalises_nouns; /* the source language capitalises nouns, as German does */
    bool has_model;         /* a model's vocabulary tells which words are the target's */
    IndexedLine source, target;
    Span source_text; /* its data is NULL if it is not known */
    bool is_all_capitals;
} LinePair;

void foreign_read(LinePair *pair, Span source, Span target);
void foreign_free(LinePair *pair);
/* The index of a word's first occurrence in the source, or NO_WORD. */
int foreign_place_in_source(LinePair *pair, Span word);

/* Lowers the status of the target's words that may be correct. A caller with a model has first set those that it
 * copied to WORD_COPIED, and those that it knows to WORD_KEPT. */
void foreign_classify(LinePair *pair);
/* Whether the word may be an inflected form of one in the target column. It is then not listed or transliterated. */
bool foreign_resembles_target(LinePair *pair, int word);
/* Whether `match`, with the senses of all its rows, may replace `count` words of the target from `first` on. */
bool foreign_accepts(LinePair *pair, int first, int count, const Match *match);
