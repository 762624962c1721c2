#include "tests/models/formats/checkpoint/sample.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/io/zip.h"

#include <stdlib.h>

ModelSpec sample_transformer(void)
{
    return (ModelSpec){
        .encoder_type = ENCODER_TRANSFORMER,
        .decoder_type = DECODER_TRANSFORMER,
        .layers = {1, 1},
        .embedding_size = {4, 4},
        .hidden_size = 4,
        .position_encoding = true,
        .dropout = {2, {0.3, 0.1}, {0, 500}},
        .attention_dropout = {3, {0.2, 0.1, 0}, {0, 70, 900}},
        .heads = 2,
        .feed_forward_size = 6,
        .attention_bias = true,
        .feed_forward_bias = true,
        .norm_epsilon = 1e-6,
    };
}

ModelSpec sample_lstm(void)
{
    return (ModelSpec){
        .encoder_type = ENCODER_BRNN,
        .layers = {1, 1},
        .embedding_size = {3, 3},
        .hidden_size = 4,
        .dropout = {1, {0.25}},
        .input_feed = true,
    };
}

static Vocab *make_vocab(bool with_extra_word)
{
    static const char *const tokens[] = {UNK_TOKEN, PAD_TOKEN, BOS_TOKEN, EOS_TOKEN, "straße", "'\"\\", "мир"};
    Vocab *vocab = vocab_create();
    for (size_t i = 0; i < COUNT_OF(tokens) - !with_extra_word; i++)
        vocab_add(vocab, span_of(tokens[i]));
    return vocab;
}

static Codec *make_codec(bool shared)
{
    Error err;
    Codec *codec = codec_create(make_vocab(shared), make_vocab(true), &err);
    expect_ok(codec && codec_set_rules(codec, SOURCE, &(TextRules){.fold_case = true, .truncation = 9}, &err), &err);
    return codec;
}

void sample_init(Sample *sample, const ModelSpec *model, uint64_t seed)
{
    *sample = (Sample){
        .seed = seed,
        .codec = make_codec(model->share_embeddings),
        .validations = {{100, 41.25, 38.5}, {200, 15.125, 51, .has_bleu = true, .bleu = 23.75}},
    };
    Error err;
    expect_ok(sample->network = model_create(model, sample->codec, &err), &err);
    const Parameters *set = &sample->network->parameters;
    for (int i = 0; i < set->tensor_count; i++)
        if (!set->tensors[i].parameter)
            set->tensors[i].shape[0] = 5; /* keeps the files small */
    sample->header = (ModelHeader){
        .spec = *model,
        .optimizer = {OPTIMIZER_ADAM, 2, 5, 0.9, 0.998, DECAY_NOAM, 0.5, 8000, -1, 10000},
        .codec = sample->codec,
        .tensors = set->tensors,
        .tensor_count = set->tensor_count,
        .has_part = {true, true, true, true},
        .has_training_state = true,
        .step = 5000000000,
        .moment_steps = 123,
        .run = {UINT64_MAX,
                1ULL << 63,
                77,
                seed,
                42,
                {"\0\1\xff", 3},
                1024,
                sample->validations,
                2,
                true,
                SAVED_BY_SIGNAL,
                {{0, UINT64_MAX}, {4000000000, 9}},
                2},
    };
}

void sample_free(Sample *sample)
{
    model_free(sample->network);
    codec_free(sample->codec);
}

void sample_start_with_eos(Sample *sample)
{
    const int32_t end = codec_special_ids(sample->codec, TARGET).end;
    codec_set_template(sample->codec, TARGET, (Template){end, end});
}

float sample_value(const Sample *sample, TensorPart part, const char *name, size_t element)
{
    const TensorInfo *info = &sample->header.tensors[parameters_find(&sample->network->parameters, span_of(name))];
    if (info->parameter && !info->parameter->trainable && part != PART_WEIGHTS)
        return part == PART_RAW_WEIGHTS ? sample_value(sample, PART_WEIGHTS, name, element) : 0;
    const char *owner = info->tied_to < 0 ? name : sample->header.tensors[info->tied_to].name;
    uint64_t key = span_hash(span_of(owner), random_derive(sample->seed, part));
    return (float)(random_derive(key, element) >> 56) / 16 - 8;
}

static bool fill(void *context, TensorPart part, const TensorInfo *info, float *values, Error *err)
{
    (void)err;
    const Sample *sample = context;
    assert_true(info->tied_to == -1 && (part == PART_WEIGHTS || info->parameter->trainable));
    for (size_t i = 0; i < tensor_info_size(info); i++)
        values[i] = sample_value(sample, part, info->name, i);
    return true;
}

const char *sample_write(Sample *sample, const char *name)
{
    Error err;
    const char *path = scratch_path(name);
    expect_ok(checkpoint_write(path, &sample->header, fill, sample, &err), &err);
    return path;
}

ModelFile *open_or_fail(const char *path)
{
    Error err;
    ModelFile *checkpoint = checkpoint_open(path, &err);
    expect_ok(checkpoint, &err);
    return checkpoint;
}

void expect_part(ModelFile *checkpoint, const Sample *sample, TensorPart part)
{
    const ModelHeader *header = &checkpoint->header;
    assert_true(header->has_part[part]);
    assert_int_equal(header->tensor_count, sample->header.tensor_count);
    for (int i = 0; i < header->tensor_count; i++) {
        const TensorInfo *info = &header->tensors[i];
        if (!info->parameter && part != PART_WEIGHTS)
            continue;
        Error err;
        float *values = mem_alloc(tensor_info_size(info), sizeof *values);
        assert_string_equal(info->name, sample->header.tensors[i].name);
        expect_ok(model_file_read(checkpoint, part, checkpoint->header.tensors[i].name, values, &err), &err);
        for (size_t k = 0; k < tensor_info_size(info); k++)
            expect(values[k] == sample_value(sample, part, info->name, k), "%s[%zu], part %d", info->name, k, part);
        free(values);
    }
}

#define expect_same(member) expect(a->member == b->member, "%s differs", #member)

static void expect_stages(const Stages *a, const Stages *b)
{
    expect_same(count);
    for (int i = 0; i < a->count; i++) {
        expect_same(values[i]);
        expect_same(after_step[i]);
    }
}

static void expect_model(const ModelSpec *a, const ModelSpec *b)
{
    expect_same(encoder_type);
    expect_same(decoder_type);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        expect_same(layers[side]);
        expect_same(embedding_size[side]);
    }
    expect_same(hidden_size);
    expect_same(position_encoding);
    expect_same(position_type);
    expect_same(share_embeddings);
    expect_same(share_decoder_embeddings);
    expect_stages(&a->dropout, &b->dropout);
    expect_stages(&a->attention_dropout, &b->attention_dropout);
    expect_same(heads);
    expect_same(feed_forward_size);
    expect_same(activation);
    expect_same(attention_bias);
    expect_same(feed_forward_bias);
    expect_same(norm_epsilon);
    expect_same(global_attention);
    expect_same(input_feed);
    expect_same(post_norm);
    expect_same(unscaled_embeddings);
    expect_same(no_activation_dropout);
    expect_same(frozen_start_embedding);
}

static void expect_optimizer(const OptimizerConfig *a, const OptimizerConfig *b)
{
    expect_same(type);
    expect_same(learning_rate);
    expect_same(max_grad_norm);
    expect_same(adam_beta1);
    expect_same(adam_beta2);
    expect_same(decay_method);
    expect_same(learning_rate_decay);
    expect_same(warmup_steps);
    expect_same(start_decay_steps);
    expect_same(decay_steps);
}

static void expect_run(const RunRecord *a, const RunRecord *b)
{
    expect_same(id);
    expect_same(parent_id);
    expect_same(parent_step);
    expect_same(seed);
    expect_same(data_hash);
    assert_true(span_equal(a->data_position, b->data_position));
    expect_same(loss_scale);
    expect_same(validation_count);
    for (int i = 0; i < a->validation_count; i++) {
        expect_same(validations[i].step);
        expect_same(validations[i].perplexity);
        expect_same(validations[i].accuracy);
        expect_same(validations[i].has_bleu);
        expect_same(validations[i].bleu);
    }
    expect_same(validation_pending);
    expect_same(reason);
    expect_same(segment_count);
    for (int i = 0; i < a->segment_count; i++) {
        expect_same(segments[i].after_step);
        expect_same(segments[i].branch);
    }
}

void expect_sample(const char *path, const Sample *sample)
{
    Error err;
    ModelFile *checkpoint = open_or_fail(path);
    const ModelHeader *a = &checkpoint->header, *b = &sample->header;
    expect_model(&a->spec, &b->spec);
    expect_same(pretrained);
    expect_optimizer(&a->optimizer, &b->optimizer);
    expect_run(&a->run, &b->run);
    expect_same(has_training_state);
    expect_same(step);
    expect_same(moment_steps);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        assert_true(vocab_equal(codec_vocab(a->codec, side), codec_vocab(b->codec, side)));
        assert_int_equal(codec_template(a->codec, side).before, codec_template(b->codec, side).before);
        assert_int_equal(codec_template(a->codec, side).after, codec_template(b->codec, side).after);
        assert_int_equal(codec_rules(a->codec, side).fold_case, side == SOURCE);
    }
    for (TensorPart part = 0; part < PART_COUNT; part++) {
        expect_same(has_part[part]);
        if (a->has_part[part])
            expect_part(checkpoint, sample, part);
    }
    expect_ok(checkpoint_verify(checkpoint, &err), &err);
    model_file_close(checkpoint);
}

static void read_entry(const ZipReader *zip, int32_t index, Buffer *bytes)
{
    Error err;
    expect_ok(zip_read(zip, index, buffer_extend(bytes, zip->entries[index].size), &err), &err);
}

void read_pickle(const char *path, Buffer *pickle)
{
    Error err;
    InputFile file;
    ZipReader zip;
    expect_ok(input_open(&file, path, &err) && zip_open(&zip, &file, &err), &err);
    read_entry(&zip, 0, pickle);
    zip_close(&zip);
    input_close(&file);
}

void copy_with_pickle(const char *from, const char *to, Span pickle)
{
    Error err;
    InputFile file;
    ZipReader zip;
    expect_ok(input_open(&file, from, &err) && zip_open(&zip, &file, &err), &err);
    ZipWriter writer = {output_open(to, &err)};
    expect_ok(writer.file, &err);
    for (int32_t i = 0; i < zip.count; i++) {
        Buffer bytes = {0}, name = {0};
        read_entry(&zip, i, &bytes);
        buffer_append(&name, zip.entries[i].name);
        expect_ok(zip_add(&writer, name.data, i == 0 ? pickle : buffer_span(&bytes), &err), &err);
        buffer_free(&bytes);
        buffer_free(&name);
    }
    expect_ok(zip_finish(&writer, &err) && output_commit(writer.file, &err), &err);
    zip_writer_free(&writer);
    zip_close(&zip);
    input_close(&file);
}
