/* The multithreaded preprocessing pipeline: reads, tokenises, filters, counts and compresses a corpus. */
#pragma once

#include "data/corpus/job.h"
#include "data/corpus/report.h"
#include "data/corpus/token_table.h"
#include "data/dataset/writer.h"

typedef struct Ingest Ingest;

/* `rules` are the job's, with any tokenizers that it had to learn. Without a writer it only counts. */
Ingest *ingest_open(const PreprocessJob *job, const TextRules rules[SIDE_COUNT], DatasetWriter *writer, Error *err);
void ingest_close(Ingest *ingest);
DEFINE_AUTO_PTR(Ingest, ingest_close)
/* Keeps the validation set's pairs out of the training corpora. It is then read from `stored`, which must last. */
void ingest_hold_out(Ingest *ingest, const StoredCorpus *stored);
TokenTable *ingest_token_table(Ingest *ingest, Side side);

/* With a positive `sample`, it stops at the first kept pair from that line on, as OpenNMT-py's build_vocab does. */
bool ingest_corpus(Ingest *ingest, const CorpusText *corpus, int64_t sample, CorpusReport *report, Error *err);
