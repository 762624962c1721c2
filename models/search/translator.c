#include "models/search/translator.h"

#include "core/log.h"
#include "core/memory.h"
#include "models/search/job.h"
#include "tokenizers/text.h"

#include <stdlib.h>

/* Lines join once this share of the batch is free: the encoder is slow on a line or two, and the decoder on a batch
 * that has drained. */
enum { JOIN_AT_ONE_IN = 4 };

typedef struct JobList {
    TAILQ_HEAD(, Job) jobs; /* oldest first */
    int64_t cost;           /* of the waiting and the running only */
} JobList;

/* Storage for a Sentences. */
typedef struct Packed {
    int count;
    int32_t *ids, *offsets;
    size_t id_capacity, offset_capacity;
} Packed;

struct Translator {
    TranslatorConfig config;
    Predictor *predictor;
    const Codec *codec;
    Renderer *renderer;
    SearchRules rules;
    bool *exempt;
    int32_t *prefix; /* the codec's, with which every target began in training */
    int prefix_length;

    JobList lists[JOB_STATE_COUNT];
    Beam **spare_beams;
    size_t spare_beam_count, spare_beam_capacity;

    Rows rows;
    Packed packed[SIDE_COUNT];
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

Translator *translator_create(const TranslatorConfig *config, Predictor *predictor, const Codec *codec)
{
    REQUIRE(config->batch_size > 0 && config->search.n_best > 0 && config->search.n_best <= config->search.beam_size);
    const Vocab *vocab = codec_vocab(codec, TARGET);
    Translator *translator = mem_alloc(1, sizeof *translator);
    translator->config = *config;
    translator->predictor = predictor;
    translator->codec = codec;
    translator->renderer = renderer_create(&translator->config, predictor, codec);
    translator->exempt = find_exempt(&config->search, vocab);
    find_prefix(translator);
    translator->rules = (SearchRules){
        .config = config->search,
        .vocab_size = vocab_size(vocab),
        .end = vocab_find(vocab, span_of(EOS_TOKEN)),
        .unknown = vocab_find(vocab, span_of(UNK_TOKEN)),
        .exempt = translator->exempt,
        .attention = config->replace_unknown,
    };
    for (JobState state = JOB_SPARE; state < JOB_STATE_COUNT; state++)
        TAILQ_INIT(&translator->lists[state].jobs);
    return translator;
}

static Job *first_job(const Translator *translator, JobState state)
{
    return TAILQ_FIRST(&translator->lists[state].jobs);
}

static Job *next_job(const Job *job)
{
    return TAILQ_NEXT(job, link);
}

void translator_free(Translator *translator)
{
    if (!translator)
        return;
    for (JobState state = JOB_SPARE; state < JOB_STATE_COUNT; state++)
        for (Job *job = first_job(translator, state), *next; job; job = next) {
            next = next_job(job);
            if (job->beam)
                beam_free(job->beam);
            job_free(job);
        }
    for (size_t i = 0; i < translator->spare_beam_count; i++)
        beam_free(translator->spare_beams[i]);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        free(translator->packed[side].ids);
        free(translator->packed[side].offsets);
    }
    renderer_free(translator->renderer);
    rows_free(&translator->rows);
    free(translator->spare_beams);
    free(translator->histories);
    free(translator->gold_scores);
    free(translator->exempt);
    free(translator->prefix);
    free(translator);
}

static int job_cost(const Translator *translator, const Job *job)
{
    if (job->state != JOB_WAITING && job->state != JOB_RUNNING)
        return 0;
    return translator->config.batch_unit == UNIT_TOKENS ? job->lines[SOURCE].count + 2 : 1;
}

/* A job has a beam exactly while it runs. */
static void set_state(Translator *translator, Job *job, JobState state)
{
    if (job->state == JOB_RUNNING) {
        beam_stop(job->beam);
        RESERVE(translator->spare_beams, translator->spare_beam_capacity, translator->spare_beam_count + 1);
        translator->spare_beams[translator->spare_beam_count++] = job->beam;
        job->beam = NULL;
    }
    if (state == JOB_RUNNING)
        job->beam = translator->spare_beam_count > 0 ? translator->spare_beams[--translator->spare_beam_count]
                                                     : beam_create(&translator->rules, translator->predictor);
    JobList *from = &translator->lists[job->state], *to = &translator->lists[state];
    TAILQ_REMOVE(&from->jobs, job, link);
    from->cost -= job_cost(translator, job);
    job->state = state;
    TAILQ_INSERT_TAIL(&to->jobs, job, link);
    to->cost += job_cost(translator, job);
}

bool translator_has_room(const Translator *translator)
{
    return translator->lists[JOB_WAITING].cost < translator->config.batch_size;
}

Job *translator_submit(Translator *translator, const Request *request, Error *err)
{
    Job *job = first_job(translator, JOB_SPARE);
    if (!job) {
        job = job_create(translator->config.search.n_best);
        TAILQ_INSERT_TAIL(&translator->lists[JOB_SPARE].jobs, job, link);
    }
    if (!job_read(job, request, translator->codec, err))
        return NULL;
    set_state(translator, job, job->lines[SOURCE].count > 0 ? JOB_WAITING : JOB_FINISHED);
    return job;
}

/* How many of the waiting jobs should start now. */
static int count_joiners(const Translator *translator)
{
    int64_t running = translator->lists[JOB_RUNNING].cost, size = translator->config.batch_size;
    if (size - running < MIN(size / JOIN_AT_ONE_IN, translator->lists[JOB_WAITING].cost))
        return 0;
    int count = 0;
    for (const Job *job = first_job(translator, JOB_WAITING); job; job = next_job(job), count++) {
        int cost = job_cost(translator, job);
        if (running > 0 && running + cost > size)
            break;
        running += cost;
    }
    return count;
}

static void pack_line(Packed *packed, const EncodedLine *line)
{
    RESERVE(packed->offsets, packed->offset_capacity, (size_t)packed->count + 2);
    int32_t start = packed->offsets[packed->count];
    RESERVE(packed->ids, packed->id_capacity, (size_t)start + line->count + 1);
    for (int i = 0; i < line->count; i++)
        packed->ids[start + i] = line->ids[i];
    packed->offsets[++packed->count] = start + line->count;
}

/* One side of the first `count` waiting jobs, or of those among them whose target is to be scored. */
static Sentences pack_joiners(Translator *translator, int count, Side side, bool scored_only)
{
    Packed *packed = &translator->packed[side];
    packed->count = 0;
    for (const Job *job = first_job(translator, JOB_WAITING); count-- > 0; job = next_job(job))
        if (job->score_target || !scored_only)
            pack_line(packed, &job->lines[side]);
    return (Sentences){packed->count, packed->ids, packed->offsets};
}

static bool score_targets(Translator *translator, int count, Error *err)
{
    Batch batch = {{pack_joiners(translator, count, SOURCE, true), pack_joiners(translator, count, TARGET, true)}};
    if (batch.side[SOURCE].count == 0)
        return true;
    RESERVE(translator->gold_scores, translator->gold_capacity, count);
    const float *score = translator->gold_scores;
    if (!predictor_score(translator->predictor, &batch, translator->gold_scores, err))
        return false;
    for (Job *job = first_job(translator, JOB_WAITING); count-- > 0; job = next_job(job))
        if (job->score_target)
            job->translation.gold.score = *score++;
    return true;
}

static bool start_jobs(Translator *translator, int count, Error *err)
{
    Sentences sources = pack_joiners(translator, count, SOURCE, false);
    RESERVE(translator->histories, translator->history_capacity, count);
    if (!predictor_start(translator->predictor, &sources, translator->histories, err))
        return false;
    for (int i = 0; i < count; i++) {
        Job *job = first_job(translator, JOB_WAITING);
        set_state(translator, job, JOB_RUNNING);
        const EncodedLine *target = &job->lines[TARGET];
        bool forced = job->force_target && target->count > 0; /* then it begins with the codec's prefix */
        BeamStart start = {
            .history = translator->histories[i],
            .source = &job->lines[SOURCE],
            .prefix = forced ? target->ids : translator->prefix,
            .prefix_length = forced ? target->count : translator->prefix_length,
            .number = job->number,
        };
        beam_start(job->beam, &start);
    }
    return true;
}

static bool advance_jobs(Translator *translator, Error *err)
{
    const SearchRules *rules = &translator->rules;
    Rows *rows = &translator->rows;
    rows_clear(rows);
    for (Job *job = first_job(translator, JOB_RUNNING); job; job = next_job(job))
        beam_ask(job->beam, rows);
    if (rows->count == 0)
        return true;
    if (!rows_predict(rows, translator->predictor, &rules->config, rules->vocab_size, rules->attention, err))
        return false;
    for (Job *job = first_job(translator, JOB_RUNNING); job; job = next_job(job))
        beam_advance(job->beam, rows);
    return true;
}

/* After every beam has taken its rows, since rendering may use the predictor. */
static bool finish_jobs(Translator *translator, Error *err)
{
    for (Job *job = first_job(translator, JOB_RUNNING), *next; job; job = next) {
        next = next_job(job);
        if (!beam_is_finished(job->beam))
            continue;
        if (!job_write(job, translator->renderer, err))
            return false;
        set_state(translator, job, JOB_FINISHED);
    }
    return true;
}

bool translator_step(Translator *translator, Error *err)
{
    int joiners = count_joiners(translator);
    if (joiners > 0 && !(score_targets(translator, joiners, err) && start_jobs(translator, joiners, err)))
        return false;
    return advance_jobs(translator, err) && finish_jobs(translator, err);
}

const Translation *translator_collect(Translator *translator, Job *job)
{
    REQUIRE(job->state != JOB_SPARE);
    if (job->state != JOB_FINISHED)
        return NULL;
    set_state(translator, job, JOB_SPARE);
    return &job->translation;
}

void translator_cancel(Translator *translator, Job *job)
{
    REQUIRE(job->state != JOB_SPARE);
    set_state(translator, job, JOB_SPARE);
}
