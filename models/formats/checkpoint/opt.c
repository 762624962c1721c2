#include "models/formats/checkpoint/opt.h"

#include "core/base/memory.h"
#include "models/formats/checkpoint/vocabs.h"
#include "models/formats/torch/pickle_writer.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

/* The rows of model_spec_fields after encoder_type and decoder_type. */
static const Field *const fields_after_types = model_spec_fields + 2;

/* A Transformer that OpenNMT-py lacks has a type of ferry's own for both stacks, by its version: see Field.since.
 * OpenNMT-py, CTranslate2 and an older ferry ignore an option that they do not know, but they refuse a type. */
static char *type_of_version(int version)
{
    return version > 1 ? mem_format("ferry_transformer_%d", version) : mem_strdup("ferry_transformer");
}

/* 0 for a type of OpenNMT-py's, or of a newer ferry's. */
static int version_of_type(const Value *type)
{
    for (const Field *field = model_spec_fields; field->name; field++) {
        AUTO_FREE char *known = type_of_version(field->since);
        if (field->since && value_spells(type, known))
            return field->since;
    }
    return 0;
}

/* What such a Transformer's `opt` holds besides the spec. */
typedef struct FerryFlags {
    bool pretrained, source_eos, start_with_pad, start_with_unk;
} FerryFlags;

/* The spec of a file that has no key for it. Version 1 tied two of the fields to its flags. */
static ModelSpec assumed_spec(FerryFlags flags)
{
    ModelSpec spec = {0};
    fields_set_defaults(model_spec_fields, &spec);
    spec.no_activation_dropout = flags.pretrained;
    spec.frozen_start_embedding = flags.start_with_pad;
    return spec;
}

/* An option that must be unset, false, zero, empty or one of `allowed`. */
typedef struct Restriction {
    const char *option;
    const char *allowed; /* a list of words */
} Restriction;

static const Restriction model_restrictions[] = {
    {"model_type", "text"},
    {"model_task", "seq2seq"},
    {"copy_attn"},
    {"coverage_attn"},
    {"generator_function", "softmax"},
    {"n_src_feats"},
    {"lora_layers"},
    {"lora_embedding"},
    {"quant_layers"},
    {0},
};

static const Restriction lstm_restrictions[] = {
    {"rnn_type", "LSTM"}, {"global_attention_function", "softmax"}, {"bridge"}, {"context_gate"}, {0},
};

static const Restriction transformer_restrictions[] = {
    {"self_attn_type", "scaled-dot scaled-dot-flash"},
    {"layer_norm", "standard"},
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

/* The first error is kept and later reads are harmless, so one check of `failed` is enough. */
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
    AUTO(buffer_free) Buffer shown = {0};
    double number;
    if (value_is(value, VALUE_STRING))
        buffer_printf(&shown, " %.*s", (int)MIN(value->count, 40), value->text);
    else if (!value_is(value, VALUE_BOOL) && value_number(value, &number))
        buffer_printf(&shown, " %g", number);
    error_set(options->err, ERROR_FAILED, "was trained with -%s%s, which ferry does not support", name,
              buffer_span(&shown).data);
    options->failed = true;
}

static void apply_restrictions(Options *options, const Restriction *rules)
{
    for (; rules->option; rules++) {
        const Value *value = get(options, rules->option);
        if (value_is_true(value) && words_find(rules->allowed, value_text(value)) < 0)
            refuse(options, rules->option);
    }
}

static bool get_flag(const Options *options, const char *name)
{
    return value_is_true(get(options, name));
}

static double get_real(Options *options, const char *name)
{
    double number;
    if (value_number(get(options, name), &number) && isfinite(number))
        return number;
    refuse(options, name);
    return 0;
}

/* 0 if it is unset. */
static int64_t get_integer(Options *options, const char *name, int64_t limit)
{
    const Value *value = get(options, name);
    if ((value_is(value, VALUE_INT) || value_is(value, VALUE_BOOL)) && value->integer <= limit &&
        value->integer >= -limit - 1)
        return value->integer;
    if (value)
        refuse(options, name);
    return 0;
}

/* The width has had four names. A positive option for both sides overrides the one for each. */
static int get_width(Options *options, int fallback)
{
    static const char *const names[] = {"hidden_size", "enc_hid_size", "rnn_size", "enc_rnn_size"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (i % 2 ? get(options, names[i]) != NULL : get_integer(options, names[i], INT_MAX) > 0)
            return (int)get_integer(options, names[i], INT_MAX);
    return fallback;
}

/* Old files have one number for a list. Values that no step is given for never applied. */
static Stages get_stages(Options *options, const char *name, Stages fallback)
{
    char steps_name[64];
    snprintf(steps_name, sizeof steps_name, "%s_steps", name);
    const Value *values = get(options, name);
    const Value *steps = get(options, get(options, steps_name) ? steps_name : "dropout_steps");
    if (!value_is(values, VALUE_LIST))
        return (Stages){.count = 1, .values = {get_real(options, name)}};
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

static void read_field(Options *options, const Field *field, void *settings)
{
    const Member member = field->member;
    const char *name =
        field->shorthand && get_integer(options, field->shorthand, INT_MAX) > 0 ? field->shorthand : field->name;
    if (!get(options, name))
        return;
    if (field->choices) {
        const int choice = words_find(field->choices, value_text(get(options, name)));
        if (choice >= 0)
            member_set(member, settings, choice);
        else if (field_applies(field, settings))
            refuse(options, name);
    } else if (member.type == MEMBER_STAGES) {
        Stages *stages = (Stages *)((char *)settings + member.offset);
        *stages = get_stages(options, name, *stages);
    } else if (member.type == MEMBER_DOUBLE) {
        member_set(member, settings, get_real(options, name));
    } else if (member.type == MEMBER_BOOL) {
        member_set(member, settings, get_flag(options, name));
    } else {
        member_set(member, settings, get_integer(options, name, member.type == MEMBER_INT ? INT_MAX : INT64_MAX));
    }
}

static FerryFlags read_flags(const Options *options)
{
    if (!version_of_type(get(options, "decoder_type")))
        return (FerryFlags){0};
    return (FerryFlags){get_flag(options, "pretrained"), get_flag(options, "source_eos"),
                        get_flag(options, "start_with_pad"), get_flag(options, "start_with_unk")};
}

static bool read_spec(Options *options, ModelSpec *spec)
{
    const int version = version_of_type(get(options, "decoder_type"));
    apply_restrictions(options, model_restrictions);
    *spec = assumed_spec(read_flags(options));
    const int default_width = spec->hidden_size;
    if (version) {
        spec->encoder_type = ENCODER_TRANSFORMER;
        spec->decoder_type = DECODER_TRANSFORMER;
    }
    for (const Field *field = version ? fields_after_types : model_spec_fields; field->name; field++)
        if (field->since <= version)
            read_field(options, field, spec);
    apply_restrictions(options,
                       spec->decoder_type == DECODER_TRANSFORMER ? transformer_restrictions : lstm_restrictions);
    if (spec->decoder_type == DECODER_TRANSFORMER && spec->max_relative_positions < 0) /* rotary positions, or ALiBi */
        refuse(options, "max_relative_positions");
    spec->hidden_size = get_width(options, default_width);
    if (!get(options, "attention_dropout"))
        spec->attention_dropout = spec->dropout;
    return !options->failed && model_spec_check(spec, options->err);
}

/* They are only advice, so a value that this ferry cannot use is no reason to refuse the model. */
static SearchDefaults read_search(const Options *options)
{
    SearchDefaults search = {0};
    const Value *beam = get(options, "default_beam_size");
    if (value_is(beam, VALUE_INT) && beam->integer >= 1 && beam->integer <= MAX_BEAM_SIZE)
        search.beam_size = (int)beam->integer;
    const int penalty = words_find(PENALTY_CHOICES, value_text(get(options, "default_length_penalty")));
    double alpha;
    if (penalty >= 0 && value_number(get(options, "default_alpha"), &alpha) && fabs(alpha) <= MAX_ALPHA)
        search = (SearchDefaults){search.beam_size, true, penalty, alpha};
    return search;
}

static bool set_templates(Codec *codec, FerryFlags flags, Error *err)
{
    const SpecialIds source = codec_special_ids(codec, SOURCE), target = codec_special_ids(codec, TARGET);
    if (flags.source_eos)
        codec_set_template(codec, SOURCE, (Template){NO_ID, source.end});
    if (flags.start_with_pad)
        codec_set_template(codec, TARGET, (Template){target.padding, target.end});
    if (flags.start_with_unk)
        codec_set_template(codec, TARGET, (Template){target.unknown, target.end});
    return (!flags.source_eos || source.end != NO_ID || fail(err, "the source vocabulary lacks " EOS_TOKEN)) &&
           (!flags.start_with_pad || target.padding != NO_ID || fail(err, "the target vocabulary lacks " PAD_TOKEN));
}

bool opt_read_spec(const Value *opt, ModelSpec *spec, Error *err)
{
    return read_spec(&(Options){opt, err}, spec);
}

bool opt_read_model(const Value *root, const Span *codec_extras, ModelHeader *header, Error *err)
{
    Options options = {dict_get(root, "opt"), err};
    const FerryFlags flags = read_flags(&options);
    header->pretrained = flags.pretrained;
    header->search = read_search(&options);
    Codec *codec = read_spec(&options, &header->spec) ? vocabs_read(dict_get(root, "vocab"), err) : NULL;
    header->codec = codec;
    if (codec && header->spec.share_embeddings && !vocab_equal(codec_vocab(codec, SOURCE), codec_vocab(codec, TARGET)))
        return fail(err, "has -share_embeddings, but two different vocabularies");
    return codec && set_templates(codec, flags, err) && (!codec_extras || codec_load_extras(codec, *codec_extras, err));
}

bool opt_read_training(const Value *opt, OptimizerConfig *config, Error *err)
{
    Options options = {opt, err};
    fields_set_defaults(optimizer_fields, config);
    /* For these two, None means off. */
    config->max_grad_norm = 0;
    config->start_decay_steps = -1;
    for (const Field *field = optimizer_fields; field->name; field++)
        read_field(&options, field, config);
    apply_restrictions(&options, training_restrictions);
    return !options.failed && optimizer_config_check(config, err);
}

static void write_stages(Buffer *out, const char *name, const Stages *stages)
{
    begin_list(out);
    for (int i = 0; i < stages->count; i++)
        put_float(out, stages->values[i]);
    end_list(out);
    char steps_name[64];
    snprintf(steps_name, sizeof steps_name, "%s_steps", name);
    put_string(out, steps_name);
    begin_list(out);
    for (int i = 0; i < stages->count; i++)
        put_int(out, stages->after_step[i]);
    end_list(out);
}

static void write_field(Buffer *out, const Field *field, const void *settings)
{
    const MemberType type = field->member.type;
    const long double value = member_get(field->member, settings);
    put_string(out, field->name);
    if (field->choices)
        put_span(out, words_at(field->choices, (int)value));
    else if (type == MEMBER_STAGES)
        write_stages(out, field->name, (const Stages *)((const char *)settings + field->member.offset));
    else if (type == MEMBER_BOOL)
        put_bool(out, value != 0);
    else if (type == MEMBER_DOUBLE)
        put_float(out, (double)value);
    else if (value < 0 && field->min < 0) /* it stands for "never" */
        put_opcode(out, OP_NONE);
    else
        put_int(out, (int64_t)value);
}

/* Writes the rows that a file of this version has, from `field` up to the one named `end`, and returns that one. */
static const Field *write_fields(Buffer *out, const Field *field, const char *end, const void *settings, int version)
{
    for (; field->name && strcmp(field->name, end) != 0; field++)
        if (field->since <= version && !(field->omitted_if_zero && member_get(field->member, settings) == 0))
            write_field(out, field, settings);
    return field;
}

/* The lowest that holds the model: 0 if OpenNMT-py can run it. */
static int version_needed(const ModelSpec *spec, FerryFlags flags)
{
    const ModelSpec assumed = assumed_spec(flags);
    int version = flags.start_with_unk ? 3 : flags.pretrained || flags.source_eos || flags.start_with_pad;
    for (const Field *field = model_spec_fields; field->name; field++) {
        const long double value = member_get(field->member, spec);
        if (field_applies(field, spec) && value != member_get(field->member, &assumed))
            version = MAX(version, MAX(field->since, field->first_ferry_choice && value >= field->first_ferry_choice));
    }
    return spec->decoder_type == DECODER_TRANSFORMER ? version : 0;
}

/* The other keys keep the places among the spec's rows that they had in release 0.1.0, so that importing a model again
 * gives the same file, and a run that began from it resumes. */
static void write_model(Buffer *out, const ModelHeader *header)
{
    const ModelSpec *spec = &header->spec;
    const Codec *codec = header->codec;
    const int32_t start = codec ? codec_template(codec, TARGET).before : NO_ID;
    const FerryFlags flags = {header->pretrained, codec && codec_template(codec, SOURCE).after != NO_ID,
                              start != NO_ID && start == codec_special_ids(codec, TARGET).padding,
                              start != NO_ID && start == codec_special_ids(codec, TARGET).unknown};
    const int version = version_needed(spec, flags);
    const Field *field = model_spec_fields;
    if (version) {
        AUTO_FREE char *type = type_of_version(version);
        for (; field < fields_after_types; field++)
            put_string_entry(out, field->name, type);
        put_bool_entry(out, "pretrained", flags.pretrained);
        field = write_fields(out, field, "enc_layers", spec, version);
        put_bool_entry(out, "source_eos", flags.source_eos);
        put_bool_entry(out, "start_with_pad", flags.start_with_pad);
        if (flags.start_with_unk)
            put_bool_entry(out, "start_with_unk", true);
    }
    field = write_fields(out, field, "heads", spec, version);
    put_start_token(out, codec);
    field = write_fields(out, field, "global_attention", spec, version);
    put_string_entry(out, "self_attn_type", "scaled-dot");
    put_string_entry(out, "rnn_type", "LSTM");
    write_fields(out, field, "", spec, version);
}

static void write_search(Buffer *out, const SearchDefaults *search)
{
    if (search->beam_size)
        put_int_entry(out, "default_beam_size", search->beam_size);
    if (search->has_penalty) {
        put_string(out, "default_length_penalty");
        put_span(out, words_at(PENALTY_CHOICES, search->length_penalty));
        put_float_entry(out, "default_alpha", search->alpha);
    }
}

void opt_write(Buffer *out, const ModelHeader *header)
{
    /* PyTorch's restricted loader refuses an argparse.Namespace, but lets an OrderedDict have attributes. */
    put_empty_ordered_dict(out);
    begin_dict(out);
    write_model(out, header);
    write_search(out, &header->search);
    write_fields(out, optimizer_fields, "", &header->optimizer, header->optimizer.type == OPTIMIZER_MUON);
    /* Release 3.5 reads these and has no defaults for them. */
    put_bool_entry(out, "freeze_word_vecs_enc", false);
    put_bool_entry(out, "freeze_word_vecs_dec", false);
    put_string_entry(out, "tensorboard_log_dir", "runs/onmt");
    end_dict(out);
    put_opcode(out, OP_BUILD);
}
