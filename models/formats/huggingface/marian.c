/* The Marian family: OPUS-MT and other models that were converted from Marian NMT. */
#include "models/formats/huggingface/family.h"

#include "core/base/memory.h"
#include "models/network/positions.h"

#include <math.h>
#include <stdio.h>

#define SOURCE_PIECES "source.spm"
#define TARGET_PIECES "target.spm"
#define VOCAB "vocab.json"
#define TARGET_VOCAB "target_vocab.json"
#define SOURCE_TABLE "model.encoder.embed_tokens.weight"
#define TARGET_TABLE "model.decoder.embed_tokens.weight"
#define SOURCE_POSITIONS "model.encoder.embed_positions.weight"
#define TARGET_POSITIONS "model.decoder.embed_positions.weight"
#define THEIR_PAD_TOKEN "<pad>"

enum { MAX_LENGTH = 512 };

static const ConfigKey keys[] = {
    {"d_model", SPEC(hidden_size)},
    {"encoder_layers", SPEC(layers[SOURCE])},
    {"decoder_layers", SPEC(layers[TARGET])},
    {"encoder_attention_heads", SPEC(heads)},
    {"decoder_attention_heads", SPEC(heads)},
    {"encoder_ffn_dim", SPEC(feed_forward_size)},
    {"decoder_ffn_dim", SPEC(feed_forward_size)},
    {"activation_function", SPEC(activation)},
    {"scale_embedding", SPEC(unscaled_embeddings), .negated = true},
    {"share_encoder_decoder_embeddings", SPEC(share_embeddings)},
    {"tie_word_embeddings", SPEC(share_decoder_embeddings)},
    {"dropout", SPEC(dropout)},
    {"attention_dropout", SPEC(attention_dropout)},
    {0},
};

static const FixedFlag fixed_flags[] = {
    {"normalize_before", false},
    {"normalize_embedding", false},
    {"add_final_layer_norm", false},
    {"static_position_embeddings", true},
    {0},
};

static const NamePart names[] = {
    {"encoder.embeddings.make_embedding.emb_luts.0.weight", SOURCE_TABLE},
    {"decoder.embeddings.make_embedding.emb_luts.0.weight", TARGET_TABLE},
    {"encoder.embeddings.make_embedding.pe.pe", SOURCE_POSITIONS},
    {"decoder.embeddings.make_embedding.pe.pe", TARGET_POSITIONS},
    {"generator.weight", "lm_head.weight"},
    {"generator.bias", "final_logits_bias"},
    {"encoder.transformer.", "model.encoder.layers."},
    {"decoder.transformer_layers.", "model.decoder.layers."},
    {"context_attn.", "encoder_attn."},
    {"linear_query.", "q_proj."},
    {"linear_keys.", "k_proj."},
    {"linear_values.", "v_proj."},
    {"final_linear.", "out_proj."},
    {"feed_forward.w_1.", "fc1."},
    {"feed_forward.w_2.", "fc2."},
    {"feed_forward.layer_norm.", "final_layer_norm."},
    {"layer_norm.", "self_attn_layer_norm."},
    {"layer_norm_1.", "self_attn_layer_norm."},
    {"layer_norm_2.", "encoder_attn_layer_norm."},
    {0},
};

/* Those who fine-tune in `transformers` add tokens in the tokenizer's configuration, and not in the vocabulary. */
static const char *added_token(const HfFolder *folder, int id)
{
    const json_t *added = hf_get_by_id(json_object_get(folder->tokenizer, "added_tokens_decoder"), id);
    return json_string_value(json_object_get(added, "content"));
}

static Vocab *read_vocab(HfFolder *folder, const char *name, const char *size_key)
{
    const int size = hf_get_integer(folder, size_key, 1, HF_MAX_SIZE);
    json_auto_t *ids = hf_read_json(folder, name);
    AUTO_FREE const char **tokens = mem_alloc(size, sizeof *tokens);
    const char *token;
    json_t *id;
    json_object_foreach(ids, token, id)
    {
        const json_int_t at = json_is_integer(id) ? json_integer_value(id) : -1;
        if (at >= 0 && at < size && !tokens[at])
            tokens[at] = strcmp(token, THEIR_PAD_TOKEN) == 0 ? PAD_TOKEN : token;
        else
            hf_fail(folder, "%s/%s: '%.40s' has no id of its own below %s, which is %d", folder->path, name, token,
                    size_key, size);
    }
    Vocab *vocab = vocab_create();
    bool warned = false;
    for (int at = 0; at < size && !folder->failed; at++) {
        char unused[32];
        snprintf(unused, sizeof unused, HF_UNUSED_PREFIX "%d>", at);
        const char *added = tokens[at] ? NULL : added_token(folder, at);
        if (added && !language_tag_size(span_of(added)) && !warned) {
            hf_warn_of_added_token(folder, span_of(added));
            warned = true;
        }
        token = tokens[at] ? tokens[at] : added ? added : unused;
        if (vocab_add(vocab, span_of(token)) != at)
            hf_fail(folder, "%s/%s: has the token %s, which ferry keeps for itself", folder->path, name, token);
    }
    return vocab;
}

static Codec *read_vocabs(HfFolder *folder, const ModelSpec *spec)
{
    const bool separate = json_is_true(json_object_get(folder->tokenizer, "separate_vocabs"));
    const bool own_size = !spec->share_embeddings && hf_get(folder, "decoder_vocab_size");
    Vocab *source = read_vocab(folder, VOCAB, "vocab_size"), *target = source;
    if (separate || own_size)
        target = read_vocab(folder, separate ? TARGET_VOCAB : VOCAB, own_size ? "decoder_vocab_size" : "vocab_size");
    if (spec->share_embeddings && !vocab_equal(source, target))
        hf_refuse(folder, "share_encoder_decoder_embeddings");
    if (folder->failed) {
        if (target != source)
            vocab_free(target);
        vocab_free(source);
        return NULL;
    }
    Codec *codec = codec_create(source, target, folder->err);
    if (!codec)
        hf_fail_within(folder, VOCAB);
    return codec;
}

static void read_pieces(HfFolder *folder, Codec *codec, Side side, const char *name)
{
    AUTO(buffer_free) Buffer model = {0}, tags = {0};
    if (side == SOURCE)
        vocab_list_tags(codec_vocab(codec, side), &tags);
    if (hf_read_file(folder, name, &model)) {
        const TextRules rules = {
            .subwords = {tags.size ? TOKENIZER_TAGGED : TOKENIZER_SENTENCEPIECE, buffer_span(&model)}};
        if (!codec_set_rules(codec, side, &rules, folder->err))
            hf_fail_within(folder, name);
    }
}

static Codec *read_tokenizer(HfFolder *folder, const ModelSpec *spec)
{
    Codec *codec = read_vocabs(folder, spec);
    if (!codec)
        return NULL;
    const int32_t end = codec_special_ids(codec, SOURCE).end;
    if (end == NO_ID)
        hf_refuse(folder, "eos_token_id");
    codec_set_template(codec, SOURCE, (Template){NO_ID, end});
    read_pieces(folder, codec, SOURCE, SOURCE_PIECES);
    read_pieces(folder, codec, TARGET, TARGET_PIECES);
    return codec;
}

/* NULL if a token is not UTF-8. */
static json_t *vocab_to_json(const Vocab *vocab)
{
    json_auto_t *ids = json_object();
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        AUTO_FREE char *token = mem_format("%.*s", SPAN_ARGS(vocab_token(vocab, id)));
        if (strncmp(token, HF_UNUSED_PREFIX, strlen(HF_UNUSED_PREFIX)) != 0 &&
            json_object_set_new(ids, strcmp(token, PAD_TOKEN) == 0 ? THEIR_PAD_TOKEN : token, json_integer(id)) != 0)
            return NULL;
    }
    return json_incref(ids);
}

static bool write_tokenizer(const Codec *codec, const char *folder, json_t *config, Error *err)
{
    const Vocab *source = codec_vocab(codec, SOURCE), *target = codec_vocab(codec, TARGET);
    const bool separate = !vocab_equal(source, target);
    json_object_set_new(config, "vocab_size", json_integer(vocab_size(source)));
    json_object_set_new(config, "decoder_vocab_size", json_integer(vocab_size(target)));
    return hf_write_file(folder, SOURCE_PIECES, codec_rules(codec, SOURCE).subwords.bytes, err) &&
           hf_write_file(folder, TARGET_PIECES, codec_rules(codec, TARGET).subwords.bytes, err) &&
           hf_write_json(folder, VOCAB, vocab_to_json(source), err) &&
           (!separate || hf_write_json(folder, TARGET_VOCAB, vocab_to_json(target), err)) &&
           hf_write_json(folder, HF_TOKENIZER_CONFIG,
                         json_pack("{s:s, s:b, s:i}", "tokenizer_class", "MarianTokenizer", "separate_vocabs", separate,
                                   "model_max_length", MAX_LENGTH),
                         err);
}

static void write_config(const ModelHeader *header, json_t *config)
{
    (void)header;
    json_object_set_new(config, "max_position_embeddings", json_integer(MAX_LENGTH));
}

/* The largest difference from the table that ferry computes. */
static float distance_from(PositionType type, const float *table, int rows, int width)
{
    float *own = mem_alloc((size_t)rows * width, sizeof *own), distance = 0;
    fill_positions(own, 0, rows, width, type);
    for (size_t i = 0; i < (size_t)rows * width; i++)
        distance = isnan(table[i]) ? INFINITY : fmaxf(distance, fabsf(own[i] - table[i]));
    free(own);
    return distance;
}

/* `transformers` would use a stored table. ferry computes its own, so it takes the kind that is nearest. */
static bool match_positions(const TensorTable *tensors, const char *name, ModelSpec *spec, Error *err)
{
    const StoredTensor *stored = tensor_table_find(tensors, name);
    if (!stored)
        return true;
    AUTO_FREE float *table = mem_try_alloc(stored_count(stored), sizeof *table, "positions", err);
    const bool read = table && stored_read(stored, table, err);
    bool near = read && stored->rank == 2 && stored->shape[1] == (uint64_t)spec->hidden_size;
    if (near) {
        const int rows = (int)MIN(stored->shape[0], MAX_POSITIONS);
        const float exact = distance_from(POSITIONS_MARIAN, table, rows, spec->hidden_size);
        near = exact < 0.01F;
        if (distance_from(POSITIONS_MARIAN_F16, table, rows, spec->hidden_size) < exact / 2)
            spec->position_type = POSITIONS_MARIAN_F16;
    }
    return read && (near || fail(err, "%s: its tensor %s is not Marian's sinusoids, and ferry has no learnt positions",
                                 stored->storage.file->path, name));
}

static bool inspect_tensors(const TensorTable *tensors, ModelSpec *spec, Error *err)
{
    /* In `transformers` 5, tie_word_embeddings also decides whether the two stacks have one table. */
    if (!spec->share_decoder_embeddings && tensor_table_find(tensors, SOURCE_TABLE) &&
        tensor_table_find(tensors, TARGET_TABLE))
        spec->share_embeddings = false;
    return match_positions(tensors, SOURCE_POSITIONS, spec, err) &&
           match_positions(tensors, TARGET_POSITIONS, spec, err);
}

const Family marian_family = {
    .model_types = "marian",
    .architecture = "MarianMTModel",
    .spec = {.encoder_type = ENCODER_TRANSFORMER,
             .decoder_type = DECODER_TRANSFORMER,
             .position_encoding = true,
             .position_type = POSITIONS_MARIAN,
             .unscaled_embeddings = true,
             .share_embeddings = true,
             .share_decoder_embeddings = true,
             .activation = FEED_FORWARD_GELU,
             .attention_bias = true,
             .feed_forward_bias = true,
             .post_norm = true,
             .norm_epsilon = 1e-5,
             .dropout = {1, {0.1}},
             .no_activation_dropout = true,
             /* Marian's decoder starts from zeros, which <pad>'s row holds. CTranslate2's converter relies on that. */
             .frozen_start_embedding = true},
    .keys = keys,
    .derived = (const Member[]){SPEC(position_type), {0}},
    .fixed_flags = fixed_flags,
    .names = names,
    .shared_embeddings = "model.shared.weight",
    .tokenizer_files = (const char *const[]){SOURCE_PIECES, TARGET_PIECES, VOCAB, NULL},
    .optional_files = (const char *const[]){TARGET_VOCAB, NULL},
    .max_length = MAX_LENGTH,
    .read_tokenizer = read_tokenizer,
    .write_tokenizer = write_tokenizer,
    .write_config = write_config,
    .inspect_tensors = inspect_tensors,
};
