#include "models/translate/translator.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/spec.h"
#include "models/search/loops.h"
#include "models/translate/packed_ids.h"
#include "models/translate/pending.h"
#include "models/translate/render.h"
#include "models/translate/term_constraints.h"
#include "tokenizers/text.h"

/* Waiting sentences start once this share of the batch is free: the encoder is inefficient on a sentence or two, and
 * the decoder on a batch that is nearly empty. */
enum { ADMIT_AT_ONE_IN = 4 };
/* OpenNMT-py 3.5's default -max_length, for a model that has no record of its longest target. */
enum { ASSUMED_LONGEST_TARGET = 250 };

/* Of the best hypothesis of a sentence's best attempt. */
typedef struct Outcome {
    int faults;
    unsigned fallbacks;
    bool looped, capped;
} Outcome;

/* A place in the batch: the attempts at one sentence. */
typedef struct Slot {
    PendingSegment *pending;
    int sentence;
    Attempt attempt;
    const EncodedLine *source, *forced; /* the segment's if the attempt reads just those, and otherwise `own` */
    EncodedLine own[SIDE_COUNT];
    int32_t language; /* the token that the translation begins with, or NO_ID */
    TermConstraints constraints;
    Beam *beam;
    bool awaits_encoder;
    Outcome outcome;
} Slot;

struct Translator {
    TranslatorConfig config;
    LoadedModel *model;
    Predictor *predictor;
    const Codec *codec;
    Renderer renderer;
    Protection protection;
    RareWords *rare_words; /* or NULL */
    SearchRules rules;
    int32_t *prefix; /* the codec's, with which every target began in training */
    int prefix_length;
    InputKind input_kind;
    Languages languages;
    bool has_choice;   /* the config's languages are valid and enough */
    PromptPair prompt; /* theirs */

    TAILQ_HEAD(, PendingSegment) segments[SEGMENT_STATES]; /* oldest first */
    Slot **slots;                                          /* the running ones, oldest first, and then the spare ones */
    int running, slot_count;
    size_t slot_capacity;
    int64_t waiting_cost, running_cost;

    StepBatch batch;
    PackedIds packed[SIDE_COUNT];
    History *histories;
    float *gold_scores;
    size_t history_capacity, gold_capacity;
};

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

static void find_prefix(Translator *translator)
{
    Span rest = codec_rules(translator->codec, TARGET).prefix, token;
    translator->prefix = mem_alloc(text_count_words(rest) + 1, sizeof *translator->prefix);
    while (text_next_word(&rest, &token))
        translator->prefix[translator->prefix_length++] = codec_token_id(translator->codec, TARGET, token);
}

Translator *translator_create(const TranslatorConfig *given, LoadedModel *model)
{
    Translator *translator = mem_alloc(1, sizeof *translator);
    TranslatorConfig *config = &translator->config;
    *config = *given;
    translator_config_complete(config, model);
    REQUIRE(config->batch_size > 0 && config->search.n_best <= config->search.beam_size);
    const Codec *codec = translator->codec = model->codec;
    const Vocab *vocab = codec_vocab(codec, TARGET);
    translator->model = model;
    pthread_mutex_lock(&model->lock);
    translator->predictor = predictor_create(model->networks, model->count, model->average_probabilities);
    pthread_mutex_unlock(&model->lock);
    translator->renderer = renderer_create(config, translator->predictor, codec);
    find_prefix(translator);
    translator->languages = languages_of(codec);
    translator->has_choice =
        languages_choose(&translator->languages, config->languages, &translator->prompt, &(Error){0});
    translator->input_kind = input_kind_of(codec);
    if (config->dictionary)
        translator->rare_words = rare_words_create(config->dictionary, &config->post_edit, codec);
    translator->protection = protection_create(config->protect, codec, translator->input_kind);
    const bool has_own_limit = config->search.max_length > 0 || config->search.max_length_ratio > 0;
    const int longest = codec_training_stats(codec, TARGET).longest;
    translator->rules = (SearchRules){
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
    for (SegmentState state = SEGMENT_SPARE; state < SEGMENT_STATES; state++)
        TAILQ_INIT(&translator->segments[state]);
    return translator;
}

void translator_free(Translator *translator)
{
    if (!translator)
        return;
    for (SegmentState state = SEGMENT_SPARE; state < SEGMENT_STATES; state++)
        for (PendingSegment *pending = TAILQ_FIRST(&translator->segments[state]), *next; pending; pending = next) {
            next = TAILQ_NEXT(pending, link);
            pending_free(pending);
        }
    for (int i = 0; i < translator->slot_count; i++) {
        beam_free(translator->slots[i]->beam);
        attempt_free(&translator->slots[i]->attempt);
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            encoded_line_free(&translator->slots[i]->own[side]);
        term_constraints_free(&translator->slots[i]->constraints);
        free(translator->slots[i]);
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        packed_ids_free(&translator->packed[side]);
    renderer_free(&translator->renderer);
    rare_words_free(translator->rare_words);
    protection_free(&translator->protection);
    pthread_mutex_lock(&translator->model->lock);
    predictor_free(translator->predictor);
    pthread_mutex_unlock(&translator->model->lock);
    step_batch_free(&translator->batch);
    languages_free(&translator->languages);
    free(translator->slots);
    free(translator->histories);
    free(translator->gold_scores);
    free(translator->rules.exempt);
    free(translator->prefix);
    free(translator);
}

static void set_state(Translator *translator, PendingSegment *pending, SegmentState state)
{
    TAILQ_REMOVE(&translator->segments[pending->state], pending, link);
    pending->state = state;
    TAILQ_INSERT_TAIL(&translator->segments[state], pending, link);
}

static int sentence_cost(const Translator *translator, const PendingSegment *pending, int sentence)
{
    const int tokens = pending->lines[SOURCE].prompt_count + pending->split.items[sentence].tokens;
    return translator->config.batch_unit == UNIT_TOKENS ? tokens + 2 : 1;
}

static int64_t waiting_cost(const Translator *translator, const PendingSegment *pending)
{
    int64_t cost = 0;
    for (int sentence = pending->started; sentence < pending->split.count; sentence++)
        cost += sentence_cost(translator, pending, sentence);
    return cost;
}

bool translator_has_room(const Translator *translator)
{
    return translator->waiting_cost < translator->config.batch_size;
}

const TranslatorConfig *translator_config(const Translator *translator)
{
    return &translator->config;
}

bool translator_check_input(const Translator *translator, Readability input, Error *err)
{
    return translator->config.on_unreadable != UNREADABLE_STOP || readability_check(input, translator->input_kind, err);
}

bool translator_check_languages(const Translator *translator, Error *err)
{
    PromptPair prompt;
    return languages_choose(&translator->languages, translator->config.languages, &prompt, err);
}

static bool choose_prompt(const Translator *translator, const Segment *segment, PromptPair *prompt, Error *err)
{
    LanguagePair wanted = segment->languages;
    *prompt = translator->prompt;
    if (!wanted.name[SOURCE].size && !wanted.name[TARGET].size)
        return translator->has_choice || !segment->from_user || translator_check_languages(translator, err);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!wanted.name[side].size)
            wanted.name[side] = translator->config.languages.name[side];
    return languages_choose(&translator->languages, wanted, prompt, err) &&
           (!(translator->config.dictionary || translator->config.glossary) || !translator->prompt.side[SOURCE] ||
            memcmp(prompt, &translator->prompt, sizeof *prompt) == 0 ||
            fail(err, "the model has a glossary or a dictionary for other languages; for these, serve it without one"));
}

static const NumberStyle *style_of(const Translator *translator, const Segment *segment, PromptPair prompts, Side side)
{
    const Prompt *prompt = prompts.side[side] ? prompts.side[side] : prompts.side[SOURCE];
    const Span own = segment->languages.name[side];
    if (prompt && prompt->language[side][0])
        return number_style_of(span_of(prompt->language[side]));
    return number_style_of(own.size ? own : translator->config.languages.name[side]);
}

PendingSegment *translator_submit(Translator *translator, const Segment *segment, Error *err)
{
    const TranslatorConfig *config = &translator->config;
    Segment own = *segment;
    own.n_best = segment->n_best ? segment->n_best : config->search.n_best;
    if (own.n_best > config->search.beam_size) {
        error_set(err, ERROR_FAILED, "n_best %d is more than -beam_size %d", own.n_best, config->search.beam_size);
        return NULL;
    }
    PromptPair prompt;
    if (!choose_prompt(translator, segment, &prompt, err))
        return NULL;
    PendingSegment *pending = TAILQ_FIRST(&translator->segments[SEGMENT_SPARE]);
    if (!pending) {
        pending = mem_alloc(1, sizeof *pending);
        TAILQ_INSERT_TAIL(&translator->segments[SEGMENT_SPARE], pending, link);
    }
    const bool is_checked = segment->from_user && config->on_unreadable != UNREADABLE_TRANSLATE;
    const SplitRules rules = {
        translator->codec,     translator->input_kind,        config->split,
        segment->keep_margins, .copy_unreadable = is_checked, .protection = &translator->protection};
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        pending->styles[side] = style_of(translator, segment, prompt, side);
    pending->glossary = segment->glossary;
    if (!pending_read(pending, &own, rules, &translator->languages, prompt, err))
        return NULL;
    /* Later sentences inherit the first one's tag. */
    if (is_checked && pending->split.count > 0 && pending->split.items[0].tag == NO_ID &&
        !languages_check_untagged(&translator->languages, err))
        return NULL;
    translator->waiting_cost += waiting_cost(translator, pending);
    set_state(translator, pending, pending->split.count > 0 ? SEGMENT_WAITING : SEGMENT_FINISHED);
    return pending;
}

static bool is_forced(const Slot *slot)
{
    return slot->pending->force_target && slot->sentence == 0;
}

/* Masks can make a line a little longer than the one whose length was checked. */
static const EncodedLine *within_limit(EncodedLine *line, int limit)
{
    line->count = MIN(line->count, limit);
    return line;
}

/* Encodes what the model is to read in the slot's attempt. The segment was valid text, so that cannot fail. */
static void read_attempt(const Translator *translator, Slot *slot)
{
    const PendingSegment *pending = slot->pending;
    const Sentence *sentence = &pending->split.items[slot->sentence];
    const Attempt *attempt = &slot->attempt;
    const Codec *codec = translator->codec;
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

static void start_attempt(const Translator *translator, Slot *slot)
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
        .offset = pending->lines[SOURCE].in_pieces ? 0 : sentence->text.data - pending->text.data,
        .glossaries = {pending->glossary, translator->config.glossary},
        .rare_words = translator->rare_words,
    };
    if (sentence->tag != NO_ID) {
        const Span tag = vocab_token(codec_vocab(translator->codec, SOURCE), sentence->tag);
        input.styles[TARGET] = number_style_of((Span){tag.data + strlen(">>"), tag.size - strlen(">><<")});
    }
    slot->constraints.count = 0;
    attempt_start(&slot->attempt, &translator->protection, &input);
    read_attempt(translator, slot);
}

static void fill_slot(Translator *translator, int index, PendingSegment *pending, int sentence)
{
    if (index == translator->slot_count) {
        RESERVE(translator->slots, translator->slot_capacity, (size_t)++translator->slot_count);
        translator->slots[index] = mem_alloc(1, sizeof(Slot));
        translator->slots[index]->beam = beam_create(&translator->rules, translator->predictor);
    }
    Slot *slot = translator->slots[index];
    slot->pending = pending;
    slot->sentence = sentence;
    start_attempt(translator, slot);
}

/* Puts the sentences that should start now in the first spare slots, and returns how many. They are still waiting. */
static int choose_to_admit(Translator *translator)
{
    int64_t running = translator->running_cost, size = translator->config.batch_size;
    if (size - running < MIN(size / ADMIT_AT_ONE_IN, translator->waiting_cost))
        return 0;
    int count = 0;
    PendingSegment *pending;
    TAILQ_FOREACH(pending, &translator->segments[SEGMENT_WAITING], link)
    {
        for (int sentence = pending->started; sentence < pending->split.count; sentence++) {
            const int cost = sentence_cost(translator, pending, sentence);
            if (running > 0 && running + cost > size)
                return count;
            running += cost;
            fill_slot(translator, translator->running + count++, pending, sentence);
        }
    }
    return count;
}

static void release_slot(Translator *translator, int index)
{
    Slot **slots = translator->slots, *slot = slots[index];
    beam_stop(slot->beam);
    translator->running_cost -= sentence_cost(translator, slot->pending, slot->sentence);
    translator->running--;
    memmove(slots + index, slots + index + 1, (size_t)(translator->running - index) * sizeof *slots);
    slots[translator->running] = slot;
}

/* A segment is scored whole, when its first sentence starts. */
static bool is_scored(const Slot *slot)
{
    return slot->pending->score_target && slot->sentence == 0;
}

static bool score_targets(Translator *translator, Slot *const *admitted, int count, Error *err)
{
    Batch batch;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        translator->packed[side].count = 0;
        for (int i = 0; i < count; i++)
            if (is_scored(admitted[i]))
                packed_ids_add(&translator->packed[side], &admitted[i]->pending->lines[side]);
        batch.side[side] = packed_ids_view(&translator->packed[side]);
    }
    if (batch.side[SOURCE].count == 0)
        return true;
    RESERVE(translator->gold_scores, translator->gold_capacity, count);
    const float *score = translator->gold_scores;
    if (!predictor_score(translator->predictor, &batch, translator->gold_scores, err))
        return false;
    for (int i = 0; i < count; i++)
        if (is_scored(admitted[i]))
            admitted[i]->pending->translation.gold.score = *score++;
    return true;
}

/* A forced target begins with the language token or the codec's prefix too. */
static int forced_length(const Translator *translator, const Slot *slot)
{
    return is_forced(slot) ? slot->forced->count : slot->language != NO_ID ? 1 : translator->prefix_length;
}

static void start_beam(const Translator *translator, Slot *slot, History history)
{
    const PendingSegment *pending = slot->pending;
    const TermConstraints *terms = &slot->constraints;
    BeamStart start = {
        .history = history,
        .source = slot->source,
        .prefix = is_forced(slot)           ? slot->forced->ids
                  : slot->language != NO_ID ? &slot->language
                                            : translator->prefix,
        .prefix_length = forced_length(translator, slot),
        .n_best = pending->translation.count,
        .number = slot->sentence == 0 ? pending->number : random_derive(pending->number, slot->sentence),
        .constraints = {terms->items, terms->count},
        .ban_unknown = slot->attempt.wrote_unknown,
    };
    /* The user's limits on length would not count this prefix, and an <unk> may be in it. */
    const SearchConfig *search = &translator->config.search;
    const bool has_limits = search->min_length > 1 || search->max_length > 0 || search->max_length_ratio > 0;
    if (terms->count > 0 && !has_limits && !start.ban_unknown && terms->prefix_length > start.prefix_length) {
        start.prefix = terms->prefix;
        start.prefix_length = terms->prefix_length;
    }
    beam_start(slot->beam, &start);
    slot->awaits_encoder = false;
}

static void occupy_slot(Translator *translator, const Slot *slot)
{
    PendingSegment *pending = slot->pending;
    const int cost = sentence_cost(translator, pending, slot->sentence);
    translator->waiting_cost -= cost;
    translator->running_cost += cost;
    translator->running++;
    if (++pending->started == pending->split.count)
        set_state(translator, pending, SEGMENT_RUNNING);
}

/* Gives slots to the sentences that fit into the batch. */
static bool admit_waiting(Translator *translator, Error *err)
{
    const int count = choose_to_admit(translator);
    if (count == 0)
        return true;
    Slot *const *admitted = translator->slots + translator->running;
    if (!score_targets(translator, admitted, count, err))
        return false;
    for (int i = 0; i < count; i++)
        occupy_slot(translator, admitted[i]);
    /* A segment with sentences left goes to the back, so that a book on one line holds up no other. */
    if (admitted[count - 1]->pending->state == SEGMENT_WAITING)
        set_state(translator, admitted[count - 1]->pending, SEGMENT_WAITING);
    return true;
}

/* Runs the encoder on the new attempts, and starts their beams. */
static bool start_searches(Translator *translator, Error *err)
{
    PackedIds *packed = &translator->packed[SOURCE];
    packed->count = 0;
    for (int i = 0; i < translator->running; i++)
        if (translator->slots[i]->awaits_encoder)
            packed_ids_add(packed, translator->slots[i]->source);
    if (packed->count == 0)
        return true;
    const Sentences sources = packed_ids_view(packed);
    const History *history = RESERVE(translator->histories, translator->history_capacity, packed->count);
    if (!predictor_start(translator->predictor, &sources, translator->histories, err))
        return false;
    for (int i = 0; i < translator->running; i++)
        if (translator->slots[i]->awaits_encoder)
            start_beam(translator, translator->slots[i], *history++);
    return true;
}

/* Runs the decoder for one token of every live hypothesis. */
static bool advance_slots(Translator *translator, Error *err)
{
    const SearchRules *rules = &translator->rules;
    StepBatch *batch = &translator->batch;
    batch->count = 0;
    for (int i = 0; i < translator->running; i++)
        beam_add_rows(translator->slots[i]->beam, batch);
    if (batch->count == 0)
        return true;
    const int rare_bans = rules->vocab_size - rules->output_limit;
    if (!step_batch_predict(batch, translator->predictor, &rules->config, rules->vocab_size, rare_bans, err))
        return false;
    for (int i = 0; i < translator->running; i++) {
        beam_advance(translator->slots[i]->beam, batch);
        translator->slots[i]->pending->translation.steps += !translator->slots[i]->attempt.is_copy;
    }
    return true;
}

static Outcome cut_loops(const Translator *translator, const Slot *slot, BeamResult *result)
{
    if (translator->config.keep_loops)
        return (Outcome){0};
    const int forced = forced_length(translator, slot), length = result->length;
    const LoopRules rules = {slot->source, codec_vocab(translator->codec, TARGET), forced,
                             forced + translator->config.search.min_length, result->capped};
    result->length = loops_cut(result->ids, length, &rules);
    return (Outcome){.looped = result->length < length, .capped = result->length == length && result->capped};
}

static RenderOptions render_options(const Translator *translator, const Slot *slot, int rank)
{
    return (RenderOptions){.align = translator->config.align,
                           .in_pieces = slot->pending->answers_in_pieces,
                           .is_best = rank == 0,
                           .forced = is_forced(slot) ? slot->forced->count : 0};
}

/* For the terms that the first search left out. Its best result has just been rendered, and so aligned. */
static void constrain(const Translator *translator, Slot *slot, BeamResult best)
{
    if (slot->attempt.round > 0 || search_samples(&translator->config.search))
        return;
    const FirstSearch first = {translator->codec,
                               &slot->attempt.requirements,
                               slot->source,
                               best,
                               unk_replacer_alignments(translator->renderer.replacer),
                               forced_length(translator, slot)};
    term_constraints_make(&slot->constraints, &first);
}

/* Gives the merger the attempt's hypotheses, unless an earlier attempt's best had no more faults. */
static bool finish_attempt(Translator *translator, Slot *slot, Error *err)
{
    PendingSegment *pending = slot->pending;
    Outcome best = {0};
    for (int rank = 0; rank < pending->translation.count; rank++) {
        const RenderOptions options = render_options(translator, slot, rank);
        if (slot->attempt.is_copy) {
            const Hypothesis copy = render_copy(&translator->renderer, &slot->attempt, options);
            merger_add(&pending->merger, slot->sentence, rank, &copy);
            continue;
        }
        BeamResult result = beam_result(slot->beam, rank);
        const int scored = result.length;
        const Outcome loops = cut_loops(translator, slot, &result);
        Rendered rendered;
        if (!render(&translator->renderer, &result, slot->source, &slot->attempt, options, &rendered, err))
            return false;
        if (rank == 0)
            best = (Outcome){rendered.faults, rendered.fallbacks, loops.looped, loops.capped};
        if (rank == 0 && best.faults > 0)
            constrain(translator, slot, result);
        const bool rambles = slot->constraints.count > 0 && best.capped;
        if (slot->attempt.round > 0 && (best.faults >= slot->outcome.faults || rambles))
            return true;
        rendered.hypothesis.length = scored;
        merger_add(&pending->merger, slot->sentence, rank, &rendered.hypothesis);
    }
    best.fallbacks |= slot->attempt.round > 0 && slot->attempt.wrote_unknown ? FALLBACK_SPELLING : 0;
    slot->outcome = best;
    return true;
}

static bool finish_sentence(Translator *translator, const Slot *slot, Error *err)
{
    PendingSegment *pending = slot->pending;
    pending->translation.looped |= slot->outcome.looped;
    pending->translation.capped |= slot->outcome.capped;
    pending->translation.fallbacks |= slot->outcome.fallbacks | (slot->attempt.round ? FALLBACK_SEARCHED_AGAIN : 0);
    if (++pending->finished == pending->split.count) {
        if (!pending_finish(pending, translator->renderer.aligner, translator->codec, err))
            return false;
        set_state(translator, pending, SEGMENT_FINISHED);
    }
    return true;
}

/* After every beam has taken its rows, since rendering may use the predictor. A sentence that needs another attempt
 * keeps its slot. */
static bool finish_slots(Translator *translator, Error *err)
{
    for (int i = translator->running; i-- > 0;) {
        Slot *slot = translator->slots[i];
        if (!beam_is_finished(slot->beam))
            continue;
        if (!finish_attempt(translator, slot, err))
            return false;
        if (slot->outcome.faults > 0 && attempt_next(&slot->attempt, slot->constraints.count > 0)) {
            read_attempt(translator, slot);
            continue;
        }
        if (!finish_sentence(translator, slot, err))
            return false;
        release_slot(translator, i);
    }
    return true;
}

bool translator_step(Translator *translator, Error *err)
{
    pthread_mutex_lock(&translator->model->lock);
    const bool ok = admit_waiting(translator, err) && start_searches(translator, err) &&
                    advance_slots(translator, err) && finish_slots(translator, err);
    pthread_mutex_unlock(&translator->model->lock);
    return ok;
}

SegmentProgress translator_progress(const PendingSegment *pending)
{
    return (SegmentProgress){pending->split.count, pending->started, pending->finished};
}

const Translation *translator_collect(Translator *translator, PendingSegment *pending)
{
    REQUIRE(pending->state != SEGMENT_SPARE);
    if (pending->state != SEGMENT_FINISHED)
        return NULL;
    set_state(translator, pending, SEGMENT_SPARE);
    return &pending->translation;
}

void translator_cancel(Translator *translator, PendingSegment *pending)
{
    REQUIRE(pending->state != SEGMENT_SPARE);
    translator->waiting_cost -= waiting_cost(translator, pending);
    for (int i = translator->running; i-- > 0;)
        if (translator->slots[i]->pending == pending)
            release_slot(translator, i);
    set_state(translator, pending, SEGMENT_SPARE);
}
