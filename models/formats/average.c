#include "models/formats/average.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/open.h"

typedef struct Inputs {
    ModelFile **files;
    int count;
} Inputs;

static bool check_alike(const ModelFile *first, const ModelFile *other, Error *err)
{
    const char *option = model_header_difference(&first->header, &other->header, false);
    if (option)
        return fail(err, "%s: its -%s is not that of %s; average checkpoints of one run", other->path, option,
                    first->path);
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (!vocab_equal(codec_vocab(first->header.codec, side), codec_vocab(other->header.codec, side)))
            return fail(err, "%s: its vocabulary is not that of %s; average checkpoints of one run", other->path,
                        first->path);
    return true;
}

static bool read_mean(void *context, TensorPart part, const TensorInfo *tensor, float *values, Error *err)
{
    const Inputs *inputs = context;
    if (inputs->count == 1 || !tensor->parameter)
        return model_file_read(inputs->files[0], part, tensor->name, values, err);
    size_t size = tensor_info_size(tensor);
    AUTO_FREE double *sums = mem_try_alloc(size, sizeof *sums, "averaging", err);
    bool ok = sums != NULL;
    for (int k = 0; ok && k < inputs->count; k++) {
        ok = model_file_read(inputs->files[k], part, tensor->name, values, err);
        for (size_t i = 0; ok && i < size; i++)
            sums[i] += values[i];
    }
    for (size_t i = 0; ok && i < size; i++)
        values[i] = (float)(sums[i] / inputs->count);
    return ok;
}

bool checkpoint_average(const char *const *paths, int count, const char *output, Error *err)
{
    REQUIRE(count > 0);
    Inputs inputs = {mem_alloc(count, sizeof *inputs.files), count};
    bool ok = path_check_writable(output, err);
    for (int i = 0; ok && i < count; i++) {
        inputs.files[i] = model_file_open_unquantized(paths[i], err);
        ok = inputs.files[i] && check_alike(inputs.files[0], inputs.files[i], err);
    }
    if (ok) {
        ModelHeader header = inputs.files[0]->header;
        header.has_training_state = false;
        header.import_id = 0;
        ok = checkpoint_write(output, &header, read_mean, &inputs, err);
    }
    for (int i = 0; i < count; i++)
        model_file_close(inputs.files[i]);
    free(inputs.files);
    return ok;
}
