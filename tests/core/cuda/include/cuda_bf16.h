/* bfloat16, rounded to the nearest and on a tie to the even. */
#pragma once

#include <cuda_intrinsics.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are NVIDIA's

struct __nv_bfloat16 {
    uint16_t bits;
};

inline __nv_bfloat16 __float2bfloat16_rn(float value)
{
    const unsigned bits = __float_as_uint(value);
    return {(uint16_t)(isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

inline float __bfloat162float(__nv_bfloat16 value)
{
    return __uint_as_float((unsigned)value.bits << 16);
}

inline unsigned short __bfloat16_as_ushort(__nv_bfloat16 value)
{
    return value.bits;
}

// NOLINTEND(bugprone-reserved-identifier)
