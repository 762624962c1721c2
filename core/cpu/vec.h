/* The vector type that the CPU kernels are written in. They are compiled once for each instruction set, and only
 * each set's own header, such as vec_avx2.h, holds intrinsics. Arithmetic uses the compiler's vector extension.
 *
 * Each of those headers provides:
 *   vec_fma(a, b, c)       a * b + c
 *   vec_fma_scalar(a, b, sum)   the same for one float `a`, and a sum that has to stay in its register
 *   vec_max(a, b)          NaN where b is, and either a or b where only a is
 *   vec_sqrt(v)
 *   vec_sum(v), vec_reduce_max(v)   across the lanes, in a fixed order
 *   vec_above(a, b)        a bit for each lane where a > b
 *   vec_zip(a, b, &low, &high)   a0 b0 a1 b1 ...
 *   vec_load_partial, vec_store_partial   1 to LANES - 1 elements; the other lanes load as zero
 *   vec_store_low_bytes    LANES bytes
 *   int8_dot(word, weights, sum)   adds to each lane the products of its four bytes with the word's, exactly. The
 * word's bytes have INPUT_SHIFT added, and the weights' keep to the bounds of core/compute/int8.h */
#pragma once

#include "core/cpu/cpu.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define ALWAYS_UNROLL _Pragma("GCC unroll 16")
/* A sanitizer's checks, unrolled everywhere, take minutes to compile. */
#ifdef SANITIZED
#define UNROLL
#else
#define UNROLL ALWAYS_UNROLL
#endif

/* Gives a function that kernel files share its own name in each build. The build defines ISA_SUFFIX. */
#define PASTE_NAME(name, suffix) name##_##suffix
#define JOIN_NAME(name, suffix) PASTE_NAME(name, suffix)
#define ISA_NAME(name) JOIN_NAME(name, ISA_SUFFIX)

#ifndef HAVE_BF16
#define HAVE_BF16 0
#endif
#ifndef HAVE_VNNI
#define HAVE_VNNI 0
#endif
#ifndef HAVE_NEON
#define HAVE_NEON 0
#endif
#ifndef HAVE_DOTPROD
#define HAVE_DOTPROD 0
#endif
#ifndef HAVE_I8MM
#define HAVE_I8MM 0
#endif

#if VECTOR_BITS == 512
#define LANE_INDEX ((IVec){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#define VEC_ISA_HEADER "core/cpu/vec_avx512.h"
#elif VECTOR_BITS == 256
#define LANE_INDEX ((IVec){0, 1, 2, 3, 4, 5, 6, 7})
#define VEC_ISA_HEADER "core/cpu/vec_avx2.h"
#elif HAVE_NEON
#define LANE_INDEX ((IVec){0, 1, 2, 3})
#define VEC_ISA_HEADER "core/cpu/vec_neon.h"
#else
#define LANE_INDEX ((IVec){0, 1, 2, 3})
#define VEC_ISA_HEADER "core/cpu/vec_generic.h"
#endif

enum { LANES = VECTOR_BITS / 32 };

/* x86 multiplies unsigned bytes by signed ones, and Arm signed by signed. */
enum { UNSIGNED_SHIFT = 128, INPUT_SHIFT = HAVE_NEON ? 0 : UNSIGNED_SHIFT };

typedef float Vec __attribute__((vector_size(VECTOR_BITS / 8)));
typedef int32_t IVec __attribute__((vector_size(VECTOR_BITS / 8)));
typedef uint32_t UVec __attribute__((vector_size(VECTOR_BITS / 8)));
typedef float UnalignedVec __attribute__((vector_size(VECTOR_BITS / 8), aligned(2), may_alias));

/* `mask` comes from a comparison. */
static ALWAYS_INLINE Vec vec_select(IVec mask, Vec yes, Vec no)
{
    return (Vec)((mask & (IVec)yes) | (~mask & (IVec)no));
}

#include VEC_ISA_HEADER

static ALWAYS_INLINE Vec vec_splat(float value)
{
    return value - (Vec){0};
}

static ALWAYS_INLINE Vec vec_where(IVec mask, Vec v)
{
    return (Vec)(mask & (IVec)v);
}

static ALWAYS_INLINE Vec vec_abs(Vec v)
{
    return (Vec)((UVec)v & 0x7fffffffU);
}

/* Loads and stores take the number of elements left in the row, so that a loop needs no separate tail. */
static ALWAYS_INLINE Vec vec_load(const float *from, int left)
{
    if (__builtin_expect(left >= LANES, 1))
        return *(const UnalignedVec *)from;
    return vec_load_partial(from, left);
}

static ALWAYS_INLINE Vec vec_load_or(const float *from, int left, float fill)
{
    Vec v = vec_load(from, left);
    return __builtin_expect(left >= LANES, 1) ? v : vec_select(LANE_INDEX < left, v, vec_splat(fill));
}

static ALWAYS_INLINE void vec_store(float *to, Vec v, int left)
{
    if (__builtin_expect(left >= LANES, 1))
        *(UnalignedVec *)to = v;
    else
        vec_store_partial(to, v, left);
}

static ALWAYS_INLINE void vec_add_to(float *to, Vec v, int left)
{
    vec_store(to, vec_load(to, left) + v, left);
}

static ALWAYS_INLINE void vec_transpose(Vec square[LANES])
{
    UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        Vec zipped[LANES];
        UNROLL
        for (int i = 0; i < LANES / 2; i++)
            vec_zip(square[i], square[i + LANES / 2], &zipped[2 * i], &zipped[2 * i + 1]);
        UNROLL
        for (int i = 0; i < LANES; i++)
            square[i] = zipped[i];
    }
}

/* Lane i of the result is the sum across vectors[i]. Destroys them. */
static ALWAYS_INLINE Vec vec_sum_each(Vec vectors[LANES])
{
    UNROLL
    for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        UNROLL
        for (int i = 0; i < LANES >> round; i++) {
            Vec low, high;
            vec_zip(vectors[i], vectors[i + (LANES >> round)], &low, &high);
            vectors[i] = low + high;
        }
    }
    return vectors[0];
}

#if !HAVE_BF16
/* Without the instructions, only a KV cache is bfloat16. */
typedef uint16_t Bf16Vec __attribute__((vector_size(VECTOR_BITS / 16)));

static inline Vec bf16_load_partial(const uint16_t *from, int count)
{
    UVec bits = {0};
    for (int i = 0; i < count; i++)
        bits[i] = from[i];
    return (Vec)(bits << 16);
}

static ALWAYS_INLINE Vec bf16_load(const uint16_t *from, int left)
{
    if (__builtin_expect(left < LANES, 0))
        return bf16_load_partial(from, left);
    Bf16Vec halves;
    __builtin_memcpy(&halves, from, sizeof halves);
    return (Vec)(__builtin_convertvector(halves, UVec) << 16);
}

/* Rounds to the nearest, and to even on a tie. */
static ALWAYS_INLINE void bf16_store(uint16_t *to, Vec v, int left)
{
    const UVec bits = (UVec)v, rounded = bits + 0x7fff + (bits >> 16 & 1);
    const IVec is_nan = (IVec)vec_abs(v) > 0x7f800000;
    const Bf16Vec halves =
        __builtin_convertvector((UVec)vec_select(is_nan, (Vec)(bits | 1 << 22), (Vec)rounded) >> 16, Bf16Vec);
    if (__builtin_expect(left >= LANES, 1))
        __builtin_memcpy(to, &halves, sizeof halves);
    else
        __builtin_memcpy(to, &halves, left * sizeof *to);
}
#endif

/* A row of a Matrix, whatever its type. */
typedef struct Row {
    void *data;
    int size;
    bool bf16;
} Row;

static ALWAYS_INLINE bool is_bf16(DataType type)
{
    return HAVE_BF16 && type == TYPE_BF16;
}

static ALWAYS_INLINE Row row_of(Matrix matrix, int index)
{
    bool bf16 = is_bf16(matrix.type);
    return (Row){(char *)matrix.data + (size_t)index * matrix.stride * (bf16 ? 2 : 4), matrix.columns, bf16};
}

/* For a KV cache, which may be bfloat16 in every instruction set. */
static ALWAYS_INLINE Row cache_row_of(Matrix matrix, int index)
{
    return (Row){matrix_at(matrix, index, 0), matrix.columns, matrix.type == TYPE_BF16};
}

/* `at` is inside the row. */
static ALWAYS_INLINE Vec row_load(Row row, int at)
{
    if (row.bf16)
        return bf16_load((const uint16_t *)row.data + at, row.size - at);
    return vec_load((const float *)row.data + at, row.size - at);
}

static ALWAYS_INLINE void row_store(Row row, int at, Vec v)
{
    if (row.bf16)
        bf16_store((uint16_t *)row.data + at, v, row.size - at);
    else
        vec_store((float *)row.data + at, v, row.size - at);
}

static ALWAYS_INLINE void row_put(Row row, int at, Vec v, bool accumulate)
{
    row_store(row, at, accumulate ? row_load(row, at) + v : v);
}

/* The whole row, from float32. */
static ALWAYS_INLINE void row_write(Row row, const float *from)
{
    int at = 0;
#if HAVE_BF16
    for (; row.bf16 && at + 2 * LANES <= row.size; at += 2 * LANES)
        *(UnalignedVec *)((uint16_t *)row.data + at) =
            bf16_join(vec_load(from + at, LANES), vec_load(from + at + LANES, LANES));
#endif
    for (; at < row.size; at += LANES)
        row_store(row, at, vec_load(from + at, row.size - at));
}

/* For short, scattered rows, which the hardware prefetcher misses. */
static ALWAYS_INLINE void prefetch_rows(Matrix matrix)
{
    const int bytes = matrix.columns * (is_bf16(matrix.type) ? 2 : 4);
    for (int r = 0; r < matrix.rows; r++)
        for (int at = 0; at < bytes; at += 64)
            __builtin_prefetch((const char *)row_of(matrix, r).data + at);
    __asm__ volatile(""); /* GCC takes a function that only prefetches to have no effect, and drops the calls to it */
}
