/* The words of a line, each with a status that says whether the dictionary may replace it. */
#pragma once

#include "data/dictionary/dictionary.h"
#include "data/dictionary/spelling.h"

typedef enum WordStatus {
    WORD_KEPT,
    WORD_AMBIGUOUS, /* replaced only within a phrase that has a foreign word */
    WORD_FOREIGN,   /* untranslated, unless its entry suggests otherwise */
    WORD_COPIED,    /* from the source, for an <unk> */
} WordStatus;

/* Zero it once, and reuse it. */
typedef struct WordList {
    Span line;
    Span *words;
    WordStatus *statuses;
    int count;
    size_t capacities[2];
} WordList;

/* Every word starts as WORD_FOREIGN. */
void word_list_read(WordList *list, Span line);
void word_list_free(WordList *list);

/* What lies between a word and the one before it, or an end of the line. `word` may be the count. */
Span word_list_gap(const WordList *list, int word);
/* Whether only white space lies there. */
bool word_list_adjoins(const WordList *list, int word);
bool word_list_begins_sentence(const WordList *list, int word);
/* The words from `first` on that are not WORD_KEPT and have only spaces between them. */
Phrase word_list_phrase(const WordList *list, int first);
