/* SGD and Adam with OpenNMT-py 1.2's rate schedules, and the moving average of the weights. */
#pragma once

#include "models/formats/model_file.h"

typedef struct Optimizer {
    OptimizerConfig config;
    Model *model;
    int64_t step;         /* updates made */
    int64_t moment_steps; /* those of them that Adam's moments have seen */
    /* Blocks in the layout of the model's trainable values; NULL where not in use. */
    float *first_moment, *second_moment, *average;
} Optimizer;

bool optimizer_create(Optimizer *optimizer, const OptimizerConfig *config, Model *model, Error *err);
void optimizer_free(Optimizer *optimizer);

/* The learning rate of a step, counted from 1, for a model of this width. */
double scheduled_rate(const OptimizerConfig *config, int width, int64_t step);

/* Applies the model's gradient divided by `normalizer`, and zeroes it. Adds its squares to `totals`, on the device;
 * if they are not finite, the weights stay as they are. */
void optimizer_update(Optimizer *optimizer, double normalizer, Totals *totals);

/* Whether the weights are so large, or NaN, that a pass could overflow. An update from a finite gradient can leave them
 * so. `totals` is scratch space on the device, and is left zero. */
bool optimizer_has_exploded(const Optimizer *optimizer, Totals *totals);

/* Moves the average toward the weights, by at least `decay`. The first call starts it from them. */
bool optimizer_average(Optimizer *optimizer, double decay, Error *err);

/* The block that holds one part of a checkpoint, or NULL. */
float *optimizer_block(const Optimizer *optimizer, TensorPart part);
