#include "tests/models/formats/checkpoint/sample.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/io/file.h"
#include "models/formats/checkpoint/average.h"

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
    model.start_with_eos = random_below(random, 2);
    if (transformer) {
        model.layers[TARGET] = 1 + (int)random_below(random, 3);
        model.activation = (int)random_below(random, 2);
        model.attention_bias = random_below(random, 2);
        model.feed_forward_bias = random_below(random, 2);
    } else {
        model.embedding_size[SOURCE] = model.share_embeddings ? 4 : 6;
        model.embedding_size[TARGET] = 4;
        model.encoder_type = random_below(random, 2) ? ENCODER_RNN : ENCODER_BRNN;
        model.global_attention = (int)random_below(random, 2);
        model.input_feed = random_below(random, 2);
    }
    return model;
}

static void drop_training_state(CheckpointHeader *header)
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
        CheckpointHeader *header = &sample.header;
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

static void the_order_of_the_tensors_does_not_matter(void **state)
{
    (void)state;
    ModelSpec model = sample_transformer();
    Sample sample;
    sample_init(&sample, &model, 2);
    Checkpoint *ordered = open_or_fail(sample_write(&sample, "ordered.pt"));
    size_t size = sample.layout.count * sizeof(TensorInfo);
    TensorInfo *tensors = memcpy(mem_alloc(size, 1), sample.layout.tensors, size);
    random_shuffle(&(Random){3}, tensors, sample.layout.count, sizeof *tensors);
    sample.header.tensors = tensors;
    Checkpoint *shuffled = open_or_fail(sample_write(&sample, "shuffled.pt"));
    assert_int_equal(checkpoint_identity(ordered), checkpoint_identity(shuffled));

    sample.seed++;
    Checkpoint *other = open_or_fail(sample_write(&sample, "other.pt"));
    assert_int_not_equal(checkpoint_identity(ordered), checkpoint_identity(other));
    checkpoint_close(ordered);
    checkpoint_close(shuffled);
    checkpoint_close(other);
    free(tensors);
    sample_free(&sample);
}

static bool give_up(void *context, TensorPart part, int index, float *values, Error *err)
{
    (void)context, (void)index, (void)values;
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
    CheckpointHeader incomplete = sample.header;
    incomplete.tensor_count--;
    expect_error(checkpoint_write(path, &incomplete, give_up, NULL, &err), &err, "lacks the tensor generator.bias");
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
    Checkpoint *mean = open_or_fail(output);
    const CheckpointHeader *header = checkpoint_header(mean);
    assert_false(header->has_training_state);
    for (int i = 0; i < header->tensor_count; i++) {
        const TensorInfo *info = &header->tensors[i];
        float values[64];
        expect_ok(checkpoint_read(mean, PART_WEIGHTS, i, values, &err), &err);
        for (size_t j = 0; j < tensor_info_size(info); j++) {
            double sum = 0;
            for (int k = 0; k < 3; k++)
                sum += sample_value(&samples[info->constant ? 0 : k], PART_WEIGHTS, info->name, j);
            expect_near(values[j], sum / 3, 1e-6);
        }
    }
    checkpoint_close(mean);

    samples[2].header.model.norm_epsilon = 1e-5;
    sample_write(&samples[2], "c.pt");
    expect_error(checkpoint_average(paths, 3, scratch_path("none.pt"), &err), &err, "its -norm_eps is not that of");
    samples[2].header.model.heads = 4;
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
        cmocka_unit_test(version_1_stays_readable),
        cmocka_unit_test(the_order_of_the_tensors_does_not_matter),
        cmocka_unit_test(a_failed_write_leaves_the_older_file),
        cmocka_unit_test(the_average_is_the_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
