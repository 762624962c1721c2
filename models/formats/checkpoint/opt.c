#include "models/formats/checkpoint/opt.h"

#include "core/base/memory.h"
#include "models/formats/torch/pickle_writer.h"

#include <math.h>

/* Each is in the order of its enumeration, and starts with what an absent option means. */
static const char *const encoder_types[] = {"rnn", "brnn", "transformer", NULL};
static const char *const decoder_types[] = {"rnn", "transformer", NULL};
static const char *const attention_types[] = {"general", "dot", NULL};
static const char *const position_types[] = {"SinusoidalInterleaved", "SinusoidalConcat", "SinusoidalMarian",
                                             "SinusoidalMarianFp16", NULL};
static const char *const activations[] = {"relu", "gelu", "swish", NULL};
static const char *const optimizers[] = {"sgd", "adam", NULL};
static const char *const decay_methods[] = {"none", "noam", "noamwd", "rsqrt", NULL};
static const char *const length_penalties[] = {"none", "wu", "avg", NULL};

/* Stands for both stacks' type in a Transformer that OpenNMT-py lacks. It and CTranslate2 pass over options that they
 * do not know, but they refuse a type, and so does an older ferry. */
#define OWN_TRANSFORMER "ferry_transformer"

static const struct {
    const char *name;
    size_t offset;
} own_flags[] = {
    {"pretrained", offsetof(ModelSpec, pretrained)},
    {"post_norm", offsetof(ModelSpec, post_norm)},
    {"unscaled_embeddings", offsetof(ModelSpec, unscaled_embeddings)},
    {"source_eos", offsetof(ModelSpec, source_eos)},
    {"start_with_pad", offsetof(ModelSpec, start_with_pad)},
};

/* An option that must be unset, false, zero, empty or one of `allowed`. */
typedef struct Restriction {
    const char *option;
    const char *allowed[3];
} Restriction;

static const Restriction model_restrictions[] = {
    {"model_type", {"text"}},
    {"model_task", {"seq2seq"}},
    {"copy_attn"},
    {"coverage_attn"},
    {"generator_function", {"softmax"}},
    {"n_src_feats"},
    {"lora_layers"},
    {"lora_embedding"},
    {"quant_layers"},
    {0},
};

static const Restriction lstm_restrictions[] = {
    {"rnn_type", {"LSTM"}}, {"global_attention_function", {"softmax"}}, {"bridge"}, {"context_gate"}, {0},
};

static const Restriction transformer_restrictions[] = {
    {"self_attn_type", {"scaled-dot", "scaled-dot-flash"}},
    {"layer_norm", {"standard"}},
    {"max_relative_positions"},
    {"relative_positions_buckets"},
    {"multiquery"},
    {"num_kv"},
    {"num_experts"},
    {"parallel_residual"},
    {"shared_layer_norm"},
    {"sliding_window"},
    {0},
};

static const Restriction training_restrictions[] = {
    {"fix_word_vecs_enc"}, {"fix_word_vecs_dec"}, {"freeze_word_vecs_enc"}, {"freeze_word_vecs_dec"},
    {"freeze_encoder"},    {"freeze_decoder"},    {"lambda_align"},         {0},
};

/* The first problem is kept and later reads go on harmlessly, so one check at the end will do. */
typedef struct Options {
    const Value *opt;
    Error *err;
    bool failed;
} Options;

/* NULL for None too. */
static const Value *get(const Options *options, const char *name)
{
    const Value *value = object_attribute(options->opt, name);
    return value_is(value, VALUE_NONE) ? NULL : value;
}

static void refuse(Options *options, const char *name)
{
    if (options->failed)
        return;
    const Value *value = get(options, name);
    Buffer shown = {0};
    double number;
    if (value_is(value, VALUE_STRING))
        buffer_printf(&shown, " %.*s", (int)MIN(value->count, 40), value->text);
    else if (!value_is(value, VALUE_BOOL) && value_number(value, &number))
        buffer_printf(&shown, " %g", number);
    error_set(options->err, ERROR_FAILED, "was trained with -%s%s, which ferry does not support", name,
              buffer_span(&shown).data);
    options->failed = true;
    buffer_free(&shown);
}

static int find_choice(const Value *value, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (value_spells(value, choices[i]))
            return i;
    return -1;
}

static void apply_restrictions(Options *options, const Restriction *rules)
{
    for (; rules->option; rules++) {
        const Value *value = get(options, rules->option);
        if (value_is_true(value) && find_choice(value, rules->allowed) < 0)
            refuse(options, rules->option);
    }
}

static int get_choice(Options *options, const char *name, const char *const *choices)
{
    const Value *value = get(options, name);
    int choice = value ? find_choice(value, choices) : 0;
    if (choice < 0)
        refuse(options, name);
    return MAX(choice, 0);
}

static bool get_flag(const Options *options, const char *name, bool fallback)
{
    const Value *value = get(options, name);
    return value ? value_is_true(value) : fallback;
}

static double get_real(Options *options, const char *name, double fallback)
{
    const Value *value = get(options, name);
    double number = fallback;
    if (value && !(value_number(value, &number) && isfinite(number))) {
        refuse(options, name);
        return fallback;
    }
    return number;
}

static int64_t get_integer(Options *options, const char *name, int64_t fallback)
{
    const Value *value = get(options, name);
    if (value && value->kind == VALUE_INT)
        return value->integer;
    if (value)
        refuse(options, name);
    return fallback;
}

static int get_size(Options *options, const char *name, int fallback)
{
    int64_t size = get_integer(options, name, fallback);
    if (size != (int)size)
        refuse(options, name);
    return (int)size;
}

/* A positive option for both sides overrides the one for each. */
static int get_side_size(Options *options, const char *both, const char *one, int fallback)
{
    int size = get_size(options, both, -1);
    return size > 0 ? size : get_size(options, one, fallback);
}

static int get_width(Options *options)
{
    int encoder = get_side_size(options, "rnn_size", "enc_rnn_size", 500);
    return get_side_size(options, "hidden_size", "enc_hid_size", encoder);
}

/* Old files have one number for a list. Values that no step is given for never applied. */
static Stages get_stages(Options *options, const char *name, const Value *steps, Stages fallback)
{
    const Value *values = get(options, name);
    if (!value_is(values, VALUE_LIST))
        return values ? (Stages){.count = 1, .values = {get_real(options, name, 0)}} : fallback;
    Stages stages = {.count = (int)MIN(list_size(values), MAX(list_size(steps), 1))};
    bool ok = stages.count <= MAX_STAGES;
    for (int i = 0; ok && i < stages.count; i++) {
        const Value *step = list_item(steps, i);
        ok = value_number(list_item(values, i), &stages.values[i]) && (!step || value_is(step, VALUE_INT));
        stages.after_step[i] = ok && step ? step->integer : 0;
    }
    if (!ok)
        refuse(options, name);
    return ok ? stages : fallback;
}

static void read_dropout(Options *options, ModelSpec *config)
{
    const Value *steps = get(options, "dropout_steps"), *own_steps = get(options, "attention_dropout_steps");
    config->dropout = get_stages(options, "dropout", steps, (Stages){.count = 1, .values = {0.3}});
    config->attention_dropout =
        get_stages(options, "attention_dropout", own_steps ? own_steps : steps, config->dropout);
}

/* An option of the other architecture has no effect, whatever its value. */
static int get_choice_if(Options *options, bool applies, const char *name, const char *const *choices)
{
    return applies ? get_choice(options, name, choices) : MAX(find_choice(get(options, name), choices), 0);
}

static void read_types(Options *options, ModelSpec *config)
{
    const bool own = value_spells(get(options, "decoder_type"), OWN_TRANSFORMER);
    config->encoder_type = own ? ENCODER_TRANSFORMER : get_choice(options, "encoder_type", encoder_types);
    config->decoder_type = own ? DECODER_TRANSFORMER : get_choice(options, "decoder_type", decoder_types);
    for (size_t i = 0; i < COUNT_OF(own_flags); i++)
        *(bool *)((char *)config + own_flags[i].offset) = own && get_flag(options, own_flags[i].name, false);
}

/* They are only advice, so a value that this ferry cannot use is no reason to refuse the model. */
static SearchDefaults read_search(const Options *options)
{
    SearchDefaults search = {0};
    const Value *beam = get(options, "default_beam_size");
    if (value_is(beam, VALUE_INT) && beam->integer >= 1 && beam->integer <= MAX_BEAM_SIZE)
        search.beam_size = (int)beam->integer;
    const int penalty = find_choice(get(options, "default_length_penalty"), length_penalties);
    double alpha;
    if (penalty >= 0 && value_number(get(options, "default_alpha"), &alpha) && fabs(alpha) <= MAX_ALPHA)
        search = (SearchDefaults){search.beam_size, true, penalty, alpha};
    return search;
}

bool opt_read_model(const Value *opt, ModelSpec *config, Error *err)
{
    Options reader = {opt, err}, *options = &reader;
    apply_restrictions(options, model_restrictions);
    read_types(options, config);
    bool transformer = config->decoder_type == DECODER_TRANSFORMER;
    apply_restrictions(options, transformer ? transformer_restrictions : lstm_restrictions);

    config->layers[SOURCE] = get_side_size(options, "layers", "enc_layers", 2);
    config->layers[TARGET] = get_side_size(options, "layers", "dec_layers", 2);
    config->embedding_size[SOURCE] = get_side_size(options, "word_vec_size", "src_word_vec_size", 500);
    config->embedding_size[TARGET] = get_side_size(options, "word_vec_size", "tgt_word_vec_size", 500);
    config->hidden_size = get_width(options);
    config->position_encoding = get_flag(options, "position_encoding", false);
    config->position_type = get_choice(options, "position_encoding_type", position_types);
    config->share_embeddings = get_flag(options, "share_embeddings", false);
    config->share_decoder_embeddings = get_flag(options, "share_decoder_embeddings", false);
    read_dropout(options, config);

    config->heads = get_size(options, "heads", 8);
    config->feed_forward_size = get_size(options, "transformer_ff", 2048);
    config->activation = get_choice_if(options, transformer, "pos_ffn_activation_fn", activations);
    config->attention_bias = get_flag(options, "add_qkvbias", true);
    config->feed_forward_bias = get_flag(options, "add_ffnbias", true);
    config->norm_epsilon = get_real(options, "norm_eps", 1e-6);

    config->global_attention = get_choice_if(options, !transformer, "global_attention", attention_types);
    config->input_feed = get_flag(options, "input_feed", true);
    config->search = read_search(options);
    return !options->failed && model_spec_check(config, err);
}

bool opt_read_training(const Value *opt, OptimizerConfig *config, Error *err)
{
    Options reader = {opt, err}, *options = &reader;
    config->type = get_choice(options, "optim", optimizers);
    config->learning_rate = get_real(options, "learning_rate", 1);
    config->max_grad_norm = get_real(options, "max_grad_norm", 0);
    config->adam_beta1 = get_real(options, "adam_beta1", 0.9);
    config->adam_beta2 = get_real(options, "adam_beta2", 0.999);
    config->decay_method = get_choice(options, "decay_method", decay_methods);
    config->learning_rate_decay = get_real(options, "learning_rate_decay", 0.5);
    config->warmup_steps = get_integer(options, "warmup_steps", 4000);
    config->start_decay_steps = get_integer(options, "start_decay_steps", -1);
    config->decay_steps = get_integer(options, "decay_steps", 10000);
    apply_restrictions(options, training_restrictions);
    return !options->failed && optimizer_config_check(config, err);
}

static void write_stages(Buffer *out, const char *name, const char *steps_name, const Stages *stages)
{
    put_string(out, name);
    begin_list(out);
    for (int i = 0; i < stages->count; i++)
        put_float(out, stages->values[i]);
    end_list(out);
    put_string(out, steps_name);
    begin_list(out);
    for (int i = 0; i < stages->count; i++)
        put_int(out, stages->after_step[i]);
    end_list(out);
}

static void write_model(Buffer *out, const ModelSpec *config)
{
    const bool own = !model_spec_is_opennmt(config);
    put_string_entry(out, "encoder_type", own ? OWN_TRANSFORMER : encoder_types[config->encoder_type]);
    put_string_entry(out, "decoder_type", own ? OWN_TRANSFORMER : decoder_types[config->decoder_type]);
    for (size_t i = 0; own && i < COUNT_OF(own_flags); i++)
        put_bool_entry(out, own_flags[i].name, *(const bool *)((const char *)config + own_flags[i].offset));
    put_int_entry(out, "enc_layers", config->layers[SOURCE]);
    put_int_entry(out, "dec_layers", config->layers[TARGET]);
    put_int_entry(out, "src_word_vec_size", config->embedding_size[SOURCE]);
    put_int_entry(out, "tgt_word_vec_size", config->embedding_size[TARGET]);
    put_int_entry(out, "hidden_size", config->hidden_size);
    put_bool_entry(out, "position_encoding", config->position_encoding);
    put_string_entry(out, "position_encoding_type", position_types[config->position_type]);
    put_bool_entry(out, "share_embeddings", config->share_embeddings);
    put_bool_entry(out, "share_decoder_embeddings", config->share_decoder_embeddings);
    write_stages(out, "dropout", "dropout_steps", &config->dropout);
    write_stages(out, "attention_dropout", "attention_dropout_steps", &config->attention_dropout);
    put_string_entry(out, "decoder_start_token", config->start_with_eos ? "</s>" : "<s>");

    put_int_entry(out, "heads", config->heads);
    put_int_entry(out, "transformer_ff", config->feed_forward_size);
    put_string_entry(out, "pos_ffn_activation_fn", activations[config->activation]);
    put_bool_entry(out, "add_qkvbias", config->attention_bias);
    put_bool_entry(out, "add_ffnbias", config->feed_forward_bias);
    put_float_entry(out, "norm_eps", config->norm_epsilon);
    put_string_entry(out, "self_attn_type", "scaled-dot");

    put_string_entry(out, "rnn_type", "LSTM");
    put_string_entry(out, "global_attention", attention_types[config->global_attention]);
    put_int_entry(out, "input_feed", config->input_feed);
}

static void write_search(Buffer *out, const SearchDefaults *search)
{
    if (search->beam_size)
        put_int_entry(out, "default_beam_size", search->beam_size);
    if (search->has_penalty) {
        put_string_entry(out, "default_length_penalty", length_penalties[search->length_penalty]);
        put_float_entry(out, "default_alpha", search->alpha);
    }
}

static void write_training(Buffer *out, const OptimizerConfig *config)
{
    put_string_entry(out, "optim", optimizers[config->type]);
    put_float_entry(out, "learning_rate", config->learning_rate);
    put_float_entry(out, "max_grad_norm", config->max_grad_norm);
    put_float_entry(out, "adam_beta1", config->adam_beta1);
    put_float_entry(out, "adam_beta2", config->adam_beta2);
    put_string_entry(out, "decay_method", decay_methods[config->decay_method]);
    put_float_entry(out, "learning_rate_decay", config->learning_rate_decay);
    put_int_entry(out, "warmup_steps", config->warmup_steps);
    put_int_entry(out, "decay_steps", config->decay_steps);
    put_string(out, "start_decay_steps");
    if (config->start_decay_steps < 0)
        put_opcode(out, OP_NONE);
    else
        put_int(out, config->start_decay_steps);

    /* Release 3.5 reads these and has no defaults for them. */
    put_bool_entry(out, "freeze_word_vecs_enc", false);
    put_bool_entry(out, "freeze_word_vecs_dec", false);
    put_string_entry(out, "tensorboard_log_dir", "runs/onmt");
}

void opt_write(Buffer *out, const ModelSpec *model, const OptimizerConfig *optimizer)
{
    /* PyTorch's restricted loader refuses an argparse.Namespace, but lets an OrderedDict have attributes. */
    put_empty_ordered_dict(out);
    begin_dict(out);
    write_model(out, model);
    write_search(out, &model->search);
    write_training(out, optimizer);
    end_dict(out);
    put_opcode(out, OP_BUILD);
}
