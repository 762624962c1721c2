/* An attempt is one search for a sentence's translation. This finds the requirements on that translation, and chooses
 * how the model is to read each of them in the first attempt and in the second. */
#pragma once

#include "models/translate/protection/numbers.h"
#include "models/translate/protection/protection.h"
#include "models/translate/protection/truecase.h"
#include "models/translate/terms/rare_words.h"
#include "models/translate/terms/terms.h"

/* In a sentence with more, the rest of them become one verbatim range. This bounds the time that a sentence takes. */
enum { MAX_REQUIREMENTS = 1000 };

/* What it points to must outlive the attempt. */
typedef struct AttemptInput {
    Span text;
    const Requirement *spans; /* the segment's that lie in the sentence; their targets point into `text` */
    int span_count;
    bool is_unreadable; /* and so to be copied */
    Span forced;        /* the user's target prefix, or empty */
    const NumberStyle *styles[SIDE_COUNT];
    size_t offset;                 /* of `text` in the segment's */
    const Glossary *glossaries[2]; /* either may be NULL; the first one's terms go first */
    RareWords *rare_words;         /* or NULL */
} AttemptInput;

/* Zero it once, and reuse it. */
typedef struct Attempt {
    const Protection *protection;
    AttemptInput input;
    ByteRange body; /* the text without its language tag */
    Requirements requirements;
    Numbers numbers; /* the source's, in order. Each that is in no word has a requirement. */
    bool is_copy;    /* nothing is left to translate, so there is no search */
    Casing casing;
    bool in_capitals;    /* the translation is to be written so */
    bool avoids_unknown; /* the translation may have no <unk>: the model has subwords, and the source has none */
    bool wrote_unknown;  /* the first search's best hypothesis had one all the same, so the second bans it */
    WordForms forms;
    RareText rare;
    bool is_retry; /* this is the second attempt */

    char mask_letter;  /* with which every mask begins */
    EditedText source; /* from the sentence to what the model reads. Without replacements, those are the same. */
    EditedText forced; /* the same for input.forced */
} Attempt;

/* Finds the requirements, and prepares the first attempt. */
void attempt_start(Attempt *attempt, const Protection *protection, const AttemptInput *input);
/* Prepares the second, for the requirements that have failed. Returns false if there is nothing else to try. */
bool attempt_next(Attempt *attempt, bool has_constraints);
void attempt_free(Attempt *attempt);
