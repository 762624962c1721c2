/* Opens a `transformers` folder: finds, for each tensor that the network declares, the one in the weights file. */
#include "models/formats/huggingface/huggingface.h"

#include "core/base/memory.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/huggingface/config.h"
#include "models/formats/torch/safetensors.h"
#include "models/formats/torch/torch_file.h"
#include "models/network/positions.h"

typedef struct HfModel {
    ModelFile file;
    const Family *family;
    char *weights_path;
    /* One container is in use, and the other stays zero. */
    Safetensors safetensors;
    TorchFile torch;
    TensorTable tensors;         /* all that it holds */
    const StoredTensor **chosen; /* by the index in the header */
} HfModel;

bool path_is_huggingface(const char *path)
{
    return path_exists_with(path, "/" HF_CONFIG);
}

static const char *weights_name(const char *folder)
{
    return path_exists_with(folder, "/" HF_SAFETENSORS) ? HF_SAFETENSORS : HF_PICKLE;
}

static bool hash_files(const char *folder, const char *const *names, uint64_t *hash, Error *err)
{
    bool ok = true;
    for (; ok && *names; names++) {
        AUTO_FREE char *path = mem_format("%s/%s", folder, *names);
        ok = !path_exists(path) || file_hash(path, hash, err);
    }
    return ok;
}

static bool hash_all_but_weights(const char *folder, const Family *family, uint64_t *hash, Error *err)
{
    static const char *const configs[] = {HF_CONFIG, HF_GENERATION_CONFIG, HF_TOKENIZER_CONFIG, NULL};
    return hash_files(folder, configs, hash, err) && hash_files(folder, family->tokenizer_files, hash, err) &&
           hash_files(folder, family->optional_files, hash, err);
}

bool huggingface_identify(const char *folder, uint64_t *id, Error *err)
{
    *id = 0;
    const Family *family = hf_family_of_folder(folder, folder, err);
    const bool ok = family && hash_all_but_weights(folder, family, id, err) &&
                    hash_files(folder, (const char *[]){weights_name(folder), NULL}, id, err);
    *id |= 1;
    return ok;
}

static bool list_pickled(HfModel *model, Error *err)
{
    if (!torch_open(&model->torch, model->weights_path, err))
        return false;
    const Value *dict = model->torch.pickle.root;
    for (size_t i = 0; i < dict_size(dict); i++) {
        const Span name = value_text(dict_key(dict, i));
        StoredTensor *tensor = tensor_table_add(&model->tensors, name);
        if (!tensor || !torch_tensor(&model->torch, dict_value(dict, i), tensor))
            return fail(err, "%s: %.*s is damaged, or is no tensor of floating-point numbers", model->weights_path,
                        (int)MIN(name.size, 100), name.data);
    }
    return true;
}

static bool list_tensors(HfModel *model, Error *err)
{
    const char *folder = model->file.path, *name = weights_name(folder);
    model->weights_path = mem_format("%s/%s", folder, name);
    if (!path_exists(model->weights_path))
        return fail(err, "%s: " HF_NO_WEIGHTS, folder);
    return strcmp(name, HF_PICKLE) == 0
               ? list_pickled(model, err)
               : safetensors_open(&model->safetensors, model->weights_path, &model->tensors, err);
}

/* Tied tensors may be stored under any of their names. The output layer's is tried last: many published files hold an
 * untrained copy under it. */
static const StoredTensor *find_stored(const HfModel *model, int index)
{
    const ModelHeader *header = &model->file.header;
    const bool shared =
        header->spec.share_embeddings && header->tensors[index].component == COMPONENT_SOURCE_EMBEDDINGS;
    const StoredTensor *found = shared ? tensor_table_find(&model->tensors, model->family->shared_embeddings) : NULL;
    for (int i = index; !found && i < header->tensor_count; i++) {
        if (i != index && header->tensors[i].tied_to != index)
            continue;
        AUTO_FREE char *name = hf_tensor_name(model->family, &header->tensors[i]);
        found = tensor_table_find(&model->tensors, name);
    }
    return found;
}

/* A tensor left over is a part of the model that ferry would not run. */
static bool choose_tensors(HfModel *model, Error *err)
{
    const ModelHeader *header = &model->file.header;
    AUTO_PTR(vocab_free) Vocab *known = vocab_create();
    vocab_add(known, span_of(model->family->shared_embeddings));
    model->chosen = mem_alloc(header->tensor_count, sizeof(StoredTensor *));
    for (int i = 0; i < header->tensor_count; i++) {
        const TensorInfo *info = &header->tensors[i];
        AUTO_FREE char *name = hf_tensor_name(model->family, info);
        vocab_add(known, span_of(name));
        if (!tensor_is_parameter(info))
            continue;
        const StoredTensor *found = model->chosen[i] = find_stored(model, i);
        if (!found)
            return fail(err, "%s: lacks the tensor %s", model->weights_path, name);
        if (!stored_has_shape(found, info->rank, info->shape) &&
            !(hf_is_row_vector(info) && stored_has_shape(found, 2, (int[]){1, info->shape[0]})))
            return fail(err, "%s: its tensor %s does not have the shape that " HF_CONFIG " calls for",
                        model->weights_path, name);
    }
    for (int32_t i = 0; i < model->tensors.count; i++) {
        const Span name = vocab_token(model->tensors.names, i);
        if (vocab_find(known, name) == NO_ID)
            return fail(err, "%s: has a tensor %.*s, which is no part of the model in " HF_CONFIG, model->weights_path,
                        (int)MIN(name.size, 100), name.data);
    }
    return true;
}

static bool open_folder(ModelFile *file, Error *err)
{
    HfModel *model = (HfModel *)file;
    ModelHeader *header = &file->header;
    header->pretrained = true;
    header->optimizer = (OptimizerConfig){OPTIMIZER_ADAM, .start_decay_steps = -1};
    const Family *family = model->family = hf_family_of_folder(file->path, file->path, err);
    if (!family || !hf_config_read(family, file->path, header, err) || !list_tensors(model, err) ||
        (family->inspect_tensors && !family->inspect_tensors(&model->tensors, &header->spec, err)))
        return false;
    file->identity = model->safetensors.identity ^ model->torch.identity;
    return (model_file_declare(file, err) || fail_within(err, "%s", file->path)) && choose_tensors(model, err) &&
           hash_all_but_weights(file->path, family, &file->identity, err);
}

static void close_folder(ModelFile *file)
{
    HfModel *model = (HfModel *)file;
    safetensors_close(&model->safetensors);
    torch_close(&model->torch);
    tensor_table_free(&model->tensors);
    free((void *)model->chosen);
    free(model->weights_path);
}

static bool read_tensor(ModelFile *file, TensorPart part, int index, float *values, Error *err)
{
    (void)part;
    const TensorInfo *tensor = &file->header.tensors[index];
    if (tensor->parameter)
        return stored_read(((HfModel *)file)->chosen[index], values, err);
    fill_positions(values, 0, tensor->shape[0], tensor->shape[2], file->header.spec.position_type);
    return true;
}

const ModelFormat huggingface_format = {sizeof(HfModel), open_folder, close_folder, read_tensor};

static bool copy_tensor(void *file, TensorPart part, const TensorInfo *tensor, float *values, Error *err)
{
    return model_file_read(file, part, tensor->name, values, err);
}

bool huggingface_import(const char *folder, uint64_t id, const char *output, Error *err)
{
    AUTO_PTR(model_file_close) ModelFile *file = model_file_open_as(&huggingface_format, folder, err);
    if (file)
        file->header.import_id = id;
    return file && checkpoint_write(output, &file->header, copy_tensor, file, err);
}
