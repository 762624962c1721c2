/* The KV cache, and the incremental decoding that fills it.
 *
 * Each decoder layer has one matrix of keys and values, with a row for every target token that a hypothesis has read.
 * A step appends one row for each hypothesis, and rows keep their numbers. The `targets` tree links each row to that of
 * the token before it, so a History is just a last row, hypotheses share their common prefix, and reordering a beam
 * copies nothing. Attention reads the cache in place, through the list of rows that ranges_into takes from the tree.
 *
 * The encoder's output is kept in the same way, under the `sources` tree, and so is an LSTM's state. A history's first
 * row has no token: it holds an LSTM's initial state, and its tag is the sentence's last row in `sources`. All models
 * of an ensemble use the same row numbers. */
#include "models/network/predictor.h"

#include "core/base/memory.h"
#include "models/network/batch_split.h"
#include "models/network/model.h"
#include "models/network/row_tree.h"

/* Sampling and ensembles need whole distributions, and take this many at a time. */
enum { SLICE_ROWS = 96, MIN_POOL_ROWS = 256 };

typedef struct EnsembleMember {
    const Model *model;
    Tensor *pools[STATE_KINDS]; /* [STATE_KV_CACHE][layer] is the KV cache, [rows of the tree, 2 * width] */
} EnsembleMember;

struct Predictor {
    EnsembleMember *members;
    int count;
    bool average_probabilities;
    Pass pass;
    BatchSplit split;
    RowTree sources, targets;
};

/* Attention is limited by how fast memory delivers the cache. bfloat16 halves that, and rounds less than int8 does. */
static DataType pool_type(const Model *model, StateKind kind)
{
    if (kind == STATE_CARRY)
        return TYPE_F32;
    return model->output.weight->weights.type == TYPE_INT8 ? TYPE_BF16 : model->precision;
}

size_t predictor_bytes_per_token(const Model *model, int beam_size)
{
    size_t bytes = 0;
    for (StateKind kind = 0; kind < STATE_KINDS; kind++)
        bytes += (size_t)model->state_shapes[kind].count * model->state_shapes[kind].width *
                 type_size(pool_type(model, kind)) * (kind == STATE_MEMORY ? 1 : beam_size);
    return bytes;
}

Predictor *predictor_create(Model *const *models, int count, bool average_probabilities)
{
    Predictor *predictor = mem_alloc(1, sizeof *predictor);
    *predictor = (Predictor){mem_alloc(count, sizeof(EnsembleMember)), count, average_probabilities,
                             pass_create(models[0]->parameters.device, models[0]->precision)};
    size_t weight_bytes = 0;
    for (int m = 0; m < count; m++) {
        weight_bytes += parameters_weight_bytes(&models[m]->parameters);
        EnsembleMember *member = &predictor->members[m];
        member->model = models[m];
        for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
            StateShape shape = models[m]->state_shapes[kind];
            member->pools[kind] = mem_alloc(shape.count, sizeof(Tensor));
            for (int i = 0; i < shape.count; i++)
                member->pools[kind][i].value = matrix_dense(NULL, 0, shape.width, pool_type(models[m], kind));
        }
    }
    predictor->split = batch_split_create(predictor->pass.device, predictor->pass.precision, weight_bytes);
    return predictor;
}

void predictor_free(Predictor *predictor)
{
    if (!predictor)
        return;
    Device *device = predictor->pass.device;
    for (EnsembleMember *member = predictor->members; member < predictor->members + predictor->count; member++) {
        for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
            for (int i = 0; i < member->model->state_shapes[kind].count; i++)
                device->kernels->release(device, member->pools[kind][i].value.data);
            free(member->pools[kind]);
        }
    }
    row_tree_free(&predictor->sources);
    row_tree_free(&predictor->targets);
    batch_split_free(&predictor->split);
    pass_free(&predictor->pass);
    free(predictor->members);
    free(predictor);
}

static bool grow_pool(Device *device, Matrix *pool, int used, int needed)
{
    if (needed <= pool->rows)
        return true;
    Matrix grown = *pool;
    /* In host memory, rows cost nothing until they are used, and moving to fresh pages is what is slow. */
    grown.rows = MAX(device->uses_host_memory ? 4 * needed : needed + needed / 2, MIN_POOL_ROWS);
    grown.data = device->kernels->allocate(device, matrix_bytes(grown));
    if (!grown.data)
        return false;
    pool->rows = used;
    device->kernels->copy(device, grown.data, pool->data, matrix_bytes(*pool));
    device->kernels->release(device, pool->data);
    *pool = grown;
    return true;
}

/* Begins a pass, and makes room in the KV cache and the other pools for the rows that it will add. */
static bool begin_pass(Predictor *predictor, int source_rows, int target_rows, Error *err)
{
    pass_begin(&predictor->pass, false, 0);
    for (EnsembleMember *member = predictor->members; member < predictor->members + predictor->count; member++) {
        for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
            const RowTree *tree = kind == STATE_MEMORY ? &predictor->sources : &predictor->targets;
            int needed = row_tree_rows_after(tree, kind == STATE_MEMORY ? source_rows : target_rows);
            for (int i = 0; i < member->model->state_shapes[kind].count; i++)
                if (!grow_pool(predictor->pass.device, &member->pools[kind][i].value, tree->rows, needed))
                    return fail(err, "out of memory; lower -batch_size or -beam_size");
        }
    }
    return true;
}

static void prepare_positions(const Predictor *predictor, int count)
{
    for (int m = 0; m < predictor->count; m++)
        model_prepare_positions(predictor->members[m].model, count);
}

/* For a pass that gave out these histories, and then failed. */
static bool release_and_fail(Predictor *predictor, const History *histories, int count)
{
    for (int i = 0; i < count; i++)
        predictor_release(predictor, histories[i]);
    return false;
}

void predictor_release(Predictor *predictor, History history)
{
    int32_t source = row_tree_release(&predictor->targets, history);
    if (source != NO_ROW)
        row_tree_release(&predictor->sources, source);
}

static void store_state(Pass *p, const EnsembleMember *member, const State *state, StateKind kind, const int32_t *rows)
{
    for (int i = 0; i < member->model->state_shapes[kind].count; i++)
        op_store(p, &member->pools[kind][i], rows, (Columns){state->tensors[kind][i], 0});
}

typedef struct Start {
    const Predictor *predictor;
    const Sentences *sources;
    const int32_t *rows; /* for each token */
    const History *histories;
} Start;

static void start_part(Pass *p, const void *context, int first, int end)
{
    const Start *start = context;
    const int first_token = start->sources->offsets[first];
    int32_t *offsets = pass_host(p, end - first + 1, sizeof *offsets);
    for (int s = first; s <= end; s++)
        offsets[s - first] = start->sources->offsets[s] - first_token;
    const Sentences sources = {end - first, start->sources->ids + first_token, offsets};
    const int32_t *memory_rows = pass_upload(p, start->rows + first_token, sentences_tokens(&sources), sizeof(int32_t));
    const int32_t *carry_rows = pass_upload(p, start->histories + first, sources.count, sizeof(History));
    for (int m = 0; m < start->predictor->count; m++) {
        const EnsembleMember *member = &start->predictor->members[m];
        const Layout *layout;
        State state = model_encode(p, member->model, &sources, 0, &layout);
        store_state(p, member, &state, STATE_MEMORY, memory_rows);
        store_state(p, member, &state, STATE_CARRY, carry_rows);
    }
}

bool predictor_start(Predictor *predictor, const Sentences *sources, History *histories, Error *err)
{
    const Template template = predictor->members[0].model->templates[SOURCE];
    const int tokens = sentences_tokens(sources) + template_size(template) * sources->count;
    if (!begin_pass(predictor, tokens, sources->count, err))
        return false;
    Pass *p = &predictor->pass;
    const Sentences inputs = apply_template(p, template, sources);
    int32_t *rows = pass_host(p, tokens, sizeof *rows);
    for (int s = 0; s < sources->count; s++) {
        REQUIRE(sentence_length(sources, s) > 0);
        prepare_positions(predictor, sentence_length(&inputs, s));
        int32_t last = NO_ROW;
        for (int i = inputs.offsets[s]; i < inputs.offsets[s + 1]; last = rows[i++]) {
            rows[i] = row_tree_add(&predictor->sources, last);
            if (last != NO_ROW)
                row_tree_release(&predictor->sources, last); /* its child holds it now */
        }
        histories[s] = row_tree_add(&predictor->targets, NO_ROW);
        predictor->targets.nodes[histories[s]].tag = last;
    }
    const Start start = {predictor, &inputs, rows, histories};
    return batch_split_run(&predictor->split, p, sources->count, inputs.offsets, start_part, &start, err) ||
           release_and_fail(predictor, histories, sources->count);
}

/* The rows that attention reads: query i sees the sequence that ends at last_rows[i], less its first `skipped` rows. */
static AttentionRanges ranges_into(Pass *p, const RowTree *tree, const int32_t *last_rows, int count, int skipped)
{
    AttentionRanges ranges = {0};
    AttentionSegment *segments = pass_host(p, count, sizeof *segments);
    int total = 0;
    for (int i = 0; i < count; i++) {
        if (i > 0 && last_rows[i] == last_rows[i - 1]) {
            segments[ranges.count - 1].queries++;
            continue;
        }
        int keys = tree->nodes[last_rows[i]].depth + 1 - skipped;
        segments[ranges.count++] = (AttentionSegment){i, 1, total, keys};
        ranges.max_keys = MAX(ranges.max_keys, keys);
        total += keys;
    }
    int32_t *rows = pass_host(p, total, sizeof *rows);
    for (const AttentionSegment *segment = segments; segment < segments + ranges.count; segment++)
        row_tree_path(tree, last_rows[segment->first_query], segment->keys, rows + segment->first_key);
    ranges.segments = pass_upload(p, segments, ranges.count, sizeof *segments);
    ranges.key_rows = pass_upload(p, rows, total, sizeof *rows);
    return ranges;
}

/* Where a step reads and writes the KV cache, which is the same for every model of an ensemble. */
static Decoding plan_step(Pass *p, const Predictor *predictor, const Query *query, const History *extended)
{
    const int count = query->count;
    int32_t *positions = pass_host(p, count, sizeof *positions), *sources = pass_host(p, count, sizeof *sources);
    for (int i = 0; i < count; i++) {
        RowNode history = predictor->targets.nodes[query->histories[i]];
        positions[i] = history.depth;
        sources[i] = history.tag;
    }
    Layout *layout = pass_host(p, 1, sizeof *layout);
    *layout = (Layout){count, count, .longest = 1, .positions = pass_upload(p, positions, count, sizeof *positions),
                       .host_positions = positions};
    Decoding decoding = {.tokens.layout = layout, .cache_rows = pass_upload(p, extended, count, sizeof *extended)};
    decoding.source = ranges_into(p, &predictor->sources, sources, count, 0);
    decoding.target = ranges_into(p, &predictor->targets, extended, count, 1);
    return decoding;
}

static Tensor *step_member(Pass *p, const Predictor *predictor, const EnsembleMember *member, const Query *query,
                           Decoding decoding)
{
    const Model *model = member->model;
    int32_t *tokens = pass_host(p, query->count, sizeof *tokens);
    for (int i = 0; i < query->count; i++) {
        tokens[i] =
            predictor->targets.nodes[query->histories[i]].depth ? query->tokens[i] : model->templates[TARGET].before;
        REQUIRE(tokens[i] >= 0 && tokens[i] < model->vocab_size[TARGET]);
    }
    decoding.tokens.ids = pass_upload(p, tokens, query->count, sizeof *tokens);
    const int32_t *parents = pass_upload(p, query->histories, query->count, sizeof(History));
    for (StateKind kind = 0; kind < STATE_KINDS; kind++) {
        Tensor **tensors = decoding.state.tensors[kind] =
            pass_host(p, model->state_shapes[kind].count, sizeof(Tensor *));
        for (int i = 0; i < model->state_shapes[kind].count; i++) {
            Tensor *pool = &member->pools[kind][i];
            tensors[i] = kind == STATE_CARRY ? op_gather(p, pool, parents, query->count, decoding.tokens.layout) : pool;
        }
    }
    Tensor *hidden = model->architecture->decode(p, model, &decoding);
    store_state(p, member, &decoding.state, STATE_CARRY, decoding.cache_rows);
    return hidden;
}

static void *download(Pass *p, const void *memory, size_t count, size_t size)
{
    void *host = pass_host(p, count, size);
    LAUNCH(p, download, host, memory, count * size);
    return host;
}

/* `wanted` is on the device. */
static Choice new_choice(Pass *p, int rows, int best, const int32_t *wanted)
{
    Choice choice = {best, .wanted = wanted};
    choice.ids = pass_memory(p, sizeof(int32_t) * rows * best);
    choice.log_probs = pass_memory(p, sizeof(float) * rows * best);
    choice.wanted_log_probs = wanted ? pass_memory(p, sizeof(float) * rows) : NULL;
    return choice;
}

static void skip_rows(ChooseArgs *args, int rows)
{
    args->choice.ids += (size_t)rows * args->choice.best;
    args->choice.log_probs += (size_t)rows * args->choice.best;
    if (args->choice.wanted) {
        args->choice.wanted += rows;
        args->choice.wanted_log_probs += rows;
    }
    if (args->draws) {
        args->draws += rows;
        args->forbidden_offsets += rows;
    }
}

/* From each member's hidden rows to the choice. */
static void choose(Pass *p, const Predictor *predictor, Tensor *const *hidden, Choice choice, const Sampling *sampling)
{
    const Projection *output = &predictor->members[0].model->output;
    const int rows = hidden[0]->value.rows, words = output->weight->rows;
    REQUIRE(choice.best >= 1 && choice.best <= (sampling ? 1 : words - choice.excluded));
    if (predictor->count == 1 && !sampling) {
        LAUNCH(p, predict, &(PredictArgs){hidden[0]->value, output->weight->weights, projection_bias(output), choice});
        return;
    }
    ChooseArgs args = {pass_matrix(p, MIN(rows, SLICE_ROWS), words, TYPE_F32), choice};
    Matrix logits = pass_matrix(p, args.log_probs.rows, words, TYPE_F32);
    if (sampling) {
        args.draws = pass_upload(p, sampling->draws, rows, sizeof(float));
        args.temperature = sampling->temperature;
        args.top_p = sampling->top_p;
        args.top_k = sampling->top_k;
        args.forbidden = pass_upload(p, sampling->forbidden.ids, sampling->forbidden.offsets[rows], sizeof(int32_t));
        args.forbidden_offsets = pass_upload(p, sampling->forbidden.offsets, rows + 1, sizeof(int32_t));
    }
    for (int first = 0; first < rows && !p->failed; first += SLICE_ROWS) {
        logits.rows = args.log_probs.rows = MIN(SLICE_ROWS, rows - first);
        for (int m = 0; m < predictor->count; m++) {
            output = &predictor->members[m].model->output;
            LAUNCH(p, linear,
                   &(LinearArgs){matrix_rows(hidden[m]->value, first, logits.rows), logits, output->weight->weights,
                                 .bias = projection_bias(output)});
            LAUNCH(p, mix,
                   &(MixArgs){logits, args.log_probs, 1.0F / (float)predictor->count, m == 0,
                              predictor->average_probabilities});
        }
        LAUNCH(p, choose, &args);
        skip_rows(&args, logits.rows);
    }
}

typedef struct Step {
    const Predictor *predictor;
    const Query *query;
    const History *extended;
    Choice results; /* on the host */
} Step;

static void step_part(Pass *p, const void *context, int first, int end)
{
    const Step *step = context;
    const Predictor *predictor = step->predictor;
    const Query *all = step->query;
    const Query query = {end - first, all->histories + first, all->tokens + first, all->best};
    const size_t count = query.count, best = query.best;
    Decoding decoding = plan_step(p, predictor, &query, step->extended + first);
    Tensor **hidden = pass_host(p, predictor->count, sizeof(Tensor *));
    for (int m = 0; m < predictor->count; m++)
        hidden[m] = step_member(p, predictor, &predictor->members[m], &query, decoding);

    Sampling sampling = {0};
    if (all->sampling) {
        sampling = *all->sampling;
        sampling.draws += first;
        sampling.forbidden.offsets += first;
    }
    const int32_t *wanted = all->wanted ? pass_upload(p, all->wanted + first, count, sizeof *wanted) : NULL;
    const Choice *results = &step->results;
    Choice choice = new_choice(p, query.count, query.best, wanted);
    choice.excluded = all->excluded;
    choose(p, predictor, hidden, choice, all->sampling ? &sampling : NULL);
    LAUNCH(p, download, results->ids + first * best, choice.ids, count * best * sizeof(int32_t));
    LAUNCH(p, download, results->log_probs + first * best, choice.log_probs, count * best * sizeof(float));
    if (wanted)
        LAUNCH(p, download, results->wanted_log_probs + first, choice.wanted_log_probs, count * sizeof(float));
}

bool predictor_step(Predictor *predictor, const Query *query, Prediction *prediction, Error *err)
{
    const int count = query->count;
    if (!begin_pass(predictor, 0, count, err))
        return false;
    Pass *p = &predictor->pass;
    History *extended = pass_host(p, count, sizeof *extended);
    int longest = 0;
    for (int i = 0; i < count; i++) {
        extended[i] = row_tree_add(&predictor->targets, query->histories[i]);
        longest = MAX(longest, predictor->targets.nodes[extended[i]].depth);
    }
    REQUIRE(longest <= MAX_POSITIONS);
    prepare_positions(predictor, longest);

    Step step = {predictor, query, extended};
    step.results.ids = pass_host(p, (size_t)count * query->best, sizeof(int32_t));
    step.results.log_probs = pass_host(p, (size_t)count * query->best, sizeof(float));
    step.results.wanted_log_probs = query->wanted ? pass_host(p, count, sizeof(float)) : NULL;
    *prediction = (Prediction){extended, step.results.ids, step.results.log_probs, step.results.wanted_log_probs};
    if (!batch_split_run(&predictor->split, p, count, NULL, step_part, &step, err))
        return release_and_fail(predictor, extended, count);
    /* A model cannot know which language is wanted. Under a length penalty, that cost would favour long outputs. */
    for (int i = 0; i < count && query->wanted && predictor->members[0].model->has_target_prompt; i++)
        if (predictor->targets.nodes[query->histories[i]].depth == 0)
            step.results.wanted_log_probs[i] = 0;
    return true;
}

bool predictor_score(Predictor *predictor, const Batch *batch, float *log_probs, Error *err)
{
    Pass *p = &predictor->pass;
    pass_begin(p, false, 0);
    Tensor **hidden = pass_host(p, predictor->count, sizeof(Tensor *));
    Forced forced = {0};
    for (int m = 0; m < predictor->count; m++) {
        forced = model_force(p, predictor->members[m].model, batch, 0, (Matrix){0});
        hidden[m] = forced.hidden;
    }
    const Sentences *targets = &batch->side[TARGET];
    const int rows = sentences_tokens(targets) + targets->count;
    Choice choice = new_choice(p, rows, 1, forced.next_ids);
    choose(p, predictor, hidden, choice, NULL);
    const float *by_token = download(p, choice.wanted_log_probs, rows, sizeof(float));
    if (!pass_finish(p, err))
        return false;
    for (int s = 0; s < targets->count; s++) {
        log_probs[s] = 0;
        const int given = predictor->members[0].model->has_target_prompt && sentence_length(targets, s) > 0;
        by_token += given;
        for (int i = given; i <= sentence_length(targets, s); i++)
            log_probs[s] += *by_token++;
    }
    return true;
}

static int heads_of(const Model *model)
{
    return model->attending_layers * model->attending_heads;
}

int predictor_heads(const Predictor *predictor)
{
    int heads = 0;
    for (int m = 0; m < predictor->count; m++)
        heads += heads_of(predictor->members[m].model);
    return heads;
}

/* A template's tokens are not words. Removes them from each of `count` distributions, and normalises it again. */
static void drop_template_keys(float *weights, size_t count, int tokens, Template template)
{
    const float epsilon = 1e-20F;
    for (size_t i = 0; i < count; i++) {
        float *from = weights + i * (tokens + template_size(template)) + (template.before != NO_ID);
        if (template.first_goes_last) {
            const float first = from[tokens - (template.after == NO_ID)];
            memmove(from + 1, from, (tokens - 1) * sizeof *from);
            from[0] = first;
        }
        float total = 0;
        for (int t = 0; t < tokens; t++)
            total += from[t] + epsilon;
        for (int t = 0; t < tokens; t++)
            weights[i * tokens + t] = (from[t] + epsilon) / total;
    }
}

bool predictor_attend(Predictor *predictor, const Batch *pair, Attended *attended, Error *err)
{
    Pass *p = &predictor->pass;
    pass_begin(p, false, 0);
    const int tokens = sentences_tokens(&pair->side[SOURCE]), heads = predictor_heads(predictor);
    const Template template = predictor->members[0].model->templates[SOURCE];
    const int keys = tokens + template_size(template);
    const Matrix weights = pass_matrix(p, sentences_tokens(&pair->side[TARGET]) + 1, heads * keys, TYPE_F32);
    float *depths = pass_host(p, heads, sizeof *depths);
    for (int m = 0, first = 0; m < predictor->count && !p->failed; m++) {
        const Model *model = predictor->members[m].model;
        model_force(p, model, pair, 0, matrix_columns(weights, first * keys, heads_of(model) * keys));
        for (int layer = 1; layer <= model->attending_layers; layer++)
            for (int head = 0; head < model->attending_heads; head++)
                depths[first++] = (float)layer / (float)model->attending_layers;
    }
    float *values = download(p, weights.data, matrix_bytes(weights), 1);
    *attended = (Attended){values, depths};
    if (!pass_finish(p, err))
        return false;
    if (keys > tokens)
        drop_template_keys(values, (size_t)weights.rows * heads, tokens, template);
    return true;
}
