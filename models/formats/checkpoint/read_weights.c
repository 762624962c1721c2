/* Matches a checkpoint's tensors with those that its network declares. */
#include "models/formats/checkpoint/reader.h"

#include "core/base/memory.h"
#include "core/base/span.h"

#include <inttypes.h>

enum { MAX_NAME = 200 };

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
    AUTO(buffer_free) Buffer actual = {0}, expected = {0};
    for (int i = 0; i < stored->rank; i++)
        buffer_printf(&actual, "%s%" PRIu64, i ? ", " : "", stored->shape[i]);
    for (int i = 0; i < info->rank; i++)
        buffer_printf(&expected, "%s%d", i ? ", " : "", info->shape[i]);
    return fail(err, "%s: its tensor %s is [%s], but its options and vocabulary call for floats of [%s]",
                checkpoint->file.path, info->name, buffer_span(&actual).data, buffer_span(&expected).data);
}

static bool is_found(const Checkpoint *checkpoint, int index)
{
    return checkpoint->stored[index][PART_WEIGHTS].storage.file != NULL;
}

static bool add_tensor(Checkpoint *checkpoint, Span name, const StoredTensor *stored, Error *err)
{
    const Parameters *set = &checkpoint->file.network->parameters;
    const int index = parameters_find(set, name);
    if (index < 0 || is_found(checkpoint, index))
        return fail(err, "%s: has a tensor %.*s, which is no part of a model that ferry supports",
                    checkpoint->file.path, SPAN_ARGS(name));
    TensorInfo *info = &set->tensors[index];
    if (!info->parameter && stored->shape[0] <= INT32_MAX) /* people lengthen the position table */
        info->shape[0] = (int)stored->shape[0];
    if (!stored_has_shape(stored, info->rank, info->shape))
        return wrong_shape(checkpoint, info, stored, err);
    if (info->tied_to >= 0 && !is_found(checkpoint, info->tied_to))
        return fail(err, "%s: its tensor %s comes before the one that it is tied to", checkpoint->file.path,
                    info->name);
    checkpoint->file_order[checkpoint->found_count++] = index;
    checkpoint->stored[index][PART_WEIGHTS] = *stored;
    return true;
}

static bool add_pickled_tensors(Checkpoint *checkpoint, const Value *dict, const char *prefix, Error *err)
{
    AUTO(buffer_free) Buffer name = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < dict_size(dict); i++) {
        make_canonical(&name, prefix, value_text(dict_key(dict, i)));
        if (span_ends_with(buffer_span(&name), ".mask")) /* old decoders saved their causal mask */
            continue;
        StoredTensor stored;
        ok = torch_tensor(&checkpoint->torch, dict_value(dict, i), &stored)
                 ? add_tensor(checkpoint, buffer_span(&name), &stored, err)
                 : fail(err, "%s: its tensor %s is damaged, or is not of floating-point numbers", checkpoint->file.path,
                        name.data);
    }
    return ok;
}

/* Those files are sorted by name, so the order is taken from the network. */
static bool add_sibling_tensors(Checkpoint *checkpoint, const TensorTable *siblings, Error *err)
{
    const Parameters *set = &checkpoint->file.network->parameters;
    for (const TensorInfo *info = set->tensors; info < set->tensors + set->tensor_count; info++) {
        /* A file may hold tied weights just once. */
        const StoredTensor *found =
            tensor_table_find(siblings, (info->tied_to < 0 ? info : &set->tensors[info->tied_to])->name);
        if (found && !add_tensor(checkpoint, span_of(info->name), found, err))
            return false;
    }
    for (int32_t i = 0; i < siblings->count; i++) {
        Span name = vocab_token(siblings->names, i);
        if (parameters_find(set, name) < 0)
            return add_tensor(checkpoint, name, &siblings->items[i], err);
    }
    return true;
}

static bool check_complete(const Checkpoint *checkpoint, Error *err)
{
    const char *path = checkpoint->file.path;
    uint64_t count = 0, available = checkpoint->torch.input.size;
    for (int i = 0; i < checkpoint->file.header.tensor_count; i++) {
        const TensorInfo *info = &checkpoint->file.header.tensors[i];
        if (!is_found(checkpoint, i))
            return fail(err, "%s: lacks the tensor %s", path, info->name);
        count += info->tied_to < 0 ? tensor_info_size(info) : 0;
    }
    /* Views may overlap, and so a small file could claim a model of any size. */
    for (size_t i = 0; i < checkpoint->siblings.file_count; i++)
        available += checkpoint->siblings.files[i].size;
    return count <= available || fail(err, "%s: the file is damaged: it is too small for its tensors", path);
}

/* Whether any tensor is the bias of a module with this in its name. */
static bool has_bias(const Value *model, const TensorTable *siblings, const char *module)
{
    size_t count = model ? dict_size(model) : (size_t)siblings->count;
    AUTO(buffer_free) Buffer name = {0};
    for (size_t i = 0; i < count; i++) {
        make_canonical(&name, "", model ? value_text(dict_key(model, i)) : vocab_token(siblings->names, (int32_t)i));
        if (strstr(name.data, module) && span_ends_with(buffer_span(&name), ".bias"))
            return true;
    }
    return false;
}

/* They are in `model`, or without that in safetensors files beside the checkpoint. */
bool read_weights(Checkpoint *checkpoint, Error *err)
{
    const Value *root = checkpoint->torch.pickle.root, *model = dict_get(root, "model");
    AUTO(tensor_table_free) TensorTable siblings = {0};
    if (!model && !safetensors_open_beside(&checkpoint->siblings, checkpoint->file.path, &siblings, err))
        return false;
    /* OpenNMT-py dropped these biases before it had options for them, so only the tensors tell. */
    ModelHeader *header = &checkpoint->file.header;
    if (header->spec.decoder_type == DECODER_TRANSFORMER) {
        header->spec.attention_bias = has_bias(model, &siblings, "_attn.");
        header->spec.feed_forward_bias = has_bias(model, &siblings, "feed_forward.w_");
    }
    if (!model_file_declare(&checkpoint->file, err))
        return fail_within(err, "%s", checkpoint->file.path);
    checkpoint->stored = mem_alloc(header->tensor_count, sizeof *checkpoint->stored);
    checkpoint->file_order = mem_alloc(header->tensor_count, sizeof *checkpoint->file_order);
    const bool added = model ? add_pickled_tensors(checkpoint, model, "", err) &&
                                   add_pickled_tensors(checkpoint, dict_get(root, "generator"), GENERATOR_PREFIX, err)
                             : add_sibling_tensors(checkpoint, &siblings, err);
    return added && check_complete(checkpoint, err);
}
