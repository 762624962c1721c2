/* SGD, Adam, Adafactor and Muon with their rate schedules, and the moving average of the weights. */
#pragma once

#include "models/formats/model_file.h"

typedef struct Optimizer {
    OptimizerConfig config;
    Model *model;
    FinalDecay final_decay;
    int64_t warmup_cut;   /* as in TrainConfig */
    int64_t step;         /* updates made */
    int64_t moment_steps; /* those of them that the moments have seen */
    /* Blocks in the layout of the model's trainable values; NULL where not in use. */
    float *first_moment, *second_moment, *average;
    float *factored_moments;  /* Adafactor's, of one trainable tensor after another */
    size_t *factored_offsets; /* where each of the model's tensors begins in those */
    struct Muon *muon;
} Optimizer;

/* rsqrt's rate is constant during its warm-up. */
static inline bool rate_warms_up(const OptimizerConfig *optimizer)
{
    return optimizer->decay_method != DECAY_NONE && optimizer->decay_method != DECAY_RSQRT;
}

/* The floats that an optimiser of this type keeps for these parameters, without the average. */
size_t optimizer_state_size(OptimizerType type, const Parameters *set);

bool optimizer_create(Optimizer *optimizer, const OptimizerConfig *config, Model *model, Error *err);
void optimizer_free(Optimizer *optimizer);

/* The learning rate of a step, counted from 1, for a model of this width. */
double scheduled_rate(const OptimizerConfig *config, int width, int64_t step);
/* The same with the final decay: the rate that the step is made with. */
double optimizer_rate(const Optimizer *optimizer, int64_t step);

/* Applies the model's gradient divided by `normalizer`, and zeroes it. Adds its squares to `totals`, on the device;
 * if they are not finite, the weights stay as they are. */
void optimizer_update(Optimizer *optimizer, double normalizer, Totals *totals);

/* Whether the weights are so large, or NaN, that a pass could overflow. An update from a finite gradient can leave them
 * so. `totals` is scratch space on the device, and is left zero. */
bool optimizer_has_exploded(const Optimizer *optimizer, Totals *totals);

/* Moves the average toward the weights, by at least `decay`. The first call starts it from them. */
bool optimizer_average(Optimizer *optimizer, double decay, Error *err);

/* The block that holds one part of a checkpoint, or NULL; and the floats in it. */
float *optimizer_block(const Optimizer *optimizer, TensorPart part);
size_t optimizer_block_size(const Optimizer *optimizer, TensorPart part);

/* Takes the moments and their step count from a file of the same model, if it has those that this optimiser keeps. */
bool optimizer_read_moments(Optimizer *optimizer, ModelFile *file, Error *err);
/* Copies one part of a parameter's tensor to the host. */
bool optimizer_fetch(const Optimizer *optimizer, TensorPart part, const TensorInfo *tensor, float *values, Error *err);
