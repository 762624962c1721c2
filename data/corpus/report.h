/* What became of one corpus's pairs. */
#pragma once

#include "data/corpus/corpus.h"
#include "data/corpus/filters.h"

/* A pair that has several faults counts under the first. */
typedef enum Fate {
    FATE_KEPT,
    FATE_FAULTY,
    FATE_EMPTY,
    FATE_LONG_SOURCE,
    FATE_LONG_TARGET,
    FATE_LOPSIDED,
    FATE_HELD_OUT,
    FATE_DUPLICATE,
    FATE_COUNT
} Fate;

typedef struct CorpusReport {
    int64_t pairs, count[FATE_COUNT], first_line[FATE_COUNT];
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
