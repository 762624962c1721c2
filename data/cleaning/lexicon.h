/* Which tokens translate which, by IBM Model 1 in both directions, and what it says about a pair. Two tokens are linked
 * if either is a likely translation of the other, or if they are the same. */
#pragma once

#include "data/cleaning/sentence.h"
#include "tokenizers/batch.h"

typedef struct Lexicon {
    int32_t id_limit;
    struct LexiconEntry *entries[SIDE_COUNT]; /* by id */
} Lexicon;

/* One side's tokens, in order. */
typedef struct TokenEvidence {
    float gain[MAX_TOKENS];  /* for a linked token, the log of how much likelier its partner is than by chance */
    float loss[MAX_TOKENS];  /* for another, the negative log of the chance that it lacks a link in a translation */
    int partner[MAX_TOKENS]; /* of a linked token */
    int unknown;             /* words that training never had */
} TokenEvidence;

/* For each id, its token's position in a sentence plus one. It is all zeros between uses. */
typedef struct Positions {
    int16_t *of[SIDE_COUNT];
} Positions;

/* Both sides share the ids, which are below `id_limit`. */
void lexicon_learn(Lexicon *lexicon, const Batch *pairs, int32_t id_limit);
void lexicon_free(Lexicon *lexicon);
/* `positions` starts zeroed, and serves one thread and one id limit. */
void lexicon_link(const Lexicon *lexicon, const Sentence pair[SIDE_COUNT], Positions *positions,
                  TokenEvidence evidence[SIDE_COUNT]);
void positions_free(Positions *positions);
