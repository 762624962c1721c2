/* Each parameter's own storage: freezing it, and giving it a type of its own. */
#include "core/base/memory.h"
#include "tests/models/network/gradient_check.h"
#include "tests/models/network/meter.h"
#include "tests/models/network/variants.h"
#include "tests/support/support.h"

#include <stdlib.h>

static Frozen frozen_by_bits(int bits)
{
    return (Frozen){{bits & 1, bits & 2}, {bits & 4, bits & 8}};
}

static Model *prepare(Model *model, int frozen_bits, Device *device)
{
    Error err;
    const Frozen frozen = frozen_by_bits(frozen_bits);
    model_freeze(model, &frozen);
    expect_ok(model_allocate(model, device, device->training_type, true, &err) &&
                  model_initialize(model, 0.1, false, 1, &err),
              &err);
    return model;
}

static void run_loss(Pass *p, const void *model, Totals *totals)
{
    const Pairs pairs = random_pairs(1, 5, 6);
    const Batch batch = pairs_batch(&pairs);
    model_loss(p, model, &batch, 0, 0.1F, totals);
}

static double loss_and_gradient(Model *model, float **gradient)
{
    return objective_evaluate(&(Objective){"", &model->parameters, model->precision, run_loss, model}, gradient);
}

static size_t bytes_of_a_pass(const Model *model)
{
    Pass pass = pass_create(model->parameters.device, model->precision);
    pass_begin_dry_run(&pass, true);
    run_loss(&pass, model, NULL);
    const size_t bytes = pass.bytes;
    pass_free(&pass);
    return bytes;
}

static void freezing_leaves_the_other_gradients_as_they_were(void **state)
{
    (void)state;
    Device *device = meter_open();
    for (int variant = 0; variant < VARIANTS; variant++) {
        Model *whole = prepare(variant_declare(variant), 0, device);
        float *expected, *actual;
        const double loss = loss_and_gradient(whole, &expected);
        for (int bits = 1; bits < 16; bits++) {
            Model *model = prepare(variant_declare(variant), bits, device);
            const Parameters *set = &model->parameters;
            expect_near(loss_and_gradient(model, &actual), loss, 0);
            assert_true(parameters_total(set, true) < parameters_total(set, false));
            for (int i = 0; i < set->tensor_count; i++) {
                const Parameter *own = set->tensors[i].parameter, *other = whole->parameters.tensors[i].parameter;
                assert_true(!own || own->trainable == (own->gradient != NULL));
                if (own && own->trainable)
                    expect(memcmp(actual + (own->gradient - set->gradient),
                                  expected + (other->gradient - whole->parameters.gradient),
                                  sizeof(float) * own->rows * own->columns) == 0,
                           "%s, frozen %d: the gradient of %s", variant_name(variant), bits, set->tensors[i].name);
            }
            free(actual);
            model_free(model);
        }
        free(expected);
        model_free(whole);
    }
    meter_close(device);
}

/* Each stack of it spans several chunks of the blocks. */
static Model *declare_wide(void)
{
    static const char *const specials[FIRST_WORD] = {UNK_TOKEN, PAD_TOKEN, BOS_TOKEN, EOS_TOKEN};
    Vocab *vocab = vocab_create();
    for (int id = 0; id < WORDS; id++)
        vocab_add(vocab, id < FIRST_WORD ? span_of(specials[id]) : (Span){&"abcdefghijklm"[id], 1});
    ModelSpec spec = {0};
    fields_set_defaults(model_spec_fields, &spec);
    spec.encoder_type = ENCODER_TRANSFORMER;
    spec.decoder_type = DECODER_TRANSFORMER;
    spec.hidden_size = spec.embedding_size[SOURCE] = spec.embedding_size[TARGET] = 72;
    spec.feed_forward_size = 300;
    Error err;
    Codec *codec = codec_create(vocab, vocab, &err);
    Model *model = codec ? model_create(&spec, codec, &err) : NULL;
    expect_ok(model, &err);
    codec_free(codec);
    return model;
}

static void a_frozen_encoder_takes_no_room_in_the_blocks_or_on_the_tape(void **state)
{
    (void)state;
    Device *device = meter_open();
    Model *whole = prepare(declare_wide(), 0, device), *model = prepare(declare_wide(), 1 | 4, device);
    const size_t frozen = parameters_total(&model->parameters, false) - parameters_total(&model->parameters, true);
    assert_true(frozen > 4 * (size_t)SUM_CHUNK);
    assert_true(model->parameters.block_size < whole->parameters.block_size - frozen + SUM_CHUNK);
    assert_true(bytes_of_a_pass(model) < bytes_of_a_pass(whole));
    for (int i = 0; i < model->parameters.tensor_count; i++) {
        const TensorInfo *tensor = &model->parameters.tensors[i];
        assert_int_equal(tensor->parameter->weights.trainable, tensor->component > COMPONENT_ENCODER);
    }
    model_free(whole);
    model_free(model);
    meter_close(device);
}

static double squared_norm(const Parameters *set)
{
    Totals totals = {0};
    set->device->kernels->sum_squares(set->device, set->gradient, set->block_size, &totals);
    return totals.gradient_squares;
}

/* Release 0.1.0 kept the frozen gradients in the block, as zeros. Its clipped updates must continue bit for bit. */
static void the_norm_is_that_of_the_whole_gradient_with_zeros(void **state)
{
    (void)state;
    Error err;
    Device *device = device_open_cpu(1, &err);
    expect_ok(device, &err);
    Model *whole = prepare(declare_wide(), 0, device);
    for (int bits = 1; bits < 16; bits++) {
        Model *model = prepare(declare_wide(), bits, device);
        loss_and_gradient(whole, NULL);
        loss_and_gradient(model, NULL);
        for (int i = 0; i < model->parameters.tensor_count; i++) {
            const Parameter *parameter = whole->parameters.tensors[i].parameter;
            if (!model->parameters.tensors[i].parameter->trainable)
                memset(parameter->gradient, 0, sizeof(float) * parameter->rows * parameter->columns);
        }
        expect_near(squared_norm(&model->parameters), squared_norm(&whole->parameters), 0);
        model_free(model);
    }
    model_free(whole);
    device_close(device);
}

static bool give_fractions(void *context, const TensorInfo *tensor, float *values, Error *err)
{
    (void)context, (void)err;
    for (size_t i = 0; i < tensor_info_size(tensor); i++)
        values[i] = 1 / (float)(i + 1);
    return true;
}

static void one_matrix_can_stay_in_float32_among_int8(void **state)
{
    (void)state;
    enum { WIDTH = 8 };
    Error err;
    Device *device = device_open_cpu(1, &err);
    expect_ok(device, &err);
    Parameters set = {0};
    Projection projections[2] = {0};
    for (int i = 0; i < 2; i++) {
        projections[i].weight = parameters_add(&set, 1, WIDTH, USE_WEIGHTS);
        parameters_name(&set, projections[i].weight, 0, 1, 2, (Initial){0}, "%d", i);
    }
    parameters_freeze(&set, set.declaring);
    parameters_set_type(&set, TYPE_INT8);
    projections[1].weight->weights.type = TYPE_F32;
    expect_ok(parameters_allocate(&set, device, &err) && parameters_load(&set, give_fractions, NULL, &err), &err);
    assert_int_equal(set.block_size + set.frozen_size, 0);

    Pass pass = pass_create(device, TYPE_F32);
    pass_begin(&pass, false, 0);
    Tensor *x = op_zeros(&pass, 1, WIDTH, NULL);
    ((float *)x->value.data)[6] = 1;
    const float rounded = *(float *)op_linear(&pass, &projections[0], x, (Epilogue){0})->value.data;
    expect_near(*(float *)op_linear(&pass, &projections[1], x, (Epilogue){0})->value.data, 1 / 7.0F, 0);
    expect_near(rounded, 1 / 7.0F, 0.01);
    assert_true(rounded != 1 / 7.0F);
    pass_free(&pass);
    parameters_free(&set);
    device_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(freezing_leaves_the_other_gradients_as_they_were),
        cmocka_unit_test(a_frozen_encoder_takes_no_room_in_the_blocks_or_on_the_tape),
        cmocka_unit_test(the_norm_is_that_of_the_whole_gradient_with_zeros),
        cmocka_unit_test(one_matrix_can_stay_in_float32_among_int8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
