/* Subword sampling and BPE dropout for text that is already cut, as that of shards is. */
#pragma once

#include "core/base/random.h"
#include "tokenizers/codec.h"

typedef struct SubwordSampler SubwordSampler;

/* Whether these settings make the tokenizer sample. As in OpenNMT-py, BPE codes need an `alpha`, and SentencePiece an
 * `nbest` other than 0 and 1. tokenizers/piece_sampling.h has their meaning. */
bool subword_sampling_applies(const Tokenizer *tokenizer, int nbest, double alpha);

/* NULL if it does not sample. The codec must outlive it. For one thread at a time. */
SubwordSampler *subword_sampler_create(const Codec *codec, Side side, int nbest, double alpha);
void subword_sampler_free(SubwordSampler *sampler);

/* Appends pieces, all of which the vocabulary has, that spell the same text as `pieces` do. */
void subword_sampler_draw(SubwordSampler *sampler, Span pieces, Random *random, Buffer *result);
