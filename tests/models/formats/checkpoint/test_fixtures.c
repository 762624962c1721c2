/* Checkpoints that OpenNMT-py 1.2.0 wrote. The expected sums were taken with torch.load. */
#include "tests/models/formats/checkpoint/sample.h"

#include "core/base/memory.h"
#include "models/formats/checkpoint/reader.h"

#include <math.h>
#include <stdlib.h>

/* Each value is weighted by its parameter's position in the file and its own, so that any change of order shows. */
static void expect_weighted_sum(ModelFile *checkpoint, TensorPart part, double expected)
{
    const ModelHeader *header = &checkpoint->header;
    double sum = 0, position = 0;
    for (int n = 0; n < header->tensor_count; n++) {
        const int i = ((Checkpoint *)checkpoint)->file_order[n];
        if (!header->tensors[i].parameter)
            continue;
        Error err;
        size_t size = tensor_info_size(&header->tensors[i]);
        float *values = mem_alloc(size, sizeof *values);
        expect_ok(model_file_read(checkpoint, part, checkpoint->header.tensors[i].name, values, &err), &err);
        position++;
        for (size_t k = 0; k < size; k++)
            sum += position * (double)(k % 7 + 1) * values[k];
        free(values);
    }
    expect_near(sum, expected, 1e-8 * fabs(expected));
}

static void expect_common(const ModelHeader *header, int64_t step)
{
    assert_true(header->has_training_state && !header->has_part[PART_RAW_WEIGHTS] && header->run.id == 0);
    assert_int_equal(header->step, step);
    assert_int_equal(header->moment_steps, step);
    assert_int_equal(header->optimizer.type, OPTIMIZER_ADAM);
    assert_int_equal(header->spec.hidden_size, 64);
    assert_int_equal(vocab_size(codec_vocab(header->codec, SOURCE)), 1502);
    assert_int_equal(vocab_find(codec_vocab(header->codec, TARGET), span_of("vielleicht")), 1503);
}

static void the_transformer_opens_from_the_legacy_container(void **state)
{
    (void)state;
    ModelFile *checkpoint = open_or_fail(shared_path("fixtures/transformer.pt"));
    const ModelHeader *header = &checkpoint->header;
    const ModelSpec *model = &header->spec;
    expect_common(header, 2000);
    assert_true(model->decoder_type == DECODER_TRANSFORMER && model->heads == 4 && model->feed_forward_size == 128);
    assert_true(model->position_encoding && model->attention_bias && model->feed_forward_bias);
    assert_true(header->optimizer.decay_method == DECAY_NOAM && header->optimizer.warmup_steps == 400);
    assert_int_equal(header->tensor_count, 94);
    expect_weighted_sum(checkpoint, PART_WEIGHTS, 2.0920865261e+04);
    expect_weighted_sum(checkpoint, PART_FIRST_MOMENT, 1.8746132360e+01);
    expect_weighted_sum(checkpoint, PART_SECOND_MOMENT, 5.2480941242e+01);
    model_file_close(checkpoint);
}

static void the_lstm_opens_from_the_zip_container(void **state)
{
    (void)state;
    ModelFile *checkpoint = open_or_fail(shared_path("fixtures/lstm.pt"));
    const ModelHeader *header = &checkpoint->header;
    const ModelSpec *model = &header->spec;
    expect_common(header, 2500);
    assert_true(model->encoder_type == ENCODER_BRNN && model->input_feed && model->embedding_size[TARGET] == 48);
    assert_true(header->optimizer.learning_rate == 0.005 && header->optimizer.max_grad_norm == 5);
    assert_int_equal(header->tensor_count, 30);
    expect_weighted_sum(checkpoint, PART_WEIGHTS, 5.9064418966e+04);
    expect_weighted_sum(checkpoint, PART_FIRST_MOMENT, 2.8947743825e+01);
    expect_weighted_sum(checkpoint, PART_SECOND_MOMENT, 2.0409689063e+03);
    model_file_close(checkpoint);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_transformer_opens_from_the_legacy_container),
        cmocka_unit_test(the_lstm_opens_from_the_zip_container),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
