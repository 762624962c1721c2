/* The augmentation stage, between shards and batches. It runs as a shuffle window is loaded, so batches are planned by
 * the new lengths. A pair's result depends only on its ids and on the key that it is given. Text noise (text_noise.h)
 * comes before the changes to tokens that are made here.
 *
 * It never changes, removes or inserts a prefix, a prompt, a language token, a tag or a special token. */
#pragma once

#include "data/dataset/augment_config.h"
#include "tokenizers/codec.h"

typedef struct Augmenter Augmenter;

/* NULL if the config is NULL or has nothing to do. The codec must outlive it. For one thread at a time. */
Augmenter *augmenter_create(const AugmentConfig *config, const Codec *codec);
void augmenter_free(Augmenter *augmenter);

typedef struct AugmentedSentence {
    const int32_t *ids;
    int length;
    int prefix; /* this many tokens at its start stay as they are */
} AugmentedSentence;

/* The length of the longest of the codec's prompts that the sentence begins with, or 0. */
int augmenter_prompt_length(const Augmenter *augmenter, Side side, AugmentedSentence sentence);

/* Replaces the pair with one that lasts until the next call. No sentence becomes empty. `spared` has a bit for each
 * Augmentation that is not to be made. */
void augment_pair(Augmenter *augmenter, AugmentedSentence pair[SIDE_COUNT], unsigned spared, uint64_t key);
