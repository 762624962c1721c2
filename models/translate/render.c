#include "models/translate/render.h"

#include "core/base/span.h"
#include "models/translate/protection/tag_placement.h"
#include "models/translate/segment.h"
#include "tokenizers/text.h"

Renderer renderer_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec)
{
    Renderer renderer = {config, codec, unk_replacer_create(predictor, codec, config->phrases),
                         aligner_create(predictor, codec)};
    if (config->dictionary)
        renderer.applier = dictionary_applier_create(config->dictionary, &config->post_edit, predictor, codec);
    if (config->protect.kinds & PROTECT_UNKNOWN)
        renderer.letters = missing_letters_create(predictor, codec);
    return renderer;
}

void renderer_free(Renderer *renderer)
{
    unk_replacer_free(renderer->replacer);
    aligner_free(renderer->aligner);
    dictionary_applier_free(renderer->applier);
    missing_letters_free(renderer->letters);
    verifier_free(&renderer->verifier);
    restorer_free(&renderer->restorer);
    buffer_free(&renderer->text);
    buffer_free(&renderer->pieces);
    buffer_free(&renderer->misses);
}

static bool has_unknown(const Codec *codec, const BeamResult *result)
{
    const int32_t unknown = codec_special_ids(codec, TARGET).unknown;
    for (int i = 0; i < result->length; i++)
        if (result->ids[i] == unknown)
            return true;
    return false;
}

static bool decode(Renderer *renderer, const BeamResult *result, const EncodedLine *source, const Attempt *attempt,
                   bool align, Hypothesis *hypothesis, Error *err)
{
    const bool copies = renderer->config->replace_unknown;
    renderer->has_unsure_letter = false;
    *hypothesis = (Hypothesis){.score = result->score, .log_prob = result->log_prob};
    if (align || (copies && has_unknown(renderer->codec, result))) {
        if (!unk_replacer_decode(renderer->replacer, source, result->ids, result->length, copies, hypothesis, err))
            return false;
    } else {
        buffer_truncate(&renderer->text, 0);
        codec_decode(renderer->codec, result->ids, result->length, &renderer->text);
        hypothesis->text = buffer_span(&renderer->text);
    }
    if (renderer->letters && attempt->avoids_unknown && has_unknown(renderer->codec, result) &&
        !missing_letters_restore(renderer->letters, source, hypothesis, &renderer->has_unsure_letter, err))
        return false;
    return !renderer->applier || dictionary_applier_apply(renderer->applier, source, hypothesis, err);
}

/* How many bytes at the start of `text` the first `count` ids spell. */
static size_t size_of_prefix(Renderer *renderer, const BeamResult *result, int count, Span text)
{
    Buffer *prefix = &renderer->pieces;
    buffer_truncate(prefix, 0);
    if (count > 0)
        codec_decode(renderer->codec, result->ids, MIN(count, result->length), prefix);
    return text_shorten(text, span_common_prefix(buffer_span(prefix), text)).size;
}

/* `result` is NULL if the text has words that the model did not write. */
static void cut_into_pieces(Renderer *renderer, const BeamResult *result, Hypothesis *hypothesis)
{
    buffer_truncate(&renderer->pieces, 0);
    if (result)
        codec_decode_pieces(renderer->codec, result->ids, result->length, &renderer->pieces);
    else
        tokenizer_split_text(codec_tokenizer(renderer->codec, TARGET), hypothesis->text, &renderer->pieces);
    hypothesis->text = text_strip(buffer_span(&renderer->pieces));
    hypothesis->mark_count = 0;
}

static bool has_word(Span text, Span word)
{
    for (Span listed; text_next_word(&text, &listed);)
        if (span_equal(listed, word))
            return true;
    return false;
}

/* Adds the rare words that have no entry, but for those that the model copied, which are listed already. */
static void add_misses(Renderer *renderer, const Attempt *attempt, Hypothesis *hypothesis)
{
    Buffer *misses = &renderer->misses;
    buffer_truncate(misses, 0);
    buffer_append(misses, hypothesis->misses);
    for (Span rest = buffer_span(&attempt->rare.misses), word; text_next_word(&rest, &word);)
        if (!has_word(hypothesis->misses, word))
            buffer_printf(misses, "%.*s ", SPAN_ARGS(word));
    hypothesis->misses = buffer_span(misses);
}

static bool has_hidden_tag(const Requirements *list)
{
    for (int i = 0; i < list->count; i++)
        if (is_hidden_tag(&list->items[i]))
            return true;
    return false;
}

bool render(Renderer *renderer, const BeamResult *result, const EncodedLine *source, Attempt *attempt,
            RenderOptions options, Rendered *rendered, Error *err)
{
    Verifier *verifier = &renderer->verifier;
    Hypothesis raw;
    if (!decode(renderer, result, source, attempt, options.align, &raw, err))
        return false;
    verifier_scan(verifier, attempt, raw.text);
    if (raw.link_count == 0 && verifier_needs_links(verifier, attempt)) {
        if (!decode(renderer, result, source, attempt, true, &raw, err))
            return false;
        verifier_scan(verifier, attempt, raw.text);
    }
    if (options.is_best)
        verifier_record(verifier, attempt);
    *rendered =
        (Rendered){.faults = verifier->faults, .fallbacks = renderer->has_unsure_letter ? FALLBACK_SPELLING : 0};
    const Requirements *list = &attempt->requirements;
    AUTO_FREE size_t *tag_places = has_hidden_tag(list) ? mem_alloc(list->count, sizeof *tag_places) : NULL;
    const SentencePair pair = {buffer_span(&attempt->source.text), raw.text, options.prompt, options.language_tag,
                               source->target_prompt};
    if (tag_places && !tags_project(renderer->aligner, attempt, &pair, tag_places, err))
        return false;
    Draft draft = {attempt, &raw, size_of_prefix(renderer, result, options.forced, raw.text), .tag_places = tag_places};
    rendered->hypothesis = restorer_apply(&renderer->restorer, &draft, verifier, options.align, &rendered->fallbacks);
    if (attempt->rare.misses.size)
        add_misses(renderer, attempt, &rendered->hypothesis);
    if (options.in_pieces) {
        const bool is_own =
            raw.mark_count == 0 && span_equal(raw.text, rendered->hypothesis.text) &&
            !((renderer->config->replace_unknown || attempt->avoids_unknown) && has_unknown(renderer->codec, result));
        cut_into_pieces(renderer, is_own ? result : NULL, &rendered->hypothesis);
    }
    return true;
}

Hypothesis render_copy(Renderer *renderer, const Attempt *attempt, RenderOptions options)
{
    Hypothesis hypothesis = restorer_copy(&renderer->restorer, attempt, options.align);
    if (options.in_pieces)
        cut_into_pieces(renderer, NULL, &hypothesis);
    return hypothesis;
}
