#include "models/train/optimizer.h"

#include "core/base/memory.h"
#include "models/train/muon.h"

#include <math.h>
#include <stdlib.h>

static size_t factored_size(const TensorInfo *tensor)
{
    return tensor_is_parameter(tensor) && tensor->parameter->trainable ? tensor_part_size(tensor, PART_FACTORED_MOMENTS)
                                                                       : 0;
}

size_t optimizer_state_size(OptimizerType type, const Parameters *set)
{
    if (type != OPTIMIZER_ADAFACTOR)
        return has_adam_moments(type) ? 2 * parameters_total(set, true) : 0;
    size_t size = 0;
    for (int i = 0; i < set->tensor_count; i++)
        size += factored_size(&set->tensors[i]);
    return size;
}

static bool create_factored_moments(Optimizer *optimizer, Error *err)
{
    const Parameters *set = &optimizer->model->parameters;
    Device *device = set->device;
    size_t *offsets = optimizer->factored_offsets = mem_alloc(set->tensor_count + 1, sizeof *offsets);
    for (int i = 0; i < set->tensor_count; i++)
        offsets[i + 1] = offsets[i] + factored_size(&set->tensors[i]);
    const size_t bytes = MAX(offsets[set->tensor_count], 1) * sizeof(float);
    optimizer->factored_moments = device->kernels->allocate(device, bytes);
    if (!optimizer->factored_moments)
        return fail(err, "out of memory for Adafactor's state");
    device->kernels->zero(device, optimizer->factored_moments, bytes);
    return true;
}

bool optimizer_create(Optimizer *optimizer, const OptimizerConfig *config, Model *model, Error *err)
{
    *optimizer = (Optimizer){*config, model};
    if (!has_adam_moments(config->type))
        return config->type == OPTIMIZER_SGD || create_factored_moments(optimizer, err);
    optimizer->first_moment = parameters_new_block(&model->parameters, "Adam's state", err);
    if (optimizer->first_moment)
        optimizer->second_moment = parameters_new_block(&model->parameters, "Adam's state", err);
    if (config->type == OPTIMIZER_MUON)
        optimizer->muon = muon_create(&model->parameters, model->precision);
    return optimizer->second_moment != NULL;
}

void optimizer_free(Optimizer *optimizer)
{
    if (!optimizer->model)
        return;
    Device *device = optimizer->model->parameters.device;
    device->kernels->release(device, optimizer->first_moment);
    device->kernels->release(device, optimizer->second_moment);
    device->kernels->release(device, optimizer->factored_moments);
    device->kernels->release(device, optimizer->average);
    free(optimizer->factored_offsets);
    muon_free(optimizer->muon);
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
    if (config->decay_method == DECAY_LINEAR)
        return config->learning_rate * fmin(now / warmup, 1);
    double noam = config->learning_rate / sqrt(width) * fmin(1 / sqrt(now), now * pow(warmup, -1.5));
    return config->decay_method == DECAY_NOAMWD ? noam * stepwise_decay(config, step) : noam;
}

/* From a cut, the schedule reaches the end of its warm-up in as many steps again, and waits there. */
static int64_t step_of_schedule(const Optimizer *optimizer, int64_t step)
{
    const int64_t cut = optimizer->warmup_cut, warmup = optimizer->config.warmup_steps;
    if (cut <= 0 || step <= cut || step >= warmup || !rate_warms_up(&optimizer->config))
        return step;
    return MAX(step, cut + (int64_t)(fmin((double)(step - cut) / (double)cut, 1) * (double)(warmup - cut)));
}

double optimizer_rate(const Optimizer *optimizer, int64_t step)
{
    const FinalDecay decay = optimizer->final_decay;
    const double rate =
        scheduled_rate(&optimizer->config, optimizer->model->spec.hidden_size, step_of_schedule(optimizer, step));
    if (!decay.last_step || step <= decay.after_step)
        return rate;
    return rate * ((double)(decay.last_step - step) + 1) / ((double)(decay.last_step - decay.after_step) + 1);
}

static void discard_start_gradient(const Model *model)
{
    const Parameter *table = model->embeddings[TARGET];
    Device *device = model->parameters.device;
    if (model->spec.frozen_start_embedding && table->trainable)
        device->kernels->zero(device, table->gradient + (size_t)model->templates[TARGET].before * table->columns,
                              table->columns * sizeof *table->gradient);
}

typedef struct AdafactorStep {
    const Optimizer *optimizer;
    const UpdateArgs *update;
} AdafactorStep;

/* Each named tensor is updated by itself, as in PyTorch: the query, key and value projections differ in size. */
static void update_tensor(const void *context, int index, Device *device)
{
    const AdafactorStep *step = context;
    const Optimizer *optimizer = step->optimizer;
    const TensorInfo *tensor = &optimizer->model->parameters.tensors[index];
    const size_t first = (size_t)tensor->first_row * tensor->parameter->columns;
    AdafactorArgs args = {
        .rows = tensor->rank > 1 ? tensor->shape[0] : 1,
        .columns = tensor->shape[tensor->rank - 1],
        .values = tensor->parameter->values + first,
        .gradient = tensor->parameter->gradient + first,
        .row_moments = optimizer->factored_moments + optimizer->factored_offsets[index],
        .totals = step->update->totals,
        .gradient_scale = step->update->gradient_scale,
        .max_norm = step->update->max_norm,
        .rate = step->update->rate,
        .share = (float)pow((double)optimizer->moment_steps, -0.8), /* the paper's; the first step's is 1 */
    };
    args.column_moments = args.row_moments + args.rows;
    device->kernels->adafactor(device, &args);
}

static size_t elements_to_update(const void *context, int index)
{
    const AdafactorStep *step = context;
    const TensorInfo *tensor = &step->optimizer->model->parameters.tensors[index];
    return factored_size(tensor) ? tensor_info_size(tensor) : 0;
}

static void update_by_adafactor(const Optimizer *optimizer, const UpdateArgs *update)
{
    const Parameters *set = &optimizer->model->parameters;
    const AdafactorStep step = {optimizer, update};
    device_for_tensors(set->device, (TensorLoop){&step, set->tensor_count, elements_to_update, update_tensor});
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
        .rate = (float)optimizer_rate(optimizer, optimizer->step),
        .beta1 = config->adam_beta1,
        .beta2 = config->adam_beta2,
        .epsilon = ADAM_EPSILON,
        .moment_steps = optimizer->moment_steps,
    };
    discard_start_gradient(optimizer->model);
    kernels->sum_squares(set->device, set->gradient, set->block_size, totals);
    if (config->type == OPTIMIZER_ADAFACTOR)
        update_by_adafactor(optimizer, &args);
    else if (config->type == OPTIMIZER_MUON)
        muon_update(optimizer->muon, &args, (float)config->muon_weight_decay);
    else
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
    case PART_SECOND_MOMENT:
        return optimizer->second_moment;
    default:
        return optimizer->factored_moments;
    }
}

size_t optimizer_block_size(const Optimizer *optimizer, TensorPart part)
{
    const Parameters *set = &optimizer->model->parameters;
    return part == PART_FACTORED_MOMENTS ? optimizer_state_size(OPTIMIZER_ADAFACTOR, set) : set->block_size;
}

static bool read_factored_moments(Optimizer *optimizer, ModelFile *file, Error *err)
{
    const Parameters *set = &optimizer->model->parameters;
    const size_t count = optimizer_block_size(optimizer, PART_FACTORED_MOMENTS);
    AUTO_FREE float *moments = mem_alloc(count + 1, sizeof *moments);
    for (int i = 0; i < set->tensor_count; i++)
        if (factored_size(&set->tensors[i]) && !model_file_read(file, PART_FACTORED_MOMENTS, set->tensors[i].name,
                                                                moments + optimizer->factored_offsets[i], err))
            return false;
    set->device->kernels->upload(set->device, optimizer->factored_moments, moments, count * sizeof *moments);
    return true;
}

bool optimizer_read_moments(Optimizer *optimizer, ModelFile *file, Error *err)
{
    const TensorPart part = optimizer->factored_moments ? PART_FACTORED_MOMENTS : PART_FIRST_MOMENT;
    if (!optimizer_block(optimizer, part) || !file->header.has_part[part])
        return true;
    optimizer->moment_steps = file->header.moment_steps;
    if (part == PART_FACTORED_MOMENTS)
        return read_factored_moments(optimizer, file, err);
    return model_file_fill(file, PART_FIRST_MOMENT, optimizer->model, optimizer->first_moment, err) &&
           model_file_fill(file, PART_SECOND_MOMENT, optimizer->model, optimizer->second_moment, err);
}

bool optimizer_fetch(const Optimizer *optimizer, TensorPart part, const TensorInfo *tensor, float *values, Error *err)
{
    const Parameters *set = &optimizer->model->parameters;
    if (part != PART_FACTORED_MOMENTS)
        return parameters_fetch(set, optimizer_block(optimizer, part), tensor, values, err);
    const float *moments = optimizer->factored_moments + optimizer->factored_offsets[tensor - set->tensors];
    set->device->kernels->download(set->device, values, moments, factored_size(tensor) * sizeof *values);
    return set->device->kernels->wait(set->device, err);
}
