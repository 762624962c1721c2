#include "models/load.h"

static bool same_shape(const TensorInfo *a, const TensorInfo *b)
{
    return a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

static bool check_tensors(const Parameters *set, const Checkpoint *checkpoint, Error *err)
{
    const CheckpointHeader *header = checkpoint_header(checkpoint);
    for (const TensorInfo *wanted = set->tensors; wanted < set->tensors + set->tensor_count; wanted++) {
        int index = checkpoint_find(checkpoint, wanted->name);
        if (!wanted->constant && index < 0)
            return fail(err, "the tensor %s is missing", wanted->name);
        if (!wanted->constant && !same_shape(wanted, &header->tensors[index]))
            return fail(err, "the shape of %s does not fit the model's options and vocabulary", wanted->name);
    }
    for (const TensorInfo *found = header->tensors; found < header->tensors + header->tensor_count; found++) {
        bool known = found->constant;
        for (int i = 0; i < set->tensor_count && !known; i++)
            known = strcmp(found->name, set->tensors[i].name) == 0;
        if (!known)
            return fail(err, "the tensor %s belongs to a kind of model that is not supported", found->name);
    }
    return true;
}

Model *model_create_from(const Checkpoint *checkpoint, Error *err)
{
    const CheckpointHeader *header = checkpoint_header(checkpoint);
    Model *model = model_create(&header->model, header->codec, err);
    if (model && check_tensors(&model->parameters, checkpoint, err))
        return model;
    error_prefix(err, "%s", checkpoint_path(checkpoint));
    err->kind = ERROR_FAILED; /* the file is at fault, not the command line */
    model_free(model);
    return NULL;
}

typedef struct Reading {
    const Parameters *set;
    Checkpoint *checkpoint;
} Reading;

static bool read_tensor(void *context, TensorPart part, int index, float *values, Error *err)
{
    const Reading *reading = context;
    int in_file = checkpoint_find(reading->checkpoint, reading->set->tensors[index].name);
    return checkpoint_read(reading->checkpoint, part, in_file, values, err);
}

bool model_read(Model *model, float *block, Checkpoint *checkpoint, TensorPart part, Error *err)
{
    return parameters_fill(&model->parameters, block, part, read_tensor, &(Reading){&model->parameters, checkpoint},
                           err);
}

Model *model_load(Checkpoint *checkpoint, Device *device, DataType precision, Error *err)
{
    Model *model = model_create_from(checkpoint, err);
    if (model && model_allocate(model, device, precision, false, err) &&
        model_read(model, model->parameters.values, checkpoint, PART_WEIGHTS, err)) {
        parameters_use(&model->parameters, model->parameters.values);
        if (device->kernels->wait(device, err))
            return model;
    }
    model_free(model);
    return NULL;
}
