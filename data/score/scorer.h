/* Counts what BLEU and chrF need, a sentence at a time, in memory that does not grow with the corpus. */
#pragma once

#include "core/bytes.h"
#include "data/score/metrics.h"

/* How BLEU finds words. chrF reads characters and needs neither. */
typedef enum ScoreTokenizer { SCORE_13A, SCORE_WHITESPACE } ScoreTokenizer;

typedef struct Scorer Scorer;

Scorer *scorer_create(ScoreTokenizer tokenizer, bool lowercase);
void scorer_free(Scorer *scorer);

/* Each text is one line of valid UTF-8. There is at least one reference. */
void scorer_add(Scorer *scorer, Span prediction, const Span *references, int reference_count);

const BleuCounts *scorer_bleu_counts(const Scorer *scorer);
const ChrfCounts *scorer_chrf_counts(const Scorer *scorer);
