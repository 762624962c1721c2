/* Finds the text that a good translation leaves as it is: code, addresses, symbols, quotations and names. */
#pragma once

#include "data/dictionary/words.h"

/* Lowers the status of the words of code, paths, addresses, placeholders and units, and of a quotation of several
 * words that are all WORD_FOREIGN. */
void verbatim_protect(WordList *list);

typedef enum NameKind {
    NAME_NONE,
    NAME_WHOLE,
    NAME_PART, /* it adjoins another capitalised word, as "Baker" does in "Mr. Baker" */
} NameKind;

/* Whether capitalisation makes `count` words from `first` on a name. One word that begins a sentence is not one. */
NameKind verbatim_name(const WordList *list, int first, int count);
