/* Elementary functions, activations, softmax and dropout on vectors. */
#pragma once

#include "core/cpu/vec.h"

#include <math.h>

/* Within 3e-7 of the true value, relatively. Zero below -87, and it saturates above 88. */
static ALWAYS_INLINE Vec vec_exp(Vec x)
{
    const float round_to_integer = 0x1.8p23F, ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F;
    IVec underflows = x < -87.0F;
    x = -vec_max(vec_splat(-88), -x);
    Vec shifted = vec_fma(x, vec_splat((float)M_LOG2E), vec_splat(round_to_integer));
    Vec twos = shifted - round_to_integer;
    Vec rest = vec_fma(twos, vec_splat(-ln2_low), vec_fma(twos, vec_splat(-ln2_high), x));
    Vec series = vec_fma(rest, vec_splat(1.0F / 720), vec_splat(1.0F / 120));
    series = vec_fma(series, rest, vec_splat(1.0F / 24));
    series = vec_fma(series, rest, vec_splat(1.0F / 6));
    series = vec_fma(series, rest, vec_splat(0.5F));
    series = vec_fma(series, rest, vec_splat(1));
    series = vec_fma(series, rest, vec_splat(1));
    return vec_where(~underflows, series * (Vec)(((UVec)shifted + 127) << 23));
}

/* sum + exp(x) for x <= 0, in two thirds of the instructions. A term's relative error is 3e-7, and grows with |x| to
 * 5e-6; and it is never under exp(-87). Neither shows in a sum that includes exp(0). */
static ALWAYS_INLINE Vec vec_add_exp(Vec sum, Vec x)
{
    const float round_into_exponent = 0x1.8p23F + 127;
    x = vec_max(vec_splat(-87), x);
    Vec shifted = vec_fma(x, vec_splat((float)M_LOG2E), vec_splat(round_into_exponent));
    Vec rest = vec_fma(x, vec_splat((float)M_LOG2E), round_into_exponent - shifted);
    /* The best fit to 2 ^ rest, within a half of zero. */
    Vec series = vec_fma(rest, vec_splat(0.00132647272F), vec_splat(0.00967151281F));
    series = vec_fma(series, rest, vec_splat(0.0555073374F));
    series = vec_fma(series, rest, vec_splat(0.240222421F));
    series = vec_fma(series, rest, vec_splat(0.693146978F));
    series = vec_fma(series, rest, vec_splat(1));
    return vec_fma(series, (Vec)((UVec)shifted << 23), sum);
}

static ALWAYS_INLINE Vec vec_sigmoid(Vec x)
{
    return 1.0F / (1.0F + vec_exp(-x));
}

static ALWAYS_INLINE Vec vec_tanh(Vec x)
{
    return 1.0F - 2.0F / (1.0F + vec_exp(x + x));
}

/* The standard normal distribution function, from Abramowitz and Stegun's formula 7.1.26 for erf. */
static ALWAYS_INLINE Vec vec_normal_cdf(Vec x)
{
    Vec t = 1.0F / (1.0F + 0.3275911F * (float)M_SQRT1_2 * vec_max(x, -x));
    Vec series = t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    Vec tail = 0.5F * series * vec_exp(-0.5F * x * x);
    return vec_select(x < 0.0F, tail, 1.0F - tail);
}

static ALWAYS_INLINE Vec vec_activate(Activation activation, Vec x)
{
    switch (activation) {
    case ACT_RELU:
        return vec_max((Vec){0}, x);
    case ACT_GELU:
        return x * vec_normal_cdf(x);
    case ACT_GELU_TANH:
        return x * vec_sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x));
    case ACT_SILU:
        return x * vec_sigmoid(x);
    case ACT_TANH:
        return vec_tanh(x);
    default:
        return x;
    }
}

static ALWAYS_INLINE float floats_max(const float *values, int count)
{
    Vec highest = vec_splat(-INFINITY);
    for (int i = 0; i < count; i += LANES)
        highest = vec_max(highest, vec_load_or(values + i, count - i, -INFINITY));
    return vec_reduce_max(highest);
}

/* The sum of exp(values - highest). */
static ALWAYS_INLINE float floats_sum_exp(const float *values, int count, float highest)
{
    Vec sum = {0};
    for (int i = 0; i < count; i += LANES)
        sum = vec_add_exp(sum, vec_load_or(values + i, count - i, -INFINITY) - highest);
    return vec_sum(sum);
}

/* Replaces each value with exp(value - highest), and returns their sum. */
static ALWAYS_INLINE float exponentiate_and_sum(float *values, int count, float highest)
{
    Vec sum = {0};
    for (int i = 0; i < count; i += LANES) {
        Vec term = vec_exp(vec_load_or(values + i, count - i, -INFINITY) - highest);
        vec_store(values + i, term, count - i);
        sum += term;
    }
    return vec_sum(sum);
}

/* The softmax of the first `count` values, and zeros after them up to `padded`, a multiple of LANES. */
static ALWAYS_INLINE void softmax_padded(float *values, int count, int padded)
{
    float highest = floats_max(values, count);
    Vec sum = {0};
    for (int i = 0; i < padded; i += LANES) {
        Vec term = vec_where(LANE_INDEX < count - i, vec_exp(vec_load(values + i, LANES) - highest));
        vec_store(values + i, term, LANES);
        sum += term;
    }
    float inverse = 1 / vec_sum(sum);
    for (int i = 0; i < count; i += LANES)
        vec_store(values + i, vec_load(values + i, LANES) * inverse, LANES);
}

/* Dropout for one row. */
typedef struct Mask {
    uint32_t threshold, seed;
    float scale;
} Mask;

static ALWAYS_INLINE Mask mask_of(const Dropout *dropout, int row)
{
    if (!dropout->threshold)
        return (Mask){0};
    return (Mask){dropout->threshold, dropout_hash(dropout->key ^ dropout->row_keys[row]), dropout->scale};
}

static ALWAYS_INLINE Vec mask_apply(Mask mask, int first_feature, Vec v)
{
    if (!mask.threshold)
        return v;
    UVec bits = (UVec)LANE_INDEX + (mask.seed + first_feature);
    DROPOUT_HASH(bits);
    return vec_where(bits >= mask.threshold, v * mask.scale);
}
