#include "models/search/beam.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/spec.h"
#include "models/search/loops.h"
#include "tokenizers/vocab.h"

#include <math.h>

enum { NO_NODE = -1 };
/* For patient_avg. More gains nothing on validation sets. */
enum { PATIENCE_TOKENS = 3 };

/* Hypotheses share their beginnings, so their tokens form a tree, and each hypothesis is its last node. */
typedef struct Node {
    int parent;
    int32_t token;
} Node;

typedef struct LiveHypothesis {
    int node;
    History history; /* has read all but the last token */
    float log_prob;
    int sample; /* which of the independent samples this is */
    ConstraintState state;
} LiveHypothesis;

typedef struct FinishedHypothesis {
    int node, length;
    float score, log_prob;
} FinishedHypothesis;

struct Beam {
    const SearchRules *rules;
    Predictor *predictor;
    BeamStart start;
    int min_length, max_length; /* the prefix included */
    int length;                 /* of every live hypothesis */
    int first_row;

    Node *nodes;
    size_t node_count, node_capacity;
    LiveHypothesis *live, *next;  /* [width] */
    Extension *extensions;        /* [width] */
    History *held;                /* [width], the last step's, which the live hypotheses continue */
    FinishedHypothesis *finished; /* [n_best], best first */
    int live_count, extension_count, held_count, finished_count;
    Allocation allocation;

    bool top_finished;    /* the top of the beam has ended, at this step or before */
    float best_per_token; /* of the finished scores, for config.ratio */

    int32_t *trace; /* holds a BeamResult's ids */
    size_t trace_capacity;
};

static int width_of(const SearchConfig *config, int constraints)
{
    return config->beam_size + PLACES_PER_CONSTRAINT * constraints;
}

Beam *beam_create(const SearchRules *rules, Predictor *predictor)
{
    const size_t width = width_of(&rules->config, MAX_CONSTRAINTS);
    Beam *beam = mem_alloc(1, sizeof *beam);
    beam->rules = rules;
    beam->predictor = predictor;
    beam->live = mem_alloc(width, sizeof *beam->live);
    beam->next = mem_alloc(width, sizeof *beam->next);
    beam->extensions = mem_alloc(width, sizeof *beam->extensions);
    beam->held = mem_alloc(width, sizeof *beam->held);
    beam->finished = mem_alloc(width, sizeof *beam->finished);
    return beam;
}

static void release_held(Beam *beam)
{
    while (beam->held_count > 0)
        predictor_release(beam->predictor, beam->held[--beam->held_count]);
}

void beam_stop(Beam *beam)
{
    release_held(beam);
    beam->live_count = 0;
}

void beam_free(Beam *beam)
{
    beam_stop(beam);
    free(beam->nodes);
    free(beam->live);
    free(beam->extensions);
    free(beam->next);
    free(beam->allocation.extensions);
    free(beam->held);
    free(beam->finished);
    free(beam->trace);
    free(beam);
}

void beam_start(Beam *beam, const BeamStart *start)
{
    REQUIRE(beam->held_count == 0 && start->constraints.count <= MAX_CONSTRAINTS);
    const SearchConfig *config = &beam->rules->config;
    beam->start = *start;
    if (search_samples(config))
        beam->start.constraints.count = 0;
    beam->min_length = start->prefix_length + config->min_length;
    const int source_length = start->source->count - start->source->prompt_count;
    beam->max_length = MIN(start->prefix_length + search_length_limit(config, source_length), MAX_POSITIONS);
    beam->length = 0;
    beam->node_count = 0;
    beam->finished_count = 0;
    beam->top_finished = false;
    beam->best_per_token = -INFINITY;
    beam->held[beam->held_count++] = start->history;
    beam->live_count = search_samples(config) ? config->beam_size : 1;
    for (int i = 0; i < beam->live_count; i++)
        beam->live[i] = (LiveHypothesis){.node = NO_NODE, .history = start->history, .sample = i};
}

/* Whether the `length` tokens that end at each node are the same, and none is exempt. */
static bool same_run(const Beam *beam, int earlier, int later, int length)
{
    const Node *nodes = beam->nodes;
    for (; length > 0; length--, earlier = nodes[earlier].parent, later = nodes[later].parent)
        if (earlier == NO_NODE || nodes[earlier].token != nodes[later].token || beam->rules->exempt[nodes[later].token])
            return false;
    return true;
}

/* Bans each token that has already followed the tokens with which the hypothesis ends. */
static void ban_repeats(const Beam *beam, int last, StepBatch *batch)
{
    const SearchRules *rules = beam->rules;
    for (int index = last; index != NO_NODE; index = beam->nodes[index].parent) {
        const Node *node = &beam->nodes[index];
        if (!rules->exempt[node->token] && same_run(beam, node->parent, last, rules->config.blocked_ngram - 1))
            step_batch_ban(batch, node->token, rules->output_limit);
    }
}

static void ban_tokens(const Beam *beam, const LiveHypothesis *live, StepBatch *batch)
{
    const SearchRules *rules = beam->rules;
    if (beam->length < beam->min_length || !constraints_are_met(beam->start.constraints, live->state))
        step_batch_ban(batch, rules->end, rules->output_limit);
    if (rules->config.ban_unknown || beam->start.ban_unknown)
        step_batch_ban(batch, rules->unknown, rules->output_limit);
    for (int i = 0; i < rules->banned.count; i++)
        step_batch_ban(batch, rules->banned.ids[i], rules->output_limit);
    if (rules->config.blocked_ngram > 0)
        ban_repeats(beam, live->node, batch);
}

void beam_add_rows(Beam *beam, StepBatch *batch)
{
    int32_t forced = beam->length < beam->start.prefix_length ? beam->start.prefix[beam->length] : NO_ID;
    uint64_t key = random_derive(random_derive(beam->rules->config.seed, beam->start.number), beam->length);
    beam->first_row = batch->count;
    for (int i = 0; i < beam->live_count; i++) {
        const LiveHypothesis *live = &beam->live[i];
        int32_t token = live->node == NO_NODE ? 0 : beam->nodes[live->node].token;
        step_batch_add(batch, live->history, token, forced, random_unit(&(Random){key, live->sample}));
        if (forced != NO_ID)
            continue;
        ban_tokens(beam, live, batch);
        step_batch_want(batch, constraints_next_token(beam->start.constraints, live->state));
    }
}

/* Keeps the beam_size best extensions in order, the earlier first on a tie. Returns whether this is among them. */
static bool insert_extension(Beam *beam, const Extension *extension)
{
    int width = beam->rules->config.beam_size, place = beam->extension_count;
    for (; place > 0 && extension->log_prob > beam->extensions[place - 1].log_prob; place--)
        if (place < width)
            beam->extensions[place] = beam->extensions[place - 1];
    if (place == width)
        return false;
    beam->extensions[place] = *extension;
    beam->extension_count = MIN(beam->extension_count + 1, width);
    return true;
}

/* All extensions are equally long, so no length penalty can change their order. A sample's row has one choice, and so
 * every sample goes on. */
static void choose_extensions(Beam *beam, const StepBatch *batch)
{
    beam->extension_count = 0;
    for (int i = 0; i < beam->live_count; i++) {
        const LiveHypothesis *live = &beam->live[i];
        int row = beam->first_row + i, cursor = 0;
        Candidate candidate;
        while (step_batch_next_candidate(batch, row, &cursor, &candidate))
            if (!insert_extension(beam, &(Extension){row, candidate.token, live->log_prob + candidate.log_prob}))
                break;
    }
}

static void choose_constrained_extensions(Beam *beam, const StepBatch *batch)
{
    const SearchConfig *config = &beam->rules->config;
    Allocation *allocation = &beam->allocation;
    allocation->constraints = beam->start.constraints;
    allocation->position = beam->length;
    allocation->end = beam->rules->end;
    allocation->best = config->beam_size; /* a row may have more, but that depends on the rest of the batch */
    allocation->count = 0;
    int unmet = 0;
    for (int i = 0; i < beam->live_count; i++) {
        const LiveHypothesis *live = &beam->live[i];
        allocation_add(allocation, batch, beam->first_row + i, live->log_prob, live->state);
        unmet = MAX(unmet, allocation->constraints.count - __builtin_popcount(live->state.met));
    }
    beam->extension_count = allocation_choose(allocation, width_of(config, unmet), beam->extensions);
}

static const LiveHypothesis *parent_of(const Beam *beam, const Extension *extension)
{
    return &beam->live[extension->row - beam->first_row];
}

/* Keeps the n_best highest scores in order, the earlier first on a tie. */
static void finish(Beam *beam, FinishedHypothesis finished)
{
    int n_best = beam->start.n_best, place = beam->finished_count;
    for (; place > 0 && finished.score > beam->finished[place - 1].score; place--)
        if (place < n_best)
            beam->finished[place] = beam->finished[place - 1];
    if (place < n_best)
        beam->finished[place] = finished;
    beam->finished_count = MIN(beam->finished_count + 1, n_best);
    beam->best_per_token = fmaxf(beam->best_per_token, finished.score / (float)(beam->length + 2));
}

/* Whether a hypothesis that has met the constraints has ended, or can end now. */
static bool can_meet_constraints(const Beam *beam)
{
    for (int rank = 0; rank < beam->extension_count; rank++)
        if (constraints_are_met(beam->start.constraints, beam->extensions[rank].state))
            return true;
    return beam->finished_count > 0;
}

/* A hypothesis that ends leaves its place empty for this step. */
static void extend(Beam *beam, const StepBatch *batch, float penalty)
{
    const bool can_meet = can_meet_constraints(beam);
    LiveHypothesis *next = beam->next;
    beam->live_count = 0;
    for (int rank = 0; rank < beam->extension_count; rank++) {
        const Extension *extension = &beam->extensions[rank];
        const LiveHypothesis *from = parent_of(beam, extension);
        float score = extension->log_prob / penalty;
        if (extension->token == beam->rules->end) {
            finish(beam, (FinishedHypothesis){from->node, beam->length - 1, score, extension->log_prob});
            beam->top_finished |= rank == 0;
            continue;
        }
        const int node = (int)beam->node_count++;
        RESERVE(beam->nodes, beam->node_capacity, beam->node_count);
        beam->nodes[node] = (Node){from->node, extension->token};
        if (beam->length < beam->max_length)
            next[beam->live_count++] = (LiveHypothesis){node, batch->prediction.histories[extension->row],
                                                        extension->log_prob, from->sample, extension->state};
        else if (!can_meet || constraints_are_met(beam->start.constraints, extension->state))
            finish(beam, (FinishedHypothesis){node, beam->length, score, extension->log_prob});
    }
    beam->next = beam->live;
    beam->live = next;
}

/* The top of the beam is chosen by the sum of log-probabilities, so it tends to end too soon. A live hypothesis may yet
 * get a better score per token, if it would have one after a few more tokens that cost nothing. None is followed up to
 * the length limit, which only a loop would reach. */
static bool may_be_overtaken(const Beam *beam)
{
    const float penalty = search_length_penalty(&beam->rules->config, beam->length + 1 + PATIENCE_TOKENS);
    return beam->length + 1 < beam->max_length &&
           beam->live[0].log_prob / penalty > beam->finished[beam->start.n_best - 1].score;
}

static bool is_over(const Beam *beam, float penalty)
{
    const SearchConfig *config = &beam->rules->config;
    if (beam->live_count == 0)
        return true;
    /* The top of the beam may be a hypothesis that cannot end, until one that ended earlier overtakes it. */
    if (beam->start.constraints.count > 0 && beam->finished_count == beam->start.n_best &&
        beam->finished[0].log_prob >= beam->live[0].log_prob)
        return true;
    if (search_samples(config) || beam->finished_count < beam->start.n_best)
        return false;
    if (config->length_penalty == PENALTY_PATIENT_AVERAGE && config->ratio <= 0)
        return beam->top_finished && !may_be_overtaken(beam);
    const bool one_just_ended = beam->live_count < beam->extension_count;
    if (!one_just_ended)
        return false;
    if (config->ratio > 0) {
        float expected_length = (float)(beam->start.source->count * config->ratio);
        return beam->extensions[0].log_prob / penalty / expected_length <= beam->best_per_token;
    }
    return beam->top_finished;
}

bool beam_is_finished(const Beam *beam)
{
    return beam->live_count == 0;
}

/* The `length` tokens that end at `node`. */
static int32_t *trace(Beam *beam, int node, int length)
{
    RESERVE(beam->trace, beam->trace_capacity, (size_t)length + 1);
    for (int i = length - 1; i >= 0; i--, node = beam->nodes[node].parent)
        beam->trace[i] = beam->nodes[node].token;
    return beam->trace;
}

/* The limit is there to end loops. It must not cut off a translation that is merely long, as when a few Chinese words
 * become many pieces of English. */
static void extend_length_limit(Beam *beam)
{
    const SearchRules *rules = beam->rules;
    const int forced = beam->start.prefix_length, length = beam->length - 1;
    const int most = MIN(forced + rules->longest + 1, MAX_POSITIONS);
    if (!rules->vocab || beam->top_finished || beam->extension_count == 0 || beam->max_length >= most ||
        beam->max_length == beam->min_length)
        return;
    const LoopRules loops = {beam->start.source, rules->vocab, forced, .capped = true};
    if (loops_cut(trace(beam, parent_of(beam, beam->extensions)->node, length), length, &loops) == length)
        beam->max_length = MIN(beam->max_length + beam->max_length / 2, most);
}

void beam_advance(Beam *beam, const StepBatch *batch)
{
    if (beam_is_finished(beam))
        return;
    release_held(beam);
    for (int i = 0; i < beam->live_count; i++)
        beam->held[beam->held_count++] = batch->prediction.histories[beam->first_row + i];

    if (beam->start.constraints.count > 0)
        choose_constrained_extensions(beam, batch);
    else
        choose_extensions(beam, batch);
    if (++beam->length == beam->max_length)
        extend_length_limit(beam);
    float penalty = search_length_penalty(&beam->rules->config, beam->length + 1);
    extend(beam, batch, penalty);
    if (is_over(beam, penalty))
        beam_stop(beam);
}

BeamResult beam_result(Beam *beam, int rank)
{
    FinishedHypothesis finished =
        rank < beam->finished_count ? beam->finished[rank] : (FinishedHypothesis){NO_NODE, 0, -INFINITY, -INFINITY};
    return (BeamResult){finished.score, finished.log_prob, finished.length, trace(beam, finished.node, finished.length),
                        finished.length == beam->max_length};
}
