/* Builds a model's vocabulary from token counts or a vocabulary file, with the same ids as OpenNMT-py. */
#pragma once

#include "core/io/file.h"
#include "data/corpus/counter.h"
#include "tokenizers/batch.h"

/* OpenNMT-py 1.2 breaks ties by spelling, leaves the special tokens out of the size, and gives a source only two of
 * them. 3.5 breaks ties by first occurrence, counts the special tokens, and puts all four on both sides. */
typedef enum VocabStyle { STYLE_V1, STYLE_V3 } VocabStyle;

typedef struct VocabRules {
    VocabStyle style;
    bool shared; /* then the source's size and frequency hold */
    int multiple;
    int size[SIDE_COUNT], min_frequency[SIDE_COUNT];
    const char *path[SIDE_COUNT];     /* a file that takes the place of the counts, or NULL */
    const char *encoding[SIDE_COUNT]; /* of those files, as in ReadOptions */
    const char *specials[SIDE_COUNT]; /* more special tokens, between spaces, or NULL */
} VocabRules;

/* Reads one side's vocabulary file, with artificial counts that preserve its order. */
bool vocab_file_read(const VocabRules *rules, Side side, Counter *counter, Error *err);
/* Normalises the tokens to NFC, like the corpus. If two become equal, the higher count is kept. */
void vocab_list_normalize(Counter *counter);
/* One "token<TAB>count" line for each token, commonest first. */
bool vocab_file_write(const Counter *counter, OutputFile *file, Error *err);

/* `required` holds tokens, between spaces, that join the special ones. */
Vocab *vocab_build(const VocabRules *rules, Side side, const Counter *counter, Span required);
/* Of both sides' counts together. */
Vocab *vocab_build_shared(const VocabRules *rules, const Counter *source, const Counter *target, Span required);
