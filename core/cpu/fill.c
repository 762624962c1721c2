#include "core/cpu/fill.h"

void ISA_NAME(fill_kernels)(Kernels *kernels)
{
    ISA_NAME(fill_attention)(kernels);
    ISA_NAME(fill_cached_attention)(kernels);
    ISA_NAME(fill_choose)(kernels);
    ISA_NAME(fill_linear)(kernels);
    ISA_NAME(fill_loss)(kernels);
    ISA_NAME(fill_lstm)(kernels);
    ISA_NAME(fill_muon)(kernels);
    ISA_NAME(fill_norm)(kernels);
    ISA_NAME(fill_rows)(kernels);
    ISA_NAME(fill_update)(kernels);
    ISA_NAME(fill_weight_grad)(kernels);
}
