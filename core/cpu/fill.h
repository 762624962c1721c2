/* Each kernel file enters its own kernels in the table. */
#pragma once

#include "core/cpu/vec.h"

void ISA_NAME(fill_attention)(Kernels *kernels);
void ISA_NAME(fill_cached_attention)(Kernels *kernels);
void ISA_NAME(fill_choose)(Kernels *kernels);
void ISA_NAME(fill_linear)(Kernels *kernels);
void ISA_NAME(fill_loss)(Kernels *kernels);
void ISA_NAME(fill_lstm)(Kernels *kernels);
void ISA_NAME(fill_norm)(Kernels *kernels);
void ISA_NAME(fill_rows)(Kernels *kernels);
void ISA_NAME(fill_update)(Kernels *kernels);
