/* Merges the n-best lists of a segment's sentences, which finish in any order, into the n-best list of the segment. */
#pragma once

#include "models/translate/hypothesis.h"
#include "models/translate/sentences.h"

/* Zero it once, and reuse it. */
typedef struct Merger {
    int n_best;
    struct Ranked *ranked; /* [sentences][n_best] */
    int *ranks;
    HypothesisStore added;   /* those of all the sentences, end to end */
    HypothesisStore *merged; /* [n_best] */
    ByteRange *places;       /* [sentences]: once merged, where each lies in the best hypothesis */
    size_t ranked_capacity, rank_capacity, merged_capacity, place_capacity;
} Merger;

void merger_start(Merger *merger, int sentence_count, int n_best);
void merger_free(Merger *merger);

/* Copies the hypothesis. A sentence's ranks are best first. */
void merger_add(Merger *merger, int sentence, int rank, const Hypothesis *hypothesis);
/* Fills `merged` with the n_best combinations of one hypothesis for each sentence whose scores have the highest sums,
 * and the kept text between them. Marks and links then refer to the whole segment. They last until the next
 * merger_start. */
void merger_merge(Merger *merger, const SentenceSplit *split, Hypothesis *merged);
/* That of the sentence's best hypothesis. */
float merger_log_prob(const Merger *merger, int sentence);
