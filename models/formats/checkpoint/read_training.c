/* Reads a checkpoint's training state: the step, the optimiser's moments, the raw weights and the run's record. */
#include "models/formats/checkpoint/reader.h"

#include "models/formats/checkpoint/opt.h"
#include "models/formats/checkpoint/run_record.h"

static const double max_step = 0x1p53;

static bool damaged(const Checkpoint *checkpoint, const char *what, Error *err)
{
    return fail(err, "%s: the file is damaged: %s does not fit the model", checkpoint->file.path, what);
}

static bool set_part(Checkpoint *checkpoint, TensorPart part, int index, const Value *value)
{
    const TensorInfo *info = &checkpoint->file.header.tensors[index];
    StoredTensor *stored = &checkpoint->stored[index][part];
    checkpoint->file.header.has_part[part] = true;
    return torch_tensor(&checkpoint->torch, value, stored) &&
           (part == PART_FACTORED_MOMENTS ? stored_has_shape(stored, 1, &(int){(int)tensor_part_size(info, part)})
                                          : stored_has_shape(stored, info->rank, info->shape));
}

static bool set_moments(Checkpoint *checkpoint, int index, const Value *state)
{
    if (checkpoint->file.header.optimizer.type == OPTIMIZER_ADAFACTOR)
        return set_part(checkpoint, PART_FACTORED_MOMENTS, index, dict_get(state, "exp_avg_sq_factors"));
    return set_part(checkpoint, PART_FIRST_MOMENT, index, dict_get(state, "exp_avg")) &&
           set_part(checkpoint, PART_SECOND_MOMENT, index, dict_get(state, "exp_avg_sq"));
}

/* PyTorch has counted steps in a number, and later in a tensor of one element. */
static bool read_moment_steps(Checkpoint *checkpoint, const Value *value, Error *err)
{
    double steps = -1;
    StoredTensor stored;
    if (!value_number(value, &steps) && torch_tensor(&checkpoint->torch, value, &stored) &&
        stored_count(&stored) == 1) {
        float element;
        if (!stored_read(&stored, &element, err))
            return false;
        steps = element;
    }
    if (!(steps >= 0 && steps < max_step))
        return damaged(checkpoint, "the optimiser's step count", err);
    checkpoint->file.header.moment_steps = (int64_t)steps;
    return true;
}

/* A key is the parameter's position or, in older files, its address. */
static const Value *state_of(const Value *states, const Value *key)
{
    for (size_t i = 0; value_is(key, VALUE_INT) && i < dict_size(states); i++)
        if (value_is(dict_key(states, i), VALUE_INT) && dict_key(states, i)->integer == key->integer)
            return dict_value(states, i);
    return NULL;
}

static bool read_moments(Checkpoint *checkpoint, const Value *optimizer, Error *err)
{
    enum { MAX_STATE_KEYS = 16 };
    const ModelHeader *header = &checkpoint->file.header;
    const Value *states = dict_get(optimizer, "state");
    const Value *keys = dict_get(list_item(dict_get(optimizer, "param_groups"), 0), "params");
    const char *what = has_adam_moments(header->optimizer.type) ? "the Adam state" : "the Adafactor state";
    if (dict_size(states) == 0)
        return true;
    size_t parameters = 0;
    for (int i = 0; i < header->tensor_count; i++)
        parameters += tensor_is_parameter(&header->tensors[i]);
    if (list_size(keys) != parameters || dict_size(states) > parameters)
        return damaged(checkpoint, what, err);

    for (int k = 0, position = 0; k < header->tensor_count; k++) {
        const int i = checkpoint->file_order[k];
        if (!tensor_is_parameter(&header->tensors[i]))
            continue;
        const Value *state = state_of(states, list_item(keys, position++));
        if (dict_size(state) == 0)
            continue;
        bool is_first = !header->has_part[PART_FIRST_MOMENT] && !header->has_part[PART_FACTORED_MOMENTS];
        if (dict_size(state) > MAX_STATE_KEYS || !set_moments(checkpoint, i, state))
            return damaged(checkpoint, what, err);
        if (is_first && !read_moment_steps(checkpoint, dict_get(state, "step"), err))
            return false;
    }
    return true;
}

static bool read_raw_weights(Checkpoint *checkpoint, const Value *section, Error *err)
{
    const ModelHeader *header = &checkpoint->file.header;
    bool ok = dict_size(section) <= (size_t)header->tensor_count;
    for (int i = 0; ok && section && i < header->tensor_count; i++) {
        if (!tensor_is_parameter(&header->tensors[i]))
            continue;
        ok = set_part(checkpoint, PART_RAW_WEIGHTS, i, dict_get(section, header->tensors[i].name));
        const StoredTensor *parts = checkpoint->stored[i];
        header->tensors[i].parameter->averaged =
            parts[PART_RAW_WEIGHTS].storage.entry != parts[PART_WEIGHTS].storage.entry;
    }
    return ok || damaged(checkpoint, "the section of raw weights", err);
}

static bool read_run(Checkpoint *checkpoint, const Value *additions, Error *err)
{
    const Value *section = dict_get(additions, "run");
    RunRecord *run = &checkpoint->file.header.run;
    if (section && !run_record_read(section, run))
        return fail(err, "%s: the file is damaged: its record of the run is malformed", checkpoint->file.path);
    if (!torch_read_bytes(&checkpoint->torch, dict_get(additions, "data_position"), &checkpoint->data_position, err))
        return false;
    run->data_position = buffer_span(&checkpoint->data_position);
    return true;
}

bool read_training_state(Checkpoint *checkpoint, const Value *additions, Error *err)
{
    ModelHeader *header = &checkpoint->file.header;
    const Value *root = checkpoint->torch.pickle.root, *optim = dict_get(root, "optim");
    Error reason;
    bool supported = opt_read_training(dict_get(root, "opt"), &header->optimizer, &reason);
    if (!optim || value_is(optim, VALUE_NONE))
        return true;
    if (supported && header->optimizer.type == OPTIMIZER_ADAFACTOR && !additions)
        supported = fail(&reason, "was trained with OpenNMT-py's -optim adafactor, which differs from ferry's");
    double next_step;
    if (supported && !value_number(dict_get(optim, "training_step"), &next_step))
        supported = fail(&reason, "has its optimiser in a form older than OpenNMT-py 1.0");
    if (!supported) {
        checkpoint->file.resume_error = reason;
        return true;
    }
    if (!(next_step >= 1 && next_step < max_step))
        return damaged(checkpoint, "the step count", err);
    header->has_training_state = true;
    header->step = (int64_t)next_step - 1;
    return (header->optimizer.type == OPTIMIZER_SGD || read_moments(checkpoint, dict_get(optim, "optimizer"), err)) &&
           read_raw_weights(checkpoint, dict_get(additions, "raw_weights"), err) &&
           read_run(checkpoint, additions, err);
}
