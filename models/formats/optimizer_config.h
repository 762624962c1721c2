/* The optimiser's settings and learning-rate schedule, which a training checkpoint stores. */
#pragma once

#include "models/network/field.h"

typedef enum OptimizerType { OPTIMIZER_SGD, OPTIMIZER_ADAM, OPTIMIZER_ADAFACTOR, OPTIMIZER_MUON } OptimizerType;
typedef enum DecayMethod { DECAY_NONE, DECAY_NOAM, DECAY_NOAMWD, DECAY_RSQRT, DECAY_LINEAR } DecayMethod;

#define ADAM_EPSILON 1e-9

typedef struct OptimizerConfig {
    int type;
    double learning_rate, max_grad_norm, adam_beta1, adam_beta2;
    int decay_method;
    double learning_rate_decay;
    int64_t warmup_steps, start_decay_steps, decay_steps; /* start_decay_steps < 0: never */
    double muon_weight_decay;
} OptimizerConfig;

/* Muon keeps the same two moments as Adam. */
static inline bool has_adam_moments(OptimizerType type)
{
    return type == OPTIMIZER_ADAM || type == OPTIMIZER_MUON;
}

extern const Field optimizer_fields[];

/* Refuses what cannot be run, naming the options at fault. */
bool optimizer_config_check(const OptimizerConfig *config, Error *err);
