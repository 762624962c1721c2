/* A bounded, uniform sample of the training pairs, from which word alignments are learnt. */
#pragma once

#include "tokenizers/codec.h"

/* The limit on source length x target length, summed over the pairs. All of Multi30k just fits. */
enum { SAMPLE_CELLS = 6 << 20 };

/* A zeroed struct is an empty sample. */
typedef struct PairSample {
    struct SampledPair *pairs;
    size_t count, capacity;
    Buffer ids; /* as in a frame: each pair's source, then its target */
    int64_t cells, frames;
    int downsamplings;
} PairSample;

/* `ids` are those of one frame. The work is in proportion to what is kept. */
void pair_sample_add_frame(PairSample *sample, const Span ids[SIDE_COUNT]);
/* Appends the statistics of the sample, in the codec's ids. `types` are as in a Manifest. */
void pair_sample_learn(const PairSample *sample, const Buffer types[SIDE_COUNT], const Codec *codec,
                       Buffer *statistics);
void pair_sample_free(PairSample *sample);
