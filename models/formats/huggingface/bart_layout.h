/* In `transformers`, Marian, M2M-100 and mBART descend from BART, and share its keys and tensor names. */
#pragma once

#include "models/formats/huggingface/family.h"

#define BART_SHARED_TABLE "model.shared.weight"
#define BART_SOURCE_TABLE "model.encoder.embed_tokens.weight"
#define BART_TARGET_TABLE "model.decoder.embed_tokens.weight"
#define BART_SOURCE_POSITIONS "model.encoder.embed_positions.weight"
#define BART_TARGET_POSITIONS "model.decoder.embed_positions.weight"

/* clang-format off */
#define BART_KEYS \
    {"d_model", SPEC(hidden_size)}, \
    {"encoder_layers", SPEC(layers[SOURCE])}, \
    {"decoder_layers", SPEC(layers[TARGET])}, \
    {"encoder_attention_heads", SPEC(heads)}, \
    {"decoder_attention_heads", SPEC(heads)}, \
    {"encoder_ffn_dim", SPEC(feed_forward_size)}, \
    {"decoder_ffn_dim", SPEC(feed_forward_size)}, \
    {"activation_function", SPEC(activation)}, \
    {"scale_embedding", SPEC(unscaled_embeddings), .negated = true}, \
    {"dropout", SPEC(dropout)}, \
    {"attention_dropout", SPEC(attention_dropout)}
/* clang-format on */

extern const NamePart bart_names[];
