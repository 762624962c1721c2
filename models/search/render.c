#include "models/search/render.h"

#include "core/memory.h"
#include "models/search/filler.h"
#include "models/search/glosser.h"

#include <stdlib.h>

struct Renderer {
    const TranslatorConfig *config;
    const Codec *codec;
    Filler *filler;
    Glosser *glosser; /* NULL without a dictionary */
    Buffer draft;
};

Renderer *renderer_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec)
{
    Renderer *renderer = mem_alloc(1, sizeof *renderer);
    *renderer = (Renderer){config, codec, filler_create(predictor, codec, config->phrases)};
    if (config->dictionary)
        renderer->glosser = glosser_create(config->dictionary, &config->gloss, predictor, codec);
    return renderer;
}

void renderer_free(Renderer *renderer)
{
    filler_free(renderer->filler);
    glosser_free(renderer->glosser);
    buffer_free(&renderer->draft);
    free(renderer);
}

static bool has_unknown(const Codec *codec, const BeamResult *result)
{
    const int32_t unknown = codec_token_id(codec, TARGET, span_of(UNK_TOKEN));
    for (int i = 0; i < result->length; i++)
        if (result->ids[i] == unknown)
            return true;
    return false;
}

bool render(Renderer *renderer, const BeamResult *result, const EncodedLine *source, Hypothesis *hypothesis, Error *err)
{
    const TranslatorConfig *config = renderer->config;
    *hypothesis = (Hypothesis){.score = result->score, .length = result->length};
    if (config->align || (config->replace_unknown && has_unknown(renderer->codec, result))) {
        if (!filler_decode(renderer->filler, source, result->ids, result->length, config->replace_unknown, hypothesis,
                           err))
            return false;
    } else {
        buffer_truncate(&renderer->draft, 0);
        codec_decode(renderer->codec, result->ids, result->length, &renderer->draft);
        hypothesis->text = buffer_span(&renderer->draft);
    }
    return !renderer->glosser || glosser_apply(renderer->glosser, source, hypothesis, err);
}
