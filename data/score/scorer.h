/* Accumulates the n-gram counts for BLEU and chrF, a sentence at a time, in memory that does not grow with the
 * corpus unless each sentence's counts are kept. */
#pragma once

#include "core/base/bytes.h"
#include "data/score/metrics.h"

/* How BLEU finds words; chrF reads characters. SCORE_AUTO chooses by the script of the references. */
typedef enum ScoreTokenizer {
    SCORE_13A,
    SCORE_ZH,
    SCORE_CHAR,
    SCORE_INTL,
    SCORE_WHITESPACE,
    SCORE_AUTO
} ScoreTokenizer;

typedef struct Scorer Scorer;

Scorer *scorer_create(ScoreTokenizer tokenizer, bool lowercase);
void scorer_free(Scorer *scorer);
DEFINE_AUTO_PTR(Scorer, scorer_free)

/* Before the first sentence: keeps the counts of each, for scorer_sentence_counts. */
void scorer_keep_sentences(Scorer *scorer);
/* Each text is one line of valid UTF-8. There is at least one reference. */
void scorer_add(Scorer *scorer, Span prediction, const Span *references, int reference_count);

/* The one that was asked for, or that SCORE_AUTO chooses for the references so far. */
ScoreTokenizer scorer_tokenizer(const Scorer *scorer);
/* sacreBLEU's name for it. */
const char *scorer_tokenizer_name(const Scorer *scorer);
const BleuCounts *scorer_bleu_counts(const Scorer *scorer);
const ChrfCounts *scorer_chrf_counts(const Scorer *scorer);
const ScoreCounts *scorer_sentence_counts(const Scorer *scorer);
