/* Describes a pair by numbers that mean the same in any corpus: how usual each side's characters are, how the lengths
 * and the punctuation compare, and how well the tokens are linked. */
#pragma once

#include "data/cleaning/character_model.h"
#include "data/cleaning/lexicon.h"
#include "data/cleaning/verdict.h"

/* The source's features come first, then the target's, then the pair's. A side's have among them the mean cost of its
 * characters and the mean gain of its links. */
enum { FEATURE_COST = 1, FEATURE_GAIN = 8, SIDE_FEATURES = 22, FEATURE_COUNT = 2 * SIDE_FEATURES + 4 };

typedef struct Features {
    float values[FEATURE_COUNT];
} Features;

/* What is usual in some pairs. */
typedef struct CorpusModel {
    const Vocab *vocab;
    CharacterModel characters[SIDE_COUNT];
    Lexicon lexicon;
} CorpusModel;

/* One thread's working state. Zero it once, and reuse it. */
typedef struct Workspace {
    Sentence pair[SIDE_COUNT]; /* from workspace_read */
    Positions positions;
} Workspace;

void workspace_read(Workspace *workspace, TextPair pair);
void workspace_free(Workspace *workspace);

/* There is at least one pair. The vocabulary has the tokens of all, and must outlive the model. */
void corpus_model_learn(CorpusModel *model, const Vocab *vocab, const TextPair *pairs, int count);
void corpus_model_free(CorpusModel *model);
/* Of the pair that was read last. */
Features features_of(const CorpusModel *model, Workspace *workspace);
