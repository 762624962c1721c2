/* A data set's manifest, the vocabulary file P.vocab.zst. It lists the shards and is written last, so a data set is
 * complete once it exists. */
#pragma once

#include "data/dataset/shard.h"
#include "tokenizers/codec.h"

#define MANIFEST_SUFFIX ".vocab.zst"
/* While one data set replaces another, the older one's shards carry this suffix, and are still found. */
#define BACKUP_SUFFIX ".old"

enum { MAX_CORPUS_WEIGHT = 100000 };

typedef struct ManifestCorpus {
    char *id; /* may be empty */
    bool validation;
    int weight;
    int shard_count;
    ShardDigest *shards;
} ManifestCorpus;

/* For vocabularies that are a model's, changed by -trim_vocab or -update_vocab. Zero for any others. */
typedef struct VocabOrigin {
    uint64_t hash; /* codec_vocab_hash of the model's */
    Buffer copies; /* pairs of tokens, each followed by a space: a new one, then the one whose row it starts with */
} VocabOrigin;

typedef struct Manifest {
    Codec *codec;
    VocabOrigin origin;
    Buffer types[SIDE_COUNT]; /* every token that the shards use, by id, each followed by a space */
    ManifestCorpus *corpora;
    int corpus_count;
    uint64_t content_hash;            /* of the training frames and their types */
    uint64_t options_hash, text_hash; /* of the options and the text that it was made from */
    uint64_t statistics_checksum;     /* of P.align.zst, or 0 if the data set has none */
} Manifest;

bool manifest_read(Manifest *manifest, const char *path, Error *err);
bool manifest_write(const Manifest *manifest, OutputFile *file, Error *err);
void manifest_free(Manifest *manifest);

/* Whether it is free of control characters. */
bool corpus_id_is_valid(Span id);
/* "train", "train_ID" or "valid", and "P.train.N.zst"; both to be freed. An id that no file name can hold, such as a
 * URL, is replaced by its hash. */
char *manifest_corpus_name(const ManifestCorpus *corpus);
char *manifest_shard_path(const char *prefix, const ManifestCorpus *corpus, int number);
