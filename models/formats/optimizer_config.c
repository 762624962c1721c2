#include "models/formats/optimizer_config.h"

#include <math.h>

static bool is_adam(const void *config)
{
    return has_adam_moments(((const OptimizerConfig *)config)->type);
}

static bool is_muon(const void *config)
{
    return ((const OptimizerConfig *)config)->type == OPTIMIZER_MUON;
}

static bool warms_up(const void *config)
{
    return ((const OptimizerConfig *)config)->decay_method != DECAY_NONE;
}

static bool decays_by_steps(const void *config)
{
    return !warms_up(config) || ((const OptimizerConfig *)config)->decay_method == DECAY_NOAMWD;
}

#define CONFIG(name) MEMBER(OptimizerConfig, name)

/* Checkpoints store the rows in this order, as they do those of model_spec_fields. */
const Field optimizer_fields[] = {
    {"optim", CONFIG(type), "sgd", "the optimiser; fusedadam is read as adam", .choices = "sgd adam adafactor muon",
     .refused_choices = "adagrad adadelta sparseadam adamw8bit pagedadamw8bit pagedadamw32bit",
     .choice_alias = "fusedadam adam"},
    {"learning_rate", CONFIG(learning_rate), "1.0",
     "what the schedule multiplies; with -decay_method none or linear the default is 0.001 for Adam, 0.01 for "
     "Adafactor and 0.006 for Muon"},
    {"max_grad_norm", CONFIG(max_grad_norm), "5", "scale the gradient down to this norm; 0 for no limit"},
    {"adam_beta1", CONFIG(adam_beta1), "0.9", "decay of Adam's first moment", .max = 1, .applies = is_adam},
    {"adam_beta2", CONFIG(adam_beta2), "0.999", "decay of Adam's second moment", .max = 1, .applies = is_adam},
    {"decay_method", CONFIG(decay_method), "none",
     "the schedule; none and noamwd also decay by steps, as the next options say; linear ends at zero",
     .choices = "none noam noamwd rsqrt linear"},
    {"learning_rate_decay", CONFIG(learning_rate_decay), "0.5", "each decay multiplies the rate by this",
     .applies = decays_by_steps},
    {"warmup_steps", CONFIG(warmup_steps), "4000",
     "length of the warm-up of noam, noamwd and rsqrt; 150 by default for linear", .applies = warms_up},
    {"decay_steps", CONFIG(decay_steps), "10000", "steps between decays", .applies = decays_by_steps},
    {"start_decay_steps", CONFIG(start_decay_steps), "50000", "the step of the first decay; -1 for never", .min = -1,
     .applies = decays_by_steps},
    {"muon_weight_decay", CONFIG(muon_weight_decay), "0.1",
     "Muon: each step shrinks the hidden matrices by this times the rate", .applies = is_muon, .since = 1},
    {0},
};

bool optimizer_config_check(const OptimizerConfig *config, Error *err)
{
    if (!(isfinite(config->learning_rate) && config->learning_rate >= 0))
        return fail_usage(err, "-learning_rate must not be negative");
    if (!(config->adam_beta1 >= 0 && config->adam_beta1 < 1 && config->adam_beta2 >= 0 && config->adam_beta2 < 1))
        return fail_usage(err, "-adam_beta1 and -adam_beta2 must be at least 0 and below 1");
    if (config->decay_method != DECAY_NONE && config->warmup_steps < 1)
        return fail_usage(err, "this -decay_method needs -warmup_steps of 1 or more");
    if (config->start_decay_steps >= 0 && config->decay_steps < 1)
        return fail_usage(err, "-decay_steps must be 1 or more");
    return true;
}
