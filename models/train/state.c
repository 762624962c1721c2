#include "models/train/state.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/positions.h"

/* Continues from the raw weights where the file has them. With -reset_optim all it starts from the moving average. */
static bool read_weights(TrainState *state, const TrainConfig *config, const StartPoint *origin, Error *err)
{
    Model *model = state->model;
    bool raw = origin->checkpoint->header.has_part[PART_RAW_WEIGHTS] && origin->reset != RESET_ALL;
    if (!model_file_fill(origin->checkpoint, raw ? PART_RAW_WEIGHTS : PART_WEIGHTS, model, NULL, err))
        return false;
    if (!raw || config->average_decay <= 0)
        return true;
    state->optimizer.average = parameters_new_block(&model->parameters, "the moving average", err);
    return state->optimizer.average &&
           model_file_fill(origin->checkpoint, PART_WEIGHTS, model, state->optimizer.average, err);
}

static bool read_optimizer(TrainState *state, const StartPoint *origin, Error *err)
{
    state->optimizer.step = origin->reset == RESET_ALL ? 0 : origin->checkpoint->header.step;
    bool keeps_moments = origin->reset == RESET_NONE || origin->reset == RESET_KEEP_STATES;
    return !keeps_moments || optimizer_read_moments(&state->optimizer, origin->checkpoint, err);
}

bool state_declare(TrainState *state, const TrainConfig *config, const Codec *codec, const StartPoint *origin,
                   Error *err)
{
    *state = (TrainState){.optimizer.config = *resume_optimizer(origin, config), .run = origin->run};
    buffer_append(&state->data_position, origin->run.data_position);
    state->run.validation_count = 0;
    for (int i = 0; i < origin->run.validation_count; i++)
        state_add_validation(state, origin->run.validations[i]);

    const ModelHeader *header = origin->checkpoint ? &origin->checkpoint->header : &(ModelHeader){config->spec, codec};
    ModelSpec spec = header->spec;
    if (config->override_dropout) {
        spec.dropout = config->spec.dropout;
        spec.attention_dropout = config->spec.attention_dropout;
    }
    state->pretrained = header->pretrained;
    state->search = header->search;
    search_defaults_update(&state->search, &config->search);
    state->model = model_create(&spec, header->codec, err);
    if (!state->model)
        return false;
    model_freeze(state->model, &config->frozen);
    const bool keeps_average = config->average_decay > 0 && origin->reset != RESET_ALL;
    for (int i = 0; i < header->tensor_count && keeps_average; i++)
        if (header->tensors[i].parameter)
            state->model->parameters.tensors[i].parameter->averaged = header->tensors[i].parameter->averaged;
    return optimizer_config_check(&state->optimizer.config, err);
}

bool state_allocate(TrainState *state, const TrainConfig *config, Device *device, Error *err)
{
    const OptimizerConfig optimizer = state->optimizer.config;
    return model_allocate(state->model, device, config->precision, true, err) &&
           optimizer_create(&state->optimizer, &optimizer, state->model, err);
}

bool state_load(TrainState *state, const TrainConfig *config, const StartPoint *origin, Device *device, Error *err)
{
    Model *model = state->model;
    if (!state_allocate(state, config, device, err))
        return false;
    return origin->checkpoint ? read_weights(state, config, origin, err) && read_optimizer(state, origin, err)
                              : model_initialize(model, config->param_init, config->param_init_glorot,
                                                 random_derive(state->run.seed, STREAM_WEIGHTS), err);
}

void state_free(TrainState *state)
{
    optimizer_free(&state->optimizer);
    model_free(state->model);
    buffer_free(&state->data_position);
    free(state->validations);
    *state = (TrainState){0};
}

void state_add_validation(TrainState *state, Validation validation)
{
    RESERVE(state->validations, state->validation_capacity, state->run.validation_count + 1);
    state->validations[state->run.validation_count++] = validation;
}

static bool fetch_tensor(void *context, TensorPart part, const TensorInfo *tensor, float *values, Error *err)
{
    const TrainState *state = context;
    if (tensor->parameter)
        return optimizer_fetch(&state->optimizer, part, tensor, values, err);
    fill_positions(values, 0, tensor->shape[0], tensor->shape[2], state->model->spec.position_type);
    return true;
}

uint64_t state_bytes(const TrainState *state, bool averaged)
{
    const Parameters *set = &state->model->parameters;
    uint64_t floats = parameters_total(set, true) * averaged + optimizer_state_size(state->optimizer.config.type, set);
    for (int i = 0; i < set->tensor_count; i++)
        floats += set->tensors[i].tied_to < 0 ? tensor_info_size(&set->tensors[i]) : 0;
    return floats * sizeof(float);
}

void state_save(TrainState *state, const Codec *codec, CheckpointStore *store)
{
    ModelHeader header = {
        .spec = state->model->spec,
        .search = state->search,
        .pretrained = state->pretrained,
        .optimizer = state->optimizer.config,
        .codec = codec,
        .tensors = state->model->parameters.tensors,
        .tensor_count = state->model->parameters.tensor_count,
        .has_training_state = true,
        .step = state->optimizer.step,
        .moment_steps = state->optimizer.moment_steps,
        .run = state->run,
    };
    header.run.data_position = buffer_span(&state->data_position);
    header.run.validations = state->validations;
    for (TensorPart part = 0; part < PART_COUNT; part++)
        header.has_part[part] = optimizer_block(&state->optimizer, part) != NULL;
    store_save(store, &header, fetch_tensor, state);
}
