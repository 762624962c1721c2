#include "models/formats/load.h"

Model *model_create_from(const Checkpoint *checkpoint, Error *err)
{
    const CheckpointHeader *header = checkpoint_header(checkpoint);
    Model *model = model_create(&header->model, header->codec, err);
    if (!model) {
        error_prefix(err, "%s", checkpoint_path(checkpoint));
        err->kind = ERROR_FAILED; /* the file is at fault, not the command line */
    }
    return model;
}

typedef struct Reading {
    const Parameters *set;
    Checkpoint *checkpoint;
} Reading;

static bool read_tensor(void *context, TensorPart part, int index, float *values, Error *err)
{
    const Reading *reading = context;
    int in_file = checkpoint_find(reading->checkpoint, reading->set->tensors[index].name);
    const TensorInfo *found = checkpoint_header(reading->checkpoint)->tensors + in_file;
    REQUIRE(in_file >= 0 && tensor_info_size(found) == tensor_info_size(&reading->set->tensors[index]));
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
