#include "models/formats/huggingface/weights.h"

#include "core/base/span.h"
#include "models/formats/huggingface/folder.h"

#define INDEX_SUFFIX ".index.json"

enum { MAX_SHARDS = 1000, SAMPLE_BYTES = 256 };

/* One container is in use, and the other stays zero. */
typedef struct HfShard {
    Safetensors safetensors;
    TorchFile torch;
} HfShard;

const char *const hf_weights_names[] = {HF_SAFETENSORS, (HF_SAFETENSORS INDEX_SUFFIX), HF_PICKLE,
                                        (HF_PICKLE INDEX_SUFFIX), NULL};

const char *hf_weights_find(const char *folder)
{
    const char *const *name = hf_weights_names;
    while (*name && !hf_has_file(folder, *name))
        name++;
    return *name;
}

Vocab *hf_weights_list(const char *folder, const char *name, Error *err)
{
    Vocab *files = vocab_create();
    if (!span_ends_with(span_of(name), INDEX_SUFFIX)) {
        vocab_add(files, span_of(name));
        return files;
    }
    HfFolder reading = {folder, err};
    json_auto_t *index = hf_read_json(&reading, name);
    const char *tensor;
    json_t *file;
    json_object_foreach(json_object_get(index, "weight_map"), tensor, file)
    {
        if (json_is_string(file) && hf_is_plain_name(json_string_value(file)))
            vocab_add(files, span_of(json_string_value(file)));
        else
            hf_fail(&reading, "%s/%s: names no file of this folder for %.100s", folder, name, tensor);
    }
    if (vocab_size(files) < 1 || vocab_size(files) > MAX_SHARDS)
        hf_fail(&reading, "%s/%s: its weight_map must name from 1 to %d files", folder, name, MAX_SHARDS);
    if (!reading.failed)
        return files;
    vocab_free(files);
    return NULL;
}

static bool open_pickle(TorchFile *file, const char *path, TensorTable *tensors, Error *err)
{
    if (!torch_open(file, path, err))
        return false;
    const Value *dict = file->pickle.root;
    for (size_t i = 0; i < dict_size(dict); i++) {
        const Span name = value_text(dict_key(dict, i));
        StoredTensor *tensor = tensor_table_add(tensors, name);
        if (!tensor || !torch_tensor(file, dict_value(dict, i), tensor))
            return fail(err, "%s: %.*s is damaged, or is no tensor of floating-point numbers", path,
                        (int)MIN(name.size, 100), name.data);
    }
    return true;
}

/* Two fine-tuned models may differ in a few layers only, and only a zip file has checksums that show it. */
static bool sample_tensors(HfWeights *weights, Error *err)
{
    for (int32_t i = 0; i < weights->tensors.count; i++) {
        const Storage *storage = &weights->tensors.items[i].storage;
        char sample[SAMPLE_BYTES];
        const size_t size = storage->zip ? 0 : MIN(storage->size, sizeof sample);
        if (size && !input_read(storage->file, storage->offset + (storage->size - size) / 2, sample, size, err))
            return false;
        weights->identity = span_hash((Span){sample, size}, weights->identity);
    }
    return true;
}

bool hf_weights_open(HfWeights *weights, const char *folder, Error *err)
{
    const char *name = hf_weights_find(folder);
    if (!name)
        return fail(err, "%s: " HF_NO_WEIGHTS, folder);
    AUTO_PTR(vocab_free) Vocab *files = hf_weights_list(folder, name, err);
    if (!files)
        return false;
    weights->path = mem_format("%s/%s", folder, name);
    weights->shard_count = vocab_size(files);
    weights->shards = mem_alloc(weights->shard_count, sizeof *weights->shards);
    const bool pickled = span_starts_with(span_of(name), HF_PICKLE);
    for (int i = 0; i < weights->shard_count; i++) {
        HfShard *shard = &weights->shards[i];
        AUTO_FREE char *path = mem_format("%s/%.*s", folder, SPAN_ARGS(vocab_token(files, i)));
        if (!hf_check_downloaded(path, err))
            return false;
        if (pickled ? !open_pickle(&shard->torch, path, &weights->tensors, err)
                    : !safetensors_open(&shard->safetensors, path, &weights->tensors, err))
            return false;
        weights->identity ^= shard->safetensors.identity ^ shard->torch.identity;
    }
    return sample_tensors(weights, err);
}

void hf_weights_close(HfWeights *weights)
{
    for (int i = 0; i < weights->shard_count; i++) {
        safetensors_close(&weights->shards[i].safetensors);
        torch_close(&weights->shards[i].torch);
    }
    tensor_table_free(&weights->tensors);
    free(weights->shards);
    free(weights->path);
}
