/* The options for reading and filtering a corpus, shared by preprocess and data blocks. */
#pragma once

#include "cmd/options/groups/reading.h"
#include "data/corpus/preprocess.h"

typedef struct CorpusOptions {
    ReadOptions reading;
    const char *target_encoding;
    IntList columns;
    TsvLayout tsv;
    Filters filters;
} CorpusOptions;

extern const Option corpus_options[];

/* The groups that fill a CorpusOptions at `offset` in a command's settings. */
/* clang-format off */
#define CORPUS_GROUPS(offset) \
    {"Reading", read_options, (offset) + offsetof(CorpusOptions, reading)}, \
    {"Layout and cleaning", corpus_options, offset}
/* clang-format on */

/* Completes the job and its corpora, whose paths are set. */
bool corpus_options_apply(const CorpusOptions *options, const Arguments *arguments, CorpusText *corpora,
                          PreprocessJob *job, Error *err);
/* The first of these options that the user gave, or NULL. -skip_corpus_checks does not count: it applies to shards too.
 */
const char *corpus_options_given(const Arguments *arguments);
