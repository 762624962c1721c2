/* The instruction sets that the kernels are built for. */
#pragma once

#include "core/device.h"

/* Each includes those before it. */
typedef enum Isa { ISA_GENERIC, ISA_AVX2, ISA_AVX512, ISA_AVX512_VNNI, ISA_AVX512_BF16, ISA_COUNT } Isa;

/* The best that this processor runs. */
Isa isa_detect(void);

/* For tests, which compare the sets. `isa` is at most isa_detect(). */
Device *device_open_isa(Isa isa, int threads, Error *err);
