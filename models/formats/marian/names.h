/* What `transformers` calls the tensors of a Marian model. */
#pragma once

#define MARIAN_SHARED "model.shared.weight"
#define MARIAN_SOURCE_TABLE "model.encoder.embed_tokens.weight"
#define MARIAN_TARGET_TABLE "model.decoder.embed_tokens.weight"
#define MARIAN_SOURCE_POSITIONS "model.encoder.embed_positions.weight"
#define MARIAN_TARGET_POSITIONS "model.decoder.embed_positions.weight"
#define MARIAN_OUTPUT "lm_head.weight"
#define MARIAN_OUTPUT_BIAS "final_logits_bias" /* [1, words] */

/* The name, to be freed, for a tensor of a post-norm checkpoint. */
char *marian_name(const char *own_name);
