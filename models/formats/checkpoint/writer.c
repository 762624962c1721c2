/* Writes a checkpoint: one pickle, and then a zip entry for each tensor. */
#include "models/formats/checkpoint/checkpoint.h"

#include "core/base/memory.h"
#include "models/formats/checkpoint/opt.h"
#include "models/formats/checkpoint/run_record.h"
#include "models/formats/checkpoint/vocabs.h"
#include "models/formats/torch/pickle_writer.h"
#include "models/formats/torch/torch_file.h"

/* The storages' keys. A tensor's follows from its part and its index. */
enum { KEY_CODEC, KEY_DATA_POSITION, KEY_FIRST_TENSOR };

static size_t key_of(const ModelHeader *header, TensorPart part, int index)
{
    return KEY_FIRST_TENSOR + (size_t)part * header->tensor_count + index;
}

/* A frozen parameter has no moments. PyTorch accepts a parameter without optimiser state, and starts it at zero. */
static bool has_storage(const ModelHeader *header, TensorPart part, int index)
{
    const TensorInfo *info = &header->tensors[index];
    if (part == PART_WEIGHTS)
        return info->tied_to < 0;
    return header->has_training_state && header->has_part[part] && tensor_is_parameter(info) &&
           (part == PART_RAW_WEIGHTS ? parameter_in_blocks(info->parameter) : info->parameter->trainable);
}

static void put_tensor_entry(Buffer *out, const ModelHeader *header, const char *key, TensorPart part, int index)
{
    const TensorInfo *info = &header->tensors[index];
    const size_t storage_key = key_of(header, part, info->tied_to < 0 ? index : info->tied_to);
    put_string(out, key);
    if (part == PART_FACTORED_MOMENTS)
        torch_put_tensor(out, ELEMENT_F32, storage_key, 1, &(int){(int)tensor_part_size(info, part)});
    else
        torch_put_tensor(out, ELEMENT_F32, storage_key, info->rank, info->shape);
}

static void put_bytes_entry(Buffer *out, const char *key, size_t storage_key, size_t size)
{
    REQUIRE(size <= INT32_MAX);
    if (size) {
        put_string(out, key);
        torch_put_tensor(out, ELEMENT_U8, storage_key, 1, &(int){(int)size});
    }
}

static void put_weights(Buffer *out, const ModelHeader *header, const char *key, bool of_generator)
{
    size_t prefix_size = strlen(GENERATOR_PREFIX);
    put_string(out, key);
    begin_dict(out);
    for (int index = 0; index < header->tensor_count; index++) {
        const char *name = header->tensors[index].name;
        if ((strncmp(name, GENERATOR_PREFIX, prefix_size) == 0) == of_generator)
            put_tensor_entry(out, header, of_generator ? name + prefix_size : name, PART_WEIGHTS, index);
    }
    end_dict(out);
}

static void put_moments(Buffer *out, const ModelHeader *header)
{
    begin_dict(out);
    for (int index = 0, position = 0; index < header->tensor_count; index++) {
        position += tensor_is_parameter(&header->tensors[index]);
        const bool factored = has_storage(header, PART_FACTORED_MOMENTS, index);
        if (!factored && !has_storage(header, PART_FIRST_MOMENT, index))
            continue;
        put_int(out, position - 1);
        begin_dict(out);
        put_int_entry(out, "step", header->moment_steps);
        if (factored) {
            put_tensor_entry(out, header, "exp_avg_sq_factors", PART_FACTORED_MOMENTS, index);
        } else {
            put_tensor_entry(out, header, "exp_avg", PART_FIRST_MOMENT, index);
            put_tensor_entry(out, header, "exp_avg_sq", PART_SECOND_MOMENT, index);
        }
        end_dict(out);
    }
    end_dict(out);
}

/* PyTorch replaces its optimiser's settings with these, and has defaults only for newer ones. */
static void put_parameter_group(Buffer *out, const ModelHeader *header)
{
    const OptimizerConfig *config = &header->optimizer;
    begin_dict(out);
    put_float_entry(out, "lr", config->learning_rate);
    put_int_entry(out, "weight_decay", 0);
    if (has_adam_moments(config->type)) {
        put_string(out, "betas");
        put_float(out, config->adam_beta1);
        put_float(out, config->adam_beta2);
        put_opcode(out, OP_TUPLE2);
        put_float_entry(out, "eps", ADAM_EPSILON);
    } else if (config->type == OPTIMIZER_SGD) {
        put_int_entry(out, "momentum", 0);
        put_int_entry(out, "dampening", 0);
    }
    put_string(out, "params");
    begin_list(out);
    for (int index = 0, position = 0; index < header->tensor_count; index++)
        if (tensor_is_parameter(&header->tensors[index]))
            put_int(out, position++);
    end_list(out);
    end_dict(out);
}

static void put_optimizer(Buffer *out, const ModelHeader *header)
{
    if (!header->has_training_state) {
        put_opcode(out, OP_NONE);
        return;
    }
    begin_dict(out);
    put_int_entry(out, "training_step", header->step + 1);
    put_int_entry(out, "decay_step", header->step + 1);
    put_string(out, "optimizer");
    begin_dict(out);
    put_string(out, "state");
    put_moments(out, header);
    put_string(out, "param_groups");
    begin_list(out);
    put_parameter_group(out, header);
    end_list(out);
    end_dict(out);
    end_dict(out);
}

static Span data_position_of(const ModelHeader *header)
{
    return header->has_training_state ? header->run.data_position : (Span){0};
}

static void put_additions(Buffer *out, const ModelHeader *header, size_t codec_size)
{
    begin_dict(out);
    put_int_entry(out, "version", CHECKPOINT_VERSION);
    if (header->import_id)
        put_unsigned_entry(out, "import_id", header->import_id);
    put_bytes_entry(out, "codec", KEY_CODEC, codec_size);
    put_bytes_entry(out, "data_position", KEY_DATA_POSITION, data_position_of(header).size);
    if (header->has_training_state) {
        put_string(out, "run");
        run_record_write(out, &header->run);
    }
    if (header->has_training_state && header->has_part[PART_RAW_WEIGHTS]) {
        put_string(out, "raw_weights");
        begin_dict(out);
        for (int index = 0; index < header->tensor_count; index++) {
            const TensorPart part = has_storage(header, PART_RAW_WEIGHTS, index) ? PART_RAW_WEIGHTS : PART_WEIGHTS;
            if (tensor_is_parameter(&header->tensors[index]))
                put_tensor_entry(out, header, header->tensors[index].name, part, index);
        }
        end_dict(out);
    }
    end_dict(out);
}

static void put_checkpoint(Buffer *out, const ModelHeader *header, size_t codec_size)
{
    put_opcode(out, OP_PROTO);
    buffer_append_byte(out, 2);
    begin_dict(out);
    put_weights(out, header, "model", false);
    put_weights(out, header, "generator", true);
    put_string(out, "vocab");
    vocabs_write(out, header->codec);
    put_string(out, "opt");
    opt_write(out, header);
    put_string(out, "optim");
    put_optimizer(out, header);
    put_string(out, "ferry");
    put_additions(out, header, codec_size);
    end_dict(out);
    put_opcode(out, OP_STOP);
}

static bool add_tensors(const ModelHeader *header, ZipWriter *zip, TensorSource *source, void *context, Error *err)
{
    size_t largest = 0;
    for (TensorPart part = 0; part < PART_COUNT; part++)
        for (int index = 0; index < header->tensor_count; index++)
            largest = MAX(largest, tensor_part_size(&header->tensors[index], part));
    AUTO_FREE float *values = mem_try_alloc(largest, sizeof *values, "saving a checkpoint", err);
    bool ok = values != NULL;
    for (TensorPart part = 0; part < PART_COUNT; part++)
        for (int index = 0; ok && index < header->tensor_count; index++) {
            Span bytes = {(const char *)values, tensor_part_size(&header->tensors[index], part) * sizeof *values};
            ok = !has_storage(header, part, index) || (source(context, part, &header->tensors[index], values, err) &&
                                                       torch_add_storage(zip, key_of(header, part, index), bytes, err));
        }
    return ok;
}

static bool add_bytes(ZipWriter *zip, size_t key, Span bytes, Error *err)
{
    return bytes.size == 0 || torch_add_storage(zip, key, bytes, err);
}

bool checkpoint_write_to(OutputFile *file, const ModelHeader *header, TensorSource *source, void *context, Error *err)
{
    REQUIRE(header->has_part[PART_FIRST_MOMENT] == header->has_part[PART_SECOND_MOMENT]);
    AUTO(buffer_free) Buffer codec = {0}, pickle = {0};
    codec_save_extras(header->codec, &codec);
    put_checkpoint(&pickle, header, codec.size);
    AUTO(zip_writer_free) ZipWriter zip = {file};
    return torch_add_pickle(&zip, buffer_span(&pickle), err) && add_bytes(&zip, KEY_CODEC, buffer_span(&codec), err) &&
           add_bytes(&zip, KEY_DATA_POSITION, data_position_of(header), err) &&
           add_tensors(header, &zip, source, context, err) && zip_finish(&zip, err);
}

bool checkpoint_write(const char *path, const ModelHeader *header, TensorSource *source, void *context, Error *err)
{
    OutputFile *file = output_open(path, err);
    return output_end(file, file && checkpoint_write_to(file, header, source, context, err), err);
}
