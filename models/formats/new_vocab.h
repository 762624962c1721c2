/* A model with other vocabularies than its file has. The rows of its embeddings and output layer follow their tokens.
 * A new token's row starts near the rows of its translations and its letters. */
#pragma once

#include "models/formats/model_file.h"

/* Takes the vocabularies and tokenizers of `wanted`, and its word-alignment statistics for the translations. `copies`
 * has pairs of tokens between spaces: a new one, then the old one whose row it starts with. The result has no training
 * state. It takes over `base`, also on failure. */
ModelFile *model_file_with_vocabs(ModelFile *base, const Codec *wanted, Span copies, Error *err);
