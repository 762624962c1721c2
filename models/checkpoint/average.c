#include "models/checkpoint/average.h"

#include "core/memory.h"
#include "data/file.h"
#include "models/checkpoint/checkpoint.h"

#include <stdlib.h>

typedef struct Inputs {
    Checkpoint **checkpoints;
    int count;
} Inputs;

/* The option in which two models differ, among those that change what the weights mean; or NULL. */
static const char *differing_option(const ModelConfig *a, const ModelConfig *b)
{
    bool transformer = a->decoder_type == DECODER_TRANSFORMER;
    const struct {
        const char *option;
        bool differs;
    } checks[] = {
        {"encoder_type", a->encoder_type != b->encoder_type},
        {"enc_layers", a->layers[SOURCE] != b->layers[SOURCE]},
        {"dec_layers", a->layers[TARGET] != b->layers[TARGET]},
        {"rnn_size", a->hidden_size != b->hidden_size},
        {"src_word_vec_size", a->embedding_size[SOURCE] != b->embedding_size[SOURCE]},
        {"tgt_word_vec_size", a->embedding_size[TARGET] != b->embedding_size[TARGET]},
        {"position_encoding", a->position_encoding != b->position_encoding},
        {"position_encoding_type", a->position_encoding && a->position_type != b->position_type},
        {"share_embeddings", a->share_embeddings != b->share_embeddings},
        {"share_decoder_embeddings", a->share_decoder_embeddings != b->share_decoder_embeddings},
        {"decoder_start_token", a->start_with_eos != b->start_with_eos},
        {"heads", transformer && a->heads != b->heads},
        {"transformer_ff", transformer && a->feed_forward_size != b->feed_forward_size},
        {"pos_ffn_activation_fn", transformer && a->activation != b->activation},
        {"add_qkvbias", transformer && a->attention_bias != b->attention_bias},
        {"add_ffnbias", transformer && a->feed_forward_bias != b->feed_forward_bias},
        {"global_attention", !transformer && a->global_attention != b->global_attention},
        {"input_feed", !transformer && a->input_feed != b->input_feed},
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i].differs)
            return checks[i].option;
    return NULL;
}

static bool check_alike(const Checkpoint *first, const Checkpoint *other, Error *err)
{
    const CheckpointHeader *a = checkpoint_header(first), *b = checkpoint_header(other);
    const char *option = differing_option(&a->model, &b->model);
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
