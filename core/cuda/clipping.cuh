/* Gradient clipping, for the optimisers' kernels. */
#pragma once

#include "core/cuda/quad.cuh"

/* What the gradient is multiplied by, with clipping. Negative if the step is to be skipped. */
template <typename Args> DEVICE float clipped_scale(const Args &args)
{
    const double norm = sqrt(args.totals->gradient_squares) * args.gradient_scale;
    if (!(norm <= DBL_MAX))
        return -1;
    return args.gradient_scale * (args.max_norm > 0 ? (float)fmin(1.0, args.max_norm / (norm + 1e-6)) : 1);
}
