#include "models/formats/checkpoint/reader.h"

#include "core/base/memory.h"
#include "core/base/span.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_NAME = 200 };

bool stored_matches(const StoredTensor *stored, const TensorInfo *info)
{
    if (stored->type == ELEMENT_U8 || stored->rank != info->rank)
        return false;
    for (int i = 0; i < info->rank; i++)
        if (stored->shape[i] != (uint64_t)info->shape[i])
            return false;
    return true;
}

static void replace_ending(Buffer *name, const char *ending, const char *replacement)
{
    if (span_ends_with(buffer_span(name), ending)) {
        buffer_truncate(name, name->size - strlen(ending));
        buffer_append(name, span_of(replacement));
    }
}

/* The name that release 3.5 has for a key of the `model` dict, or with GENERATOR_PREFIX of the `generator` dict. */
static void make_canonical(Buffer *name, const char *prefix, Span key)
{
    buffer_truncate(name, 0);
    buffer_printf(name, "%s%.*s", prefix, (int)MIN(key.size, MAX_NAME), key.data);
    replace_ending(name, GENERATOR_PREFIX "0.weight", GENERATOR_PREFIX "weight");
    replace_ending(name, GENERATOR_PREFIX "0.bias", GENERATOR_PREFIX "bias");
    replace_ending(name, ".a_2", ".weight");
    replace_ending(name, ".b_2", ".bias");
}

static bool wrong_shape(const Checkpoint *checkpoint, const TensorInfo *info, const StoredTensor *stored, Error *err)
{
    Buffer actual = {0}, expected = {0};
    for (int i = 0; i < stored->rank; i++)
        buffer_printf(&actual, "%s%" PRIu64, i ? ", " : "", stored->shape[i]);
    for (int i = 0; i < info->rank; i++)
        buffer_printf(&expected, "%s%d", i ? ", " : "", info->shape[i]);
    error_set(err, ERROR_FAILED, "%s: its tensor %s is [%s], but its options and vocabulary call for floats of [%s]",
              checkpoint_path(checkpoint), info->name, buffer_span(&actual).data, buffer_span(&expected).data);
    buffer_free(&actual);
    buffer_free(&expected);
    return false;
}

static bool add_tensor(Checkpoint *checkpoint, Span name, const StoredTensor *stored, Error *err)
{
    int32_t place = vocab_find(checkpoint->layout.names, name);
    if (place == NO_ID || checkpoint->index_of[place] >= 0)
        return fail(err, "%s: has a tensor %.*s, which is no part of a model that ferry supports",
                    checkpoint_path(checkpoint), SPAN_ARGS(name));
    TensorInfo info = checkpoint->layout.tensors[place];
    if (info.constant && stored->shape[0] <= INT32_MAX) /* people lengthen the position table */
        info.shape[0] = (int)stored->shape[0];
    if (!stored_matches(stored, &info))
        return wrong_shape(checkpoint, &info, stored, err);
    int index = checkpoint->index_of[place] = checkpoint->header.tensor_count++;
    checkpoint->tensors[index] = info;
    checkpoint->stored[index][PART_WEIGHTS] = *stored;
    return true;
}

static bool add_pickled_tensors(Checkpoint *checkpoint, const Value *dict, const char *prefix, Error *err)
{
    Buffer name = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < dict_size(dict); i++) {
        make_canonical(&name, prefix, value_text(dict_key(dict, i)));
        if (span_ends_with(buffer_span(&name), ".mask")) /* old decoders saved their causal mask */
            continue;
        StoredTensor stored;
        ok = torch_tensor(&checkpoint->file, dict_value(dict, i), &stored)
                 ? add_tensor(checkpoint, buffer_span(&name), &stored, err)
                 : fail(err, "%s: its tensor %s is damaged, or is not of floating-point numbers",
                        checkpoint_path(checkpoint), name.data);
    }
    buffer_free(&name);
    return ok;
}

/* Those files are sorted by name, so the order is taken from the layout. */
static bool add_sibling_tensors(Checkpoint *checkpoint, Error *err)
{
    const Safetensors *siblings = &checkpoint->siblings;
    const TensorList *layout = &checkpoint->layout;
    for (int i = 0; i < layout->count; i++) {
        /* A file may hold tied weights just once. */
        const TensorInfo *info = &layout->tensors[i],
                         *owner = info->tied_to < 0 ? info : &layout->tensors[info->tied_to];
        int32_t found = vocab_find(siblings->names, span_of(owner->name));
        if (found != NO_ID && !add_tensor(checkpoint, span_of(info->name), &siblings->tensors[found], err))
            return false;
    }
    for (int32_t i = 0; i < vocab_size(siblings->names); i++) {
        Span name = vocab_token(siblings->names, i);
        if (vocab_find(layout->names, name) == NO_ID)
            return add_tensor(checkpoint, name, &siblings->tensors[i], err);
    }
    return true;
}

/* Also points the ties at the header's indices. */
static bool check_complete(Checkpoint *checkpoint, Error *err)
{
    const char *path = checkpoint_path(checkpoint);
    uint64_t count = 0, available = checkpoint->file.input.size;
    for (int i = 0; i < checkpoint->layout.count; i++) {
        int index = checkpoint->index_of[i];
        if (index < 0)
            return fail(err, "%s: lacks the tensor %s", path, checkpoint->layout.tensors[i].name);
        TensorInfo *info = &checkpoint->tensors[index];
        if (info->tied_to < 0)
            count += tensor_info_size(info);
        else if ((info->tied_to = checkpoint->index_of[info->tied_to]) > index)
            return fail(err, "%s: its tensor %s comes before the one that it is tied to", path, info->name);
    }
    /* Views may overlap, and so a small file could claim a model of any size. */
    for (size_t i = 0; i < checkpoint->siblings.file_count; i++)
        available += checkpoint->siblings.files[i].size;
    return count <= available || fail(err, "%s: the file is damaged: it is too small for its tensors", path);
}

/* Whether any tensor is the bias of a module with this in its name. */
static bool has_bias(const Checkpoint *checkpoint, const Value *model, const char *module)
{
    const Vocab *siblings = checkpoint->siblings.names;
    size_t count = model ? dict_size(model) : (size_t)vocab_size(siblings);
    Buffer name = {0};
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        make_canonical(&name, "", model ? value_text(dict_key(model, i)) : vocab_token(siblings, (int32_t)i));
        found = strstr(name.data, module) && span_ends_with(buffer_span(&name), ".bias");
    }
    buffer_free(&name);
    return found;
}

bool read_weights(Checkpoint *checkpoint, Error *err)
{
    const Value *root = checkpoint->file.pickle.root, *model = dict_get(root, "model");
    if (!model && !safetensors_open_beside(&checkpoint->siblings, checkpoint_path(checkpoint), err))
        return false;
    /* The options for these came later than the change itself. */
    ModelSpec *config = &checkpoint->header.model;
    if (config->decoder_type == DECODER_TRANSFORMER) {
        config->attention_bias = has_bias(checkpoint, model, "_attn.");
        config->feed_forward_bias = has_bias(checkpoint, model, "feed_forward.w_");
    }

    checkpoint->layout = tensor_list_create(config, checkpoint->codec);
    int count = checkpoint->layout.count;
    checkpoint->header.tensors = checkpoint->tensors = mem_alloc(count, sizeof *checkpoint->tensors);
    checkpoint->header.has_part[PART_WEIGHTS] = true;
    checkpoint->stored = mem_alloc(count, sizeof *checkpoint->stored);
    checkpoint->index_of = mem_alloc(count, sizeof *checkpoint->index_of);
    for (int i = 0; i < count; i++)
        checkpoint->index_of[i] = -1;

    bool ok = model ? add_pickled_tensors(checkpoint, model, "", err) &&
                          add_pickled_tensors(checkpoint, dict_get(root, "generator"), GENERATOR_PREFIX, err)
                    : add_sibling_tensors(checkpoint, err);
    return ok && check_complete(checkpoint, err);
}
