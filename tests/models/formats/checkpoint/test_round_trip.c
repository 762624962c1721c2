#include "tests/models/formats/checkpoint/sample.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/io/file.h"
#include "models/formats/average.h"
#include "models/formats/torch/pickle_writer.h"

#include <stdlib.h>

static ModelSpec random_model(Random *random)
{
    bool transformer = random_below(random, 2);
    ModelSpec model = transformer ? sample_transformer() : sample_lstm();
    model.layers[SOURCE] = model.layers[TARGET] = 1 + (int)random_below(random, 3);
    model.position_encoding = random_below(random, 2);
    model.position_type = (int)random_below(random, 2);
    model.share_embeddings = random_below(random, 2);
    model.share_decoder_embeddings = random_below(random, 2);
    if (transformer) {
        model.layers[TARGET] = 1 + (int)random_below(random, 3);
        model.activation = (int)random_below(random, 2);
        model.attention_bias = random_below(random, 2);
        model.feed_forward_bias = random_below(random, 2);
        model.post_norm = random_below(random, 2);
        model.unscaled_embeddings = random_below(random, 2);
        model.no_activation_dropout = random_below(random, 2);
        model.frozen_start_embedding = random_below(random, 2);
    } else {
        model.embedding_size[SOURCE] = model.share_embeddings ? 4 : 6;
        model.embedding_size[TARGET] = 4;
        model.encoder_type = random_below(random, 2) ? ENCODER_RNN : ENCODER_BRNN;
        model.global_attention = (int)random_below(random, 2);
        model.input_feed = random_below(random, 2);
    }
    return model;
}

static void drop_training_state(ModelHeader *header)
{
    header->has_training_state = false;
    header->has_part[PART_RAW_WEIGHTS] = header->has_part[PART_FIRST_MOMENT] = header->has_part[PART_SECOND_MOMENT] = 0;
    header->step = header->moment_steps = 0;
    header->run = (RunRecord){0};
}

static void every_variant_comes_back(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        Random random = {seed};
        ModelSpec model = random_model(&random);
        Sample sample;
        sample_init(&sample, &model, seed);
        ModelHeader *header = &sample.header;
        if (random_below(&random, 2))
            sample_start_with_eos(&sample);
        header->pretrained = model.decoder_type == DECODER_TRANSFORMER && random_below(&random, 2);
        for (Component component = 0; component < COMPONENT_OUTPUT; component++)
            if (random_below(&random, 4) == 0)
                parameters_freeze(&sample.network->parameters, component);
        header->has_part[PART_RAW_WEIGHTS] = random_below(&random, 2);
        header->run.reason = (int)(seed % (SAVED_BY_SCORE + 1));
        header->optimizer.decay_method = (int)random_below(&random, 4);
        if (random_below(&random, 3) == 0) {
            header->optimizer.type = OPTIMIZER_SGD;
            header->optimizer.start_decay_steps = 50000;
            header->has_part[PART_FIRST_MOMENT] = header->has_part[PART_SECOND_MOMENT] = false;
            header->moment_steps = 0;
        }
        const char *path = sample_write(&sample, "variant.pt");
        expect_sample(path, &sample);

        Error err;
        expect_ok(checkpoint_average(&path, 1, path, &err), &err);
        drop_training_state(header);
        expect_sample(path, &sample);
        sample_free(&sample);
    }
}

static void expect_type(const ModelSpec *spec, bool pretrained, const char *type)
{
    Sample sample;
    sample_init(&sample, spec, 1);
    sample.header.pretrained = pretrained;
    Buffer pickle = {0}, entry = {0};
    read_pickle(sample_write(&sample, "typed.pt"), &pickle);
    put_string_entry(&entry, "decoder_type", type);
    expect(memmem(pickle.data, pickle.size, entry.data, entry.size), "the type is not %s", type);
    buffer_free(&pickle);
    buffer_free(&entry);
    sample_free(&sample);
}

/* OpenNMT-py knows the first type, and release 0.1.0 the second too. */
static void a_file_has_the_oldest_type_that_can_hold_its_model(void **state)
{
    (void)state;
    ModelSpec spec = sample_transformer();
    expect_type(&spec, false, "transformer");
    spec.activation = FEED_FORWARD_SILU;
    expect_type(&spec, false, "ferry_transformer");
    spec = sample_transformer();
    spec.post_norm = true;
    expect_type(&spec, false, "ferry_transformer");
    expect_type(&spec, true, "ferry_transformer_2");
    spec.no_activation_dropout = true;
    expect_type(&spec, true, "ferry_transformer");
    expect_type(&spec, false, "ferry_transformer_2");
    spec.rms_norm = true;
    expect_type(&spec, false, "ferry_transformer_3");
}

/* Never make that file again: it stands for those that users have. */
static void version_1_stays_readable(void **state)
{
    (void)state;
    ModelSpec model = sample_lstm();
    model.share_embeddings = true;
    Sample sample;
    sample_init(&sample, &model, 1);
    sample.validations[1].has_bleu = false; /* the file lacks these optional keys */
    sample.validations[1].bleu = 0;
    sample.header.run.segment_count = 0;
    expect_sample("tests/models/formats/checkpoint/version1.pt", &sample);
    sample_free(&sample);
}

static void the_identity_follows_the_contents(void **state)
{
    (void)state;
    ModelSpec model = sample_transformer();
    Sample sample;
    sample_init(&sample, &model, 2);
    ModelFile *original = open_or_fail(sample_write(&sample, "original.pt"));
    ModelFile *copy = open_or_fail(sample_write(&sample, "copy.pt"));
    assert_int_equal(original->identity, copy->identity);

    sample.seed++;
    ModelFile *other = open_or_fail(sample_write(&sample, "other.pt"));
    assert_int_not_equal(original->identity, other->identity);
    model_file_close(original);
    model_file_close(copy);
    model_file_close(other);
    sample_free(&sample);
}

static bool give_up(void *context, TensorPart part, const TensorInfo *tensor, float *values, Error *err)
{
    (void)context, (void)tensor, (void)values;
    return part == PART_WEIGHTS || fail(err, "the device is gone");
}

static void a_failed_write_leaves_the_older_file(void **state)
{
    (void)state;
    Error err;
    ModelSpec model = sample_lstm();
    Sample sample;
    sample_init(&sample, &model, 4);
    const char *path = sample_write(&sample, "older.pt");
    expect_error(checkpoint_write(path, &sample.header, give_up, NULL, &err), &err, "the device is gone");
    expect_sample(path, &sample);
    sample_free(&sample);
}

static void the_average_is_the_mean(void **state)
{
    (void)state;
    Error err;
    ModelSpec model = sample_transformer();
    model.share_embeddings = model.share_decoder_embeddings = true;
    Sample samples[3];
    const char *paths[] = {"a.pt", "b.pt", "c.pt"}, *output = scratch_path("mean.pt");
    for (int k = 0; k < 3; k++) {
        model.dropout.values[0] = model.attention_dropout.values[0] = 0.1 * k;
        sample_init(&samples[k], &model, k);
        paths[k] = sample_write(&samples[k], paths[k]);
    }
    expect_ok(checkpoint_average(paths, 3, output, &err), &err);
    ModelFile *mean = open_or_fail(output);
    const ModelHeader *header = &mean->header;
    assert_false(header->has_training_state);
    for (int i = 0; i < header->tensor_count; i++) {
        const TensorInfo *info = &header->tensors[i];
        float values[64];
        expect_ok(model_file_read(mean, PART_WEIGHTS, mean->header.tensors[i].name, values, &err), &err);
        for (size_t j = 0; j < tensor_info_size(info); j++) {
            double sum = 0;
            for (int k = 0; k < 3; k++)
                sum += sample_value(&samples[!info->parameter ? 0 : k], PART_WEIGHTS, info->name, j);
            expect_near(values[j], sum / 3, 1e-6);
        }
    }
    model_file_close(mean);

    samples[2].header.spec.norm_epsilon = 1e-5;
    sample_write(&samples[2], "c.pt");
    expect_error(checkpoint_average(paths, 3, scratch_path("none.pt"), &err), &err, "its -norm_eps is not that of");
    samples[2].header.spec.heads = 4;
    sample_write(&samples[2], "c.pt");
    expect_error(checkpoint_average(paths, 3, scratch_path("none.pt"), &err), &err, "c.pt: its -heads is not that of");
    assert_false(path_exists(scratch_path("none.pt")));
    for (int k = 0; k < 3; k++)
        sample_free(&samples[k]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_comes_back),
        cmocka_unit_test(a_file_has_the_oldest_type_that_can_hold_its_model),
        cmocka_unit_test(version_1_stays_readable),
        cmocka_unit_test(the_identity_follows_the_contents),
        cmocka_unit_test(a_failed_write_leaves_the_older_file),
        cmocka_unit_test(the_average_is_the_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
