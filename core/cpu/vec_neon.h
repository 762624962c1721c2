/* Vectors in NEON, with the dot-product instructions where the build has them. vec.h gives the contracts. */
#pragma once

#include <arm_neon.h>
#include <string.h>

static ALWAYS_INLINE Vec vec_fma(Vec a, Vec b, Vec c)
{
    return vfmaq_f32(c, a, b);
}

/* By element. Given the intrinsic, GCC 12 broadcasts `a` first, which takes a multiplier's turn. */
static ALWAYS_INLINE Vec vec_fma_scalar(float a, Vec b, Vec sum)
{
    __asm__("fmla %0.4s, %2.4s, %1.s[0]" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}

static ALWAYS_INLINE Vec vec_max(Vec a, Vec b)
{
    return vmaxq_f32(a, b);
}

static ALWAYS_INLINE Vec vec_sqrt(Vec v)
{
    return vsqrtq_f32(v);
}

static ALWAYS_INLINE float vec_sum(Vec v)
{
    return vaddvq_f32(v);
}

static ALWAYS_INLINE float vec_reduce_max(Vec v)
{
    return vmaxvq_f32(v);
}

static ALWAYS_INLINE unsigned vec_above(Vec a, Vec b)
{
    return vaddvq_u32(vcgtq_f32(a, b) & (uint32x4_t){1, 2, 4, 8});
}

static ALWAYS_INLINE void vec_zip(Vec a, Vec b, Vec *low, Vec *high)
{
    *low = vzip1q_f32(a, b);
    *high = vzip2q_f32(a, b);
}

static ALWAYS_INLINE Vec vec_load_partial(const float *from, int count)
{
    return (Vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

static ALWAYS_INLINE void vec_store_partial(float *to, Vec v, int count)
{
    to[0] = v[0];
    if (count > 1)
        to[1] = v[1];
    if (count > 2)
        to[2] = v[2];
}

static ALWAYS_INLINE void vec_store_low_bytes(int8_t *to, IVec v)
{
    const int8x8_t bytes = vqtbl1_s8((int8x16_t)v, (uint8x8_t){0, 4, 8, 12});
    memcpy(to, &bytes, LANES);
}

static ALWAYS_INLINE IVec int8_dot(int32_t word, IVec weights, IVec sum)
{
#if HAVE_DOTPROD
    __asm__("sdot %0.4s, %2.16b, %1.4b[0]" : "+w"(sum) : "w"(word), "w"(weights));
    return sum;
#else
    /* Given the intrinsic, GCC 12 broadcasts from a general register, which is slow. */
    int8x16_t left, right = (int8x16_t)weights;
    __asm__("dup %0.4s, %1.s[0]" : "=w"(left) : "w"(word));
    /* Neither side has -128, so two products fit in 16 bits. */
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(left), vget_low_s8(right)), vmull_high_s8(left, right));
    return vpadalq_s16(sum, pairs);
#endif
}
