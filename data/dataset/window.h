/* A shuffle window is the part of a data set that is in memory at one time. Its pairs depend only on the seed and its
 * number, not on the batch size, so resuming loads it directly. */
#pragma once

#include "data/dataset/augment_config.h"
#include "data/dataset/dataset.h"

typedef enum ReadMode {
    READ_ENDLESSLY,  /* the training corpora, shuffled and mixed by weight */
    READ_ONCE,       /* each of them once, shuffled */
    READ_VALIDATION, /* in order */
} ReadMode;

typedef struct WindowSource WindowSource;

/* Fails if there is nothing to train on, or if `codec` tokenises differently from the one that made the shards.
 * `augment` is optional. */
WindowSource *windows_open(const Dataset *dataset, const Codec *codec, const AugmentConfig *augment, ReadMode mode,
                           uint64_t seed, Error *err);
void windows_close(WindowSource *source);
int64_t windows_count(const WindowSource *source);

/* The number of windows under READ_ENDLESSLY. It is low enough that no position in a corpus overflows. */
#define ENDLESS_WINDOWS ((int64_t)1 << 40)

typedef struct Pair {
    size_t start[SIDE_COUNT]; /* in the window's ids */
    int32_t length[SIDE_COUNT];
} Pair;

/* Zero it once, and reuse it. */
typedef struct Window {
    int32_t *ids; /* the codec's */
    Pair *pairs;  /* none has an empty source */
    size_t id_count, id_capacity, pair_count, pair_capacity;
    Buffer frame;
} Window;

/* One thread at a time for each source. */
bool window_load(Window *window, const WindowSource *source, int64_t number, Error *err);
void window_free(Window *window);
