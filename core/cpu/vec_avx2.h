/* Vectors in AVX2 with FMA, and AVX-VNNI where the build has it. vec.h gives the contracts. */
#pragma once

#include <immintrin.h>

static ALWAYS_INLINE Vec vec_fma(Vec a, Vec b, Vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

/* With the intrinsic, GCC 12 moves the sums from one register to another, and spills some. */
static ALWAYS_INLINE Vec vec_fma_scalar(float a, Vec b, Vec sum)
{
    __asm__("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(_mm256_set1_ps(a)), "x"(b));
    return sum;
}

static ALWAYS_INLINE Vec vec_max(Vec a, Vec b)
{
    return _mm256_max_ps(a, b);
}

static ALWAYS_INLINE Vec vec_sqrt(Vec v)
{
    return _mm256_sqrt_ps(v);
}

static ALWAYS_INLINE float vec_sum(Vec v)
{
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

static ALWAYS_INLINE float vec_reduce_max(Vec v)
{
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return MAX(half[0], half[1]);
}

static ALWAYS_INLINE unsigned vec_above(Vec a, Vec b)
{
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ));
}

static ALWAYS_INLINE void vec_zip(Vec a, Vec b, Vec *low, Vec *high)
{
    Vec even = _mm256_unpacklo_ps(a, b), odd = _mm256_unpackhi_ps(a, b);
    *low = _mm256_permute2f128_ps(even, odd, 0x20);
    *high = _mm256_permute2f128_ps(even, odd, 0x31);
}

static ALWAYS_INLINE Vec vec_load_partial(const float *from, int count)
{
    return _mm256_maskload_ps(from, (__m256i)(LANE_INDEX < count));
}

static ALWAYS_INLINE void vec_store_partial(float *to, Vec v, int count)
{
    _mm256_maskstore_ps(to, (__m256i)(LANE_INDEX < count), v);
}

static ALWAYS_INLINE void vec_store_low_bytes(int8_t *to, IVec v)
{
    __m256i halves = _mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64((__m128i *)to,
                     _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

static ALWAYS_INLINE IVec int8_dot(int32_t word, IVec weights, IVec sum)
{
    const IVec input = word + (IVec){0};
#if HAVE_VNNI
    /* Without the prefix, the assembler chooses AVX-512's encoding. */
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(input), "x"(weights));
#else
    __m256i pairs = _mm256_maddubs_epi16((__m256i)input, (__m256i)weights);
    sum = (IVec)((UVec)sum + (UVec)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    __asm__("" : "+x"(sum)); /* or GCC 12 puts all of a tile's multiplications first, and runs out of registers */
#endif
    return sum;
}
