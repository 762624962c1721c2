/* Gradients against finite differences. */
#pragma once

#include "models/network/parameters.h"

typedef struct Objective {
    const char *name;
    Parameters *set;
    DataType precision;
    /* Runs ops in a training pass that has begun, adds their loss to `totals`, and goes backward. */
    void (*run)(Pass *p, const void *context, Totals *totals);
    const void *context;
} Objective;

/* Returns the loss. `gradient` may be NULL; otherwise it gets a host block, to be freed. */
double objective_evaluate(const Objective *objective, float **gradient);

/* Checks `samples` values of each named tensor, or all where it has no more, and the slope along its gradient. Returns
 * the number of tensors whose gradient is not zero. */
int check_gradient(const Objective *objective, int samples);

/* |a - b| / |b| */
double relative_distance(const float *a, const float *b, size_t count);
