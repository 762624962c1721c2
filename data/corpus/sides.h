/* Chooses the source and the target among named fields: a table's columns, a JSON object's keys, a translation unit's
 * variants or an archive's members. A name counts if it is the one asked for, means that language, or is a usual word
 * for a side, such as "source". */
#pragma once

#include "tokenizers/batch.h"
#include "tokenizers/vocab.h"

enum { NO_FIELD = -1, MAX_FIELDS = 1024 };

/* The languages of the sides, as a file names them. Empty where it does not. */
typedef struct SideLanguages {
    char name[SIDE_COUNT][32];
} SideLanguages;

/* The choice for one file, whose records may differ in their fields. Set the first four members, and zero the rest. */
typedef struct SideChoice {
    const char *wanted[SIDE_COUNT]; /* may be NULL */
    SideLanguages *found;           /* gets those of the first pair */
    bool ordered;                   /* with nothing else to go by, the source is the one that comes first */
    bool all_languages;             /* every name is a language's, known or not */

    Vocab *seen;               /* the names so far, for messages */
    char *settled[SIDE_COUNT]; /* what an earlier record gave to a side that was not asked for */
    uint64_t last_hash;        /* of the last record's names, and the choice among them */
    int last[SIDE_COUNT];
    bool has_pair; /* some record had both sides */
} SideChoice;

void side_languages_set(SideLanguages *languages, Side side, Span name);
void side_choice_free(SideChoice *choice);
/* Gives each side's index in `names`, or NO_FIELD. Fails, with the names, if the choice is ambiguous. */
bool sides_choose(SideChoice *choice, const Span *names, int count, int chosen[SIDE_COUNT], Error *err);
/* Fails, with the names, if there were some and no record had both sides. */
bool sides_check_found(const SideChoice *choice, Error *err);
/* Whether a table's row names its columns, rather than holding a pair. */
bool sides_are_named(const Span *cells, int count, const char *const wanted[SIDE_COUNT]);
