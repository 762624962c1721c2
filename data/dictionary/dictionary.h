/* A user's dictionary, in memory. It never changes once open, so threads share it, each with a Matcher of its own. */
#pragma once

#include "data/dictionary/spelling.h"
#include "data/dictionary/table.h"

enum { MAX_PHRASE_WORDS = 8 };

typedef struct Dictionary Dictionary;

/* Loads the whole table, so the file needs no index and is not used afterwards. `tell_languages_apart` also indexes the
 * target column, for matcher_has_target_word, which takes time. */
Dictionary *dictionary_open(const TableName *name, bool tell_languages_apart, Error *err);
void dictionary_free(Dictionary *dictionary);
/* The source language's two-letter code, or "" where its column's name does not say. */
const char *dictionary_language(const Dictionary *dictionary);
/* The name of the target's column. */
const char *dictionary_target_language(const Dictionary *dictionary);
/* Whether only the source line can show that a word was left untranslated, since both languages have one script. */
bool dictionary_needs_source(const Dictionary *dictionary);

typedef struct Matcher Matcher;

Matcher *matcher_create(const Dictionary *dictionary);
void matcher_free(Matcher *matcher);

/* Words that stand together in a line, with only spaces between them. */
typedef struct Phrase {
    const Span *words;
    int count;
    bool before_dot; /* a dot follows the last, which may so be an abbreviation */
} Phrase;

typedef enum MatchKind { MATCH_EXACT, MATCH_FOLDED, MATCH_STEM } MatchKind;

/* Valid until the next matcher_find. */
typedef struct Match {
    int words;
    MatchKind kind;
    Span headword;
    Span senses; /* for senses_next: at least one, in the table's order, and once for each row that gives it */
    bool continues_phrase; /* some headword has the first word later on; set also where there is no match */
} Match;

/* Finds the longest headword, of at least `fewest` words, that `phrase` begins with. Only the best-ranked rows count,
 * and of those only the first unless `all_rows`. */
bool matcher_find(Matcher *matcher, Phrase phrase, int fewest, bool all_rows, Match *match);

/* SCRIPT_NONE if it is the target's too. */
WritingScript matcher_source_script(const Matcher *matcher);
/* Whether the target column has the word, or a word with its stem. Always false if the two scripts differ. */
bool matcher_has_target_word(Matcher *matcher, Span word);
bool matcher_has_target_stem(Matcher *matcher, Span word);

/* The form under which words are equal when case is ignored. It lasts until the matcher's next call. */
Span matcher_fold(Matcher *matcher, Span word);
