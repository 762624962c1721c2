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

typedef struct Writer {
    const ModelHeader *header;
    Buffer codec, pickle;
} Writer;

static size_t key_of(const Writer *writer, TensorPart part, int index)
{
    return KEY_FIRST_TENSOR + (size_t)part * writer->header->tensor_count + index;
}

/* A frozen parameter has no moments. PyTorch accepts a parameter without optimiser state, and starts it at zero. */
static bool has_storage(const Writer *writer, TensorPart part, int index)
{
    const ModelHeader *header = writer->header;
    const TensorInfo *info = &header->tensors[index];
    if (part == PART_WEIGHTS)
        return info->tied_to < 0;
    return header->has_training_state && header->has_part[part] && tensor_is_parameter(info) &&
           (part == PART_RAW_WEIGHTS ? parameter_in_blocks(info->parameter) : info->parameter->trainable);
}

static void put_tensor_entry(Writer *writer, const char *key, TensorPart part, int index)
{
    const TensorInfo *info = &writer->header->tensors[index];
    put_string(&writer->pickle, key);
    torch_put_tensor(&writer->pickle, ELEMENT_F32, key_of(writer, part, info->tied_to < 0 ? index : info->tied_to),
                     info->rank, info->shape);
}

static void put_bytes_entry(Buffer *out, const char *key, size_t storage_key, size_t size)
{
    REQUIRE(size <= INT32_MAX);
    if (size) {
        put_string(out, key);
        torch_put_tensor(out, ELEMENT_U8, storage_key, 1, &(int){(int)size});
    }
}

static void put_weights(Writer *writer, const char *key, bool of_generator)
{
    size_t prefix_size = strlen(GENERATOR_PREFIX);
    put_string(&writer->pickle, key);
    begin_dict(&writer->pickle);
    for (int index = 0; index < writer->header->tensor_count; index++) {
        const char *name = writer->header->tensors[index].name;
        if ((strncmp(name, GENERATOR_PREFIX, prefix_size) == 0) == of_generator)
            put_tensor_entry(writer, of_generator ? name + prefix_size : name, PART_WEIGHTS, index);
    }
    end_dict(&writer->pickle);
}

static void put_moments(Writer *writer)
{
    Buffer *out = &writer->pickle;
    begin_dict(out);
    for (int index = 0, position = 0; index < writer->header->tensor_count; index++) {
        position += tensor_is_parameter(&writer->header->tensors[index]);
        if (!has_storage(writer, PART_FIRST_MOMENT, index))
            continue;
        put_int(out, position - 1);
        begin_dict(out);
        put_int_entry(out, "step", writer->header->moment_steps);
        put_tensor_entry(writer, "exp_avg", PART_FIRST_MOMENT, index);
        put_tensor_entry(writer, "exp_avg_sq", PART_SECOND_MOMENT, index);
        end_dict(out);
    }
    end_dict(out);
}

/* PyTorch replaces its optimiser's settings with these, and has defaults only for newer ones. */
static void put_parameter_group(Writer *writer)
{
    Buffer *out = &writer->pickle;
    const OptimizerConfig *config = &writer->header->optimizer;
    begin_dict(out);
    put_float_entry(out, "lr", config->learning_rate);
    put_int_entry(out, "weight_decay", 0);
    if (config->type == OPTIMIZER_ADAM) {
        put_string(out, "betas");
        put_float(out, config->adam_beta1);
        put_float(out, config->adam_beta2);
        put_opcode(out, OP_TUPLE2);
        put_float_entry(out, "eps", ADAM_EPSILON);
    } else {
        put_int_entry(out, "momentum", 0);
        put_int_entry(out, "dampening", 0);
    }
    put_string(out, "params");
    begin_list(out);
    for (int index = 0, position = 0; index < writer->header->tensor_count; index++)
        if (tensor_is_parameter(&writer->header->tensors[index]))
            put_int(out, position++);
    end_list(out);
    end_dict(out);
}

static void put_optimizer(Writer *writer)
{
    Buffer *out = &writer->pickle;
    if (!writer->header->has_training_state) {
        put_opcode(out, OP_NONE);
        return;
    }
    begin_dict(out);
    put_int_entry(out, "training_step", writer->header->step + 1);
    put_int_entry(out, "decay_step", writer->header->step + 1);
    put_string(out, "optimizer");
    begin_dict(out);
    put_string(out, "state");
    put_moments(writer);
    put_string(out, "param_groups");
    begin_list(out);
    put_parameter_group(writer);
    end_list(out);
    end_dict(out);
    end_dict(out);
}

static Span data_position_of(const ModelHeader *header)
{
    return header->has_training_state ? header->run.data_position : (Span){0};
}

static void put_additions(Writer *writer)
{
    Buffer *out = &writer->pickle;
    const ModelHeader *header = writer->header;
    begin_dict(out);
    put_int_entry(out, "version", CHECKPOINT_VERSION);
    if (header->import_id)
        put_unsigned_entry(out, "import_id", header->import_id);
    put_bytes_entry(out, "codec", KEY_CODEC, writer->codec.size);
    put_bytes_entry(out, "data_position", KEY_DATA_POSITION, data_position_of(header).size);
    if (header->has_training_state) {
        put_string(out, "run");
        run_record_write(out, &header->run);
    }
    if (header->has_training_state && header->has_part[PART_RAW_WEIGHTS]) {
        put_string(out, "raw_weights");
        begin_dict(out);
        for (int index = 0; index < header->tensor_count; index++) {
            const TensorPart part = has_storage(writer, PART_RAW_WEIGHTS, index) ? PART_RAW_WEIGHTS : PART_WEIGHTS;
            if (tensor_is_parameter(&header->tensors[index]))
                put_tensor_entry(writer, header->tensors[index].name, part, index);
        }
        end_dict(out);
    }
    end_dict(out);
}

static void put_checkpoint(Writer *writer)
{
    Buffer *out = &writer->pickle;
    const ModelHeader *header = writer->header;
    put_opcode(out, OP_PROTO);
    buffer_append_byte(out, 2);
    begin_dict(out);
    put_weights(writer, "model", false);
    put_weights(writer, "generator", true);
    put_string(out, "vocab");
    vocabs_write(out, header->codec);
    put_string(out, "opt");
    opt_write(out, header);
    put_string(out, "optim");
    put_optimizer(writer);
    put_string(out, "ferry");
    put_additions(writer);
    end_dict(out);
    put_opcode(out, OP_STOP);
}

static bool add_tensors(const Writer *writer, ZipWriter *zip, TensorSource *source, void *context, Error *err)
{
    const ModelHeader *header = writer->header;
    size_t largest = 0;
    for (int index = 0; index < header->tensor_count; index++)
        largest = MAX(largest, tensor_info_size(&header->tensors[index]));
    AUTO_FREE float *values = mem_try_alloc(largest, sizeof *values, "saving a checkpoint", err);
    bool ok = values != NULL;
    for (TensorPart part = 0; part < PART_COUNT; part++)
        for (int index = 0; ok && index < header->tensor_count; index++) {
            Span bytes = {(const char *)values, tensor_info_size(&header->tensors[index]) * sizeof *values};
            ok = !has_storage(writer, part, index) || (source(context, part, &header->tensors[index], values, err) &&
                                                       torch_add_storage(zip, key_of(writer, part, index), bytes, err));
        }
    return ok;
}

static bool add_bytes(ZipWriter *zip, size_t key, Span bytes, Error *err)
{
    return bytes.size == 0 || torch_add_storage(zip, key, bytes, err);
}

static bool write_file(const Writer *writer, const char *path, TensorSource *source, void *context, Error *err)
{
    ZipWriter zip = {output_open(path, err)};
    bool ok = zip.file && torch_add_pickle(&zip, buffer_span(&writer->pickle), err) &&
              add_bytes(&zip, KEY_CODEC, buffer_span(&writer->codec), err) &&
              add_bytes(&zip, KEY_DATA_POSITION, data_position_of(writer->header), err) &&
              add_tensors(writer, &zip, source, context, err) && zip_finish(&zip, err);
    zip_writer_free(&zip);
    return output_end(zip.file, ok, err);
}

bool checkpoint_write(const char *path, const ModelHeader *header, TensorSource *source, void *context, Error *err)
{
    REQUIRE(header->has_part[PART_FIRST_MOMENT] == header->has_part[PART_SECOND_MOMENT]);
    Writer writer = {header};
    codec_save_extras(header->codec, &writer.codec);
    put_checkpoint(&writer);
    const bool ok = write_file(&writer, path, source, context, err);
    buffer_free(&writer.codec);
    buffer_free(&writer.pickle);
    return ok;
}
