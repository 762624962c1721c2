/* Turns the ids that a search found into text: joins pieces, replaces unknown words and applies the dictionary. */
#pragma once

#include "models/search/beam.h"
#include "models/translate/aligner.h"
#include "models/translate/config.h"
#include "models/translate/dictionary_apply.h"
#include "models/translate/unk_replace.h"

typedef struct Renderer {
    const TranslatorConfig *config;
    const Codec *codec;
    UnkReplacer *replacer;
    Aligner *aligner;           /* for the spans of a finished segment */
    DictionaryApplier *applier; /* NULL without a dictionary */
    Buffer text, pieces;
} Renderer;

/* All three must outlive it. */
Renderer renderer_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec);
void renderer_free(Renderer *renderer);

typedef struct RenderOptions {
    bool align;     /* give every word a link */
    bool in_pieces; /* write the target's subword pieces, and no marks */
} RenderOptions;

/* `source` is one sentence, and links count from its first word. Call it only between the predictor's steps. What
 * `hypothesis` points to lasts until the next call. */
bool render(Renderer *renderer, const BeamResult *result, const EncodedLine *source, RenderOptions options,
            Hypothesis *hypothesis, Error *err);
