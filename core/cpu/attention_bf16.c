/* A vector holds the scores of one key for LANES queries, so the softmax needs no sum across lanes, and keys are read
 * where they lie. As in gemm.h, a word is two bfloat16 that are neighbours in the dimension summed over. The weights
 * and the scores' gradient are rounded for their products; all else is float32. */
#include "core/cpu/attention_bf16.h"

#include "core/cpu/vec_math.h"

#include <string.h>

#if HAVE_BF16

enum { SCORE_ROWS = 8, MIX_ROWS = 4, MIX_COLUMNS = 2 * LANES };

typedef uint32_t __attribute__((aligned(2), may_alias)) Pair;
typedef uint16_t KeyRow[LANES];

typedef struct Head {
    const AttentionArgs *args;
    int size, width; /* of the head, and of a row of it in scratch memory */
    int first_feature;
    int first, count, seen;       /* the block of queries, and how many keys they see */
    Vec *transposed;              /* [width / 2]: word i of each of the block's rows */
    Vec *weights, *grads;         /* [keys] */
    Vec *by_pair;                 /* [keys / 2]: the weights or their gradient, as words of two keys */
    KeyRow *by_key;               /* [keys]: the same, as words of two queries */
    Vec *key_pairs;               /* [keys / 2, width] words, of the values or in backward of the keys */
    Vec *query_pairs;             /* [LANES / 2, width] words */
    float *key_grad, *value_grad; /* [keys, width] */
    float *bias, *bias_grad;      /* [2 * keys]: key k of query q is at keys - 1 + q - k */
} Head;

/* Leaves room for whole tiles, and for the zeros that complete an odd key's word. */
static size_t padded_keys(int keys)
{
    return ROUND_UP(keys + 1, LANES);
}

size_t ISA_NAME(bf16_attention_scratch)(const AttentionArgs *args)
{
    const size_t width = ROUND_UP(args->queries.columns / args->heads, MIX_COLUMNS);
    return (padded_keys(args->ranges.max_keys) * (3 * LANES + 3 * width + 4) + LANES * width) * sizeof(float);
}

static Head head_in(Vec *scratch, const AttentionArgs *args, int index)
{
    Head head = {args, args->queries.columns, ROUND_UP(args->queries.columns, MIX_COLUMNS), index * HEAD_FEATURES};
    const size_t keys = padded_keys(args->keys.rows), width = head.width;
    head.transposed = scratch;
    head.query_pairs = head.transposed + width / 2;
    head.weights = head.query_pairs + width / 2;
    head.grads = head.weights + keys;
    head.by_pair = head.grads + keys;
    head.by_key = (KeyRow *)(head.by_pair + keys / 2);
    head.key_pairs = (Vec *)(head.by_key + keys);
    head.key_grad = (float *)head.key_pairs + keys / 2 * width;
    head.value_grad = head.key_grad + keys * width;
    head.bias = head.value_grad + keys * width;
    head.bias_grad = head.bias + 2 * keys;
    for (int i = 0, last = args->position_bias.rows - 1; i <= last; i++)
        head.bias[last - i] = *(const float *)matrix_at(args->position_bias, i, 0);
    return head;
}

static bool next_block(Head *head)
{
    head->first += head->count;
    head->count = MIN(LANES, head->args->queries.rows - head->first);
    head->seen = head->args->ranges.causal ? head->first + head->count : head->args->keys.rows;
    return head->count > 0;
}

static ALWAYS_INLINE Matrix block_of(const Head *head, Matrix matrix)
{
    return matrix_rows(matrix, head->first, head->count);
}

/* Past the last row, the last one again. */
static ALWAYS_INLINE const uint16_t *clamped_row(Matrix matrix, int row)
{
    return (const uint16_t *)matrix.data + (size_t)MIN(row, matrix.rows - 1) * matrix.stride;
}

static ALWAYS_INLINE Vec broadcast(Pair pair)
{
    return (Vec)(pair + (UVec){0});
}

/* to[k] = the product of row k of `keys` with each row of `block`, for the keys that the block sees. */
static void score(const Head *head, Vec *to, const Matrix *keys, Matrix block)
{
    for (int column = 0; column < head->size; column += MIX_COLUMNS) {
        Vec square[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            square[i] = bf16_load_words(clamped_row(block, i) + column, head->size - column);
        vec_transpose(square);
        UNROLL
        for (int i = 0; i < LANES; i++)
            head->transposed[column / 2 + i] = square[i];
    }
    for (int k = 0; k < head->seen; k += SCORE_ROWS) {
        const Pair *rows[SCORE_ROWS];
        Vec sums[SCORE_ROWS];
        UNROLL
        for (int r = 0; r < SCORE_ROWS; r++) {
            rows[r] = (const Pair *)clamped_row(*keys, k + r);
            sums[r] = (Vec){0};
        }
        for (int word = 0; word < head->size / 2; word++) {
            UNROLL
            for (int r = 0; r < SCORE_ROWS; r++)
                sums[r] = bf16_dot(head->transposed[word], broadcast(rows[r][word]), sums[r]);
        }
        UNROLL
        for (int r = 0; r < SCORE_ROWS; r++)
            to[k + r] = sums[r];
    }
}

/* An odd last row is paired with itself, and meets a zero in the product. */
static void pair_rows(Vec *to, Matrix from)
{
    for (int r = 0; r < from.rows; r += 2)
        for (int column = 0; column < from.columns; column += MIX_COLUMNS, to += 2)
            bf16_interleave(to, clamped_row(from, r) + column, clamped_row(from, r + 1) + column,
                            from.columns - column);
}

typedef struct Left {
    const void *words;
    int row_step, depth_step;
} Left;

/* to = left * right, where `right` comes from pair_rows and had `depth` rows. */
static ALWAYS_INLINE void mix(Matrix to, Left left, const Vec *right, int depth, bool accumulate)
{
    const int right_step = 2 * DIVIDE_UP(to.columns, MIX_COLUMNS);
    for (int row = 0; row < to.rows; row += MIX_ROWS) {
        for (int column = 0; column < to.columns; column += MIX_COLUMNS) {
            Vec low[MIX_ROWS] = {0}, high[MIX_ROWS] = {0};
            const Pair *a = (const Pair *)left.words + row * left.row_step;
            const Vec *b = right + column / LANES;
            for (int done = 0; done < depth; done += 2, a += left.depth_step, b += right_step) {
                UNROLL
                for (int r = 0; r < MIX_ROWS; r++) {
                    low[r] = bf16_dot(broadcast(a[r * left.row_step]), b[0], low[r]);
                    high[r] = bf16_dot(broadcast(a[r * left.row_step]), b[1], high[r]);
                }
            }
            UNROLL
            for (int r = 0; r < MIX_ROWS; r++) {
                if (row + r >= to.rows)
                    break;
                row_put(row_of(to, row + r), column, low[r], accumulate);
                if (column + LANES < to.columns)
                    row_put(row_of(to, row + r), column + LANES, high[r], accumulate);
            }
        }
    }
}

/* For each query of the block, the sum of the paired key rows times `factors`. */
static void mix_keys(const Head *head, const Matrix *to, Vec *factors, bool accumulate)
{
    factors[head->seen] = (Vec){0};
    for (int k = 0; k < head->seen; k += 2)
        head->by_pair[k / 2] = bf16_pair(factors[k], factors[k + 1]);
    mix(block_of(head, *to), (Left){head->by_pair, 1, LANES}, head->key_pairs, head->seen, accumulate);
}

/* For each key, the sum of the block's rows of `from` times by_key. */
static void mix_queries(const Head *head, const Matrix *to, const Matrix *from, bool accumulate)
{
    pair_rows(head->query_pairs, block_of(head, *from));
    mix(matrix_rows(*to, 0, head->seen), (Left){head->by_key, LANES / 2, 1}, head->query_pairs, head->count,
        accumulate);
}

static ALWAYS_INLINE int bias_offset(const Head *head, int key)
{
    return head->args->keys.rows - 1 + head->first - key;
}

/* Leaves the softmax's terms in `weights`. Returns what normalises them, or 0 in a lane without a query. */
static Vec compute_terms(const Head *head)
{
    const AttentionArgs *args = head->args;
    Vec *const weights = head->weights;
    score(head, weights, &args->keys, block_of(head, args->queries));
    Vec highest = vec_splat(-INFINITY), sum = {0};
    for (int k = 0; k < head->seen; k++) {
        Vec scores = weights[k] * args->scale;
        if (args->position_bias.data)
            scores += vec_load(head->bias + bias_offset(head, k), head->count);
        if (args->ranges.causal)
            scores = vec_select(LANE_INDEX < k - head->first, vec_splat(-INFINITY), scores);
        highest = vec_max(highest, weights[k] = scores);
    }
    for (int k = 0; k < head->seen; k++)
        sum += weights[k] = vec_exp(weights[k] - highest);
    return vec_where(LANE_INDEX < head->count, 1.0F / sum);
}

/* Dropout for a block, with a query in each lane. */
typedef struct BlockMask {
    UVec seeds;
    uint32_t threshold;
    float scale;
} BlockMask;

static ALWAYS_INLINE BlockMask block_mask(const Head *head)
{
    const Dropout *dropout = &head->args->dropout;
    if (!dropout->threshold)
        return (BlockMask){0};
    UVec seeds = (UVec)vec_load((const float *)dropout->row_keys + head->first, head->count) ^ dropout->key;
    DROPOUT_HASH(seeds);
    return (BlockMask){seeds + head->first_feature, dropout->threshold, dropout->scale};
}

static ALWAYS_INLINE Vec drop(BlockMask mask, int key, Vec weights)
{
    if (!mask.threshold)
        return weights;
    UVec bits = mask.seeds + key;
    DROPOUT_HASH(bits);
    return vec_where(bits >= mask.threshold, weights * mask.scale);
}

void ISA_NAME(attend_bf16)(const AttentionArgs *args, int index, void *scratch)
{
    Head head = head_in(scratch, args, index);
    pair_rows(head.key_pairs, args->values);
    while (next_block(&head)) {
        const Vec inverse_sum = compute_terms(&head);
        const BlockMask mask = block_mask(&head);
        for (int k = 0; k < head.seen; k++)
            head.weights[k] = drop(mask, k, head.weights[k] * inverse_sum);
        mix_keys(&head, &args->output, head.weights, false);
    }
}

/* Adds the block's part to the gradients of the keys and the values, and puts that of its queries. */
static void block_backward(const Head *head, const AttentionGradArgs *grads, const Matrix *key_grad,
                           const Matrix *value_grad, bool accumulate)
{
    const AttentionArgs *args = head->args;
    const Vec inverse_sum = compute_terms(head);
    const BlockMask mask = block_mask(head);
    score(head, head->grads, &args->values, block_of(head, args->output));
    Vec mean = {0};
    for (int k = 0; k < head->seen; k++) {
        const Vec dropped = drop(mask, k, head->weights[k] *= inverse_sum);
        bf16_store(head->by_key[k], dropped, LANES);
        mean += head->grads[k] *= dropped;
    }
    mix_queries(head, value_grad, &args->output, accumulate);
    for (int k = 0; k < head->seen; k++) {
        const Vec score_grad = head->grads[k] - head->weights[k] * mean;
        if (grads->position_bias_grad.data)
            vec_add_to(head->bias_grad + bias_offset(head, k), score_grad, head->count);
        bf16_store(head->by_key[k], head->grads[k] = score_grad * args->scale, LANES);
    }
    mix_queries(head, key_grad, &args->queries, accumulate);
    mix_keys(head, &grads->query_grad, head->grads, grads->accumulate);
}

static void put_rows(Matrix to, Matrix from, bool accumulate)
{
    for (int r = 0; r < to.rows; r++)
        for (int i = 0; i < to.columns; i += LANES)
            row_put(row_of(to, r), i, row_load(row_of(from, r), i), accumulate);
}

void ISA_NAME(attend_bf16_backward)(const AttentionGradArgs *grads, int index, void *scratch)
{
    Head head = head_in(scratch, &grads->forward, index);
    const int keys = grads->key_grad.rows, offsets = grads->position_bias_grad.rows;
    if (offsets)
        memset(head.bias_grad, 0, offsets * sizeof(float));
    pair_rows(head.key_pairs, grads->forward.keys);
    if (grads->query_grad.rows <= LANES) {
        next_block(&head);
        block_backward(&head, grads, &grads->key_grad, &grads->value_grad, grads->accumulate);
    } else {
        /* Sums over several blocks are rounded only at the end. */
        const Matrix key_sums = {head.key_grad, keys, head.size, head.width, TYPE_F32};
        const Matrix value_sums = {head.value_grad, keys, head.size, head.width, TYPE_F32};
        memset(key_sums.data, 0, matrix_bytes(key_sums));
        memset(value_sums.data, 0, matrix_bytes(value_sums));
        while (next_block(&head))
            block_backward(&head, grads, &key_sums, &value_sums, true);
        put_rows(grads->key_grad, key_sums, grads->accumulate);
        put_rows(grads->value_grad, value_sums, grads->accumulate);
    }
    for (int i = 0; i < offsets; i++)
        *(float *)matrix_at(grads->position_bias_grad, i, 0) += head.bias_grad[offsets - 1 - i];
}

#endif
