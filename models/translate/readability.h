/* Finds text that a model cannot read, for which it would invent a fluent translation: another language or script, or
 * raw text where it was trained on subword pieces. */
#pragma once

#include "tokenizers/encode.h"

/* What a source vocabulary expects. The two kinds of pieces are those of a model that has no tokenizer. */
typedef enum InputKind { INPUT_WORDS, INPUT_RAW, INPUT_SENTENCEPIECE, INPUT_BPE } InputKind;

/* Counts of characters, for a sentence or summed over an input. */
typedef struct Readability {
    int64_t total;
    int64_t unreadable; /* those in sentences that the model cannot read */
} Readability;

static inline void readability_merge(Readability *sum, Readability more)
{
    sum->total += more.total;
    sum->unreadable += more.unreadable;
}

/* Looks through the whole vocabulary. */
InputKind input_kind_of(const Codec *codec);

/* Adds one sentence to `sum`. Returns whether it is certainly unreadable: a few rare words on their own count as
 * unreadable in the sum, but are not certain. */
bool readability_add(Readability *sum, const EncodedLine *sentence, const Codec *codec, InputKind kind);
/* Fails if most of the input is unreadable, unless it is too short to tell. */
bool readability_check(Readability input, InputKind kind, Error *err);
