#include "models/train/optimizer.h"

#include "core/base/memory.h"

#include <math.h>

bool optimizer_create(Optimizer *optimizer, const OptimizerConfig *config, Model *model, Error *err)
{
    *optimizer = (Optimizer){*config, model};
    if (config->type != OPTIMIZER_ADAM)
        return true;
    optimizer->first_moment = parameters_new_block(&model->parameters, "Adam's state", err);
    if (optimizer->first_moment)
        optimizer->second_moment = parameters_new_block(&model->parameters, "Adam's state", err);
    return optimizer->second_moment != NULL;
}

void optimizer_free(Optimizer *optimizer)
{
    if (!optimizer->model)
        return;
    Device *device = optimizer->model->parameters.device;
    device->kernels->release(device, optimizer->first_moment);
    device->kernels->release(device, optimizer->second_moment);
    device->kernels->release(device, optimizer->average);
    *optimizer = (Optimizer){0};
}

static double stepwise_decay(const OptimizerConfig *config, int64_t step)
{
    if (config->start_decay_steps < 0)
        return 1;
    int64_t decays = MAX(step - config->start_decay_steps + config->decay_steps, 0) / config->decay_steps;
    return pow(config->learning_rate_decay, (double)decays);
}

double scheduled_rate(const OptimizerConfig *config, int width, int64_t step)
{
    const double now = (double)step, warmup = (double)config->warmup_steps;
    if (config->decay_method == DECAY_NONE)
        return config->learning_rate * stepwise_decay(config, step);
    if (config->decay_method == DECAY_RSQRT)
        return config->learning_rate / sqrt(fmax(now, warmup));
    double noam = config->learning_rate / sqrt(width) * fmin(1 / sqrt(now), now * pow(warmup, -1.5));
    return config->decay_method == DECAY_NOAMWD ? noam * stepwise_decay(config, step) : noam;
}

static void discard_start_gradient(const Model *model)
{
    const Parameter *table = model->embeddings[TARGET];
    Device *device = model->parameters.device;
    if (model->spec.frozen_start_embedding && table->trainable)
        device->kernels->zero(device, table->gradient + (size_t)model->templates[TARGET].before * table->columns,
                              table->columns * sizeof *table->gradient);
}

void optimizer_update(Optimizer *optimizer, double normalizer, Totals *totals)
{
    Parameters *set = &optimizer->model->parameters;
    const Kernels *kernels = set->device->kernels;
    const OptimizerConfig *config = &optimizer->config;
    optimizer->step++;
    optimizer->moment_steps++;
    UpdateArgs args = {
        .count = set->block_size,
        .values = set->values,
        .gradient = set->gradient,
        .first_moment = optimizer->first_moment,
        .second_moment = optimizer->second_moment,
        .totals = totals,
        .gradient_scale = (float)(1 / normalizer),
        .max_norm = (float)config->max_grad_norm,
        .rate = (float)scheduled_rate(config, optimizer->model->spec.hidden_size, optimizer->step),
        .beta1 = config->adam_beta1,
        .beta2 = config->adam_beta2,
        .epsilon = ADAM_EPSILON,
        .moment_steps = optimizer->moment_steps,
    };
    discard_start_gradient(optimizer->model);
    kernels->sum_squares(set->device, set->gradient, set->block_size, totals);
    kernels->update(set->device, &args);
    parameters_use(set, set->values);
}

bool optimizer_has_exploded(const Optimizer *optimizer, Totals *totals)
{
    const double largest_rms = 1000; /* a trained model's is about 1 or less */
    const Parameters *set = &optimizer->model->parameters;
    Device *device = set->device;
    Totals sums = {0};
    device->kernels->zero(device, totals, sizeof *totals);
    device->kernels->sum_squares(device, set->values, set->block_size, totals);
    device->kernels->download(device, &sums, totals, sizeof sums);
    device->kernels->zero(device, totals, sizeof *totals);
    /* A device that has failed is reported by the save itself. */
    return device->kernels->wait(device, &(Error){0}) &&
           !(sqrt(sums.gradient_squares / (double)set->block_size) <= largest_rms);
}

bool optimizer_average(Optimizer *optimizer, double decay, Error *err)
{
    const Parameters *set = &optimizer->model->parameters;
    double share = optimizer->average ? fmax(decay, 9 / ((double)optimizer->step + 10)) : 1;
    if (!optimizer->average)
        optimizer->average = parameters_new_block(set, "the moving average", err);
    if (optimizer->average)
        set->device->kernels->blend(set->device, optimizer->average, set->values, set->block_size, (float)share);
    return optimizer->average != NULL;
}

float *optimizer_block(const Optimizer *optimizer, TensorPart part)
{
    float *values = optimizer->model->parameters.values;
    switch (part) {
    case PART_WEIGHTS:
        return optimizer->average ? optimizer->average : values;
    case PART_RAW_WEIGHTS:
        return optimizer->average ? values : NULL;
    case PART_FIRST_MOMENT:
        return optimizer->first_moment;
    default:
        return optimizer->second_moment;
    }
}
