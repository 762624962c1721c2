/* OpenNMT-py 3.x's transforms, as build_vocab, train and translate name them. */
#pragma once

#include "cmd/options/option.h"
#include "tokenizers/codec.h"

typedef enum Transform {
    TRANSFORM_FILTER_TOO_LONG,
    TRANSFORM_SENTENCEPIECE,
    TRANSFORM_BPE,
    TRANSFORM_PREFIX,
    TRANSFORM_ONMT_TOKENIZE,
    TRANSFORM_SWITCHOUT, /* this and the rest are noise, which only training adds */
    TRANSFORM_TOKENDROP,
    TRANSFORM_TOKENMASK,
    TRANSFORM_COUNT
} Transform;

typedef struct TransformOptions {
    IntList transforms;
    const char *subword_model[SIDE_COUNT];
    const char *prefix[SIDE_COUNT];
    int subword_type[SIDE_COUNT]; /* OnmtSubwords */
    const ConfigNode *onmt_kwargs[SIDE_COUNT];
    int subword_nbest[SIDE_COUNT], both_nbest;
    double subword_alpha[SIDE_COUNT], both_alpha;
} TransformOptions;

/* It lacks -tgt_prefix, which is a flag in 1.2's translate; a command that takes it as text fills prefix[TARGET]. */
extern const Option transform_options[];

/* Returns a copy of a model's codec with the named tokenizers and prefixes. If it has a tokenizer, they must match. */
Codec *transforms_apply(const TransformOptions *options, const Codec *codec, Error *err);

/* Parses a transform's name. Fails for one that ferry lacks. */
bool transform_parse(const char *name, int *transform, Error *err);
/* The index of `transform` in the list, or the list's length if it is absent. */
int transforms_find(IntList transforms, Transform transform);
/* The same for sentencepiece, bpe or onmt_tokenize, whichever is first. */
int transforms_find_subwords(IntList transforms);
/* The tokenizer that the list names, or NULL. With `shared`, the target gets the source's. */
bool transforms_load(const TransformOptions *options, IntList transforms, Side side, bool shared, Tokenizer **tokenizer,
                     Error *err);
/* Appends the tokens of a prefix. It is split into subwords only if the list puts it before the tokenizer. */
void transforms_tokenize_prefix(IntList transforms, const Tokenizer *tokenizer, const char *prefix, Buffer *tokens);
