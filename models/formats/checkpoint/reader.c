#include "models/formats/checkpoint/reader.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/formats/checkpoint/opt.h"
#include "models/formats/checkpoint/vocabs.h"

#include <inttypes.h>
#include <stdlib.h>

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

/* Messages lack the file. */
static bool read_description(Checkpoint *checkpoint, const Value *additions, Error *err)
{
    const Value *root = checkpoint->file.pickle.root;
    ModelSpec *config = &checkpoint->header.model;
    if (!check_version(additions, err) || !check_is_model(root, err) ||
        !opt_read_model(dict_get(root, "opt"), config, err))
        return false;
    Codec *codec = vocabs_read(dict_get(root, "vocab"), &config->start_with_eos, err);
    checkpoint->header.codec = checkpoint->codec = codec;
    if (codec && config->share_embeddings && !vocab_equal(codec_vocab(codec, SOURCE), codec_vocab(codec, TARGET)))
        return fail(err, "has -share_embeddings, but two different vocabularies");
    return codec != NULL;
}

static bool read_codec_extras(Checkpoint *checkpoint, const Value *section, Error *err)
{
    if (!section)
        return true;
    Buffer bytes = {0};
    bool ok = torch_read_bytes(&checkpoint->file, section, &bytes, err) &&
              (codec_load_extras(checkpoint->codec, buffer_span(&bytes), err) ||
               fail_within(err, "%s", checkpoint_path(checkpoint)));
    buffer_free(&bytes);
    return ok;
}

static bool read_header(Checkpoint *checkpoint, Error *err)
{
    const Value *additions = dict_get(checkpoint->file.pickle.root, "ferry");
    if (!read_description(checkpoint, additions, err))
        return fail_within(err, "%s", checkpoint_path(checkpoint));
    const Value *import_id = dict_get(additions, "import_id");
    checkpoint->header.import_id = value_is(import_id, VALUE_INT) ? (uint64_t)import_id->integer : 0;
    if (!read_codec_extras(checkpoint, dict_get(additions, "codec"), err))
        return false;
    if (read_weights(checkpoint, err))
        return read_training_state(checkpoint, additions, err);
    return predates_1_0(checkpoint->file.pickle.root) && fail(err, "%s: " TOO_OLD, checkpoint_path(checkpoint));
}

Checkpoint *checkpoint_open(const char *path, Error *err)
{
    Checkpoint *checkpoint = mem_alloc(1, sizeof *checkpoint);
    if (torch_open(&checkpoint->file, path, err) && read_header(checkpoint, err)) {
        torch_drop_pickle(&checkpoint->file);
        return checkpoint;
    }
    err->kind = ERROR_FAILED; /* an option at fault is the file's, not the command line's */
    checkpoint_close(checkpoint);
    return NULL;
}

void checkpoint_close(Checkpoint *checkpoint)
{
    if (!checkpoint)
        return;
    torch_close(&checkpoint->file);
    safetensors_close(&checkpoint->siblings);
    codec_free(checkpoint->codec);
    tensor_list_free(&checkpoint->layout);
    buffer_free(&checkpoint->data_position);
    free((Validation *)checkpoint->header.run.validations);
    free(checkpoint->index_of);
    free(checkpoint->tensors);
    free(checkpoint->stored);
    free(checkpoint);
}

const char *checkpoint_path(const Checkpoint *checkpoint)
{
    return checkpoint->file.input.path;
}

const CheckpointHeader *checkpoint_header(const Checkpoint *checkpoint)
{
    return &checkpoint->header;
}

int checkpoint_find(const Checkpoint *checkpoint, const char *name)
{
    int32_t place = vocab_find(checkpoint->layout.names, span_of(name));
    return place == NO_ID ? -1 : checkpoint->index_of[place];
}

bool checkpoint_read(Checkpoint *checkpoint, TensorPart part, int index, float *values, Error *err)
{
    REQUIRE(index >= 0 && index < checkpoint->header.tensor_count);
    const TensorInfo *info = &checkpoint->tensors[index];
    REQUIRE(checkpoint->header.has_part[part] && (part == PART_WEIGHTS || !info->constant));
    const StoredTensor *stored = &checkpoint->stored[info->tied_to < 0 ? index : info->tied_to][part];
    if (stored->storage.file)
        return stored_read(stored, values, err);
    memset(values, 0, tensor_info_size(info) * sizeof *values); /* a parameter that never had a gradient */
    return true;
}

bool checkpoint_verify(Checkpoint *checkpoint, Error *err)
{
    return torch_verify(&checkpoint->file, err);
}

uint64_t checkpoint_identity(const Checkpoint *checkpoint)
{
    return MAX(random_derive(checkpoint->file.identity, checkpoint->siblings.identity), 1);
}

bool checkpoint_check_resumable(const Checkpoint *checkpoint, Error *err)
{
    return !checkpoint->obstacle.message[0] ||
           fail(err, "%s: %s; add -reset_optim all to train all of its weights with a new optimiser",
                checkpoint_path(checkpoint), checkpoint->obstacle.message);
}
