/* The dictionary pass over one line, in four steps: gloss_read finds its words, someone says which of them are foreign,
 * gloss_look_up proposes edits, and gloss_write makes them. Between the last two, a caller may choose other senses. */
#pragma once

#include "data/dictionary/dictionary.h"
#include "data/dictionary/spelling.h"

typedef struct GlossConfig {
    bool transliterate; /* a Cyrillic word that has no entry */
    bool bracket;       /* what is replaced */
    bool list_misses;
} GlossConfig;

typedef enum Standing {
    WORD_KEPT,
    WORD_DOUBTFUL, /* replaced only within a phrase that has a foreign word */
    WORD_SUSPECT,  /* foreign, unless it only resembles a headword and resembles a target word too */
    WORD_FOREIGN,
} Standing;

/* The words of a line. Zero it once, and reuse it. */
typedef struct WordList {
    Span line;
    Span *words;
    Standing *standings;
    int count;
    size_t capacities[2];
} WordList;

/* Every word starts as WORD_KEPT. */
void word_list_read(WordList *list, Span line);
/* The words from `first` on that are not WORD_KEPT and have only spaces between them. */
Phrase word_list_phrase(const WordList *list, int first);
void word_list_free(WordList *list);

typedef struct Edit {
    int first_word, words;
    size_t start, size;               /* of those words in the line */
    size_t senses_start, senses_size; /* in the gloss's `senses`, for senses_next; the first is written */
    bool transliterated;
    size_t new_start, new_size; /* in what gloss_write appended */
} Edit;

/* One thread at a time may use it. */
typedef struct Gloss {
    GlossConfig config;
    const char *language; /* the source's */
    Finder *finder;
    bool all_senses; /* an edit lists every sense, and not only those of the first row */
    bool lower_case; /* the target text has no capitals but those of the words replaced */

    WordList list;
    Edit *edits; /* in order */
    int edit_count;
    size_t edit_capacity;
    Buffer misses; /* with list_misses, the words that have no entry, each followed by a space */
    Buffer senses, scratch;
} Gloss;

Gloss gloss_create(const Dictionary *dictionary, const GlossConfig *config);
void gloss_free(Gloss *gloss);

/* `line` must last until it is written. */
void gloss_read(Gloss *gloss, Span line);
/* Says which words are foreign from the dictionary alone, which was opened to tell the languages apart. */
void gloss_guess(Gloss *gloss);
/* Proposes an edit for the word at `word` or for a phrase around it, or notes a miss. Words are taken in order, and it
 * returns the next one to take. */
int gloss_look_up(Gloss *gloss, int word);
/* Proposes a match that the caller found for these words, which follow those of the last edit. */
void gloss_propose(Gloss *gloss, int first_word, int words, const Match *match);
/* Appends the line with its edits. Every other byte is kept. */
void gloss_write(Gloss *gloss, Buffer *out);

/* All four steps, for when there is no model to ask. Returns the number of edits. */
int gloss_line(Gloss *gloss, Span line, Buffer *out);
