/* Each kernel file has a function that fills in its entries of the kernel table. */
#pragma once

#include "core/cpu/vec.h"

void ISA_NAME(fill_attention)(Kernels *kernels);
void ISA_NAME(fill_cached_attention)(Kernels *kernels);
void ISA_NAME(fill_choose)(Kernels *kernels);
void ISA_NAME(fill_linear)(Kernels *kernels);
void ISA_NAME(fill_loss)(Kernels *kernels);
void ISA_NAME(fill_lstm)(Kernels *kernels);
void ISA_NAME(fill_muon)(Kernels *kernels);
void ISA_NAME(fill_norm)(Kernels *kernels);
void ISA_NAME(fill_rows)(Kernels *kernels);
void ISA_NAME(fill_update)(Kernels *kernels);
void ISA_NAME(fill_weight_grad)(Kernels *kernels);
