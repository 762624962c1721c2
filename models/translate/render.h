/* Turns the ids that a search found into text: joins pieces, replaces unknown words, applies the dictionary, and writes
 * in what is protected. */
#pragma once

#include "models/search/beam.h"
#include "models/translate/aligner.h"
#include "models/translate/config.h"
#include "models/translate/protection/missing_letters.h"
#include "models/translate/protection/restorer.h"
#include "models/translate/terms/dictionary_apply.h"
#include "models/translate/unk_replace.h"

typedef struct Renderer {
    const TranslatorConfig *config;
    const Codec *codec;
    UnkReplacer *replacer;
    Aligner *aligner;           /* for tags, and the spans of a finished segment */
    DictionaryApplier *applier; /* NULL without a dictionary */
    MissingLetters *letters;    /* or NULL */
    bool has_unsure_letter;     /* in the hypothesis that was decoded last */
    Verifier verifier;
    Restorer restorer;
    Buffer text, pieces, misses;
} Renderer;

/* All three must outlive it. */
Renderer renderer_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec);
void renderer_free(Renderer *renderer);

typedef struct RenderOptions {
    bool align;     /* give every word a link */
    bool in_pieces; /* write the target's subword pieces, and no marks */
    bool is_best;   /* record in the attempt which requirements failed */
    int forced;     /* the ids at the start that the user gave */
    /* As in SentencePair, for placing tags. */
    Span prompt;
    int32_t language_tag;
} RenderOptions;

typedef struct Rendered {
    Hypothesis hypothesis;
    int faults;         /* as the verifier counted them, before anything was restored */
    unsigned fallbacks; /* a set of Fallback */
} Rendered;

/* `source` is what the model read in this attempt. Links count from the first word of the user's sentence. Call it only
 * between the predictor's steps. What the hypothesis points to lasts until the next call. */
bool render(Renderer *renderer, const BeamResult *result, const EncodedLine *source, Attempt *attempt,
            RenderOptions options, Rendered *rendered, Error *err);
/* For an attempt that is a copy. */
Hypothesis render_copy(Renderer *renderer, const Attempt *attempt, RenderOptions options);
