/* Counts and logs how many of a corpus's pairs were kept, and why the others were dropped. */
#pragma once

#include "data/corpus/corpus.h"
#include "data/corpus/filters.h"

/* If several reasons apply, the first counts. */
typedef enum PairStatus {
    PAIR_KEPT,
    PAIR_BAD_LINE,
    PAIR_EMPTY,
    PAIR_LONG_SOURCE,
    PAIR_LONG_TARGET,
    PAIR_LENGTH_RATIO,
    PAIR_IN_VALIDATION,
    PAIR_DUPLICATE,
    PAIR_STATUS_COUNT
} PairStatus;

typedef struct CorpusReport {
    int64_t pairs, count[PAIR_STATUS_COUNT], first_line[PAIR_STATUS_COUNT];
    int64_t truncated;       /* kept pairs that reached the truncation on either side */
    int64_t with_source;     /* kept pairs whose source is not empty */
    int64_t blank;           /* dropped pairs with no word on either side */
    int longest[SIDE_COUNT]; /* of the kept sentences, in tokens */
    uint64_t text_hash, content_hash;
} CorpusReport;

/* `part` comes after the pairs that `total` has. */
void corpus_report_add(CorpusReport *total, const CorpusReport *part);
/* Logs it. Fails if nothing is left, or if most pairs were dropped for a reason that the user did not choose. */
bool corpus_report_check(const CorpusReport *report, const CorpusText *corpus, const Filters *filters, Error *err);
