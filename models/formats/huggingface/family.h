/* A family is an architecture of `transformers`. Its file holds the tables below and its tokenizer, and serves both
 * import and export. To add one, write that file and list it in config.c. */
#pragma once

#include "models/formats/huggingface/folder.h"
#include "models/formats/model_file.h"
#include "models/formats/torch/stored.h"

/* A key of config.json, and the member of the spec that it sets. Consecutive keys for one member must agree. */
typedef struct ConfigKey {
    const char *key;
    Member member;
    bool negated;
} ConfigKey;

/* A flag of config.json for which ferry supports one value. */
typedef struct FixedFlag {
    const char *key;
    bool value;
} FixedFlag;

/* Part of a tensor's name as the network declares it, and as `transformers` has it. The first match counts. */
typedef struct NamePart {
    const char *own, *theirs;
    enum { ANYWHERE, ONLY_IN_DECODER, ONLY_IF_GATED } condition;
} NamePart;

/* Each list ends with {0}. */
typedef struct Family {
    const char *model_types; /* between spaces; an export has the first */
    const char *architecture;
    ModelSpec spec; /* what all its models have, and the defaults of the keys; a size without one is required */
    const ConfigKey *keys;
    const Member *derived; /* the other members of the spec that vary: the functions below set them */
    const FixedFlag *fixed_flags;
    const NamePart *names;
    const char *shared_embeddings; /* the name of a table that encoder and decoder share */
    bool always_shares;            /* they do so even without tie_word_embeddings */
    const char *unused_tensors;    /* optional, between spaces: in published files, and ignored by `transformers` */
    const char *const *tokenizer_files, *const *optional_files;
    int max_length; /* of a sequence, as the published models give it; an export gives the same */

    /* Optional: adds what the keys do not cover to the spec and the search defaults. */
    void (*read_config)(HfFolder *folder, ModelHeader *header);
    /* Gives the vocabularies, the tokenizers and the source's template. NULL if the folder has failed. */
    Codec *(*read_tokenizer)(HfFolder *folder, const ModelSpec *spec);
    /* Writes their files, and adds the vocabulary sizes to `config`. */
    bool (*write_tokenizer)(const ModelHeader *header, const char *folder, json_t *config, Error *err);
    /* Adds what the keys do not cover to `config`. */
    void (*write_config)(const ModelHeader *header, json_t *config);
    /* Optional: settles what only the tensors show. */
    bool (*inspect_tensors)(const TensorTable *tensors, ModelSpec *spec, Error *err);
} Family;
