#include "models/translate/translator.h"

#include "core/base/memory.h"
#include "models/translate/packed_ids.h"
#include "models/translate/slot.h"

/* Waiting sentences start once this share of the batch is free: the encoder is inefficient on a sentence or two, and
 * the decoder on a batch that is nearly empty. */
enum { ADMIT_AT_ONE_IN = 4 };

struct Translator {
    TranslatorConfig config;
    LoadedModel *model;
    Predictor *predictor;
    const Codec *codec;
    SlotContext context;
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

Translator *translator_create(const TranslatorConfig *given, LoadedModel *model)
{
    Translator *translator = mem_alloc(1, sizeof *translator);
    TranslatorConfig *config = &translator->config;
    *config = *given;
    translator_config_complete(config, model);
    REQUIRE(config->batch_size > 0 && config->search.n_best <= config->search.beam_size);
    const Codec *codec = translator->codec = model->codec;
    translator->model = model;
    pthread_mutex_lock(&model->lock);
    translator->predictor = predictor_create(model->networks, model->count, model->average_probabilities);
    pthread_mutex_unlock(&model->lock);
    translator->languages = languages_of(codec);
    translator->has_choice =
        languages_choose(&translator->languages, config->languages, &translator->prompt, &(Error){0});
    translator->input_kind = input_kind_of(codec);
    slot_context_init(&translator->context, config, translator->predictor, codec, translator->input_kind);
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
    for (int i = 0; i < translator->slot_count; i++)
        slot_free(translator->slots[i]);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        packed_ids_free(&translator->packed[side]);
    slot_context_free(&translator->context);
    pthread_mutex_lock(&translator->model->lock);
    predictor_free(translator->predictor);
    pthread_mutex_unlock(&translator->model->lock);
    step_batch_free(&translator->batch);
    languages_free(&translator->languages);
    free(translator->slots);
    free(translator->histories);
    free(translator->gold_scores);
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
            fail(err, "the model has a glossary or a dictionary for other languages; for these, load it without one"));
}

static const NumberStyle *number_style_for(const Translator *translator, const Segment *segment, PromptPair prompts,
                                           Side side)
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
        segment->keep_margins, .copy_unreadable = is_checked, .protection = &translator->context.protection};
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        pending->styles[side] = number_style_for(translator, segment, prompt, side);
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

static void fill_slot(Translator *translator, int index, PendingSegment *pending, int sentence)
{
    if (index == translator->slot_count) {
        RESERVE(translator->slots, translator->slot_capacity, (size_t)++translator->slot_count);
        translator->slots[index] = slot_create(&translator->context);
    }
    slot_assign(translator->slots[index], pending, sentence);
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
            slot_start_search(translator->slots[i], *history++);
    return true;
}

/* Runs the decoder for one token of every live hypothesis. */
static bool advance_slots(Translator *translator, Error *err)
{
    const SearchRules *rules = &translator->context.rules;
    StepBatch *batch = &translator->batch;
    batch->count = 0;
    for (int i = 0; i < translator->running; i++)
        beam_add_rows(translator->slots[i]->beam, batch);
    if (batch->count == 0)
        return true;
    if (!step_batch_predict(batch, translator->predictor, &rules->config, rules->vocab_size, rules->output_limit, err))
        return false;
    for (int i = 0; i < translator->running; i++) {
        beam_advance(translator->slots[i]->beam, batch);
        translator->slots[i]->pending->translation.steps += !translator->slots[i]->attempt.is_copy;
    }
    return true;
}

static bool finish_sentence(Translator *translator, PendingSegment *pending, Error *err)
{
    if (++pending->finished == pending->split.count) {
        if (!pending_finish(pending, translator->context.renderer.aligner, translator->codec, err))
            return false;
        set_state(translator, pending, SEGMENT_FINISHED);
    }
    return true;
}

/* Runs after every beam has advanced, since rendering may use the predictor. A sentence that needs a second attempt
 * keeps its slot. */
static bool finish_slots(Translator *translator, Error *err)
{
    for (int i = translator->running; i-- > 0;) {
        Slot *slot = translator->slots[i];
        if (!beam_is_finished(slot->beam))
            continue;
        bool is_last;
        if (!slot_finish_attempt(slot, &is_last, err))
            return false;
        if (!is_last)
            continue;
        if (!finish_sentence(translator, slot->pending, err))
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
