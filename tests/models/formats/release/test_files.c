#include "core/io/file.h"
#include "models/formats/release/format.h"
#include "models/formats/release/release.h"
#include "tests/models/formats/checkpoint/sample.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

static Device *device;

static Buffer release_bytes(const char *checkpoint_file)
{
    Error err;
    Buffer bytes = {0};
    ModelFile *checkpoint = open_or_fail(checkpoint_file);
    expect_ok(release_write(checkpoint, scratch_path("m.ferry"), &err), &err);
    model_file_close(checkpoint);
    expect_ok(file_read_whole(scratch_path("m.ferry"), INT_MAX, &bytes, &err), &err);
    return bytes;
}

static Buffer sample_bytes(void)
{
    Sample sample;
    const ModelSpec config = sample_lstm();
    sample_init(&sample, &config, 1);
    const Buffer bytes = release_bytes(sample_write(&sample, "m.pt"));
    sample_free(&sample);
    return bytes;
}

static bool loads(Span bytes, Error *err)
{
    static const char *path;
    path = path ? path : scratch_path("trial.ferry");
    FILE *file = fopen(path, "wb");
    expect(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0, "cannot write %s", path);
    ModelFile *release = model_file_open_as(&release_format, path, err);
    Model *model = release ? model_file_load(release, device, TYPE_INT8, err) : NULL;
    const bool ok = model != NULL;
    model_free(model);
    model_file_close(release);
    expect(ok || strstr(err->message, path), "\"%s\" lacks the file", err->message);
    return ok;
}

static void expect_values(const Parameters *set, const Sample *sample)
{
    for (int i = 0; i < set->tensor_count; i++) {
        const TensorInfo *info = &set->tensors[i];
        for (int r = 0; info->parameter && info->tied_to < 0 && r < info->shape[0]; r++) {
            const Parameter *parameter = info->parameter;
            float row[16] = {0};
            REQUIRE(parameter->columns <= (int)COUNT_OF(row));
            if (info->rank > 1)
                int8_read_row(parameter->weights.data, parameter->columns, info->first_row + r, row);
            else
                row[0] = parameter->values[info->first_row + r];
            /* Half a step, in a row whose pairs reach 16. */
            for (int c = 0; c < parameter->columns; c++)
                expect_near(row[c], sample_value(sample, PART_WEIGHTS, info->name, (size_t)r * parameter->columns + c),
                            info->rank > 1 ? 8.001 / INT8_LIMIT : 0);
        }
    }
}

static void a_release_holds_the_model_and_its_text_rules(void **state)
{
    (void)state;
    ModelSpec configs[] = {sample_transformer(), sample_transformer(), sample_lstm()};
    configs[1].attention_bias = false;
    configs[1].share_embeddings = configs[1].share_decoder_embeddings = true;
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        Error err;
        Sample sample;
        sample_init(&sample, &configs[i], i);
        if (i == 1)
            sample_start_with_eos(&sample);
        codec_add_training_stats(sample.codec, SOURCE, (TrainingStats){7, span_of("seen words ")});
        Buffer bytes = release_bytes(sample_write(&sample, "m.pt")), before = {0}, after = {0};
        ModelFile *release = model_file_open_as(&release_format, scratch_path("m.ferry"), &err);
        expect_ok(release, &err);
        float bias[16];
        expect_ok(model_file_read(release, PART_WEIGHTS, "generator.bias", bias, &err), &err);
        expect_near(bias[1], sample_value(&sample, PART_WEIGHTS, "generator.bias", 1), 0);
        Model *model = model_file_load(release, device, TYPE_INT8, &err);
        expect_ok(model, &err);

        ModelFile *checkpoint = open_or_fail(scratch_path("m.pt"));
        assert_null(model_header_difference(&release->header, &checkpoint->header, true));
        assert_int_equal(model->templates[TARGET].before, codec_template(sample.codec, TARGET).before);
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            assert_true(vocab_equal(codec_vocab(release->header.codec, side), codec_vocab(sample.codec, side)));
        codec_save_extras(sample.codec, &before);
        codec_save_extras(release->header.codec, &after);
        assert_true(span_equal(buffer_span(&before), buffer_span(&after)));
        model_file_close(release); /* the model keeps the mapping */
        expect_values(&model->parameters, &sample);

        model_file_close(checkpoint);
        model_free(model);
        sample_free(&sample);
        buffer_free(&bytes);
        buffer_free(&before);
        buffer_free(&after);
    }
}

static void any_damage_is_refused(void **state)
{
    (void)state;
    Error err;
    Buffer bytes = sample_bytes();
    expect_ok(loads(buffer_span(&bytes), &err), &err);
    for (size_t at = 0; at < bytes.size; at += at < 2 * PREAMBLE_BYTES || at + 64 > bytes.size ? 1 : 61) {
        const char *message = at < MAGIC_BYTES ? "is not a release" : "is damaged";
        expect_error(loads((Span){bytes.data, at}, &err), &err, message);
        bytes.data[at] ^= 1;
        expect_error(loads(buffer_span(&bytes), &err), &err, message);
        bytes.data[at] ^= 1;
    }
    buffer_append_byte(&bytes, 0);
    expect_error(loads(buffer_span(&bytes), &err), &err, "past its end");
    buffer_free(&bytes);
}

/* With `start` in place of the header's version, and the right checksum. */
static bool loads_with(Span original, Span start, Error *err)
{
    const size_t size = cursor_uint(&(Cursor){{original.data + MAGIC_BYTES, 8}}, 8), new_size = size - 1 + start.size;
    Buffer file = {0}, header = {0};
    buffer_append(&header, start);
    buffer_append(&header, (Span){original.data + PREAMBLE_BYTES + 1, size - 1});
    while ((PREAMBLE_BYTES + header.size) % RELEASE_ALIGNMENT)
        buffer_append_byte(&header, 0);
    buffer_append(&file, span_of(RELEASE_MAGIC));
    buffer_append_uint(&file, new_size, 8);
    buffer_append_uint(&file, checksum_more(0, buffer_span(&header)), 4);
    buffer_append(&file, buffer_span(&header));
    const size_t weights = ROUND_UP(PREAMBLE_BYTES + size, RELEASE_ALIGNMENT);
    buffer_append(&file, (Span){original.data + weights, original.size - weights});
    const bool ok = loads(buffer_span(&file), err);
    buffer_free(&file);
    buffer_free(&header);
    return ok;
}

static void a_newer_file_is_refused_unless_its_news_is_optional(void **state)
{
    (void)state;
    Error err;
    Buffer bytes = sample_bytes();
    expect_error(loads_with(buffer_span(&bytes), span_of("\2"), &err), &err, "has version 2");
    expect_error(loads_with(buffer_span(&bytes), span_of("\1NEWS\3abc"), &err), &err, "use a newer ferry");
    expect_ok(loads_with(buffer_span(&bytes), span_of("\1news\3abc"), &err), &err);
    buffer_free(&bytes);
}

static bool give_one_nan(void *context, TensorPart part, const TensorInfo *info, float *values, Error *err)
{
    (void)part, (void)err;
    const Sample *sample = context;
    memset(values, 0, tensor_info_size(info) * sizeof *values);
    values[1] = strcmp(info->name, sample->seed ? "generator.bias" : "generator.weight") == 0 ? NAN : 0;
    return true;
}

static void a_diverged_model_is_not_released(void **state)
{
    (void)state;
    for (uint64_t in_bias = 0; in_bias < 2; in_bias++) {
        Error err;
        Sample sample;
        const ModelSpec config = sample_lstm();
        sample_init(&sample, &config, in_bias);
        expect_ok(checkpoint_write(scratch_path("nan.pt"), &sample.header, give_one_nan, &sample, &err), &err);
        ModelFile *checkpoint = open_or_fail(scratch_path("nan.pt"));
        expect_error(release_write(checkpoint, scratch_path("nan.ferry"), &err), &err, "diverged");
        assert_false(path_exists(scratch_path("nan.ferry")));
        model_file_close(checkpoint);
        sample_free(&sample);
    }
}

int main(void)
{
    Error err;
    expect_ok(device = device_open_cpu(1, &err), &err);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_release_holds_the_model_and_its_text_rules),
        cmocka_unit_test(any_damage_is_refused),
        cmocka_unit_test(a_newer_file_is_refused_unless_its_news_is_optional),
        cmocka_unit_test(a_diverged_model_is_not_released),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(device);
    return failures;
}
