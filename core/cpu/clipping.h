/* Gradient clipping, for the optimisers' kernels. */
#pragma once

#include "core/compute/kernels.h"

#include <math.h>

/* What the gradient is multiplied by, with clipping. NaN if the step is to be skipped. */
static inline float clipped_scale(const Totals *totals, float gradient_scale, float max_norm)
{
    const double norm = sqrt(totals->gradient_squares) * gradient_scale;
    if (!isfinite(norm))
        return NAN;
    return max_norm > 0 ? gradient_scale * (float)fmin(1, max_norm / (norm + 1e-6)) : gradient_scale;
}
