#include "models/formats/marian/marian.h"

#include "core/base/memory.h"
#include "models/formats/checkpoint/reader.h"
#include "models/formats/marian/description.h"
#include "models/formats/marian/names.h"
#include "models/network/layers.h"

#include <math.h>
#include <stdlib.h>

/* One container is in use, and the other stays zero. */
typedef struct Import {
    char *path; /* of the weights */
    Safetensors safetensors;
    TorchFile torch;
    Vocab *names; /* a name's id is its index in `found` */
    StoredTensor *found;
    size_t capacity;

    ModelSpec config;
    TensorList layout;
    StoredTensor *chosen; /* for each tensor of the layout that has values of its own */
} Import;

static char *weights_path(const char *folder)
{
    char *path = mem_format("%s/" MARIAN_SAFETENSORS, folder);
    if (path_exists(path))
        return path;
    free(path);
    return mem_format("%s/" MARIAN_PICKLE, folder);
}

bool marian_identify(const char *folder, uint64_t *id, Error *err)
{
    static const char *const names[] = {MARIAN_CONFIG,        MARIAN_GENERATION_CONFIG, MARIAN_TOKENIZER_CONFIG,
                                        MARIAN_SOURCE_PIECES, MARIAN_TARGET_PIECES,     MARIAN_VOCAB,
                                        MARIAN_TARGET_VOCAB};
    *id = 0;
    bool ok = description_check_architecture(folder, folder, err);
    for (size_t i = 0; ok && i <= COUNT_OF(names); i++) {
        char *path = i < COUNT_OF(names) ? mem_format("%s/%s", folder, names[i]) : weights_path(folder);
        ok = !path_exists(path) || file_hash(path, id, err);
        free(path);
    }
    *id |= 1;
    return ok;
}

static void add_found(Import *import, Span name, const StoredTensor *tensor)
{
    const int32_t id = vocab_add(import->names, name);
    RESERVE(import->found, import->capacity, (size_t)id + 1)[id] = *tensor;
}

static bool list_pickled(Import *import, Error *err)
{
    if (!torch_open(&import->torch, import->path, err))
        return false;
    const Value *dict = import->torch.pickle.root;
    for (size_t i = 0; i < dict_size(dict); i++) {
        const Span name = value_text(dict_key(dict, i));
        StoredTensor tensor;
        if (!torch_tensor(&import->torch, dict_value(dict, i), &tensor))
            return fail(err, "%s: %.*s is damaged, or is no tensor of floating-point numbers", import->path,
                        (int)MIN(name.size, 100), name.data);
        add_found(import, name, &tensor);
    }
    return true;
}

static bool list_tensors(Import *import, const char *folder, Error *err)
{
    import->path = weights_path(folder);
    if (!path_exists(import->path))
        return fail(err, "%s: " MARIAN_NO_WEIGHTS, folder);
    if (strcmp(strrchr(import->path, '/') + 1, MARIAN_PICKLE) == 0)
        return list_pickled(import, err);
    const Safetensors *file = &import->safetensors;
    if (!safetensors_open(&import->safetensors, import->path, err))
        return false;
    for (int32_t i = 0; i < vocab_size(file->names); i++)
        add_found(import, vocab_token(file->names, i), &file->tensors[i]);
    return true;
}

static const StoredTensor *find(const Import *import, const char *name)
{
    const int32_t id = vocab_find(import->names, span_of(name));
    return id == NO_ID ? NULL : &import->found[id];
}

/* A table that several tensors share may be stored under any of their names. The output layer's comes last: many
 * published files hold an untrained copy under it. */
static const StoredTensor *find_for(const Import *import, int place)
{
    const TensorList *layout = &import->layout;
    const bool is_table = strstr(layout->tensors[place].name, ".embeddings.") != NULL;
    const StoredTensor *found = is_table && import->config.share_embeddings ? find(import, MARIAN_SHARED) : NULL;
    for (int i = place; !found && i < layout->count; i++) {
        if (i != place && layout->tensors[i].tied_to != place)
            continue;
        char *name = marian_name(layout->tensors[i].name);
        found = find(import, name);
        free(name);
    }
    return found;
}

static bool choose_tensor(Import *import, int place, const char *name, Error *err)
{
    const TensorInfo *info = &import->layout.tensors[place];
    const StoredTensor *found = find_for(import, place);
    if (!found)
        return fail(err, "%s: lacks the tensor %s", import->path, name);
    import->chosen[place] = *found;
    const bool is_row = strcmp(name, MARIAN_OUTPUT_BIAS) == 0 && found->rank == 2;
    return stored_matches(found, is_row ? &(TensorInfo){.rank = 2, .shape = {1, info->shape[0]}} : info) ||
           fail(err, "%s: its tensor %s does not have the shape that " MARIAN_CONFIG " calls for", import->path, name);
}

/* A tensor left over is a part of the model that ferry would not run. */
static bool choose_tensors(Import *import, Error *err)
{
    Vocab *known = vocab_create();
    vocab_add(known, span_of(MARIAN_SHARED));
    import->chosen = mem_alloc(import->layout.count, sizeof *import->chosen);
    bool ok = true;
    for (int place = 0; ok && place < import->layout.count; place++) {
        const TensorInfo *info = &import->layout.tensors[place];
        char *name = marian_name(info->name);
        vocab_add(known, span_of(name));
        ok = info->constant || info->tied_to >= 0 || choose_tensor(import, place, name, err);
        free(name);
    }
    for (int32_t i = 0; ok && i < vocab_size(import->names); i++) {
        const Span name = vocab_token(import->names, i);
        if (vocab_find(known, name) == NO_ID)
            ok = fail(err, "%s: has a tensor %.*s, which is no part of the model in " MARIAN_CONFIG, import->path,
                      (int)MIN(name.size, 100), name.data);
    }
    vocab_free(known);
    return ok;
}

/* The largest difference from ferry's own table. */
static float distance_from(PositionType type, const float *table, int rows, int width)
{
    float *own = mem_alloc((size_t)rows * width, sizeof *own), distance = 0;
    fill_positions(own, 0, rows, width, type);
    for (size_t i = 0; i < (size_t)rows * width; i++)
        distance = isnan(table[i]) ? INFINITY : fmaxf(distance, fabsf(own[i] - table[i]));
    free(own);
    return distance;
}

/* `transformers` would use a stored table. ferry computes its own, so it takes the kind that is nearest. */
static bool match_positions(Import *import, const char *name, Error *err)
{
    const StoredTensor *stored = find(import, name);
    const int width = import->config.hidden_size;
    if (!stored)
        return true;
    float *table = mem_try_alloc(stored_count(stored), sizeof *table, "positions", err);
    const bool read = table && stored_read(stored, table, err);
    bool near = read && stored->rank == 2 && stored->shape[1] == (uint64_t)width;
    if (near) {
        const int rows = (int)MIN(stored->shape[0], MAX_POSITIONS);
        const float exact = distance_from(POSITIONS_MARIAN, table, rows, width);
        near = exact < 0.01F;
        if (distance_from(POSITIONS_MARIAN_F16, table, rows, width) < exact / 2)
            import->config.position_type = POSITIONS_MARIAN_F16;
    }
    free(table);
    return read && (near || fail(err, "%s: its tensor %s is not Marian's sinusoids, and ferry has no learnt positions",
                                 import->path, name));
}

static bool read_tensor(void *context, TensorPart part, int index, float *values, Error *err)
{
    (void)part;
    const Import *import = context;
    if (!import->layout.tensors[index].constant)
        return stored_read(&import->chosen[index], values, err);
    fill_positions(values, 0, MAX_POSITIONS, import->config.hidden_size, import->config.position_type);
    return true;
}

static bool write_checkpoint(Import *import, const Codec *codec, uint64_t id, const char *output, Error *err)
{
    /* In `transformers` 5, tie_word_embeddings also decides whether the two stacks have one table. */
    ModelSpec *config = &import->config;
    if (!config->share_decoder_embeddings && find(import, MARIAN_SOURCE_TABLE) && find(import, MARIAN_TARGET_TABLE))
        config->share_embeddings = false;
    import->layout = tensor_list_create(config, codec);
    if (!choose_tensors(import, err) || !match_positions(import, MARIAN_SOURCE_POSITIONS, err) ||
        !match_positions(import, MARIAN_TARGET_POSITIONS, err))
        return false;
    const CheckpointHeader header = {
        .model = *config,
        .optimizer = {OPTIMIZER_ADAM, .start_decay_steps = -1},
        .codec = codec,
        .tensors = import->layout.tensors,
        .tensor_count = import->layout.count,
        .has_part[PART_WEIGHTS] = true,
        .import_id = id,
    };
    return checkpoint_write(output, &header, read_tensor, import, err);
}

bool marian_import(const char *folder, uint64_t id, const char *output, Error *err)
{
    Import import = {.names = vocab_create()};
    Codec *codec = description_read(folder, &import.config, err);
    const bool ok = codec && list_tensors(&import, folder, err) && write_checkpoint(&import, codec, id, output, err);
    codec_free(codec);
    tensor_list_free(&import.layout);
    safetensors_close(&import.safetensors);
    torch_close(&import.torch);
    vocab_free(import.names);
    free(import.found);
    free(import.chosen);
    free(import.path);
    return ok;
}
