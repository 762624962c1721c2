/* The description of one preprocessing job: its corpora, text rules, vocabulary rules and filters. */
#pragma once

#include "data/corpus/corpus.h"
#include "data/corpus/filters.h"
#include "data/corpus/vocab_rules.h"
#include "data/dataset/manifest.h"

/* What to do about a data set that is already under the prefix. */
typedef enum Replacement {
    REPLACE_NEVER,   /* keep or repair it if it was made from the same text and options, or else fail */
    REPLACE_CHANGED, /* the same in that case, and replace it otherwise */
    REPLACE_ALWAYS,
} Replacement;

typedef struct PreprocessJob {
    const char *prefix;
    const CorpusText *corpora; /* at most one is for validation */
    int corpus_count;
    TextRules rules[SIDE_COUNT];
    int subword_size; /* if positive, the tokenizers are trained, and one serves both sides of a shared vocabulary */
    uint64_t seed;
    VocabRules vocab;
    const Codec *given;   /* if set, its vocabularies are used as they are */
    VocabOrigin origin;   /* of those */
    const Codec *trained; /* if set, that of the model to be trained further, which the text is checked against */
    int64_t shard_size;   /* in lines of input; 0 for one shard a corpus */
    int threads;
    Replacement replacement;
    Filters filters;
} PreprocessJob;
