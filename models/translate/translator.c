#include "models/translate/translator.h"

#include "core/base/memory.h"
#include "core/compute/gpus.h"
#include "models/translate/running_batch.h"

/* Waiting sentences start once this share of the batch is free: the encoder is inefficient on a sentence or two, and
 * the decoder on a batch that is nearly empty. */
enum { ADMIT_AT_ONE_IN = 4 };
/* With several batches, the caller reads only this share of -batch_size between two steps, so that tokenising takes no
 * longer than the steps that run meanwhile. */
enum { READ_ONE_IN = 32 };

struct Translator {
    TranslatorConfig config;
    LoadedModel *model;
    const Codec *codec;
    InputKind input_kind;
    Languages languages;
    bool has_choice;   /* the config's languages are valid and enough */
    PromptPair prompt; /* theirs */

    TAILQ_HEAD(, PendingSegment) segments[SEGMENT_STATES]; /* oldest first */
    int64_t waiting_cost;
    RunningBatch *batches[MAX_BATCHES]; /* each is opened when those before it are full */
    int open_batches;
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
    translator->batches[translator->open_batches++] = running_batch_create(config, model, NULL);
    translator->languages = languages_of(codec);
    translator->has_choice =
        languages_choose(&translator->languages, config->languages, &translator->prompt, &(Error){0});
    translator->input_kind = input_kind_of(codec);
    for (SegmentState state = SEGMENT_SPARE; state < SEGMENT_STATES; state++)
        TAILQ_INIT(&translator->segments[state]);
    return translator;
}

void translator_free(Translator *translator)
{
    if (!translator)
        return;
    for (int i = 0; i < translator->open_batches; i++)
        running_batch_free(translator->batches[i]);
    for (SegmentState state = SEGMENT_SPARE; state < SEGMENT_STATES; state++)
        for (PendingSegment *pending = TAILQ_FIRST(&translator->segments[state]), *next; pending; pending = next) {
            next = TAILQ_NEXT(pending, link);
            pending_free(pending);
        }
    languages_free(&translator->languages);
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
    const TranslatorConfig *config = &translator->config;
    return translator->waiting_cost < DIVIDE_UP(config->batch_size, config->batch_count > 1 ? READ_ONE_IN : 1);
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
    const SplitRules rules = {translator->codec,
                              translator->input_kind,
                              config->split,
                              segment->keep_margins,
                              .copy_unreadable = is_checked,
                              .protection = &translator->batches[0]->context.protection};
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

static bool is_running(const PendingSegment *pending)
{
    return pending->started > pending->finished;
}

/* Gives slots to the sentences that fit into a batch. A segment's running sentences are all in one batch, so that only
 * one thread adds to its results. */
static void admit_waiting(Translator *translator, int index)
{
    RunningBatch *batch = translator->batches[index];
    const int64_t size = translator->config.batch_size / translator->config.batch_count;
    if (size - batch->cost < MIN(size / ADMIT_AT_ONE_IN, translator->waiting_cost))
        return;
    for (PendingSegment *pending = TAILQ_FIRST(&translator->segments[SEGMENT_WAITING]), *next; pending;
         pending = next) {
        next = TAILQ_NEXT(pending, link);
        if (is_running(pending) && pending->batch != index)
            continue;
        pending->batch = index;
        for (const int first = pending->started; pending->started < pending->split.count; pending->started++) {
            const int cost = sentence_cost(translator, pending, pending->started);
            if (batch->cost > 0 && batch->cost + cost > size) {
                /* A segment with sentences left goes to the back, so that a book on one line holds up no other. */
                if (pending->started > first)
                    set_state(translator, pending, SEGMENT_WAITING);
                return;
            }
            running_batch_add(batch, pending, pending->started, cost);
            translator->waiting_cost -= cost;
        }
        set_state(translator, pending, SEGMENT_RUNNING);
    }
}

/* Waits for the batch's step, frees the slots of the sentences that it finished, and reports its failure. */
static bool finish_step(Translator *translator, RunningBatch *batch, Error *err)
{
    running_batch_wait(batch);
    if (batch->failed) {
        batch->failed = false;
        *err = batch->error;
        return false;
    }
    for (int i = batch->running; i-- > 0;) {
        if (!batch->slots[i]->is_done)
            continue;
        PendingSegment *pending = batch->slots[i]->pending;
        if (pending->finished + 1 == pending->split.count) {
            if (!running_batch_finish_segment(batch, pending, err))
                return false;
            set_state(translator, pending, SEGMENT_FINISHED);
        }
        pending->finished++;
        running_batch_remove(batch, i);
    }
    return true;
}

/* On a GPU, each batch after the first has a stream of its own. */
static bool open_batch(Translator *translator, Error *err)
{
    const Device *shared = translator->model->device;
    Device *own = shared->is_gpu ? device_open_gpu(shared->gpu, err) : NULL;
    if (shared->is_gpu && !own)
        return false;
    RunningBatch *batch = running_batch_create(&translator->config, translator->model, own);
    if (batch->failed) {
        *err = batch->error;
        running_batch_free(batch);
        return false;
    }
    translator->batches[translator->open_batches++] = batch;
    return true;
}

/* Whether a step has other work to overlap with: reading more input, or another batch's step. */
static bool can_overlap(const Translator *translator)
{
    bool busy = translator->config.batch_count > 1 && !translator_has_room(translator);
    for (int i = 1; i < translator->open_batches; i++)
        busy |= translator->batches[i]->running > 0;
    return busy;
}

/* The batches take their turns in a fixed order, so what each holds does not depend on timing. */
bool translator_step(Translator *translator, Error *err)
{
    const bool overlaps = can_overlap(translator);
    for (int i = 0; i < translator->config.batch_count; i++) {
        if (i == translator->open_batches && translator->waiting_cost == 0)
            break;
        if ((i == translator->open_batches && !open_batch(translator, err)) ||
            !finish_step(translator, translator->batches[i], err))
            return false;
        admit_waiting(translator, i);
        RunningBatch *batch = translator->batches[i];
        if (batch->running == 0)
            continue;
        (overlaps ? running_batch_step_in_background : running_batch_step)(batch);
        if (!overlaps && !finish_step(translator, batch, err))
            return false;
    }
    return true;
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
    if (is_running(pending)) {
        RunningBatch *batch = translator->batches[pending->batch];
        running_batch_wait(batch);
        for (int i = batch->running; i-- > 0;)
            if (batch->slots[i]->pending == pending)
                running_batch_remove(batch, i);
    }
    set_state(translator, pending, SEGMENT_SPARE);
}
