#include "models/formats/model_file.h"

#include "core/base/memory.h"

size_t tensor_part_size(const TensorInfo *tensor, TensorPart part)
{
    if (part != PART_FACTORED_MOMENTS)
        return tensor_info_size(tensor);
    return (size_t)tensor->shape[0] + (tensor->rank > 1 ? tensor->shape[1] : 1);
}

const char *model_header_difference(const ModelHeader *a, const ModelHeader *b, bool with_training_only)
{
    const char *option = fields_difference(model_spec_fields, &a->spec, &b->spec, with_training_only);
    for (Side side = SOURCE; side < SIDE_COUNT && !option; side++) {
        const Template first = codec_template(a->codec, side), second = codec_template(b->codec, side);
        if (first.before != second.before || first.after != second.after)
            option = side == SOURCE ? "source_eos" : "decoder_start_token";
    }
    return option;
}

ModelFile *model_file_open_as(const ModelFormat *format, const char *path, Error *err)
{
    ModelFile *file = mem_alloc(1, format->size);
    *file = (ModelFile){format, mem_strdup(path), .header.has_part[PART_WEIGHTS] = true};
    if (format->open(file, err))
        return file;
    err->kind = ERROR_FAILED; /* an option at fault is the file's, not the command line's */
    model_file_close(file);
    return NULL;
}

bool model_file_declare(ModelFile *file, Error *err)
{
    file->network = model_create(&file->header.spec, file->header.codec, err);
    if (!file->network)
        return false;
    file->header.tensors = file->network->parameters.tensors;
    file->header.tensor_count = file->network->parameters.tensor_count;
    return true;
}

void model_file_close(ModelFile *file)
{
    if (!file)
        return;
    file->format->close(file);
    model_free(file->network);
    codec_free((Codec *)file->header.codec);
    free(file->path);
    free(file);
}

bool model_file_read(ModelFile *file, TensorPart part, const char *name, float *values, Error *err)
{
    const int index = parameters_find(&file->network->parameters, span_of(name));
    REQUIRE(index >= 0 && file->header.has_part[part]);
    const int tied_to = file->header.tensors[index].tied_to;
    return file->format->read(file, part, tied_to < 0 ? index : tied_to, values, err);
}

typedef struct FilePart {
    ModelFile *file;
    TensorPart part;
} FilePart;

static bool read_tensor(void *context, const TensorInfo *tensor, float *values, Error *err)
{
    const FilePart *from = context;
    if (from->part >= PART_FIRST_MOMENT && !tensor->parameter->trainable)
        return true; /* its moments stay zero, so that the optimiser does not move it */
    return model_file_read(from->file, from->part, tensor->name, values, err);
}

bool model_file_fill(ModelFile *file, TensorPart part, Model *model, float *block, Error *err)
{
    FilePart from = {file, part};
    return block ? parameters_fill(&model->parameters, block, read_tensor, &from, err)
                 : parameters_load(&model->parameters, read_tensor, &from, err);
}

Model *model_file_load(ModelFile *file, Device *device, DataType precision, Error *err)
{
    Model *model = model_create(&file->header.spec, file->header.codec, err);
    if (model && (!file->format->map || file->format->map(file, &model->parameters, device, precision, err)) &&
        model_allocate(model, device, precision, false, err) && model_file_fill(file, PART_WEIGHTS, model, NULL, err) &&
        device->kernels->wait(device, err))
        return model;
    model_free(model);
    return NULL;
}

bool model_file_check_resumable(const ModelFile *file, Error *err)
{
    return !file->resume_error.message[0] ||
           fail(err, "%s: %s; add -reset_optim all to train all of its weights with a new optimiser", file->path,
                file->resume_error.message);
}
