/* Opens a checkpoint, and reads its tensors. */
#include "models/formats/checkpoint/reader.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/formats/checkpoint/opt.h"

#include <inttypes.h>

static bool check_version(const Value *additions, Error *err)
{
    const Value *version = dict_get(additions, "version");
    if (!additions)
        return true;
    if (!value_is(version, VALUE_INT) || version->integer < 1)
        return fail(err, "the file is damaged: ferry's part of it has no version");
    return version->integer <= CHECKPOINT_VERSION ||
           fail(err, "is a checkpoint of version %" PRId64 ", and this ferry reads up to version %d; upgrade ferry",
                version->integer, CHECKPOINT_VERSION);
}

/* Those counted epochs, pickled the optimiser as an object, or have tensors in a form from before PyTorch 0.4. */
static bool predates_1_0(const Value *root)
{
    const Value *model = dict_get(root, "model");
    bool old = dict_get(root, "epoch") || value_is(dict_get(root, "optim"), VALUE_OBJECT);
    for (size_t i = 0; i < dict_size(model) && !old; i++) {
        const Value *tensor = dict_value(model, i);
        old = value_is(tensor, VALUE_OBJECT) && value_spells(tensor->callee, "_rebuild_tensor");
    }
    return old && dict_get(root, "opt");
}

#define TOO_OLD                                                                                                        \
    "is a checkpoint from before OpenNMT-py 1.0, in a form that ferry does not read; translate with the release that " \
    "saved it, or train again"

static bool check_is_model(const Value *root, Error *err)
{
    if (value_is(dict_get(root, "opt"), VALUE_OBJECT) && dict_get(root, "vocab"))
        return true;
    if (predates_1_0(root))
        return fail(err, TOO_OLD);
    if (dict_get(root, "src") || object_attribute(root, "examples"))
        return fail(err, "is data from OpenNMT-py's preprocess, not a checkpoint");
    return fail(err, "is a PyTorch file, but not a checkpoint of OpenNMT-py or ferry");
}

/* The options, the vocabularies and the tokenizers. */
static bool read_description(Checkpoint *checkpoint, const Value *additions, Error *err)
{
    const Value *root = checkpoint->torch.pickle.root, *section = dict_get(additions, "codec");
    if (!check_version(additions, err) || !check_is_model(root, err))
        return fail_within(err, "%s", checkpoint->file.path);
    AUTO(buffer_free) Buffer bytes = {0};
    if (!torch_read_bytes(&checkpoint->torch, section, &bytes, err))
        return false;
    const Span extras = buffer_span(&bytes);
    return opt_read_model(root, section ? &extras : NULL, &checkpoint->file.header, err) ||
           fail_within(err, "%s", checkpoint->file.path);
}

static bool open_checkpoint(ModelFile *file, Error *err)
{
    Checkpoint *checkpoint = (Checkpoint *)file;
    if (!torch_open(&checkpoint->torch, file->path, err))
        return false;
    const Value *root = checkpoint->torch.pickle.root, *additions = dict_get(root, "ferry");
    const Value *import_id = dict_get(additions, "import_id");
    file->header.import_id = value_is(import_id, VALUE_INT) ? (uint64_t)import_id->integer : 0;
    if (!read_description(checkpoint, additions, err))
        return false;
    if (!read_weights(checkpoint, err))
        return predates_1_0(root) && fail(err, "%s: " TOO_OLD, file->path);
    /* A run's parent_id is 0 only where it has no parent. */
    file->identity = MAX(random_derive(checkpoint->torch.identity, checkpoint->siblings.identity), 1);
    const bool ok = read_training_state(checkpoint, additions, err);
    torch_drop_pickle(&checkpoint->torch);
    return ok;
}

static void close_checkpoint(ModelFile *file)
{
    Checkpoint *checkpoint = (Checkpoint *)file;
    torch_close(&checkpoint->torch);
    safetensors_close(&checkpoint->siblings);
    buffer_free(&checkpoint->data_position);
    free((Validation *)file->header.run.validations);
    free(checkpoint->file_order);
    free(checkpoint->stored);
}

static bool read_tensor(ModelFile *file, TensorPart part, int index, float *values, Error *err)
{
    const StoredTensor *stored = &((Checkpoint *)file)->stored[index][part];
    if (stored->storage.file)
        return stored_read(stored, values, err);
    /* A parameter that is frozen, or never had a gradient, has no moments. */
    memset(values, 0, tensor_part_size(&file->header.tensors[index], part) * sizeof *values);
    return true;
}

const ModelFormat checkpoint_format = {sizeof(Checkpoint), open_checkpoint, close_checkpoint, read_tensor};

ModelFile *checkpoint_open(const char *path, Error *err)
{
    return model_file_open_as(&checkpoint_format, path, err);
}

bool checkpoint_verify(const ModelFile *file, Error *err)
{
    REQUIRE(file->format == &checkpoint_format);
    return torch_verify(&((const Checkpoint *)file)->torch, err);
}
