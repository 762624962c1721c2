/* Vectors in AVX-512, with VNNI and bfloat16 where the build has them. vec.h gives the contracts. */
#pragma once

#include <immintrin.h>

static ALWAYS_INLINE Vec vec_fma(Vec a, Vec b, Vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

static ALWAYS_INLINE Vec vec_fma_scalar(float a, Vec b, Vec sum)
{
    return vec_fma(_mm512_set1_ps(a), b, sum);
}

static ALWAYS_INLINE Vec vec_max(Vec a, Vec b)
{
    return _mm512_max_ps(a, b);
}

static ALWAYS_INLINE Vec vec_sqrt(Vec v)
{
    return _mm512_sqrt_ps(v);
}

static ALWAYS_INLINE float vec_sum(Vec v)
{
    return _mm512_reduce_add_ps(v);
}

static ALWAYS_INLINE float vec_reduce_max(Vec v)
{
    return _mm512_reduce_max_ps(v);
}

static ALWAYS_INLINE unsigned vec_above(Vec a, Vec b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
}

static ALWAYS_INLINE void vec_zip(Vec a, Vec b, Vec *low, Vec *high)
{
    IVec sources = (LANE_INDEX >> 1) + (LANE_INDEX & 1) * LANES;
    *low = _mm512_permutex2var_ps(a, (__m512i)sources, b);
    *high = _mm512_permutex2var_ps(a, (__m512i)(sources + LANES / 2), b);
}

static ALWAYS_INLINE __mmask16 first_lanes(int count)
{
    return _mm512_cmplt_epi32_mask((__m512i)LANE_INDEX, _mm512_set1_epi32(count));
}

static ALWAYS_INLINE Vec vec_load_partial(const float *from, int count)
{
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

static ALWAYS_INLINE void vec_store_partial(float *to, Vec v, int count)
{
    _mm512_mask_storeu_ps(to, first_lanes(count), v);
}

static ALWAYS_INLINE void vec_store_low_bytes(int8_t *to, IVec v)
{
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8((__m512i)v));
}

static ALWAYS_INLINE IVec int8_dot(int32_t word, IVec weights, IVec sum)
{
    const IVec input = word + (IVec){0};
#if HAVE_VNNI
    /* Given the intrinsic, GCC 12 copies every sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(input), "v"(weights));
    return sum;
#else
    __m512i pairs = _mm512_maddubs_epi16((__m512i)input, (__m512i)weights);
    return (IVec)((UVec)sum + (UVec)_mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
#endif
}

#if HAVE_BF16
static ALWAYS_INLINE Vec bf16_load(const uint16_t *from, int count)
{
    __m256i halves =
        count >= LANES ? _mm256_loadu_si256((const __m256i *)from) : _mm256_maskz_loadu_epi16(first_lanes(count), from);
    return (Vec)((UVec)_mm512_cvtepu16_epi32(halves) << 16);
}

static ALWAYS_INLINE void bf16_store(uint16_t *to, Vec v, int count)
{
    __m256i halves = (__m256i)_mm512_cvtneps_pbh(v);
    if (count >= LANES)
        _mm256_storeu_si256((__m256i *)to, halves);
    else
        _mm256_mask_storeu_epi16(to, first_lanes(count), halves);
}

/* The 2 * LANES values of `low` and then `high`, rounded, two to a lane. */
static ALWAYS_INLINE Vec bf16_join(Vec low, Vec high)
{
    return (Vec)_mm512_cvtne2ps_pbh(high, low);
}

/* Lane i holds a[i] and b[i], rounded. */
static ALWAYS_INLINE Vec bf16_pair(Vec a, Vec b)
{
    IVec sources = LANE_INDEX | (LANE_INDEX + LANES) << 16;
    return (Vec)_mm512_permutexvar_epi16((__m512i)sources, (__m512i)bf16_join(a, b));
}

/* Up to 2 * LANES values, two to a lane, and then zeros. */
static ALWAYS_INLINE Vec bf16_load_words(const uint16_t *from, int count)
{
    if (__builtin_expect(count >= 2 * LANES, 1))
        return *(const UnalignedVec *)from;
    return (Vec)_mm512_maskz_loadu_epi16((1U << MAX(count, 0)) - 1, from);
}

/* Two vectors of pairs, as from bf16_pair, from up to 2 * LANES values of two rows that are bfloat16 already. */
static ALWAYS_INLINE void bf16_interleave(void *to, const uint16_t *a, const uint16_t *b, int count)
{
    IVec low = LANE_INDEX | (LANE_INDEX + 2 * LANES) << 16, high = low + (LANES | LANES << 16);
    __m512i first = (__m512i)bf16_load_words(a, count), second = (__m512i)bf16_load_words(b, count);
    _mm512_storeu_si512(to, _mm512_permutex2var_epi16(first, (__m512i)low, second));
    _mm512_storeu_si512((__m512i *)to + 1, _mm512_permutex2var_epi16(first, (__m512i)high, second));
}

/* Adds both products of each lane's pairs to `sum`. */
static ALWAYS_INLINE Vec bf16_dot(Vec a, Vec b, Vec sum)
{
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}
#endif
