/* Word-alignment statistics (a lexical translation table): for each source token, its likeliest target tokens. The
 * table is plain bytes, used in place, and any bytes are safe to read. docs/development/formats/shards.md has the
 * layout. */
#pragma once

#include "core/base/bytes.h"
#include "tokenizers/batch.h"

/* Only ids below these limits have statistics. Higher ones are too rare. */
enum { STATISTICS_SOURCES = 1 << 17, STATISTICS_TARGETS = 1 << 24 };
enum { STATISTICS_ROW_BYTES = 32, MAX_STATISTICS_BYTES = STATISTICS_SOURCES * STATISTICS_ROW_BYTES };

/* Trains IBM Model 1 and appends the table. Time and memory grow with the sum of source length x target length. */
void statistics_learn(const Batch *pairs, Buffer *statistics);

bool statistics_know(Span statistics, int32_t source);
/* The probability that `source` becomes `target`, or 0 if that is not among its likeliest. */
float statistics_probability(Span statistics, int32_t source, int32_t target);

typedef struct TokenTranslation {
    int32_t target;
    float probability;
} TokenTranslation;

/* The source token's likeliest translation for rank 0, and so on. False if it has no more. */
bool statistics_translation(Span statistics, int32_t source, int rank, TokenTranslation *translation);
