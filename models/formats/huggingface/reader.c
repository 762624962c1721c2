/* Opens a `transformers` folder: finds, for each tensor that the network declares, the one in the weights file. */
#include "models/formats/huggingface/huggingface.h"

#include "core/base/memory.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/huggingface/config.h"
#include "models/formats/huggingface/weights.h"
#include "models/network/positions.h"

typedef struct HfModel {
    ModelFile file;
    const Family *family;
    HfWeights weights;
    const StoredTensor **chosen; /* by the index in the header */
} HfModel;

bool path_is_huggingface(const char *path)
{
    return hf_has_file(path, HF_CONFIG);
}

bool huggingface_check_folder(const char *path, Error *err)
{
    return path_is_huggingface(path) ||
           fail(err, "%s: %s", path,
                hf_has_file(path, HF_ADAPTER_CONFIG) ? HF_IS_ADAPTER : "is a folder, and has no " HF_CONFIG);
}

static void list_present(const char *folder, const char *const *names, Vocab *files)
{
    for (; *names; names++)
        if (hf_has_file(folder, *names))
            vocab_add(files, span_of(*names));
}

static Vocab *list_all_but_weights(const char *folder, const Family *family)
{
    static const char *const configs[] = {HF_CONFIG, HF_GENERATION_CONFIG, HF_TOKENIZER_CONFIG, NULL};
    Vocab *files = vocab_create();
    list_present(folder, configs, files);
    list_present(folder, family->tokenizer_files, files);
    list_present(folder, family->optional_files, files);
    return files;
}

Vocab *huggingface_list_files(const char *folder, Error *err)
{
    const Family *family = huggingface_check_folder(folder, err) ? hf_family_of_folder(folder, folder, err) : NULL;
    const char *name = hf_weights_find(folder);
    if (family && !name)
        error_set(err, ERROR_FAILED, "%s: " HF_NO_WEIGHTS, folder);
    AUTO_PTR(vocab_free) Vocab *shards = family && name ? hf_weights_list(folder, name, err) : NULL;
    if (!shards)
        return NULL;
    Vocab *files = list_all_but_weights(folder, family);
    vocab_add(files, span_of(name));
    for (int32_t i = 0; i < vocab_size(shards); i++)
        vocab_add(files, vocab_token(shards, i));
    return files;
}

static bool hash_files(const char *folder, const Vocab *files, uint64_t *hash, Error *err)
{
    bool ok = true;
    for (int32_t i = 0; ok && i < vocab_size(files); i++) {
        AUTO_FREE char *path = mem_format("%s/%.*s", folder, SPAN_ARGS(vocab_token(files, i)));
        ok = file_hash(path, hash, err);
    }
    return ok;
}

bool huggingface_identify(const char *folder, uint64_t *id, Error *err)
{
    *id = 0;
    AUTO_PTR(vocab_free) Vocab *files = huggingface_list_files(folder, err);
    const bool ok = files && hash_files(folder, files, id, err);
    *id |= 1;
    return ok;
}

/* Tied tensors may be stored under any of their names. The output layer's is tried last: many published files hold an
 * untrained copy under it. */
static const StoredTensor *find_stored(const HfModel *model, int index)
{
    const ModelHeader *header = &model->file.header;
    const bool shared =
        header->spec.share_embeddings && header->tensors[index].component == COMPONENT_SOURCE_EMBEDDINGS;
    const StoredTensor *found =
        shared ? tensor_table_find(&model->weights.tensors, model->family->shared_embeddings) : NULL;
    for (int i = index; !found && i < header->tensor_count; i++) {
        if (i != index && header->tensors[i].tied_to != index)
            continue;
        AUTO_FREE char *name = hf_tensor_name(model->family, &header->spec, &header->tensors[i]);
        found = tensor_table_find(&model->weights.tensors, name);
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
        AUTO_FREE char *name = hf_tensor_name(model->family, &header->spec, info);
        vocab_add(known, span_of(name));
        if (!tensor_is_parameter(info))
            continue;
        const StoredTensor *found = model->chosen[i] = find_stored(model, i);
        if (!found)
            return fail(err, "%s: lacks the tensor %s", model->weights.path, name);
        if (!stored_has_shape(found, info->rank, info->shape) &&
            !(hf_is_row_vector(info) && stored_has_shape(found, 2, (int[]){1, info->shape[0]})))
            return fail(err, "%s: its tensor %s does not have the shape that " HF_CONFIG " calls for",
                        model->weights.path, name);
    }
    for (int32_t i = 0; i < model->weights.tensors.count; i++) {
        const Span name = vocab_token(model->weights.tensors.names, i);
        if (vocab_find(known, name) == NO_ID && words_find(model->family->unused_tensors, name) < 0)
            return fail(err, "%s: has a tensor %.*s, which is no part of the model in " HF_CONFIG, model->weights.path,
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
    if (!family || !hf_config_read(family, file->path, header, err) ||
        !hf_weights_open(&model->weights, file->path, err) ||
        (family->inspect_tensors && !family->inspect_tensors(&model->weights.tensors, &header->spec, err)))
        return false;
    file->identity = model->weights.identity;
    AUTO_PTR(vocab_free) Vocab *others = list_all_but_weights(file->path, family);
    return (model_file_declare(file, err) || fail_within(err, "%s", file->path)) && choose_tensors(model, err) &&
           hash_files(file->path, others, &file->identity, err);
}

static void close_folder(ModelFile *file)
{
    HfModel *model = (HfModel *)file;
    hf_weights_close(&model->weights);
    free((void *)model->chosen);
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
