/* The random changes that are made to training pairs. */
#pragma once

#include "tokenizers/batch.h"

#include <stdbool.h>

#define MASK_TOKEN "<mask>"

enum { MAX_SUBWORD_NBEST = 512 };

/* In the order in which they are made. */
typedef enum Augmentation { AUGMENT_SUBWORDS, AUGMENT_SWITCHOUT, AUGMENT_TOKENDROP, AUGMENT_TOKENMASK } Augmentation;

/* Of a sentence's n tokens it changes k < n, with a probability that is proportional to exp(-k * temperature). */
typedef struct TokenNoise {
    bool on;
    double temperature;
} TokenNoise;

/* The share of the pairs for which each kind of text noise (text_noise.h) is drawn. */
typedef struct TextNoiseConfig {
    double uppercase, titlecase, drop_stop, typo, join, copy;
} TextNoiseConfig;

static inline bool text_noise_is_set(const TextNoiseConfig *config)
{
    return config->uppercase + config->titlecase + config->drop_stop + config->typo + config->join + config->copy > 0;
}

/* Zero is none, and a setting that has no effect is zero. */
typedef struct AugmentConfig {
    int subword_nbest[SIDE_COUNT]; /* as in tokenizers/subword_sampler.h */
    double subword_alpha[SIDE_COUNT];
    TokenNoise switchout; /* replaces tokens of both sides by random ones */
    TokenNoise tokendrop; /* removes tokens of both sides */
    TokenNoise tokenmask; /* replaces source tokens by MASK_TOKEN, or by <unk> if the vocabulary lacks that */
    TextNoiseConfig text; /* comes first, and no corpus is spared it */
    /* Swaps the sides of half the pairs, after the text noise. The codec has one vocabulary. This is no setting of a
     * run: the trainer sets it for the steps that -both_directions covers. */
    bool swap_sides;
} AugmentConfig;

static inline bool augment_config_is_set(const AugmentConfig *config)
{
    return config->subword_nbest[SOURCE] || config->subword_nbest[TARGET] || config->subword_alpha[SOURCE] > 0 ||
           config->subword_alpha[TARGET] > 0 || config->switchout.on || config->tokendrop.on || config->tokenmask.on ||
           text_noise_is_set(&config->text);
}
