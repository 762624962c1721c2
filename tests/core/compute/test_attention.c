#include "tests/core/compute/rig.h"

enum { MAX_SEGMENTS = 40, MAX_KEYS = 70 };

typedef struct Problem {
    AttentionArgs args;
    AttentionSegment segments[MAX_SEGMENTS];
    Array *segment_array, *queries, *keys, *values, *output, *key_rows, *weights, *bias, *relative;
    TestDropout drops;
    int size; /* of a head */
} Problem;

/* Rows are skipped here and there, which the kernels must leave alone. Returns the rows needed, as a segment. */
static AttentionSegment draw_segments(Rig *rig, Problem *p, bool crowded, bool square)
{
    AttentionRanges *ranges = &p->args.ranges;
    ranges->count = crowded ? MAX_SEGMENTS : draw_size(rig, 4);
    p->segment_array = new_ints(rig, ranges->count, 4, 1);
    ranges->segments = p->segment_array->matrix.data;
    AttentionSegment all = {0};
    for (int i = 0; i < ranges->count; i++) {
        AttentionSegment *s = &p->segments[i];
        s->first_query = all.queries + draw_flag(rig);
        s->first_key = all.keys + draw_flag(rig);
        s->queries = draw_size(rig, crowded ? 5 : MAX_KEYS);
        s->keys = square ? s->queries : draw_size(rig, crowded ? 5 : MAX_KEYS);
        memcpy(&AT(p->segment_array, i, 0), (double[]){s->first_query, s->queries, s->first_key, s->keys},
               sizeof(double[4]));
        all.queries = s->first_query + s->queries;
        all.keys = s->first_key + s->keys;
        ranges->max_keys = MAX(ranges->max_keys, s->keys);
    }
    return all;
}

static void draw_problem(Rig *rig, Problem *p, bool cached)
{
    const bool crowded = rig->number % 8 == 7, biased = rig->number % 3 == 0, relative = rig->number % 6 == 1;
    const int heads = crowded ? 3 : draw_size(rig, 3);
    *p = (Problem){.args = {.heads = heads, .ranges.causal = !cached && draw_flag(rig)}};
    p->size = rig->number % 16 == 5 ? 120 + draw_width(rig, 150) : draw_width(rig, 70);
    if (cached && rig->number % 5 < 2) /* whole vectors have their own code */
        p->size = ROUND_UP(p->size, 32);
    const bool narrow_cache = cached && !rig->device->is_gpu && rig->number % 4 < 2;
    const bool narrow = !cached && rig->number % 5 < 2; /* as in training: one type, and an even head size */
    p->size += narrow ? p->size % 2 : 0;
    const AttentionSegment all =
        draw_segments(rig, p, crowded, p->args.ranges.causal || ((biased || relative) && !cached));
    const int width = heads * p->size, key_rows = cached ? draw_size(rig, 100) : all.keys;
    const DataType type = narrow ? rig->type : draw_type(rig), query_type = narrow ? type : draw_type(rig);
    p->queries = new_matrix(rig, all.queries, width, query_type);
    p->keys = new_matrix(rig, key_rows, width, narrow_cache ? TYPE_BF16 : type);
    p->values = new_matrix(rig, key_rows, width, p->keys->matrix.type);
    p->output = new_matrix(rig, all.queries, width, query_type);
    p->key_rows = cached ? new_ints(rig, all.keys, 1, key_rows) : absent(rig);
    p->weights = cached && draw_flag(rig) ? new_floats(rig, all.queries, heads * p->args.ranges.max_keys) : absent(rig);
    p->drops = cached ? (TestDropout){0} : draw_dropout(rig, all.queries);
    p->bias = biased ? new_floats(rig, 2 * p->args.ranges.max_keys - 1, heads) : absent(rig);
    p->args.position_bias = p->bias->matrix;
    p->relative = relative ? new_floats(rig, 2 * draw_size(rig, 20) - 1, p->size) : absent(rig);
    p->args.relative_positions = p->relative->matrix;
    p->args.queries = p->queries->matrix;
    p->args.keys = p->keys->matrix;
    p->args.values = p->values->matrix;
    p->args.output = p->output->matrix;
    p->args.scale = 5 / sqrtf((float)p->size);
    p->args.ranges.key_rows = p->key_rows->matrix.data;
    p->args.dropout = p->drops.dropout;
    p->args.weights = p->weights->matrix;
}

static int key_row(const Problem *p, AttentionSegment s, int k)
{
    return p->key_rows->values ? (int)p->key_rows->values[s.first_key + k] : s.first_key + k;
}

static double head_dot(const Problem *p, int head, const Array *a, int row_a, const Array *b, int row_b)
{
    double sum = 0;
    for (int c = head * p->size; c < (head + 1) * p->size; c++)
        sum += AT(a, row_a, c) * AT(b, row_b, c);
    return sum;
}

static void head_add(const Problem *p, int head, Array *to, int to_row, const Array *from, int from_row, double factor)
{
    for (int c = head * p->size; c < (head + 1) * p->size; c++)
        AT(to, to_row, c) += factor * AT(from, from_row, c);
}

static void clear_rows(Array *array, int first, int count)
{
    memset(&AT(array, first, 0), 0, sizeof(double) * count * array->matrix.columns);
}

static int bias_row(const Problem *p, AttentionSegment s, int row, int k)
{
    const int position = p->key_rows->values ? s.keys - 1 : row - s.first_query;
    return p->args.ranges.max_keys - 1 + k - position;
}

/* The row of the relative positions, or of their gradient, for a query and a key. */
static double *relative_row(const Problem *p, Array *table, AttentionSegment s, int row, int k)
{
    const int reach = table->matrix.rows / 2, offset = bias_row(p, s, row, k) - (p->args.ranges.max_keys - 1);
    return &AT(table, reach + MAX(MIN(offset, reach), -reach), 0);
}

static double relative_dot(const Problem *p, int head, const Array *a, AttentionSegment s, int row, int k)
{
    double sum = 0;
    for (int c = 0; c < p->size && p->relative->values; c++)
        sum += AT(a, row, head * p->size + c) * relative_row(p, p->relative, s, row, k)[c];
    return sum;
}

static void add_row(const Problem *p, double *to, const double *from, double factor)
{
    for (int c = 0; c < p->size; c++)
        to[c] += factor * from[c];
}

/* Returns the number of keys that the query in `row` sees. */
static int compute_weights(const Problem *p, AttentionSegment s, int row, int head, double *weights)
{
    int seen = p->args.ranges.causal ? row - s.first_query + 1 : s.keys;
    for (int k = 0; k < seen; k++)
        weights[k] = p->args.scale * (head_dot(p, head, p->queries, row, p->keys, key_row(p, s, k)) +
                                      relative_dot(p, head, p->queries, s, row, k)) +
                     (p->bias->values ? AT(p->bias, bias_row(p, s, row, k), head) : 0);
    log_softmax(weights, seen);
    for (int k = 0; k < seen; k++)
        weights[k] = exp(weights[k]);
    return seen;
}

static void attend(const Problem *p, AttentionSegment s, int row, int head)
{
    double weights[MAX_KEYS];
    for (int k = 0, seen = compute_weights(p, s, row, head, weights); k < seen; k++) {
        const double weight = weights[k] * drop_factor(p->drops, row, head * HEAD_FEATURES + k);
        head_add(p, head, p->output, row, p->values, key_row(p, s, k), weight);
        if (p->relative->values)
            add_row(p, &AT(p->output, row, head * p->size), relative_row(p, p->relative, s, row, k), weight);
        if (p->weights->values)
            AT(p->weights, row, head * p->args.ranges.max_keys + k) = weights[k];
    }
}

/* A CPU multiplies in bfloat16 if all is in that type, and then rounds the weights and the scores' gradient. */
static bool rounds_weights(const Rig *rig, const Problem *p)
{
    return !rig->device->is_gpu && p->args.queries.type == TYPE_BF16 && p->args.keys.type == TYPE_BF16 &&
           p->size % 2 == 0 && !p->key_rows->values && !p->relative->values;
}

/* Threads may cut a beam anywhere, so a query's bits must not depend on the others of its segment. */
static void attend_to_cache_singly(Rig *rig, const Problem *p)
{
    AttentionArgs args = p->args;
    args.ranges.count = 1;
    for (const AttentionSegment *s = p->segments; s < p->segments + p->args.ranges.count; s++) {
        for (int i = 0; i < s->queries; i++) {
            args.ranges.segments = &(AttentionSegment){s->first_query + i, 1, s->first_key, s->keys};
            RUN(rig, cached_attention, &args);
        }
    }
}

static void forward(Rig *rig, bool cached)
{
    Problem p;
    draw_problem(rig, &p, cached);
    rig_upload(rig);
    const bool singly = cached && rig->in_ranges && !rig->device->is_gpu;
    if (singly)
        attend_to_cache_singly(rig, &p);
    for (RowRange range = {0}; !singly && next_range(rig, p.args.ranges.count, &range);) {
        AttentionArgs args = p.args;
        args.ranges.segments += range.first;
        args.ranges.count = range.count;
        (cached ? rig->device->kernels->cached_attention : rig->device->kernels->attention)(rig->device, &args);
    }
    if (!rig_download(rig))
        return;

    for (const AttentionSegment *s = p.segments; s < p.segments + p.args.ranges.count; s++) {
        clear_rows(p.output, s->first_query, s->queries);
        for (int i = 0; i < s->queries * p.args.heads; i++)
            attend(&p, *s, s->first_query + i / p.args.heads, i % p.args.heads);
    }
    p.output->tolerance = p.weights->tolerance = rounds_weights(rig, &p) ? 0x1p-8 : 1e-5;
}

static void attention(Rig *rig)
{
    forward(rig, false);
}

static void cached_attention(Rig *rig)
{
    forward(rig, true);
}

typedef struct Gradients {
    Array *queries, *keys, *values, *bias, *relative;
} Gradients;

static void attend_backward(const Problem *p, Gradients grads, AttentionSegment s, int row, int head)
{
    double weights[MAX_KEYS], weight_grads[MAX_KEYS], mean = 0;
    const int seen = compute_weights(p, s, row, head, weights);
    for (int k = 0; k < seen; k++) {
        double kept = drop_factor(p->drops, row, head * HEAD_FEATURES + k);
        head_add(p, head, grads.values, s.first_key + k, p->output, row, weights[k] * kept);
        weight_grads[k] = kept * (head_dot(p, head, p->output, row, p->values, s.first_key + k) +
                                  relative_dot(p, head, p->output, s, row, k));
        if (p->relative->values)
            add_row(p, relative_row(p, grads.relative, s, row, k), &AT(p->output, row, head * p->size),
                    weights[k] * kept);
        mean += weights[k] * weight_grads[k];
    }
    for (int k = 0; k < seen; k++) {
        const double score_grad = weights[k] * (weight_grads[k] - mean), dot_grad = p->args.scale * score_grad;
        if (grads.bias->values)
            AT(grads.bias, bias_row(p, s, row, k), head) += score_grad;
        head_add(p, head, grads.queries, row, p->keys, s.first_key + k, dot_grad);
        head_add(p, head, grads.keys, s.first_key + k, p->queries, row, dot_grad);
        if (p->relative->values) {
            add_row(p, &AT(grads.queries, row, head * p->size), relative_row(p, p->relative, s, row, k), dot_grad);
            add_row(p, relative_row(p, grads.relative, s, row, k), &AT(p->queries, row, head * p->size), dot_grad);
        }
    }
}

static Array *new_like(Rig *rig, const Array *like)
{
    return new_matrix(rig, like->matrix.rows, like->matrix.columns, like->matrix.type);
}

static void attention_grad(Rig *rig)
{
    Problem p;
    draw_problem(rig, &p, false);
    Gradients grads = {new_like(rig, p.queries)};
    grads.keys = new_like(rig, p.keys);
    grads.values = new_like(rig, p.values);
    grads.bias = p.bias->values ? new_floats(rig, p.bias->matrix.rows, p.args.heads) : absent(rig);
    grads.relative = p.relative->values ? new_floats(rig, p.relative->matrix.rows, p.size) : absent(rig);
    const AttentionGradArgs args = {p.args,         grads.queries->matrix, grads.keys->matrix,    grads.values->matrix,
                                    draw_flag(rig), grads.bias->matrix,    grads.relative->matrix};

    /* A first call on NaN leaves that in whatever scratch memory the device has. */
    Array *spoilt =
        new_matrix(rig, MAX(p.queries->matrix.rows, p.keys->matrix.rows), p.keys->matrix.columns, p.keys->matrix.type);
    Array *sink = new_like(rig, spoilt);
    scale_values(spoilt, NAN);
    sink->tolerance = INFINITY;
    rig_upload(rig);
    AttentionArgs spoiler = p.args;
    spoiler.queries = spoiler.keys = spoiler.values = spoilt->matrix;
    spoiler.output = sink->matrix;
    RUN(rig, attention, &spoiler);
    RUN(rig, attention_grad, &args);
    if (!rig_download(rig))
        return;

    for (const AttentionSegment *s = p.segments; s < p.segments + p.args.ranges.count; s++) {
        if (!args.accumulate) {
            clear_rows(grads.queries, s->first_query, s->queries);
            clear_rows(grads.keys, s->first_key, s->keys);
            clear_rows(grads.values, s->first_key, s->keys);
        }
        for (int i = 0; i < s->queries * p.args.heads; i++)
            attend_backward(&p, grads, *s, s->first_query + i / p.args.heads, i % p.args.heads);
    }
    grads.queries->tolerance = grads.keys->tolerance = grads.values->tolerance =
        rounds_weights(rig, &p) ? 0x1p-6 : 3e-5;
    grads.bias->tolerance = grads.relative->tolerance = 3e-5;
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRIALS(attention, 48), TRIALS(cached_attention, 32), TRIALS(attention_grad, 48)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
