#include "models/train/broadcast_state.h"

#include "core/base/memory.h"
#include "core/base/random.h"

static uint64_t hash_of_selection(const Dataset *dataset)
{
    uint64_t hash = dataset_hash(dataset);
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++) {
        hash = random_derive(hash, corpus->validation ? 0 : corpus->weight);
        for (size_t i = 0; i < corpus->frame_count; i++)
            hash = random_derive(hash, corpus->frames[i].pairs);
    }
    return hash;
}

static Codec *parse_codec(Span bytes, Error *err)
{
    Cursor cursor = {bytes};
    Vocab *source = vocab_load(&cursor), *target = vocab_load(&cursor);
    Template templates[SIDE_COUNT];
    const Span packed = cursor_take(&cursor, sizeof templates);
    REQUIRE(!cursor.failed);
    memcpy(templates, packed.data, sizeof templates);
    Codec *codec = codec_create(source, target, err);
    for (Side side = SOURCE; codec && side < SIDE_COUNT; side++)
        codec_set_template(codec, side, templates[side]);
    if (codec && codec_load_extras(codec, cursor.rest, err))
        return codec;
    codec_free(codec);
    return NULL;
}

bool broadcast_data_state(ProcessGroup *world, const Dataset *dataset, Codec **codec, Error *err)
{
    if (!world)
        return true;
    AUTO(buffer_free) Buffer bytes = {0};
    if (distributed_is_root(world)) {
        vocab_save(codec_vocab(*codec, SOURCE), &bytes);
        vocab_save(codec_vocab(*codec, TARGET), &bytes);
        const Template templates[] = {codec_template(*codec, SOURCE), codec_template(*codec, TARGET)};
        buffer_append(&bytes, (Span){(const char *)templates, sizeof templates});
        codec_save_extras(*codec, &bytes);
    }
    uint64_t own = hash_of_selection(dataset), expected = own;
    bool ok = distributed_broadcast(world, &expected, sizeof expected, err) &&
              (own == expected || fail(err, "-data is not the data set that rank 0 has; copy its shards there")) &&
              distributed_broadcast_buffer(world, &bytes, err);
    if (ok && !distributed_is_root(world))
        ok = (*codec = parse_codec(buffer_span(&bytes), err)) != NULL;
    return ok;
}

bool broadcast_run_state(TrainState *state, const TrainConfig *config, const TrainContext *context, Error *err)
{
    ProcessGroup *world = context->world;
    const bool is_root = distributed_is_root(world);
    ModelSpec spec = is_root ? state->model->spec : (ModelSpec){0};
    if (!distributed_broadcast(world, &spec, sizeof spec, err) ||
        !distributed_broadcast(world, &state->pretrained, sizeof state->pretrained, err) ||
        !distributed_broadcast(world, &state->optimizer.config, sizeof state->optimizer.config, err) ||
        !distributed_broadcast(world, &state->run, sizeof state->run, err) ||
        !distributed_broadcast_buffer(world, &state->data_position, err))
        return false;
    if (!is_root && !(state->model = model_create(&spec, context->codec, err)))
        return false;
    model_freeze(state->model, &config->frozen);
    const Parameters *set = &state->model->parameters;
    for (const TensorInfo *tensor = set->tensors; tensor < set->tensors + set->tensor_count; tensor++)
        if (tensor->parameter && !distributed_broadcast(world, &tensor->parameter->averaged, sizeof(bool), err))
            return false;
    RESERVE(state->validations, state->validation_capacity, state->run.validation_count);
    return distributed_broadcast(world, state->validations, state->run.validation_count * sizeof(Validation), err);
}

static bool broadcast_block(ProcessGroup *world, const Parameters *set, float *block, size_t count, Error *err)
{
    enum { FLOATS_AT_A_TIME = 1 << 22 };
    const Kernels *kernels = set->device->kernels;
    AUTO_FREE float *values = mem_try_alloc(MIN(count, FLOATS_AT_A_TIME), sizeof *values, "the model", err);
    bool ok = values != NULL;
    for (size_t first = 0; first < count && ok; first += FLOATS_AT_A_TIME) {
        const size_t bytes = MIN(count - first, FLOATS_AT_A_TIME) * sizeof *values;
        if (distributed_is_root(world))
            kernels->download(set->device, values, block + first, bytes);
        ok = kernels->wait(set->device, err) && distributed_broadcast(world, values, bytes, err);
        if (ok && !distributed_is_root(world))
            kernels->upload(set->device, block + first, values, bytes);
    }
    return ok;
}

bool broadcast_tensors(TrainState *state, const TrainConfig *config, const TrainContext *context, Error *err)
{
    ProcessGroup *world = context->world;
    if (!world)
        return true;
    Optimizer *optimizer = &state->optimizer;
    Parameters *set = &state->model->parameters;
    bool averaged = optimizer->average != NULL;
    if ((!distributed_is_root(world) && !state_allocate(state, config, context->device, err)) ||
        !distributed_broadcast(world, &optimizer->step, sizeof optimizer->step, err) ||
        !distributed_broadcast(world, &optimizer->moment_steps, sizeof optimizer->moment_steps, err) ||
        !distributed_broadcast(world, &averaged, sizeof averaged, err))
        return false;
    if (averaged && !optimizer->average && !(optimizer->average = parameters_new_block(set, "the moving average", err)))
        return false;
    for (TensorPart part = 0; part < PART_COUNT; part++)
        if (optimizer_block(optimizer, part) &&
            !broadcast_block(world, set, optimizer_block(optimizer, part), optimizer_block_size(optimizer, part), err))
            return false;
    if (!broadcast_block(world, set, set->frozen_values, set->frozen_size, err))
        return false;
    parameters_prepare(set);
    return true;
}
