/* The options for reading and filtering a corpus, shared by clean, preprocess and data blocks. */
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

/* The training text, as clean and preprocess name it. */
typedef struct TrainingFiles {
    StringList sides[SIDE_COUNT], tsv, any_format;
    const char *language[SIDE_COUNT]; /* each command has its own rows for these */
} TrainingFiles;

extern const Option training_file_options[], layout_options[], filter_options[];

#define REJECTED_HELP "a TSV or CSV file for each pair that cleaning drops, with its reason, file and line"

/* The groups that fill a CorpusOptions at `offset` in a command's settings. */
/* clang-format off */
#define READING_GROUPS(offset) \
    {"Reading", read_options, (offset) + offsetof(CorpusOptions, reading)}, \
    {"Layout", layout_options, offset}
#define CORPUS_GROUPS(offset) READING_GROUPS(offset), {"Filters", filter_options, offset}
/* clang-format on */

/* Checks the options, and gives the number of corpora. The files of -train_corpus are one, unless `separate`. */
bool training_files_count(const TrainingFiles *files, bool separate, int *count, Error *err);
/* Sets the files of one of those. */
void training_files_describe(const TrainingFiles *files, int index, int count, CorpusText *corpus);

/* For cleaning, where a line that cannot be read is one more bad pair, unless the user said otherwise. */
void corpus_options_skip_bad_lines(CorpusOptions *options, const Arguments *arguments);
/* Sets how the corpora are read. Their paths are set. */
bool corpus_options_apply_layout(const CorpusOptions *options, const Arguments *arguments, CorpusText *corpora,
                                 int count, Error *err);
/* The same, and completes the job and its corpora. */
bool corpus_options_apply(const CorpusOptions *options, const Arguments *arguments, CorpusText *corpora,
                          PreprocessJob *job, Error *err);
/* The first of these options that the user gave, or NULL. -skip_corpus_checks does not count: it applies to shards too.
 */
const char *corpus_options_given(const Arguments *arguments);
