/* Small models of every kind, and sentences for them. */
#pragma once

#include "core/base/random.h"
#include "models/network/model.h"

enum { WORDS = 13, PAD_ID = 1, END_ID = 3, FIRST_WORD = 4, VARIANTS = 18, FIRST_T5 = 6, FIRST_LSTM = 10 };

const char *variant_name(int variant);
/* Declared only. Dropout is on. */
Model *variant_declare(int variant);
/* With seeded weights, ready to run. NULL if the device is out of memory. */
Model *variant_try(int variant, Device *device, DataType precision, bool trainable, Error *err);
Model *variant_create(int variant, Device *device, DataType precision, bool trainable);

enum { MOST_SENTENCES = 160, MOST_TOKENS = 4000 };

/* Zero is empty. */
typedef struct Text {
    int count;
    int32_t ids[MOST_TOKENS], offsets[MOST_SENTENCES + 1];
} Text;

int32_t random_word(Random *random);
void text_add(Text *text, const int32_t *ids, int length);
void text_add_random(Text *text, Random *random, int length);
void text_add_from(Text *text, const Text *from, int sentence);
Sentences text_sentences(const Text *text);

typedef struct Pairs {
    Text side[SIDE_COUNT];
} Pairs;

/* Sources have 1 to `longest` words, and targets one fewer. */
Pairs random_pairs(uint64_t seed, int count, int longest);
Batch pairs_batch(const Pairs *pairs);
