/* What nvcc gives a kernel without any include. */
#pragma once

#include <cstdint>
#include <cstring>
#include <math.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are NVIDIA's

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
/* All fibers run on one thread. Its storage for the module is one block, which the emulator can find and poison. */
#define __shared__ thread_local

struct uint3 {
    unsigned x, y, z;
};

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) noexcept : x(width), y(height), z(depth)
    {
    }
};

struct alignas(8) float2 {
    float x, y;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(8) uint2 {
    unsigned x, y;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

#pragma GCC visibility push(default)

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace emulator
{

enum class WarpSync { SYNC, SHUFFLE, BALLOT };

/* Waits for the block, and says whether any thread voted. `line` tells barriers apart. */
bool sync_block(bool vote, int line);
/* Waits for the warp, and returns what each lane brought: all ones for a lane that has returned. */
const uint64_t *sync_warp(WarpSync operation, unsigned mask, uint64_t value);
uint64_t shuffle(unsigned mask, uint64_t value, unsigned lane);

} // namespace emulator

#pragma GCC visibility pop

namespace emulator
{

template <typename To, typename From> To with_bits_of(From from)
{
    To to{};
    memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

} // namespace emulator

inline void __syncthreads(int line = __builtin_LINE())
{
    emulator::sync_block(false, line);
}

inline int __syncthreads_or(int predicate, int line = __builtin_LINE())
{
    return emulator::sync_block(predicate, line);
}

inline void __syncwarp(unsigned mask = ~0U)
{
    emulator::sync_warp(emulator::WarpSync::SYNC, mask, 0);
}

template <typename T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32)
{
    const unsigned source = (threadIdx.x % 32 & ~(width - 1)) | (lane & (width - 1));
    return emulator::with_bits_of<T>(emulator::shuffle(mask, emulator::with_bits_of<uint64_t>(value), source));
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int flipped)
{
    return __shfl_sync(mask, value, (int)threadIdx.x ^ flipped);
}

inline unsigned __ballot_sync(unsigned mask, int predicate)
{
    const uint64_t *votes = emulator::sync_warp(emulator::WarpSync::BALLOT, mask, predicate != 0);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++)
        bits |= (unsigned)(votes[lane] == 1) << lane;
    return bits;
}

/* Blocks run one after another, and a fiber is never interrupted. */
inline void __threadfence()
{
}

inline unsigned atomicInc(unsigned *counter, unsigned last)
{
    const unsigned old = *counter;
    *counter = old >= last ? 0 : old + 1;
    return old;
}

template <typename T> T __ldcg(const T *address)
{
    return *address;
}

inline int __popc(unsigned bits)
{
    return __builtin_popcount(bits);
}

inline int __ffs(int bits)
{
    return __builtin_ffs(bits);
}

inline unsigned __float_as_uint(float value)
{
    return emulator::with_bits_of<unsigned>(value);
}

inline float __uint_as_float(unsigned bits)
{
    return emulator::with_bits_of<float>(bits);
}

/* As a GPU computes it, so that its error grows with |x|. glibc declares the name, hence the macro. */
#define __expf(x) exp2f((x)*1.44269504F)

inline float rsqrtf(float value)
{
    return 1 / sqrtf(value);
}

template <typename T> T min(T a, T b)
{
    return b < a ? b : a;
}

template <typename T> T max(T a, T b)
{
    return a < b ? b : a;
}

// NOLINTEND(bugprone-reserved-identifier)
