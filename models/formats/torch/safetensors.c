#include "models/formats/torch/safetensors.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/base/words.h"

#include <glob.h>
#include <jansson.h>

enum { MAX_HEADER = 1 << 23 };

/* `data` is all that follows the header. */
static bool parse_tensor(json_t *description, const Storage *data, StoredTensor *tensor)
{
    const char *type;
    json_t *shape;
    json_int_t start, end;
    if (json_unpack(description, "{s:s, s:o, s:[II]}", "dtype", &type, "shape", &shape, "data_offsets", &start, &end) ||
        start < 0 || end < start || (uint64_t)end > data->size || json_array_size(shape) > MAX_RANK)
        return false;
    const int known = words_find("F16 BF16 F32 F64", span_of(type)); /* in the order of ElementType */
    *tensor = (StoredTensor){
        .storage = {.file = data->file, .size = end - start, .offset = data->offset + start},
        .type = known < 0 ? ELEMENT_OTHER : ELEMENT_F16 + known,
        .rank = (int)json_array_size(shape),
    };
    for (int i = 0; i < tensor->rank; i++)
        tensor->shape[i] = json_integer_value(json_array_get(shape, i));
    stored_set_dense_strides(tensor);
    return stored_is_sound(tensor);
}

static bool add_tensors(TensorTable *tensors, json_t *header, const Storage *data, Error *err)
{
    const char *name;
    json_t *description;
    json_object_foreach(header, name, description)
    {
        if (strcmp(name, "__metadata__") == 0)
            continue;
        StoredTensor *tensor = tensor_table_add(tensors, span_of(name));
        if (!tensor)
            return fail(err, "%s: holds %s, which another shard has too", data->file->path, name);
        if (!parse_tensor(description, data, tensor))
            return fail(err, "%s: %s is cut short, damaged or not of floating-point numbers", data->file->path, name);
    }
    return true;
}

static bool open_shard(Safetensors *weights, InputFile *file, const char *path, TensorTable *tensors, Error *err)
{
    uint64_t size;
    if (!input_open(file, path, err) || !input_read(file, 0, &size, sizeof size, err))
        return false;
    if (size > MIN(file->size - sizeof size, MAX_HEADER))
        return fail(err, "%s: is cut short, or is not a safetensors file", path);
    AUTO(buffer_free) Buffer text = {0};
    char *contents = buffer_try_extend(&text, size, file->path, err);
    bool ok = contents && input_read(file, sizeof size, contents, size, err);
    json_auto_t *header = ok ? json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, NULL) : NULL;
    Storage data = {.file = file, .size = file->size - sizeof size - size, .offset = sizeof size + size};
    return ok && (json_is_object(header) || fail(err, "%s: is damaged, or is not a safetensors file", path)) &&
           add_tensors(tensors, header, &data, err) && hash_file_end(file, &weights->identity, err);
}

static bool find_files(Span stem, const char *ending, glob_t *found)
{
    AUTO(buffer_free) Buffer pattern = {0};
    for (size_t i = 0; i < stem.size; i++)
        buffer_printf(&pattern, "%s%c", strchr("\\*?[", stem.data[i]) ? "\\" : "", stem.data[i]);
    buffer_append(&pattern, span_of(ending));
    return glob(pattern.data, 0, NULL, found) == 0;
}

bool safetensors_open_beside(Safetensors *weights, const char *checkpoint_path, TensorTable *tensors, Error *err)
{
    Span stem = span_of(checkpoint_path);
    span_drop_suffix(&stem, ".pt");
    glob_t found;
    if (!find_files(stem, ".safetensors", &found) && !find_files(stem, ".*.safetensors", &found))
        return fail(err, "%s: holds no weights, and %.*s.safetensors is missing; keep the two files together",
                    checkpoint_path, SPAN_ARGS(stem));
    weights->file_count = found.gl_pathc;
    weights->files = mem_alloc(found.gl_pathc, sizeof *weights->files);
    bool ok = true;
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = open_shard(weights, &weights->files[i], found.gl_pathv[i], tensors, err);
    globfree(&found);
    return ok;
}

bool safetensors_open(Safetensors *weights, const char *path, TensorTable *tensors, Error *err)
{
    *weights = (Safetensors){mem_alloc(1, sizeof *weights->files), 1};
    return open_shard(weights, weights->files, path, tensors, err);
}

void safetensors_close(Safetensors *weights)
{
    for (size_t i = 0; i < weights->file_count; i++)
        input_close(&weights->files[i]);
    free(weights->files);
}
