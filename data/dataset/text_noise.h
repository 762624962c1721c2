/* Text noise teaches a model what a clean corpus lacks: capitals, title case, missing stops, typos, several sentences
 * on a line, and spans to copy. It is the first step of the augmentation stage. A pair that is drawn is decoded, edited
 * (text_edits.h) and encoded again, and the result depends only on its input and its key.
 *
 * Prefixes and leading tags stay as they are. A pair with any other tag, placeholder or <unk> is not changed at all. */
#pragma once

#include "data/dataset/augment.h"

/* Whether both sides have a SentencePiece model, without which there is no text noise. */
bool text_noise_applies(const Codec *codec);
/* Whether it applies, and the codec's training text was prose that no tokeniser had prepared. */
bool text_noise_suits(const Codec *codec);

typedef struct TextNoise TextNoise;

/* NULL if there is nothing to do. The codec must outlive it. For one thread at a time. */
TextNoise *text_noise_create(const TextNoiseConfig *config, const Codec *codec);
void text_noise_free(TextNoise *noise);

typedef struct TextNoiseInput {
    AugmentedSentence pair[SIDE_COUNT];
    AugmentedSentence next[SIDE_COUNT]; /* the pair that may be joined to it, or zero */
    int longest[SIDE_COUNT];            /* in tokens; a pair that would be longer is not changed */
    Side read;                          /* the side that the model will read: the source, unless the two are swapped */
} TextNoiseInput;

/* Returns whether it has filled `result`, which lasts until the next call. */
bool text_noise_apply(TextNoise *noise, const TextNoiseInput *input, uint64_t key,
                      AugmentedSentence result[SIDE_COUNT]);
