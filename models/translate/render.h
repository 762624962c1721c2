/* From the ids that a search found to text: unknown words are filled, pieces joined and the dictionary applied. */
#pragma once

#include "models/search/beam.h"
#include "models/translate/translator.h"

typedef struct Renderer Renderer;

/* All three must outlive it. */
Renderer *renderer_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec);
void renderer_free(Renderer *renderer);

/* `source` is one part of a line, and links count from its first word. With `in_pieces` the text is in the
 * target's subword pieces, and has no marks. Call it only between the predictor's steps. What `hypothesis` points to
 * lasts until the next call. */
bool render(Renderer *renderer, const BeamResult *result, const EncodedLine *source, bool in_pieces,
            Hypothesis *hypothesis, Error *err);
