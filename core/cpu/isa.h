/* The instruction sets that the kernels are built for. */
#pragma once

#include "core/compute/device.h"

/* The slowest first. Each includes those before it, except that AVX-512 often comes without ISA_AVX2_VNNI. */
typedef enum Isa { ISA_GENERIC, ISA_AVX2, ISA_AVX2_VNNI, ISA_AVX512, ISA_AVX512_VNNI, ISA_AVX512_BF16, ISA_COUNT } Isa;

bool isa_runs_here(Isa isa);

/* For tests, which compare the sets that run here. */
Device *device_open_isa(Isa isa, int threads, Error *err);
