/* Classifies a corpus as sentences, longer passages or not prose, from a bounded, uniform sample of its lines. */
#pragma once

#include "tokenizers/codec.h"

enum { SAMPLED_LINES = 256 };

/* Zero is empty. Each line hashes to a slot by its position, and a slot keeps the line with the highest hash. */
typedef struct LineSample {
    uint64_t offered;
    uint64_t hashes[SAMPLED_LINES];
    Buffer lines[SAMPLED_LINES];
} LineSample;

/* `text` holds `count` lines of valid UTF-8, each ending with a NUL. Only those with the status PAIR_KEPT are
 * sampled. */
void line_sample_add(LineSample *sample, Span text, const uint8_t *statuses, int count);
/* LINES_SENTENCES, unless the sample clearly shows another kind. */
LineKind line_sample_kind(const LineSample *sample);
void line_sample_free(LineSample *sample);
