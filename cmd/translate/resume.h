/* What `translate` saves beside its unfinished output, so that a resumed run ends with the bytes of an unbroken run. */
#pragma once

#include "cmd/options/option.h"
#include "cmd/translate/report.h"
#include "data/dictionary/word_counts.h"

typedef struct ResumeState {
    Counts counts;
    uint64_t input_hash; /* of the lines that are done */
    int64_t seed;        /* the one given, or drawn */
    Span option_hashes;
    Span misses; /* for word_counts_decode; its data is NULL where a run had no -report */
    Span review; /* likewise, for review_list_decode and -review */
} ResumeState;

/* `misses` and `review`, which may be NULL, take the place of the state's own. */
void resume_state_encode(const ResumeState *state, const WordCounts *misses, const ReviewList *review, Buffer *bytes);
/* Empty bytes give a zero state. The spans point into `bytes`. */
bool resume_state_decode(Span bytes, ResumeState *state, Error *err);

/* Appends all that decides the output, but for the input: by option, a hash of its value or of its file's contents. */
void option_hashes_write(const Arguments *arguments, uint64_t model_identity, Buffer *option_hashes);
/* The name of an option that differs, or an empty span. */
Span option_hashes_difference(Span first, Span second);
