/* Vectors in portable C, which compilers turn into SSE2 or the like. vec.h gives the contracts. */
#pragma once

#include <math.h>
#include <string.h>

static ALWAYS_INLINE Vec vec_fma(Vec a, Vec b, Vec c)
{
#ifdef __FP_FAST_FMAF
    return (Vec){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]), fmaf(a[3], b[3], c[3])};
#else
    return a * b + c;
#endif
}

static ALWAYS_INLINE Vec vec_fma_scalar(float a, Vec b, Vec sum)
{
    return vec_fma((Vec){a, a, a, a}, b, sum);
}

static ALWAYS_INLINE Vec vec_max(Vec a, Vec b)
{
    return vec_select(a > b, a, b);
}

static ALWAYS_INLINE Vec vec_sqrt(Vec v)
{
    return (Vec){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
}

static ALWAYS_INLINE float vec_sum(Vec v)
{
    return (v[0] + v[2]) + (v[1] + v[3]);
}

static ALWAYS_INLINE float vec_reduce_max(Vec v)
{
    return MAX(MAX(v[0], v[2]), MAX(v[1], v[3]));
}

static ALWAYS_INLINE unsigned vec_above(Vec a, Vec b)
{
    IVec bits = (a > b) & (IVec){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
}

static ALWAYS_INLINE void vec_zip(Vec a, Vec b, Vec *low, Vec *high)
{
    *low = (Vec){a[0], b[0], a[1], b[1]};
    *high = (Vec){a[2], b[2], a[3], b[3]};
}

static ALWAYS_INLINE Vec vec_load_partial(const float *from, int count)
{
    return (Vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

static ALWAYS_INLINE void vec_store_partial(float *to, Vec v, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = v[i];
}

static ALWAYS_INLINE void vec_store_low_bytes(int8_t *to, IVec v)
{
    for (int i = 0; i < LANES; i++)
        to[i] = (int8_t)v[i];
}

static ALWAYS_INLINE IVec int8_dot(int32_t word, IVec weights, IVec sum)
{
    const IVec input = word + (IVec){0};
    typedef int16_t Halves __attribute__((vector_size(sizeof(IVec))));
    typedef uint16_t UHalves __attribute__((vector_size(sizeof(IVec))));
    UHalves even = ((UHalves)input & 0xff) * (UHalves)((Halves)((UHalves)weights << 8) >> 8);
    UHalves odd = ((UHalves)input >> 8) * (UHalves)((Halves)weights >> 8);
    UVec pairs = (UVec)(even + odd);
    return (IVec)((UVec)sum + (UVec)((IVec)(pairs << 16) >> 16) + (UVec)((IVec)pairs >> 16));
}
