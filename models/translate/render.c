#include "models/translate/render.h"

#include "tokenizers/text.h"

Renderer renderer_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec)
{
    Renderer renderer = {config, codec, unk_replacer_create(predictor, codec, config->phrases),
                         aligner_create(predictor, codec)};
    if (config->dictionary)
        renderer.applier = dictionary_applier_create(config->dictionary, &config->post_edit, predictor, codec);
    return renderer;
}

void renderer_free(Renderer *renderer)
{
    unk_replacer_free(renderer->replacer);
    aligner_free(renderer->aligner);
    dictionary_applier_free(renderer->applier);
    buffer_free(&renderer->text);
    buffer_free(&renderer->pieces);
}

static bool has_unknown(const Codec *codec, const BeamResult *result)
{
    const int32_t unknown = codec_special_ids(codec, TARGET).unknown;
    for (int i = 0; i < result->length; i++)
        if (result->ids[i] == unknown)
            return true;
    return false;
}

bool render(Renderer *renderer, const BeamResult *result, const EncodedLine *source, RenderOptions options,
            Hypothesis *hypothesis, Error *err)
{
    const TranslatorConfig *config = renderer->config;
    *hypothesis = (Hypothesis){.score = result->score, .log_prob = result->log_prob};
    const bool replaces = config->replace_unknown && has_unknown(renderer->codec, result);
    if (options.align || replaces) {
        if (!unk_replacer_decode(renderer->replacer, source, result->ids, result->length, config->replace_unknown,
                                 hypothesis, err))
            return false;
    } else {
        buffer_truncate(&renderer->text, 0);
        codec_decode(renderer->codec, result->ids, result->length, &renderer->text);
        hypothesis->text = buffer_span(&renderer->text);
    }
    if (renderer->applier && !dictionary_applier_apply(renderer->applier, source, hypothesis, err))
        return false;
    if (!options.in_pieces)
        return true;
    buffer_truncate(&renderer->pieces, 0);
    if (!replaces && hypothesis->mark_count == 0)
        codec_decode_pieces(renderer->codec, result->ids, result->length, &renderer->pieces);
    else /* the text has words that the model did not write */
        tokenizer_split_text(codec_tokenizer(renderer->codec, TARGET), hypothesis->text, &renderer->pieces);
    hypothesis->text = text_strip(buffer_span(&renderer->pieces));
    hypothesis->mark_count = 0;
    return true;
}
