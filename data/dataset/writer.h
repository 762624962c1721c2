/* Writes a data set. An older one under the same prefix stays usable until the new one is complete. */
#pragma once

#include "data/alignment/sample.h"
#include "data/dataset/manifest.h"

/* Set the prefix and zero the rest. The writer lists the corpora in `manifest`, and the caller fills in the rest. */
typedef struct DatasetWriter {
    const char *prefix;
    Manifest manifest;
    ShardWriter shard; /* the open one, if it has a file */
    PairSample sample; /* of the training pairs: the caller adds to it, and the commit learns from it */
    OutputFile **sealed;
    size_t sealed_count, sealed_capacity;
} DatasetWriter;

void writer_begin_corpus(DatasetWriter *writer, const char *id, bool validation, int weight);
/* Shard numbers start at 0 and rise by one. A frame with no pairs only opens its shard. */
bool writer_add_frame(DatasetWriter *writer, int shard, Span compressed, const Frame *frame, Error *err);
bool writer_end_corpus(DatasetWriter *writer, Error *err);

bool writer_commit(DatasetWriter *writer, Error *err);
/* Removes what was not committed. */
void writer_free(DatasetWriter *writer);
