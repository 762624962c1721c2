/* Exports a model as a `transformers` folder, with its weights in a safetensors file. */
#include "models/formats/huggingface/huggingface.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/formats/huggingface/config.h"
#include "models/formats/huggingface/weights.h"
#include "models/network/positions.h"

#include <unistd.h>

/* Whether `transformers` ties by itself the tables that the model shares. */
static bool ties_tables(const Family *family, const ModelSpec *spec)
{
    return spec->share_decoder_embeddings || family->always_shares;
}

/* `transformers` computes only unrounded positions. */
static bool is_written(const Family *family, const ModelHeader *header, int index)
{
    const TensorInfo *info = &header->tensors[index];
    if (!info->parameter)
        return header->spec.position_type == POSITIONS_MARIAN_F16;
    return info->tied_to < 0 || !ties_tables(family, &header->spec);
}

static TensorInfo written_shape(const Family *family, const TensorInfo *info)
{
    if (!info->parameter)
        return (TensorInfo){.rank = 2, .shape = {family->max_length, info->shape[2]}};
    return hf_is_row_vector(info) ? (TensorInfo){.rank = 2, .shape = {1, info->shape[0]}} : *info;
}

static json_t *describe_tensor(const Family *family, const TensorInfo *own, json_int_t *offset)
{
    const TensorInfo info = written_shape(family, own);
    const json_int_t start = *offset;
    *offset += (json_int_t)(tensor_info_size(&info) * sizeof(float));
    json_t *shape = json_array();
    for (int i = 0; i < info.rank; i++)
        json_array_append_new(shape, json_integer(info.shape[i]));
    return json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape", shape, "data_offsets", start, *offset);
}

static bool write_index(OutputFile *file, const Family *family, const ModelHeader *header, Error *err)
{
    const bool one_table = header->spec.share_embeddings && ties_tables(family, &header->spec);
    json_auto_t *index = json_pack("{s:{s:s}}", "__metadata__", "format", "pt");
    json_int_t offset = 0;
    bool ok = true;
    for (int i = 0; ok && i < header->tensor_count; i++) {
        if (!is_written(family, header, i))
            continue;
        const TensorInfo *info = &header->tensors[i];
        const bool shared = one_table && info->parameter && info->component == COMPONENT_SOURCE_EMBEDDINGS;
        AUTO_FREE char *name = hf_tensor_name(family, &header->spec, info);
        ok = json_object_set_new(index, shared ? family->shared_embeddings : name,
                                 describe_tensor(family, info, &offset)) == 0;
    }
    AUTO_FREE char *text = ok ? json_dumps(index, JSON_COMPACT) : NULL;
    if (!text)
        return fail(err, "out of memory for the list of tensors");
    AUTO(buffer_free) Buffer bytes = {0};
    const size_t size = ROUND_UP(strlen(text), sizeof(uint64_t)); /* so that the values are aligned */
    buffer_append_uint(&bytes, size, sizeof(uint64_t));
    buffer_printf(&bytes, "%-*s", (int)size, text);
    return output_write(file, buffer_span(&bytes), err);
}

static bool write_weights(ModelFile *source, const Family *family, const char *folder, Error *err)
{
    const ModelHeader *header = &source->header;
    AUTO_FREE char *path = mem_format("%s/" HF_SAFETENSORS, folder);
    OutputFile *file = output_open(path, err);
    bool ok = file && write_index(file, family, header, err);
    for (int i = 0; ok && i < header->tensor_count; i++) {
        if (!is_written(family, header, i))
            continue;
        const TensorInfo *info = &header->tensors[i], written = written_shape(family, info);
        const size_t count = tensor_info_size(&written);
        AUTO_FREE float *values = mem_try_alloc(count, sizeof *values, "a tensor", err);
        if (values && !info->parameter)
            fill_positions(values, 0, written.shape[0], written.shape[1], header->spec.position_type);
        ok = values && (!info->parameter || model_file_read(source, PART_WEIGHTS, info->name, values, err)) &&
             output_write(file, (Span){(const char *)values, count * sizeof *values}, err);
    }
    return output_end(file, ok, err);
}

/* `transformers` would prefer a tokenizer.json that an earlier model left to the files of this one. */
static bool remove_optional_files(const Family *family, const char *folder, Error *err)
{
    for (const char *const *name = family->optional_files; *name; name++) {
        AUTO_FREE char *path = mem_format("%s/%s", folder, *name);
        if (path_exists(path) && unlink(path) != 0)
            return fail_errno(err, "%s: cannot remove", path);
    }
    return true;
}

bool huggingface_export(ModelFile *source, const char *folder, Error *err)
{
    const ModelHeader *header = &source->header;
    const Family *family = hf_family_of_model(header);
    if (!family)
        return fail(err, "%s: fits no layout of transformers that ferry writes", source->path);
    if (path_is_huggingface(folder) && !remove_optional_files(family, folder, err))
        return false;
    json_auto_t *config = hf_config_create(family, header);
    return family->write_tokenizer(header, folder, config, err) && write_weights(source, family, folder, err) &&
           hf_write_json(folder, HF_GENERATION_CONFIG, hf_generation_config_create(family, header), err) &&
           hf_write_json(folder, HF_CONFIG, json_incref(config), err);
}
