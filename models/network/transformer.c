/* The Transformer: pre-norm as OpenNMT-py, T5 and NLLB have it, or post-norm as Marian has. */
#include "models/network/layers.h"
#include "models/network/positions.h"

#include <math.h>
#include <stdio.h>

/* Self-attention makes its keys, values and queries in one product, in that order. */
typedef struct SelfAttention {
    Norm norm;
    Projection inputs, output;
    Parameter *relative_positions; /* optional, [2 * max_relative_positions + 1, head size] */
} SelfAttention;

typedef struct CrossAttention {
    Norm norm;
    Projection memory, queries, output; /* the memory is keys, then values */
} CrossAttention;

typedef struct FeedForward {
    Norm norm;
    Projection up, linear, down; /* only a gated one has `linear` */
} FeedForward;

typedef struct Layer {
    SelfAttention self;
    CrossAttention cross; /* in the decoder only */
    FeedForward feed_forward;
} Layer;

typedef struct Stack {
    Parameter *positions;     /* optional: the learned ones, from row FAIRSEQ_FIRST_POSITION on */
    Norm embedding_norm;      /* optional */
    Parameter *position_bias; /* optional, [buckets, heads], for the self-attention of all layers */
    Layer layers[MAX_LAYERS];
    Norm norm; /* pre-norm only */
} Stack;

static Norm declare_norm(Model *model, const char *prefix, const char *name)
{
    Parameters *set = &model->parameters;
    Norm norm = {.epsilon = (float)model->spec.norm_epsilon};
    norm.gain = parameters_add(set, model->spec.hidden_size, 1, USE_VALUES);
    parameters_name(set, norm.gain, 0, 1, 1, (Initial){INITIAL_CONSTANT, 1}, "%s.%s.weight", prefix, name);
    if (model->spec.rms_norm)
        return norm;
    norm.bias = parameters_add(set, model->spec.hidden_size, 1, USE_VALUES);
    parameters_name(set, norm.bias, 0, 1, 1, (Initial){INITIAL_CONSTANT, 0}, "%s.%s.bias", prefix, name);
    return norm;
}

static Parameter *declare_position_bias(Model *model, const char *prefix)
{
    if (!model->spec.position_buckets)
        return NULL;
    Parameters *set = &model->parameters;
    Parameter *table = parameters_add(set, model->spec.position_buckets, model->spec.heads, USE_VALUES);
    parameters_name(set, table, 0, 1, 2, (Initial){INITIAL_NORMAL}, "%s.relative_attention_bias.weight", prefix);
    table->quantizable = false; /* it is tiny, and its errors would go straight into the scores */
    return table;
}

static Parameter *declare_relative_positions(Model *model, const char *prefix)
{
    const ModelSpec *spec = &model->spec;
    if (!spec->max_relative_positions)
        return NULL;
    Parameters *set = &model->parameters;
    Parameter *table =
        parameters_add(set, 2 * spec->max_relative_positions + 1, model_spec_head_size(spec), USE_VALUES);
    parameters_name(set, table, 0, 1, 2, (Initial){INITIAL_NORMAL}, "%s.self_attn.relative_positions_embeddings.weight",
                    prefix);
    table->quantizable = false; /* attention works in float32 */
    return table;
}

static void declare_learned_positions(Model *model, Stack *stack, const char *prefix)
{
    const ModelSpec *spec = &model->spec;
    if (!spec->learned_positions)
        return;
    Parameters *set = &model->parameters;
    stack->positions =
        parameters_add(set, FAIRSEQ_FIRST_POSITION + spec->learned_positions, spec->hidden_size, USE_VALUES);
    parameters_name(set, stack->positions, 0, 1, 2, (Initial){INITIAL_NORMAL}, "%s.learned_positions.weight", prefix);
    stack->positions->quantizable = false; /* like the sinusoids */
    if (spec->embedding_norm)
        stack->embedding_norm = declare_norm(model, prefix, "embedding_norm");
}

/* The width of all heads together. */
static int attention_width(const Model *model)
{
    return model->spec.heads * model_spec_head_size(&model->spec);
}

static void declare_layer(Model *model, Layer *layer, Side side, int index)
{
    const ModelSpec *spec = &model->spec;
    const int width = spec->hidden_size, inner = spec->feed_forward_size, all_heads = attention_width(model);
    const bool bias = spec->attention_bias;
    char prefix[48];
    snprintf(prefix, sizeof prefix, "%s.%d", side == SOURCE ? "encoder.transformer" : "decoder.transformer_layers",
             index);

    layer->self.inputs = declare_projection(model, width, 3 * all_heads, bias);
    name_projection(model, &layer->self.inputs, 0, 3, prefix, "self_attn.linear_keys");
    name_projection(model, &layer->self.inputs, 1, 3, prefix, "self_attn.linear_values");
    name_projection(model, &layer->self.inputs, 2, 3, prefix, "self_attn.linear_query");
    layer->self.output = declare_linear(model, all_heads, width, bias, prefix, "self_attn.final_linear");
    layer->self.relative_positions = declare_relative_positions(model, prefix);
    layer->feed_forward.up = declare_linear(model, width, inner, spec->feed_forward_bias, prefix, "feed_forward.w_1");
    layer->feed_forward.down = declare_linear(model, inner, width, spec->feed_forward_bias, prefix, "feed_forward.w_2");
    if (spec->gated_feed_forward)
        layer->feed_forward.linear =
            declare_linear(model, width, inner, spec->feed_forward_bias, prefix, "feed_forward.w_3");
    layer->feed_forward.norm = declare_norm(model, prefix, "feed_forward.layer_norm");
    layer->self.norm = declare_norm(model, prefix, side == SOURCE ? "layer_norm" : "layer_norm_1");
    if (side == SOURCE)
        return;

    layer->cross.memory = declare_projection(model, width, 2 * all_heads, bias);
    name_projection(model, &layer->cross.memory, 0, 2, prefix, "context_attn.linear_keys");
    name_projection(model, &layer->cross.memory, 1, 2, prefix, "context_attn.linear_values");
    layer->cross.queries = declare_linear(model, width, all_heads, bias, prefix, "context_attn.linear_query");
    layer->cross.output = declare_linear(model, all_heads, width, bias, prefix, "context_attn.final_linear");
    layer->cross.norm = declare_norm(model, prefix, "layer_norm_2");
}

static void declare(Model *model)
{
    Stack *stacks = model->layers = arena_take(&model->parameters.host, SIDE_COUNT * sizeof(Stack));
    declare_embeddings(model, SOURCE);
    declare_learned_positions(model, &stacks[SOURCE], "encoder");
    stacks[SOURCE].position_bias = declare_position_bias(model, "encoder");
    for (int i = 0; i < model->spec.layers[SOURCE]; i++)
        declare_layer(model, &stacks[SOURCE].layers[i], SOURCE, i);
    if (!model->spec.post_norm)
        stacks[SOURCE].norm = declare_norm(model, "encoder", "layer_norm");
    declare_embeddings(model, TARGET);
    declare_learned_positions(model, &stacks[TARGET], "decoder");
    stacks[TARGET].position_bias = declare_position_bias(model, "decoder");
    if (!model->spec.post_norm)
        stacks[TARGET].norm = declare_norm(model, "decoder", "layer_norm");
    for (int i = 0; i < model->spec.layers[TARGET]; i++)
        declare_layer(model, &stacks[TARGET].layers[i], TARGET, i);
    declare_output(model, !model->spec.no_output_bias);

    StateShape keys_and_values = {model->spec.layers[TARGET], 2 * attention_width(model)};
    model->state_shapes[STATE_MEMORY] = model->state_shapes[STATE_KV_CACHE] = keys_and_values;
    model->attending_layers = model->spec.layers[TARGET];
    model->attending_heads = model->spec.heads;
}

/* What the queries of a stack's attention see. Only the relative positions differ from layer to layer. */
typedef struct Keys {
    AttentionRanges ranges;
    Tensor *position_bias;         /* optional */
    Parameter *relative_positions; /* optional */
} Keys;

/* For self-attention. Looks up the bias of every offset from a query to a key that the ranges can have. */
static Keys own_keys(Pass *p, const Model *model, Side side, AttentionRanges ranges)
{
    Parameter *table = ((const Stack *)model->layers)[side].position_bias;
    if (!table)
        return (Keys){ranges};
    const int offsets = 2 * ranges.max_keys - 1;
    int32_t *buckets = pass_host(p, offsets, sizeof *buckets);
    for (int i = 0; i < offsets; i++)
        buckets[i] = position_bucket(i - offsets / 2, side == SOURCE, table->rows, model->spec.position_max_distance);
    return (Keys){ranges, op_lookup(p, table, pass_upload(p, buckets, offsets, sizeof *buckets), offsets)};
}

/* `memory` starts with keys and values. `site`, any parameter of this attention alone, keys its dropout. */
static Tensor *attend(Pass *p, const Model *model, Columns queries, Tensor *memory, Keys keys, const Parameter *site,
                      Matrix weights)
{
    const int width = attention_width(model);
    const float scale = model->spec.unscaled_attention ? 1 : 1 / sqrtf((float)model_spec_head_size(&model->spec));
    return op_attention(p,
                        &(Attention){queries, .keys = {memory, 0}, .values = {memory, width}, .width = width,
                                     .heads = model->spec.heads, .scale = scale, .ranges = keys.ranges,
                                     .position_bias = keys.position_bias, .relative_positions = keys.relative_positions,
                                     .dropout = model->attention_dropout, .site = site->index, .weights = weights});
}

static Tensor *before_block(Pass *p, const Model *model, const Norm *norm, Tensor *x)
{
    return model->spec.post_norm ? x : op_norm(p, norm, x, p->precision);
}

/* Adds the block's last product to the residual stream `x`. */
static Tensor *after_block(Pass *p, const Model *model, const Norm *norm, const Projection *last, Tensor *inner,
                           Tensor *x)
{
    x = op_linear(p, last, inner, (Epilogue){.dropout = model->dropout, .residual = x});
    return model->spec.post_norm ? op_norm(p, norm, x, TYPE_F32) : x;
}

static Tensor *embed_with_learned_positions(Pass *p, const Model *model, Side side, Tokens tokens)
{
    const Stack *stack = (const Stack *)model->layers + side;
    const int count = tokens.layout->rows;
    int32_t *rows = pass_host(p, count, sizeof *rows);
    for (int i = 0; i < count; i++)
        rows[i] = MIN(FAIRSEQ_FIRST_POSITION + tokens.layout->host_positions[i], stack->positions->rows - 1);
    const float scale = model->spec.unscaled_embeddings ? 1 : sqrtf((float)model->spec.hidden_size);
    Tensor *x = op_embed(p, model->embeddings[side], tokens, scale, (Matrix){0}, 0);
    x = op_add(p, x, op_lookup(p, stack->positions, pass_upload(p, rows, count, sizeof *rows), count));
    if (model->spec.embedding_norm)
        x = op_norm(p, &stack->embedding_norm, x, TYPE_F32);
    return op_dropout(p, x, model->dropout, stack->positions->index);
}

static Tensor *before_stack(Pass *p, const Model *model, Side side, Tokens tokens)
{
    if (model->spec.learned_positions)
        return embed_with_learned_positions(p, model, side, tokens);
    if (model->spec.stack_dropout && !model->spec.position_encoding)
        return op_embed(p, model->embeddings[side], tokens, 1, (Matrix){0}, model->dropout);
    return embed(p, model, side, tokens);
}

/* The dropout is keyed by a parameter that every stack has, and that keys no other dropout. */
static Tensor *after_stack(Pass *p, const Model *model, const Stack *stack, Tensor *x)
{
    const float dropout = model->spec.stack_dropout ? model->dropout : 0;
    return op_dropout(p, before_block(p, model, &stack->norm, x), dropout,
                      stack->layers[0].feed_forward.norm.gain->index);
}

/* In these three, x and the result are the residual stream, [tokens, width]. */

static Tensor *self_attention(Pass *p, const Model *model, const SelfAttention *self, Tensor *x, Keys keys,
                              Tensor *cache, const int32_t *cache_rows)
{
    Tensor *inputs = op_linear(p, &self->inputs, before_block(p, model, &self->norm, x), (Epilogue){.narrow = true});
    if (cache)
        op_store(p, cache, cache_rows, (Columns){inputs, 0});
    Columns queries = {inputs, 2 * attention_width(model)};
    keys.relative_positions = self->relative_positions;
    Tensor *context = attend(p, model, queries, cache ? cache : inputs, keys, self->norm.gain, (Matrix){0});
    return after_block(p, model, &self->norm, &self->output, context, x);
}

static Tensor *cross_attention(Pass *p, const Model *model, const CrossAttention *cross, Tensor *x, Tensor *memory,
                               AttentionRanges ranges, Matrix weights)
{
    Tensor *queries =
        op_linear(p, &cross->queries, before_block(p, model, &cross->norm, x), (Epilogue){.narrow = true});
    Tensor *context = attend(p, model, (Columns){queries, 0}, memory, (Keys){ranges}, cross->norm.gain, weights);
    return after_block(p, model, &cross->norm, &cross->output, context, x);
}

static Tensor *feed_forward(Pass *p, const Model *model, const FeedForward *ff, Tensor *x)
{
    static const Activation activations[] = {[FEED_FORWARD_RELU] = ACT_RELU,
                                             [FEED_FORWARD_GELU] = ACT_GELU,
                                             [FEED_FORWARD_SILU] = ACT_SILU,
                                             [FEED_FORWARD_GELU_TANH] = ACT_GELU_TANH};
    const float dropout = model->spec.no_activation_dropout ? 0 : model->dropout;
    const Epilogue epilogue = {activations[model->spec.activation], dropout, .narrow = true};
    Tensor *input = before_block(p, model, &ff->norm, x), *inner = op_linear(p, &ff->up, input, epilogue);
    if (model->spec.gated_feed_forward)
        inner = op_multiply(p, inner, op_linear(p, &ff->linear, input, (Epilogue){.narrow = true}));
    return after_block(p, model, &ff->norm, &ff->down, inner, x);
}

static void encode(Pass *p, const Model *model, Tokens source, State *state)
{
    const Stack *stacks = model->layers, *encoder = &stacks[SOURCE];
    const Keys keys = own_keys(p, model, SOURCE, ranges_by_sentence(p, source.layout, source.layout, false));
    const Tensor *mark = p->newest;
    Tensor *x = before_stack(p, model, SOURCE, source);
    for (int i = 0; i < model->spec.layers[SOURCE]; i++) {
        x = self_attention(p, model, &encoder->layers[i].self, x, keys, NULL, NULL);
        x = feed_forward(p, model, &encoder->layers[i].feed_forward, x);
        pass_keep_only(p, mark, x);
    }
    x = after_stack(p, model, encoder, x);
    for (int i = 0; i < model->spec.layers[TARGET]; i++)
        state->tensors[STATE_MEMORY][i] =
            op_linear(p, &stacks[TARGET].layers[i].cross.memory, x, (Epilogue){.narrow = true});
}

static Tensor *decode(Pass *p, const Model *model, const Decoding *decoding)
{
    const Stack *decoder = (const Stack *)model->layers + TARGET;
    Tensor **memory = decoding->state.tensors[STATE_MEMORY], **caches = decoding->state.tensors[STATE_KV_CACHE];
    const Keys keys = own_keys(p, model, TARGET, decoding->target);
    const Tensor *mark = p->newest;
    Tensor *x = before_stack(p, model, TARGET, decoding->tokens);
    const Matrix weights = decoding->attention;
    const int layers = model->spec.layers[TARGET], layer_columns = weights.columns / layers;
    for (int i = 0; i < layers; i++) {
        const Layer *layer = &decoder->layers[i];
        x = self_attention(p, model, &layer->self, x, keys, caches ? caches[i] : NULL, decoding->cache_rows);
        x = cross_attention(p, model, &layer->cross, x, memory[i], decoding->source,
                            weights.data ? matrix_columns(weights, i * layer_columns, layer_columns) : weights);
        x = feed_forward(p, model, &layer->feed_forward, x);
        pass_keep_only(p, mark, x);
    }
    x = after_stack(p, model, decoder, x);
    return model->spec.scaled_output ? op_scale(p, x, 1 / sqrtf((float)model->spec.hidden_size)) : x;
}

const Architecture transformer_architecture = {declare, encode, decode};
