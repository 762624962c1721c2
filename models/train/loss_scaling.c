#include "models/train/loss_scaling.h"

#include <math.h>

/* The loss is a sum, so a logit's gradient reaches 1, and fp16 ends just below 2^16. */
static const float highest = 0x1p15f, lowest = 0x1p-8f;
/* Going by the step, rather than by the time since an overflow, leaves only the scale itself to be saved. */
enum { STEPS_BETWEEN_RISES = 1000 };

float loss_scale_for_step(DataType precision, double last, int64_t step)
{
    if (precision != TYPE_F16)
        return 1;
    if (!(last >= lowest && last < highest))
        return highest;
    return (float)(step % STEPS_BETWEEN_RISES == 0 ? fmin(2 * last, highest) : last);
}

bool loss_scale_overflowed(DataType precision, float scale, const Totals *totals)
{
    return precision == TYPE_F16 && scale > lowest && isfinite(totals->loss) && !isfinite(totals->gradient_squares);
}
