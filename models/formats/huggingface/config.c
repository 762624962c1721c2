#include "models/formats/huggingface/config.h"

#include "core/base/memory.h"
#include "core/base/span.h"

enum { DEFAULT_BEAMS = 4 };

extern const Family marian_family, t5_family, m2m_100_family, mbart_family;
static const Family *const hf_families[] = {&marian_family, &t5_family, &m2m_100_family, &mbart_family, NULL};

/* In the order of FeedForwardActivation. The last is another name for swish. */
static const char activations[] = "relu gelu swish silu";

const Family *hf_family_of_folder(const char *path, const char *name, Error *err)
{
    HfFolder folder = hf_folder_open(path, err);
    const char *type = json_string_value(hf_get(&folder, "model_type"));
    const Family *const *family = hf_families;
    AUTO(buffer_free) Buffer known = {0};
    for (; *family && !(type && words_find((*family)->model_types, span_of(type)) >= 0); family++)
        buffer_printf(&known, "%s%s", known.size ? " " : "", (*family)->model_types);
    if (!*family)
        hf_fail(&folder, "%s: its model_type is %.40s, and ferry runs only these: %s", name, type ? type : "not given",
                known.data);
    hf_folder_close(&folder);
    return folder.failed ? NULL : *family;
}

const Family *hf_family_of_model(const ModelHeader *header)
{
    for (const Family *const *family = hf_families; *family && header->pretrained; family++) {
        ModelSpec nearest = (*family)->spec;
        for (const ConfigKey *key = (*family)->keys; key->key; key++)
            member_set(key->member, &nearest, member_get(key->member, &header->spec));
        for (const Member *member = (*family)->derived; member->size; member++)
            member_set(*member, &nearest, member_get(*member, &header->spec));
        nearest.embedding_size[SOURCE] = nearest.embedding_size[TARGET] = nearest.hidden_size;
        if (!fields_difference(model_spec_fields, &nearest, &header->spec, false))
            return *family;
    }
    return NULL;
}

void hf_check_architecture(HfFolder *folder)
{
    const char *name = json_string_value(json_array_get(hf_get(folder, "architectures"), 0));
    if (name && !span_ends_with(span_of(name), "ForConditionalGeneration") && strcmp(name, "T5WithLMHeadModel") != 0)
        hf_refuse(folder, "architectures");
}

static bool is_activation(const ConfigKey *key)
{
    return key->member.offset == offsetof(ModelSpec, activation);
}

static double read_key(HfFolder *folder, const ConfigKey *key, double otherwise)
{
    const json_t *value = hf_get(folder, key->key);
    if (is_activation(key) && value) {
        const int found = json_is_string(value) ? words_find(activations, span_of(json_string_value(value))) : -1;
        if (found >= 0)
            return MIN(found, FEED_FORWARD_SILU);
        hf_refuse(folder, key->key);
    } else if (key->member.type == MEMBER_BOOL) {
        return value ? hf_get_flag(folder, key->key, false) != key->negated : otherwise;
    } else if (key->member.type == MEMBER_INT && !is_activation(key) && (value || otherwise == 0)) {
        return hf_get_integer(folder, key->key, 1, HF_MAX_SIZE);
    }
    return json_is_number(value) && !folder->failed ? json_number_value(value) : otherwise;
}

static json_t *write_key(const ConfigKey *key, double value)
{
    if (is_activation(key))
        return json_sprintf("%.*s", SPAN_ARGS(words_at(activations, (int)value)));
    if (key->member.type == MEMBER_BOOL)
        return json_boolean((value != 0) != key->negated);
    return key->member.type == MEMBER_INT ? json_integer((json_int_t)value) : json_real(value);
}

static void read_spec(HfFolder *folder, const Family *family, ModelHeader *header)
{
    ModelSpec *spec = &header->spec;
    if (hf_get(folder, "quantization_config"))
        hf_refuse(folder, "quantization_config");
    for (const FixedFlag *flag = family->fixed_flags; flag->key; flag++)
        if (hf_get_flag(folder, flag->key, flag->value) != flag->value)
            hf_refuse(folder, flag->key);
    *spec = family->spec;
    for (const ConfigKey *key = family->keys; key->key; key++) {
        const double earlier = (double)member_get(key->member, spec), value = read_key(folder, key, earlier);
        if (key > family->keys && key[-1].member.offset == key->member.offset && value != earlier)
            hf_refuse(folder, key->key);
        member_set(key->member, spec, value);
    }
    spec->embedding_size[SOURCE] = spec->embedding_size[TARGET] = spec->hidden_size;
    if (family->read_config)
        family->read_config(folder, header);
    if (!folder->failed && !model_spec_check(spec, folder->err))
        hf_fail_within(folder, HF_CONFIG);
}

static void read_target_template(HfFolder *folder, Codec *codec)
{
    static const char key[] = "decoder_start_token_id";
    const SpecialIds ids = codec_special_ids(codec, TARGET);
    hf_get_integer(folder, "eos_token_id", ids.end, ids.end);
    const int32_t start = hf_get_integer(folder, key, 0, HF_MAX_SIZE);
    if (start != ids.padding && start != ids.start && start != ids.end && start != ids.unknown)
        hf_refuse(folder, key);
    codec_set_template(codec, TARGET, (Template){start, ids.end});
}

/* Padding is banned whatever the files say: it is not a word. */
static void read_banned(HfFolder *folder, Codec *codec)
{
    static const char key[] = "bad_words_ids";
    const SpecialIds ids = codec_special_ids(codec, TARGET);
    Banned banned = {ids.padding != NO_ID, {ids.padding}};
    const json_t *words = json_object_get(folder->generation ? folder->generation : folder->config, key);
    for (size_t i = 0; i < json_array_size(words) && !folder->failed; i++) {
        const json_t *word = json_array_get(words, i), *first = json_array_get(word, 0);
        const json_int_t id = json_array_size(word) == 1 && json_is_integer(first) ? json_integer_value(first) : -1;
        if (id < 0 || id >= vocab_size(codec_vocab(codec, TARGET)) || banned.count == MAX_BANNED)
            hf_fail(folder, "%s/%s: ferry takes %s only as up to %d single tokens", folder->path,
                    folder->generation ? HF_GENERATION_CONFIG : HF_CONFIG, key, MAX_BANNED - 1);
        else if (id != ids.padding && id != ids.end)
            banned.ids[banned.count++] = (int32_t)id;
    }
    codec_set_banned(codec, banned);
}

/* `transformers` divides a score by the length to the power of length_penalty, which is 1 unless it is set. */
SearchDefaults hf_search_defaults(const json_t *generation)
{
    const json_int_t beams = json_integer_value(json_object_get(generation, "num_beams"));
    const json_t *power = json_object_get(generation, "length_penalty");
    if (beams < 1 || beams > MAX_BEAM_SIZE)
        return (SearchDefaults){0};
    const bool plain_sum = json_is_number(power) && json_number_value(power) == 0;
    return (SearchDefaults){(int)beams, true, plain_sum ? PENALTY_NONE : PENALTY_AVERAGE};
}

bool hf_config_read(const Family *family, const char *path, ModelHeader *header, Error *err)
{
    HfFolder folder = hf_folder_open(path, err);
    header->search = hf_search_defaults(folder.generation ? folder.generation : folder.config);
    read_spec(&folder, family, header);
    Codec *codec = family->read_tokenizer(&folder, &header->spec);
    header->codec = codec;
    if (codec) {
        read_target_template(&folder, codec);
        read_banned(&folder, codec);
        /* A start token other than padding has an embedding like any other. */
        header->spec.frozen_start_embedding &=
            codec_template(codec, TARGET).before == codec_special_ids(codec, TARGET).padding;
    }
    hf_folder_close(&folder);
    return !folder.failed;
}

/* Adds the special ids, which both configurations hold. */
static json_t *with_ids(json_t *object, const Codec *codec)
{
    const Template template = codec_template(codec, TARGET);
    const int32_t padding = codec_special_ids(codec, TARGET).padding;
    json_object_set_new(object, "decoder_start_token_id", json_integer(template.before));
    json_object_set_new(object, "eos_token_id", json_integer(template.after));
    json_object_set_new(object, "forced_eos_token_id", json_integer(template.after));
    json_object_set_new(object, "pad_token_id", padding == NO_ID ? json_null() : json_integer(padding));
    return object;
}

json_t *hf_config_create(const Family *family, const ModelHeader *header)
{
    const Span type = words_at(family->model_types, 0);
    json_t *config =
        json_pack("{s:s%, s:[s]}", "model_type", type.data, type.size, "architectures", family->architecture);
    family->write_config(header, config);
    const Prompt *tuned = prompts_tuned(codec_prompts(header->codec, SOURCE));
    if (tuned && codec_rules(header->codec, SOURCE).subwords.kind != TOKENIZER_TAGGED)
        json_object_set_new(config, HF_TUNED_PROMPT, json_string(tuned->text));
    for (const ConfigKey *key = family->keys; key->key; key++)
        json_object_set_new(config, key->key, write_key(key, (double)member_get(key->member, &header->spec)));
    return with_ids(config, header->codec);
}

json_t *hf_generation_config_create(const Family *family, const ModelHeader *header)
{
    const Banned banned = codec_banned(header->codec);
    const SearchDefaults *search = &header->search;
    const int beams = search->beam_size ? search->beam_size : DEFAULT_BEAMS;
    json_t *words = banned.count ? json_array() : json_null();
    for (int i = 0; i < banned.count; i++)
        json_array_append_new(words, json_pack("[i]", banned.ids[i]));
    json_t *generation =
        json_pack("{s:o, s:i, s:i}", "bad_words_ids", words, "max_length", family->max_length, "num_beams", beams);
    if (search->has_penalty && search->length_penalty == PENALTY_NONE)
        json_object_set_new(generation, "length_penalty", json_real(0));
    const Prompt *forced = prompts_tuned(codec_prompts(header->codec, TARGET));
    if (forced)
        json_object_set_new(generation, "forced_bos_token_id",
                            json_integer(codec_token_id(header->codec, TARGET, span_of(forced->text))));
    return with_ids(generation, header->codec);
}

static bool part_matches(const NamePart *part, const ModelSpec *spec, const TensorInfo *tensor, const char *rest)
{
    return strncmp(rest, part->own, strlen(part->own)) == 0 &&
           (part->condition != ONLY_IN_DECODER || tensor->component == COMPONENT_DECODER) &&
           (part->condition != ONLY_IF_GATED || spec->gated_feed_forward);
}

char *hf_tensor_name(const Family *family, const ModelSpec *spec, const TensorInfo *tensor)
{
    Buffer name = {0};
    for (const char *rest = tensor->name; *rest;) {
        const NamePart *part = family->names;
        while (part->own && !part_matches(part, spec, tensor, rest))
            part++;
        buffer_append(&name, part->own ? span_of(part->theirs) : (Span){rest, 1});
        rest += part->own ? strlen(part->own) : 1;
    }
    return name.data;
}
