/* Sentences as ids, packed end to end. */
#pragma once

#include <stdint.h>

typedef enum Side { SOURCE, TARGET, SIDE_COUNT } Side;

static inline const char *side_name(Side side)
{
    return side == SOURCE ? "source" : "target";
}

/* As the names of options have it. */
static inline const char *side_option(Side side)
{
    return side == SOURCE ? "src" : "tgt";
}

/* Sentence i is ids[offsets[i]] to ids[offsets[i + 1] - 1], and offsets[0] is 0. No special token is added here. */
typedef struct Sentences {
    int count;
    const int32_t *ids, *offsets;
} Sentences;

/* Both sides have the same count. No source is empty. */
typedef struct Batch {
    Sentences side[SIDE_COUNT];
} Batch;

static inline int sentence_length(const Sentences *sentences, int index)
{
    return sentences->offsets[index + 1] - sentences->offsets[index];
}

static inline int sentences_tokens(const Sentences *sentences)
{
    return sentences->offsets[sentences->count];
}
