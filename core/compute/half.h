/* Converts the 16-bit float types, bfloat16 and IEEE half, to float32 on the host. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float float_from_bf16(uint16_t bf16)
{
    return float_from_bits((uint32_t)bf16 << 16);
}

static inline float float_from_half(uint16_t half)
{
    uint32_t exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
    float magnitude = exponent == 0
                          ? (float)fraction * 0x1p-24F
                          : float_from_bits((exponent == 0x1f ? 0xff : exponent + 112) << 23 | fraction << 13);
    return half & 0x8000 ? -magnitude : magnitude;
}
