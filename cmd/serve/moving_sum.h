/* A sum over a sliding window of time. */
#pragma once

#include <stdint.h>

enum { WINDOW_SLICES = 30 };

/* Set `seconds`, and zero the rest. */
typedef struct MovingSum {
    double seconds;
    int64_t newest; /* the number of the last slice that was added to */
    double slices[WINDOW_SLICES + 1];
} MovingSum;

void moving_sum_add(MovingSum *window, double now, double amount);
/* The sum, per second. */
double moving_sum_rate(MovingSum *window, double now);
