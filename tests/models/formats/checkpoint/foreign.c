#include "tests/models/formats/checkpoint/foreign.h"

#include "core/base/memory.h"
#include "models/formats/checkpoint/opt.h"
#include "models/formats/checkpoint/vocabs.h"
#include "models/formats/torch/pickle_writer.h"
#include "models/formats/torch/torch_file.h"

#include <stdlib.h>

static size_t weights_before(const Sample *sample, int index)
{
    size_t count = 0;
    for (int i = 0; i < index; i++)
        count += tensor_info_size(&sample->header.tensors[i]);
    return count;
}

static void put_view(Buffer *out, const Sample *sample, int index)
{
    const TensorInfo *info = &sample->header.tensors[index];
    put_global(out, "torch._utils", "_rebuild_tensor_v2");
    buffer_append(out, span_of("(("));
    put_string(out, "storage");
    put_global(out, "torch", "BFloat16Storage");
    put_string(out, "9471");
    put_string(out, "cuda:0");
    put_int(out, (int64_t)weights_before(sample, sample->header.tensor_count));
    buffer_append(out, span_of("NtQ"));
    put_int(out, (int64_t)weights_before(sample, index));
    put_opcode(out, OP_MARK);
    for (int i = 0; i < info->rank; i++)
        put_int(out, info->shape[i]);
    buffer_append(out, span_of("t("));
    for (int i = 0; i < info->rank; i++)
        put_int(out, i ? info->shape[0] : 1);
    buffer_append(out, span_of("t\x89NtR"));
}

static void put_old_weights(Buffer *out, const Sample *sample)
{
    int generator = sample->header.tensor_count - 2;
    put_string(out, "model");
    begin_dict(out);
    put_int_entry(out, "decoder.transformer_layers.0.mask", 0);
    for (int i = 0; i < generator; i++) {
        const char *name = sample->header.tensors[i].name, *last = strrchr(name, '.');
        char *old = mem_format("%.*s.%s", (int)(last - name), name, strcmp(last, ".bias") ? "a_2" : "b_2");
        put_string(out, strstr(name, "layer_norm") ? old : name);
        put_view(out, sample, i);
        free(old);
    }
    end_dict(out);
    put_string(out, "generator");
    begin_dict(out);
    for (int i = 0; i < 2; i++) {
        put_string(out, i ? "0.bias" : "0.weight");
        put_view(out, sample, generator + i);
    }
    end_dict(out);
}

static void put_old_vocabs(Buffer *out, const Codec *codec)
{
    begin_list(out);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        put_string(out, side == SOURCE ? "src" : "tgt");
        put_global(out, "torchtext.vocab", "Vocab");
        buffer_append(out, span_of(")\x81}"));
        put_string(out, "itos");
        begin_list(out);
        for (int32_t id = 0; id < vocab_size(codec_vocab(codec, side)); id++)
            put_span(out, vocab_token(codec_vocab(codec, side), id));
        buffer_append(out, span_of("esb\x86"));
    }
    end_list(out);
}

static void put_old_optimizer(Buffer *out, const Sample *sample)
{
    const int64_t address = 0x7f0000000000;
    int last = sample->header.tensor_count - 1;
    begin_dict(out);
    put_int_entry(out, "training_step", 8);
    put_string(out, "optimizer");
    begin_dict(out);
    put_string(out, "state");
    begin_dict(out);
    put_int(out, address - last);
    begin_dict(out);
    put_int_entry(out, "step", 6);
    for (int i = 0; i < 2; i++) {
        put_string(out, i ? "exp_avg_sq" : "exp_avg");
        put_view(out, sample, last);
    }
    buffer_append(out, span_of("uu"));
    put_string(out, "param_groups");
    buffer_append(out, span_of("]}"));
    put_string(out, "params");
    begin_list(out);
    for (int i = 0; i <= last; i++)
        if (tensor_is_parameter(&sample->header.tensors[i]))
            put_int(out, address - i);
    buffer_append(out, span_of("esauu"));
}

void foreign_legacy(const Sample *sample, Buffer *file)
{
    buffer_append(file, span_of(FOREIGN_LEGACY_START));
    begin_dict(file);
    put_old_weights(file, sample);
    put_string(file, "vocab");
    put_old_vocabs(file, sample->codec);
    put_string(file, "opt");
    opt_write(file, &sample->header);
    put_string(file, "optim");
    put_old_optimizer(file, sample);
    buffer_append(file, span_of("u.]U\0049471a."));
    buffer_append_uint(file, weights_before(sample, sample->header.tensor_count), 8);
    for (int i = 0; i < sample->header.tensor_count; i++) {
        const TensorInfo *info = &sample->header.tensors[i];
        size_t rows = info->shape[0], columns = tensor_info_size(info) / rows;
        for (size_t k = 0; k < rows * columns; k++) {
            float value = sample_value(sample, PART_WEIGHTS, info->name, k % rows * columns + k / rows);
            buffer_append(file, (Span){(const char *)&value + 2, 2});
        }
    }
}

static void write_shard(const Sample *sample, const char *name, int shard, int shards)
{
    Buffer header = {0}, data = {0}, file = {0};
    buffer_printf(&header, "{\"__metadata__\": {\"format\": \"pt\"}");
    for (int i = sample->header.tensor_count; i-- > 0;) {
        const TensorInfo *info = &sample->header.tensors[i];
        if (i % shards != shard || info->tied_to >= 0)
            continue;
        buffer_printf(&header, ", \"%s\": {\"dtype\": \"F32\", \"shape\": [", info->name);
        for (int k = 0; k < info->rank; k++)
            buffer_printf(&header, "%s%d", k ? ", " : "", info->shape[k]);
        buffer_printf(&header, "], \"data_offsets\": [%zu, %zu]}", data.size, data.size + 4 * tensor_info_size(info));
        for (size_t k = 0; k < tensor_info_size(info); k++) {
            float value = sample_value(sample, PART_WEIGHTS, info->name, k);
            buffer_append(&data, (Span){(const char *)&value, sizeof value});
        }
    }
    buffer_append_byte(&header, '}');
    buffer_append_uint(&file, header.size, 8);
    buffer_append(&file, buffer_span(&header));
    buffer_append(&file, buffer_span(&data));
    scratch_file(name, buffer_span(&file));
    buffer_free(&header);
    buffer_free(&data);
    buffer_free(&file);
}

const char *foreign_safetensors(const Sample *sample, const char *stem, int shards)
{
    for (int i = 0; i < shards; i++) {
        char *name = shards > 1 ? mem_format("%s.%02d.safetensors", stem, i) : mem_format("%s.safetensors", stem);
        write_shard(sample, name, i, shards);
        free(name);
    }
    Buffer pickle = {0};
    begin_dict(&pickle);
    put_string(&pickle, "vocab");
    vocabs_write(&pickle, sample->codec);
    put_string(&pickle, "opt");
    opt_write(&pickle, &sample->header);
    end_dict(&pickle);
    put_opcode(&pickle, OP_STOP);

    Error err;
    char *name = mem_format("%s.pt", stem);
    const char *path = scratch_path(name);
    ZipWriter zip = {output_open(path, &err)};
    expect_ok(torch_add_pickle(&zip, buffer_span(&pickle), &err) && zip_finish(&zip, &err), &err);
    expect_ok(output_commit(zip.file, &err), &err);
    zip_writer_free(&zip);
    buffer_free(&pickle);
    free(name);
    return path;
}
