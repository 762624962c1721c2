#include "models/translate/slot.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/spec.h"
#include "models/search/loops.h"
#include "tokenizers/text.h"

/* OpenNMT-py 3.5's default -max_length, for a model that has no record of its longest target. */
enum { ASSUMED_LONGEST_TARGET = 250 };

static bool *find_exempt(const SearchConfig *config, const Vocab *vocab)
{
    bool *exempt = mem_alloc(vocab_size(vocab), sizeof *exempt);
    for (int i = 0; i < config->exempt_count; i++) {
        int32_t id = vocab_find(vocab, span_of(config->exempt_tokens[i]));
        if (id == NO_ID)
            log_warning("-ignore_when_blocking: '%s' is not in the target vocabulary", config->exempt_tokens[i]);
        else
            exempt[id] = true;
    }
    return exempt;
}

static void find_prefix(SlotContext *context)
{
    Span rest = codec_rules(context->codec, TARGET).prefix, token;
    context->prefix = mem_alloc(text_count_words(rest) + 1, sizeof *context->prefix);
    while (text_next_word(&rest, &token))
        context->prefix[context->prefix_length++] = codec_token_id(context->codec, TARGET, token);
}

void slot_context_init(SlotContext *context, const TranslatorConfig *config, Predictor *predictor, const Codec *codec,
                       InputKind input_kind)
{
    *context = (SlotContext){config, predictor, codec, renderer_create(config, predictor, codec)};
    find_prefix(context);
    if (config->dictionary)
        context->rare_words = rare_words_create(config->dictionary, &config->post_edit, codec);
    context->protection = protection_create(config->protect, codec, input_kind);
    const Vocab *vocab = codec_vocab(codec, TARGET);
    const bool has_own_limit = config->search.max_length > 0 || config->search.max_length_ratio > 0;
    const int longest = codec_training_stats(codec, TARGET).longest;
    context->rules = (SearchRules){
        .config = config->search,
        .vocab_size = vocab_size(vocab),
        .end = codec_template(codec, TARGET).after,
        .unknown = codec_special_ids(codec, TARGET).unknown,
        .exempt = find_exempt(&config->search, vocab),
        .banned = codec_banned(codec),
        .output_limit = codec_output_limit(codec),
        .vocab = has_own_limit || config->keep_loops ? NULL : vocab,
        .longest = longest ? longest : ASSUMED_LONGEST_TARGET,
    };
}

void slot_context_free(SlotContext *context)
{
    renderer_free(&context->renderer);
    rare_words_free(context->rare_words);
    protection_free(&context->protection);
    free(context->rules.exempt);
    free(context->prefix);
}

Slot *slot_create(SlotContext *context)
{
    Slot *slot = mem_alloc(1, sizeof *slot);
    slot->context = context;
    slot->beam = beam_create(&context->rules, context->predictor);
    return slot;
}

void slot_free(Slot *slot)
{
    beam_free(slot->beam);
    attempt_free(&slot->attempt);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        encoded_line_free(&slot->own[side]);
    term_constraints_free(&slot->constraints);
    free(slot);
}

static bool is_forced(const Slot *slot)
{
    return slot->pending->force_target && slot->sentence == 0;
}

/* Truncates the line: masks can make it a little longer than it was when its length was checked. */
static const EncodedLine *within_limit(EncodedLine *line, int limit)
{
    line->count = MIN(line->count, limit);
    return line;
}

/* Encodes what the model is to read in the slot's attempt. The segment was valid text, so that cannot fail. */
static void encode_attempt(Slot *slot)
{
    const PendingSegment *pending = slot->pending;
    const Sentence *sentence = &pending->split.items[slot->sentence];
    const Attempt *attempt = &slot->attempt;
    const Codec *codec = slot->context->codec;
    slot->source = &pending->lines[SOURCE];
    slot->forced = &pending->lines[TARGET];
    const Span language = slot->source->target_prompt;
    slot->language = language.size ? codec_token_id(codec, TARGET, language) : NO_ID;
    if (attempt->forced.count > 0) {
        REQUIRE(codec_encode(codec, TARGET, buffer_span(&attempt->forced.text), &slot->own[TARGET], &(Error){0}));
        encoded_line_add_prompt(&slot->own[TARGET], codec, language);
        slot->forced = within_limit(&slot->own[TARGET], MAX_POSITIONS - 1);
    }
    if (!attempt->is_copy && (!sentence->is_whole || attempt->source.count > 0)) {
        EncodedLine *own = &slot->own[SOURCE];
        REQUIRE(codec_encode(codec, SOURCE, buffer_span(&attempt->source.text), own, &(Error){0}));
        if (sentence->tag != NO_ID)
            encoded_line_add_tag(own, codec, sentence->tag);
        encoded_line_add_prompt(own, codec, buffer_span(&pending->prompt));
        own->target_prompt = language;
        slot->source = within_limit(own, MAX_POSITIONS);
    }
    slot->awaits_encoder = !attempt->is_copy && slot->source->count > 0;
    slot->attempt.is_copy = !slot->awaits_encoder;
}

static AttemptInput attempt_input(const Slot *slot)
{
    const PendingSegment *pending = slot->pending;
    const Sentence *sentence = &pending->split.items[slot->sentence];
    const bool is_in_pieces = sentence->is_whole && pending->lines[SOURCE].in_pieces;
    AttemptInput input = {
        .text = is_in_pieces ? encoded_words(&pending->lines[SOURCE]) : sentence->text,
        .spans = sentence->span_count ? &pending->split.spans.items[sentence->first_span] : NULL,
        .span_count = sentence->span_count,
        .is_unreadable = sentence->is_unreadable,
        .forced = is_forced(slot) ? encoded_words(&pending->lines[TARGET]) : span_of(""),
        .styles = {pending->styles[SOURCE], pending->styles[TARGET]},
        .offset = pending->answers_in_pieces ? 0 : sentence->text.data - pending->text.data,
        .glossaries = {pending->glossary, slot->context->config->glossary},
        .rare_words = slot->context->rare_words,
    };
    if (sentence->tag != NO_ID) {
        const Span tag = vocab_token(codec_vocab(slot->context->codec, SOURCE), sentence->tag);
        input.styles[TARGET] = number_style_of((Span){tag.data + strlen(">>"), tag.size - strlen(">><<")});
    }
    return input;
}

void slot_assign(Slot *slot, PendingSegment *pending, int sentence)
{
    slot->pending = pending;
    slot->sentence = sentence;
    const AttemptInput input = attempt_input(slot);
    slot->constraints.count = 0;
    attempt_start(&slot->attempt, &slot->context->protection, &input);
    encode_attempt(slot);
}

/* A forced target begins with the language token or the codec's prefix too. */
static int forced_length(const Slot *slot)
{
    return is_forced(slot) ? slot->forced->count : slot->language != NO_ID ? 1 : slot->context->prefix_length;
}

void slot_start_search(Slot *slot, History history)
{
    const PendingSegment *pending = slot->pending;
    const TermConstraints *terms = &slot->constraints;
    BeamStart start = {
        .history = history,
        .source = slot->source,
        .prefix = is_forced(slot)           ? slot->forced->ids
                  : slot->language != NO_ID ? &slot->language
                                            : slot->context->prefix,
        .prefix_length = forced_length(slot),
        .n_best = pending->translation.count,
        .number = slot->sentence == 0 ? pending->number : random_derive(pending->number, slot->sentence),
        .constraints = {terms->items, terms->count},
        .ban_unknown = slot->attempt.wrote_unknown,
    };
    /* A second search can reuse the start of the first one's result. It does not if the user limits the length, since
     * a prefix is not counted, or if it bans <unk>, which the prefix may hold. */
    const SearchConfig *search = &slot->context->config->search;
    const bool has_limits = search->min_length > 1 || search->max_length > 0 || search->max_length_ratio > 0;
    if (terms->count > 0 && !has_limits && !start.ban_unknown && terms->prefix_length > start.prefix_length) {
        start.prefix = terms->prefix;
        start.prefix_length = terms->prefix_length;
    }
    beam_start(slot->beam, &start);
    slot->awaits_encoder = false;
}

static Outcome cut_loops(const Slot *slot, BeamResult *result)
{
    if (slot->context->config->keep_loops)
        return (Outcome){0};
    const int forced = forced_length(slot), length = result->length;
    const LoopRules rules = {slot->source, codec_vocab(slot->context->codec, TARGET), forced,
                             forced + slot->context->config->search.min_length, result->capped};
    result->length = loops_cut(result->ids, length, &rules);
    return (Outcome){.looped = result->length < length, .capped = result->length == length && result->capped};
}

static RenderOptions render_options(const Slot *slot, int rank)
{
    return (RenderOptions){.align = slot->context->config->align,
                           .in_pieces = slot->pending->answers_in_pieces,
                           .is_best = rank == 0,
                           .forced = is_forced(slot) ? slot->forced->count : 0,
                           .prompt = buffer_span(&slot->pending->prompt),
                           .language_tag = slot->pending->split.items[slot->sentence].tag};
}

/* Call it just after rendering the first search's best result, whose word alignment it takes from the renderer. */
static void constrain_missing_terms(Slot *slot, BeamResult best)
{
    if (slot->attempt.is_retry || search_samples(&slot->context->config->search))
        return;
    const FirstSearch first = {slot->context->codec,
                               &slot->attempt.requirements,
                               slot->source,
                               best,
                               unk_replacer_alignments(slot->context->renderer.replacer),
                               forced_length(slot)};
    term_constraints_make(&slot->constraints, &first);
}

/* Gives the segment the attempt's hypotheses. A second attempt replaces the first only if it has fewer faults, and no
 * constraint has made it run to the length limit. */
static bool render_results(Slot *slot, Error *err)
{
    PendingSegment *pending = slot->pending;
    Outcome best = {0};
    for (int rank = 0; rank < pending->translation.count; rank++) {
        const RenderOptions options = render_options(slot, rank);
        if (slot->attempt.is_copy) {
            const Hypothesis copy = render_copy(&slot->context->renderer, &slot->attempt, options);
            merger_add(&pending->merger, slot->sentence, rank, &copy);
            continue;
        }
        BeamResult result = beam_result(slot->beam, rank);
        const int scored = result.length;
        const Outcome loops = cut_loops(slot, &result);
        Rendered rendered;
        if (!render(&slot->context->renderer, &result, slot->source, &slot->attempt, options, &rendered, err))
            return false;
        if (rank == 0)
            best = (Outcome){rendered.faults, rendered.fallbacks, loops.looped, loops.capped};
        if (rank == 0 && best.faults > 0)
            constrain_missing_terms(slot, result);
        const bool is_runaway = slot->constraints.count > 0 && best.capped;
        if (slot->attempt.is_retry && (best.faults >= slot->outcome.faults || is_runaway))
            return true;
        rendered.hypothesis.length = scored;
        merger_add(&pending->merger, slot->sentence, rank, &rendered.hypothesis);
    }
    best.fallbacks |= slot->attempt.is_retry && slot->attempt.wrote_unknown ? FALLBACK_SPELLING : 0;
    slot->outcome = best;
    return true;
}

bool slot_finish_attempt(Slot *slot, bool *is_last, Error *err)
{
    if (!render_results(slot, err))
        return false;
    *is_last = slot->outcome.faults == 0 || !attempt_next(&slot->attempt, slot->constraints.count > 0);
    if (!*is_last) {
        encode_attempt(slot);
        return true;
    }
    Translation *translation = &slot->pending->translation;
    translation->looped |= slot->outcome.looped;
    translation->capped |= slot->outcome.capped;
    translation->fallbacks |= slot->outcome.fallbacks | (slot->attempt.is_retry ? FALLBACK_SEARCHED_AGAIN : 0);
    return true;
}
