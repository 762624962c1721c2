/* A character trigram model of one side of a corpus. Counts are hashed into a table of fixed size. */
#pragma once

#include "data/cleaning/sentence.h"

/* Zero is empty. */
typedef struct CharacterModel {
    uint32_t *counts;
    uint64_t total;
} CharacterModel;

/* Costs, as negative log-probabilities. */
typedef struct CharacterCosts {
    float mean;  /* of a character */
    float start; /* of the first two */
    float end;   /* of ending where the sentence does */
} CharacterCosts;

void character_model_add(CharacterModel *model, const Sentence *sentence);
/* The model has had at least one sentence. */
CharacterCosts character_model_score(const CharacterModel *model, const Sentence *sentence);
void character_model_free(CharacterModel *model);
