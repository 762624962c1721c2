/* Streams corpora through the lexicons, on all threads: tokenises, filters, counts, and packs frames. */
#pragma once

#include "data/preprocess/lexicon.h"
#include "data/shards/writer.h"

typedef struct Ingest Ingest;

/* Without a writer it only counts. */
Ingest *ingest_open(const TextRules rules[SIDE_COUNT], DatasetWriter *writer, int64_t shard_size, int threads,
                    Error *err);
void ingest_close(Ingest *ingest);
Lexicon *ingest_lexicon(Ingest *ingest, Side side);

/* What became of one corpus. A dropped pair counts under its first reason. */
typedef struct CorpusReport {
    int64_t pairs, kept, empty, too_long[SIDE_COUNT];
    int64_t truncated;       /* kept pairs that reached the truncation on either side */
    int64_t with_source;     /* kept pairs whose source is not empty */
    int64_t first_empty;     /* its line */
    int longest[SIDE_COUNT]; /* of the kept sentences, in tokens */
    uint64_t text_hash, content_hash;
} CorpusReport;

/* With a positive `sample`, it stops at the first kept pair from that line on, as OpenNMT-py's build_vocab does. */
bool ingest_corpus(Ingest *ingest, const CorpusText *corpus, int64_t sample, CorpusReport *report, Error *err);
void corpus_report_log(const CorpusReport *report, const CorpusText *corpus);
