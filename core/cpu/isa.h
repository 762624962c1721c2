/* The instruction sets that the kernels are built for, and which of them this processor runs. */
#pragma once

#include "core/compute/kernels.h"

/* The slowest first. Each includes those before it, except that AVX-512 often comes without ISA_AVX2_VNNI. */
typedef enum Isa {
    ISA_GENERIC,
#ifdef __x86_64__
    ISA_AVX2,
    ISA_AVX2_VNNI,
    ISA_AVX512,
    ISA_AVX512_VNNI,
    ISA_AVX512_BF16,
#elif defined(__aarch64__)
    ISA_NEON,
    ISA_NEON_DOTPROD,
    ISA_NEON_I8MM,
#endif
    ISA_COUNT
} Isa;

/* Each instruction set has a build of the same kernel sources. These fill in all but the memory entries. */
void fill_kernels_generic(Kernels *kernels);
void fill_kernels_avx2(Kernels *kernels);
void fill_kernels_avx2_vnni(Kernels *kernels);
void fill_kernels_avx512(Kernels *kernels);
void fill_kernels_avx512_vnni(Kernels *kernels);
void fill_kernels_avx512_bf16(Kernels *kernels);
void fill_kernels_neon(Kernels *kernels);
void fill_kernels_neon_dotprod(Kernels *kernels);
void fill_kernels_neon_i8mm(Kernels *kernels);

typedef struct InstructionSet {
    const char *name;
    void (*fill)(Kernels *kernels);
    const char *cap; /* the value of FERRY_ISA that allows this set and no later one, if any does */
    bool has_bf16;
} InstructionSet;

extern const InstructionSet instruction_sets[ISA_COUNT];

bool isa_runs_here(Isa isa);

/* The fastest that runs here and that FERRY_ISA allows. */
bool isa_choose(Isa *isa, Error *err);

/* For tests, which compare the sets that run here. */
Device *device_open_isa(Isa isa, int threads, Error *err);
