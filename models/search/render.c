#include "models/search/render.h"

#include "core/memory.h"
#include "models/search/unknown.h"

#include <stdlib.h>

struct Renderer {
    const TranslatorConfig *config;
    Predictor *predictor;
    const Codec *codec;
    Replacements replacements;
    Buffer draft, text;
};

Renderer *renderer_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec)
{
    Renderer *renderer = mem_alloc(1, sizeof *renderer);
    *renderer = (Renderer){config, predictor, codec};
    return renderer;
}

void renderer_free(Renderer *renderer)
{
    replacements_free(&renderer->replacements);
    buffer_free(&renderer->draft);
    buffer_free(&renderer->text);
    free(renderer);
}

bool render(Renderer *renderer, const BeamResult *result, const EncodedLine *source, Hypothesis *hypothesis, Error *err)
{
    (void)err;
    const TranslatorConfig *config = renderer->config;
    const Span *replacements = config->replace_unknown ? replacements_find(&renderer->replacements, result, source,
                                                                           renderer->codec, config->phrases)
                                                       : NULL;
    buffer_truncate(&renderer->draft, 0);
    codec_decode(renderer->codec, result->ids, replacements, result->length, &renderer->draft);
    *hypothesis = (Hypothesis){buffer_span(&renderer->draft), result->score, result->length};
    if (config->dictionary) {
        buffer_truncate(&renderer->text, 0);
        dictionary_replace(config->dictionary, hypothesis->text, &renderer->text);
        hypothesis->text = buffer_span(&renderer->text);
    }
    return true;
}
