/* All of a Marian model's folder but its weights, as `transformers` lays it out. */
#pragma once

#include "models/network/spec.h"
#include "tokenizers/codec.h"

#define MARIAN_CONFIG "config.json"
#define MARIAN_GENERATION_CONFIG "generation_config.json"
#define MARIAN_TOKENIZER_CONFIG "tokenizer_config.json"
#define MARIAN_SOURCE_PIECES "source.spm"
#define MARIAN_TARGET_PIECES "target.spm"
#define MARIAN_VOCAB "vocab.json"
#define MARIAN_TARGET_VOCAB "target_vocab.json"
#define MARIAN_SAFETENSORS "model.safetensors"
#define MARIAN_PICKLE "pytorch_model.bin"
#define MARIAN_NO_WEIGHTS                                                                                              \
    "has neither " MARIAN_SAFETENSORS " nor " MARIAN_PICKLE                                                            \
    "; weights in shards, or for another framework, must first be saved as one file by transformers"

/* Their name for PAD_TOKEN. */
#define MARIAN_PAD "<pad>"
/* Begins the token of an id that vocab.json leaves out. No piece has a space. */
#define MARIAN_GAP "<unused "

/* Refuses any but Marian by its name. The message calls the model `name`. */
bool description_check_architecture(const char *path, const char *name, Error *err);
/* Fills `config`, and returns the codec. */
Codec *description_read(const char *path, ModelSpec *config, Error *err);
