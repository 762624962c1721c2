/* A window is as much of a data set as is in memory at once. Its pairs depend on the seed and on its number alone, so
 * any window can be loaded at once, and whatever the batch size. */
#pragma once

#include "data/dataset/dataset.h"

typedef enum Reading {
    READ_ENDLESSLY,  /* the training corpora, shuffled and mixed by weight */
    READ_ONCE,       /* each of them once, shuffled */
    READ_VALIDATION, /* in order */
} Reading;

typedef struct WindowSource WindowSource;

/* Fails if there is nothing to train on, or if `codec` would not have cut the text as the shards have it. */
WindowSource *windows_open(const Dataset *dataset, const Codec *codec, Reading reading, uint64_t seed, Error *err);
void windows_close(WindowSource *source);
int64_t windows_count(const WindowSource *source);

/* The count of an endless reading, and low enough that no position in a corpus overflows. */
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

bool window_load(Window *window, const WindowSource *source, int64_t number, Error *err);
void window_free(Window *window);
