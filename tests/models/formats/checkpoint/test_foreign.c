#include "tests/models/formats/checkpoint/foreign.h"

#include "core/base/memory.h"
#include "models/formats/torch/pickle_writer.h"

#include <unistd.h>

static void the_oldest_form_opens(void **state)
{
    (void)state;
    Error err;
    ModelSpec model = sample_transformer();
    Sample sample;
    sample_init(&sample, &model, 1);
    Buffer file = {0};
    foreign_legacy(&sample, &file);
    ModelFile *checkpoint = open_or_fail(scratch_file("legacy.pt", buffer_span(&file)));
    expect_part(checkpoint, &sample, PART_WEIGHTS);
    assert_int_equal(checkpoint->header.step, 7);
    assert_int_equal(checkpoint->header.moment_steps, 6);
    float values[64];
    expect_ok(model_file_read(checkpoint, PART_SECOND_MOMENT, "generator.bias", values, &err), &err);
    assert_true(values[3] != 0 && values[3] == sample_value(&sample, PART_WEIGHTS, "generator.bias", 3));
    expect_ok(model_file_read(checkpoint, PART_FIRST_MOMENT, checkpoint->header.tensors[0].name, values, &err), &err);
    assert_true(values[3] == 0);
    model_file_close(checkpoint);
    buffer_free(&file);
    sample_free(&sample);
}

/* Opens the oldest form with `entry` added to its dict, and with tensors as PyTorch 0.3 pickled them if `old_tensors`.
 */
static ModelFile *open_older(Span entry, bool old_tensors, Error *err)
{
    ModelSpec model = sample_lstm();
    Sample sample;
    sample_init(&sample, &model, 1);
    Buffer file = {0}, older = {0};
    foreign_legacy(&sample, &file);
    Span rest = buffer_span(&file);
    for (const char *suffix; old_tensors && (suffix = memmem(rest.data, rest.size, "_v2\n", 4));) {
        buffer_append(&older, (Span){rest.data, suffix - rest.data});
        rest = (Span){suffix + 3, rest.data + rest.size - suffix - 3};
    }
    const char *end = memmem(rest.data, rest.size, "u.]", 3);
    buffer_append(&older, (Span){rest.data, end - rest.data});
    buffer_append(&older, entry);
    buffer_append(&older, (Span){end, rest.data + rest.size - end});
    const char *path = scratch_file("older.pt", buffer_span(&older));
    buffer_free(&file);
    buffer_free(&older);
    sample_free(&sample);
    return checkpoint_open(path, err);
}

static void what_predates_1_0_opens_or_is_named(void **state)
{
    (void)state;
    Error err;
    expect_error(open_older(span_of(""), true, &err), &err, "older.pt: is a checkpoint from before OpenNMT-py 1.0");
    /* The optimiser as an object that holds a module, whose class's source is saved as a persistent id. */
    const Span optimizer =
        span_of("U\5optimconmt.Optim\nOptim\n)\x81}U\5model(U\6modulectorch.nn\nLinear\nU\1fU\1stQsb");
    ModelFile *checkpoint = open_older(optimizer, false, &err);
    expect_ok(checkpoint, &err);
    expect_error(model_file_check_resumable(checkpoint, &err), &err, "older than OpenNMT-py 1.0");
    model_file_close(checkpoint);
}

static void safetensors_open_whole_or_in_shards(void **state)
{
    (void)state;
    Error err;
    ModelSpec model = sample_transformer();
    model.share_embeddings = true;
    model.attention_bias = false;
    Sample sample;
    sample_init(&sample, &model, 2);
    sample.header.spec.attention_bias = true; /* the tensors know better */
    for (int shards = 1; shards <= 3; shards += 2) {
        ModelFile *checkpoint = open_or_fail(foreign_safetensors(&sample, shards == 1 ? "a[1]" : "b*", shards));
        assert_false(checkpoint->header.spec.attention_bias);
        expect_part(checkpoint, &sample, PART_WEIGHTS);
        model_file_close(checkpoint);
    }
    assert_int_equal(unlink(scratch_path("a[1].safetensors")), 0);
    expect_error(checkpoint_open(scratch_path("a[1].pt"), &err), &err, "a[1].safetensors is missing");
    assert_int_equal(unlink(scratch_path("b*.01.safetensors")), 0);
    expect_error(checkpoint_open(scratch_path("b*.pt"), &err), &err, "lacks the tensor");
    sample_free(&sample);
}

/* The value is `text` or, without that, `number`. */
typedef struct Change {
    const char *key, *text;
    int number;
    const char *message;
} Change;

/* Opens a sample that has one more entry, just before the key `before`. Of equal keys the later one counts. */
static ModelFile *open_changed(ModelSpec model, const char *before, const Change *change, Error *err)
{
    Sample sample;
    sample_init(&sample, &model, 3);
    const char *path = sample_write(&sample, "changed.pt");
    Buffer pickle = {0}, key = {0}, changed = {0};
    read_pickle(path, &pickle);
    put_string(&key, before);
    const char *place = memmem(pickle.data, pickle.size, key.data, key.size);
    expect(place, "there is no key %s", before);
    buffer_append(&changed, (Span){pickle.data, place - pickle.data});
    if (change->text)
        put_string_entry(&changed, change->key, change->text);
    else
        put_int_entry(&changed, change->key, change->number);
    buffer_append(&changed, (Span){place, pickle.data + pickle.size - place});
    copy_with_pickle(path, path, buffer_span(&changed));
    buffer_free(&pickle);
    buffer_free(&key);
    buffer_free(&changed);
    sample_free(&sample);
    return checkpoint_open(path, err);
}

static const char last_option[] = "tensorboard_log_dir";

static void expect_refusals(ModelSpec model, const char *before, const Change *changes)
{
    for (; changes->key; changes++) {
        Error err;
        expect_error(open_changed(model, before, changes, &err), &err, changes->message);
        assert_non_null(strstr(err.message, "changed.pt: "));
        assert_int_equal(err.kind, ERROR_FAILED);
    }
}

static void unsupported_variants_are_refused_by_name(void **state)
{
    (void)state;
    static const Change lstm[] = {
        {"rnn_type", "GRU", 0, "-rnn_type GRU"},
        {"rnn_type", "SRU", 0, "-rnn_type SRU"},
        {"global_attention", "mlp", 0, "-global_attention mlp"},
        {"global_attention_function", "sparsemax", 0, "-global_attention_function sparsemax"},
        {"bridge", NULL, 1, "-bridge"},
        {"context_gate", "both", 0, "-context_gate both"},
        {"copy_attn", NULL, 1, "-copy_attn"},
        {"coverage_attn", NULL, 1, "-coverage_attn"},
        {"encoder_type", "cnn", 0, "-encoder_type cnn"},
        {"encoder_type", "transformer", 0, "on one side only"},
        {"model_type", "audio", 0, "-model_type audio"},
        {"n_src_feats", NULL, 2, "-n_src_feats 2"},
        {"hidden_size", NULL, 6, "call for floats of [12, 3]"},
        {"hidden_size", NULL, 1 << 30, "-rnn_size"},
        {"hidden_size", "wide", 0, "-hidden_size wide"},
        {"share_embeddings", NULL, 1, "two different vocabularies"},
        {"global_attention", "dot", 0, "has a tensor decoder.attn.linear_in.weight"},
        {0},
    };
    static const Change transformer[] = {
        {"max_relative_positions", NULL, -1, "-max_relative_positions -1"},
        {"self_attn_type", "average", 0, "-self_attn_type average"},
        {"layer_norm", "rms", 0, "-layer_norm rms"},
        {"pos_ffn_activation_fn", "silu", 0, "-pos_ffn_activation_fn silu"},
        {"parallel_residual", NULL, 1, "-parallel_residual"},
        {"model_task", "lm", 0, "-model_task lm"},
        {"decoder_type", "ferry_transformer_99", 0, "-decoder_type ferry_transformer_99"},
        {"heads", NULL, 3, "-heads 3 does not divide"},
        {"layers", NULL, 2, "lacks the tensor encoder.transformer.1."},
        {0},
    };
    expect_refusals(sample_lstm(), last_option, lstm);
    expect_refusals(sample_transformer(), last_option, transformer);
    expect_refusals(sample_lstm(), "data_task", (Change[]){{"src_feats", NULL, 1, "word features"}, {0}});
    expect_refusals(sample_lstm(), "codec", (Change[]){{"version", NULL, 2, "of version 2, and this ferry"}, {0}});
}

static void what_has_no_effect_is_passed_over(void **state)
{
    (void)state;
    Error err;
    ModelFile *checkpoint = open_changed(sample_lstm(), "codec", &(Change){"a_later_section", "x"}, &err);
    expect_ok(checkpoint && model_file_check_resumable(checkpoint, &err), &err);
    model_file_close(checkpoint);
    checkpoint = open_changed(sample_transformer(), last_option, &(Change){"global_attention", "mlp"}, &err);
    expect_ok(checkpoint, &err);
    model_file_close(checkpoint);
}

static void other_optimisers_translate_but_do_not_resume(void **state)
{
    (void)state;
    static const Change changes[] = {
        {"optim", "adagrad", 0, "-optim adagrad"},
        {"fix_word_vecs_enc", NULL, 1, "-fix_word_vecs_enc"},
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        Error err;
        ModelFile *checkpoint = open_changed(sample_lstm(), last_option, &changes[i], &err);
        expect_ok(checkpoint, &err);
        assert_false(checkpoint->header.has_training_state);
        expect_error(model_file_check_resumable(checkpoint, &err), &err, changes[i].message);
        model_file_close(checkpoint);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_form_opens),
        cmocka_unit_test(what_predates_1_0_opens_or_is_named),
        cmocka_unit_test(safetensors_open_whole_or_in_shards),
        cmocka_unit_test(unsupported_variants_are_refused_by_name),
        cmocka_unit_test(what_has_no_effect_is_passed_over),
        cmocka_unit_test(other_optimisers_translate_but_do_not_resume),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
