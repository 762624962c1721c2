/* IEEE half precision, rounded to the nearest and on a tie to the even. */
#pragma once

#include <cuda_intrinsics.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are NVIDIA's

struct __half {
    uint16_t bits;
};

inline __half __float2half_rn(float value)
{
    const unsigned sign = __float_as_uint(value) >> 16 & 0x8000, size = __float_as_uint(value) & 0x7fffffff;
    if (size > 0x7f800000)
        return {0x7fff};
    if (fabsf(value) >= 65520)
        return {(uint16_t)(sign | 0x7c00)};
    if (fabsf(value) < 0x1p-14F) /* beside 0.5, floats are as far apart as subnormal halves */
        return {(uint16_t)(sign | (__float_as_uint(fabsf(value) + 0.5F) - __float_as_uint(0.5F)))};
    return {(uint16_t)(sign | (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13)};
}

inline float __half2float(__half value)
{
    const unsigned size = value.bits & 0x7fff;
    const unsigned bits =
        size < 0x400 ? __float_as_uint((float)size * 0x1p-24F) : (size << 13) + ((size < 0x7c00 ? 112U : 224U) << 23);
    return __uint_as_float(bits | (value.bits & 0x8000U) << 16);
}

inline __half __ushort_as_half(unsigned short bits)
{
    return {bits};
}

inline unsigned short __half_as_ushort(__half value)
{
    return value.bits;
}

// NOLINTEND(bugprone-reserved-identifier)
