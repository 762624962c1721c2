/* Dynamic loss scaling, which keeps gradients within fp16's narrow range. The scale is a power of two, so it changes
 * no result that is in range. An update that overflows is made again, from the same batches, at half the scale. */
#pragma once

#include "core/compute/kernels.h"

/* The scale to try first in `step`. `last` is that of the latest update in fp16, or 0 if there has been none. */
float loss_scale_for_step(DataType precision, double last, int64_t step);

/* Whether an update with these totals failed for its scale alone, so that a lower one may succeed. */
bool loss_scale_overflowed(DataType precision, float scale, const Totals *totals);
