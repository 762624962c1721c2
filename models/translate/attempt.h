/* An attempt at one sentence: the requirements on its translation, and the text that the model reads to meet them. */
#pragma once

#include "models/translate/numbers.h"
#include "models/translate/protection.h"
#include "models/translate/rare_words.h"
#include "models/translate/terms.h"

/* In a sentence with more, the rest of them become one verbatim range. This bounds the time that a sentence takes. */
enum { MAX_REQUIREMENTS = 1000 };

/* What it points to must outlive the attempt. */
typedef struct AttemptInput {
    Span text;
    const Requirement *spans; /* the segment's that lie in the sentence; their targets point into `text` */
    int span_count;
    bool is_unreadable; /* and so to be copied */
    Span forced;        /* the beginning of the translation, or empty */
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
    bool in_capitals;
    bool avoids_unknown; /* the translation may have no <unk>: the model has subwords, and the source has none */
    bool wrote_unknown;  /* the first search's best hypothesis had one all the same, so the second bans it */
    WordForms forms;
    RareText rare;
    int round; /* 0 for the first */

    char mask_letter; /* a mask is this, and then 1 + the index of its requirement */
    Rewriter source;  /* from the sentence to what the model reads. Without replacements, those are the same. */
    Rewriter forced;  /* the same for input.forced */
} Attempt;

/* Finds the requirements, and prepares the first attempt. */
void attempt_start(Attempt *attempt, const Protection *protection, const AttemptInput *input);
/* Prepares another, for the requirements that have failed. Returns false if there is nothing else to try. */
bool attempt_next(Attempt *attempt, bool has_constraints);
void attempt_free(Attempt *attempt);
