#include "models/formats/checkpoint/average.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/formats/checkpoint/checkpoint.h"

#include <stdlib.h>

typedef struct Inputs {
    Checkpoint **checkpoints;
    int count;
} Inputs;

static bool check_alike(const Checkpoint *first, const Checkpoint *other, Error *err)
{
    const CheckpointHeader *a = checkpoint_header(first), *b = checkpoint_header(other);
    ModelSpec model = b->model; /* dropout does not change what the weights mean */
    model.dropout = a->model.dropout;
    model.attention_dropout = a->model.attention_dropout;
    const char *option = model_spec_difference(&a->model, &model);
    if (option)
        return fail(err, "%s: its -%s is not that of %s; average checkpoints of one run", checkpoint_path(other),
                    option, checkpoint_path(first));
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (!vocab_equal(codec_vocab(a->codec, side), codec_vocab(b->codec, side)))
            return fail(err, "%s: its vocabulary is not that of %s; average checkpoints of one run",
                        checkpoint_path(other), checkpoint_path(first));
    return true;
}

static bool read_mean(void *context, TensorPart part, int index, float *values, Error *err)
{
    const Inputs *inputs = context;
    const TensorInfo *info = &checkpoint_header(inputs->checkpoints[0])->tensors[index];
    if (inputs->count == 1 || info->constant)
        return checkpoint_read(inputs->checkpoints[0], part, index, values, err);
    size_t size = tensor_info_size(info);
    double *sums = mem_try_alloc(size, sizeof *sums, "averaging", err);
    bool ok = sums != NULL;
    for (int k = 0; ok && k < inputs->count; k++) {
        Checkpoint *checkpoint = inputs->checkpoints[k];
        ok = checkpoint_read(checkpoint, part, checkpoint_find(checkpoint, info->name), values, err);
        for (size_t i = 0; ok && i < size; i++)
            sums[i] += values[i];
    }
    for (size_t i = 0; ok && i < size; i++)
        values[i] = (float)(sums[i] / inputs->count);
    free(sums);
    return ok;
}

static bool write_mean(Inputs *inputs, const char *output, Error *err)
{
    const CheckpointHeader *first = checkpoint_header(inputs->checkpoints[0]);
    CheckpointHeader header = {
        .model = first->model,
        .optimizer = first->optimizer,
        .codec = first->codec,
        .tensors = first->tensors,
        .tensor_count = first->tensor_count,
        .has_part[PART_WEIGHTS] = true,
    };
    return checkpoint_write(output, &header, read_mean, inputs, err);
}

bool checkpoint_average(const char *const *paths, int count, const char *output, Error *err)
{
    REQUIRE(count > 0);
    Inputs inputs = {mem_alloc(count, sizeof *inputs.checkpoints), count};
    bool ok = path_check_writable(output, err);
    for (int i = 0; ok && i < count; i++) {
        inputs.checkpoints[i] = checkpoint_open(paths[i], err);
        ok = inputs.checkpoints[i] && check_alike(inputs.checkpoints[0], inputs.checkpoints[i], err);
    }
    ok = ok && write_mean(&inputs, output, err);
    for (int i = 0; i < count; i++)
        checkpoint_close(inputs.checkpoints[i]);
    free(inputs.checkpoints);
    return ok;
}
