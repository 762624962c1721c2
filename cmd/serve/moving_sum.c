#include "cmd/serve/moving_sum.h"

#include "core/base/memory.h"

static double *slice_of(MovingSum *window, int64_t number)
{
    return &window->slices[number % (int64_t)COUNT_OF(window->slices)];
}

void moving_sum_add(MovingSum *window, double now, double amount)
{
    const int64_t number = (int64_t)(now / window->seconds * WINDOW_SLICES);
    for (int64_t stale = MAX(window->newest + 1, number - WINDOW_SLICES); stale <= number; stale++)
        *slice_of(window, stale) = 0;
    window->newest = number;
    *slice_of(window, number) += amount;
}

/* The oldest slice fades as the newest fills. */
double moving_sum_rate(MovingSum *window, double now)
{
    moving_sum_add(window, now, 0);
    const double filled = now / window->seconds * WINDOW_SLICES - (double)window->newest;
    double sum = -filled * *slice_of(window, window->newest + 1);
    for (size_t i = 0; i < COUNT_OF(window->slices); i++)
        sum += window->slices[i];
    return MAX(sum, 0) / window->seconds;
}
