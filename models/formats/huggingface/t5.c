/* The T5 family: T5 1.0 and 1.1, Flan-T5, mT5 and MADLAD-400. */
#include "models/formats/huggingface/config.h"

#include "core/base/span.h"
#include "models/formats/huggingface/tokenizer_files.h"
#include "tokenizers/text.h"

#define PIECES "spiece.model"
#define SHARED_TABLE "shared.weight"
#define SOURCE_TABLE "encoder.embed_tokens.weight"
#define TARGET_TABLE "decoder.embed_tokens.weight"
#define OUTPUT_TABLE "lm_head.weight"
#define SENTINEL_PREFIX "<extra_id_" /* of the tokens that stand for masked text in pretraining */
#define TASKS "task_specific_params"
#define TASK_PREFIX "translation_"
#define PROMPT_KEY "prefix" /* in a task, or at the top of config.json for a model with only one */

enum { MAX_LENGTH = 512, DEFAULT_SENTINELS = 100, MAX_ENGLISH_VOCAB = 1 << 16 };

static const ConfigKey keys[] = {
    {"d_model", SPEC(hidden_size)},
    {"num_layers", SPEC(layers[TARGET])}, /* unless num_decoder_layers is given */
    {"num_layers", SPEC(layers[SOURCE])},
    {"num_decoder_layers", SPEC(layers[TARGET])},
    {"num_heads", SPEC(heads)},
    {"d_kv", SPEC(head_size)},
    {"d_ff", SPEC(feed_forward_size)},
    {"relative_attention_num_buckets", SPEC(position_buckets)},
    {"relative_attention_max_distance", SPEC(position_max_distance)},
    {"layer_norm_epsilon", SPEC(norm_epsilon)},
    {"tie_word_embeddings", SPEC(share_decoder_embeddings)},
    {"dropout_rate", SPEC(attention_dropout)},
    {"dropout_rate", SPEC(dropout)},
    {0},
};

static const NamePart names[] = {
    {"encoder.embeddings.make_embedding.emb_luts.0.weight", SOURCE_TABLE},
    {"decoder.embeddings.make_embedding.emb_luts.0.weight", TARGET_TABLE},
    {"generator.weight", OUTPUT_TABLE},
    {"relative_attention_bias.", "block.0.layer.0.SelfAttention.relative_attention_bias."},
    {"encoder.layer_norm.", "encoder.final_layer_norm."},
    {"decoder.layer_norm.", "decoder.final_layer_norm."},
    {"transformer.", "block."},
    {"transformer_layers.", "block."},
    {"self_attn.", "layer.0.SelfAttention."},
    {"context_attn.", "layer.1.EncDecAttention."},
    {"linear_query.", "q."},
    {"linear_keys.", "k."},
    {"linear_values.", "v."},
    {"final_linear.", "o."},
    {"feed_forward.layer_norm.", "layer.2.layer_norm.", ONLY_IN_DECODER},
    {"feed_forward.layer_norm.", "layer.1.layer_norm."},
    {"feed_forward.", "layer.2.DenseReluDense.", ONLY_IN_DECODER},
    {"feed_forward.", "layer.1.DenseReluDense."},
    {"w_1.", "wi_0.", ONLY_IF_GATED},
    {"w_1.", "wi."},
    {"w_3.", "wi_1."},
    {"w_2.", "wo."},
    {"layer_norm.", "layer.0.layer_norm."},
    {"layer_norm_1.", "layer.0.layer_norm."},
    {"layer_norm_2.", "layer.1.layer_norm."},
    {0},
};

/* In the order of FeedForwardActivation. */
static const char activations[] = "relu gelu silu gelu_new";

static void read_feed_forward(HfFolder *folder, const char *usual, ModelSpec *spec)
{
    const char *key = "feed_forward_proj";
    Span name = span_of(hf_get_text(folder, key, usual));
    const bool gated = span_drop_prefix(&name, "gated-");
    if (gated && span_equal(name, span_of("gelu")))
        name = span_of("gelu_new");
    if (hf_get(folder, "dense_act_fn")) {
        key = "dense_act_fn";
        name = span_of(hf_get_text(folder, key, ""));
    }
    spec->gated_feed_forward = hf_get_flag(folder, "is_gated_act", gated);
    spec->activation = words_find(activations, name);
    if (spec->activation < 0)
        hf_refuse(folder, key);
}

/* Up to `transformers` 4, tied embeddings imply a scaled output. Version 5 calls all models tied, and has a key. */
static void read_config(HfFolder *folder, ModelHeader *header)
{
    ModelSpec *spec = &header->spec;
    const bool is_mt5 = strcmp(hf_get_text(folder, "model_type", ""), "mt5") == 0;
    hf_check_architecture(folder);
    read_feed_forward(folder, is_mt5 ? "gated-gelu" : "relu", spec);
    spec->scaled_output = !is_mt5 && hf_get_flag(folder, "scale_decoder_outputs", spec->share_decoder_embeddings);
    const char *task;
    json_t *settings;
    json_object_foreach(hf_get(folder, TASKS), task, settings)
    {
        if (!header->search.beam_size && span_starts_with(span_of(task), TASK_PREFIX))
            header->search = hf_search_defaults(settings);
    }
}

/* A model that was trained with a prefix has that in place of its prompts. */
static void write_only_prompt(const Codec *codec, json_t *config)
{
    const Prompts *prompts = codec_prompts(codec, SOURCE);
    AUTO(buffer_free) Buffer text = {0};
    tokenizer_join_text(codec_tokenizer(codec, SOURCE), codec_rules(codec, SOURCE).prefix, &text);
    if (!text.size && prompts->count == 1 && !prompts->items->language[TARGET][0])
        buffer_printf(&text, "%s ", prompts->items->text);
    if (text.size)
        json_object_set_new(config, PROMPT_KEY, json_stringn(text.data, text.size));
}

static void write_config(const ModelHeader *header, json_t *config)
{
    const ModelSpec *spec = &header->spec;
    const Span activation = words_at(activations, spec->activation);
    const bool gated = spec->gated_feed_forward, gated_gelu = gated && spec->activation == FEED_FORWARD_GELU_TANH;
    const Span kind = gated_gelu ? span_of("gelu") : activation;
    json_object_set_new(config, "feed_forward_proj", json_sprintf("%s%.*s", gated ? "gated-" : "", SPAN_ARGS(kind)));
    json_object_set_new(config, "dense_act_fn", json_stringn(activation.data, activation.size));
    json_object_set_new(config, "scale_decoder_outputs", json_boolean(spec->scaled_output));
    const Prompts *prompts = codec_prompts(header->codec, SOURCE);
    json_t *tasks = json_object();
    for (int i = 0; i < prompts->count; i++) {
        const Prompt *prompt = &prompts->items[i];
        AUTO_FREE char *task = mem_format(TASK_PREFIX "%s_to_%s", prompt->language[SOURCE], prompt->language[TARGET]);
        if (prompt->language[SOURCE][0])
            json_object_set_new(tasks, task, json_pack("{s:s+}", PROMPT_KEY, prompt->text, " "));
    }
    json_object_set_new(config, TASKS, tasks);
    write_only_prompt(header->codec, config);
}

/* The output layer is tied only if the weights have no other values for it, whatever the configuration says. */
static bool inspect_tensors(const TensorTable *tensors, ModelSpec *spec, Error *err)
{
    static const char *const tables[] = {SHARED_TABLE, SOURCE_TABLE, TARGET_TABLE};
    const StoredTensor *output = tensor_table_find(tensors, OUTPUT_TABLE), *embeddings = NULL;
    for (size_t i = 0; i < COUNT_OF(tables) && !embeddings; i++)
        embeddings = tensor_table_find(tensors, tables[i]);
    return !spec->share_decoder_embeddings || !output || !embeddings ||
           stored_compare(output, embeddings, &spec->share_decoder_embeddings, err);
}

/* The tokens after SentencePiece's, as an object from id to token. The oldest releases of `transformers` give only the
 * number of sentinels, which are numbered backwards. */
static json_t *read_added_tokens(HfFolder *folder, const json_t *fast, int pieces, int size)
{
    json_t *added = json_object();
    const json_t *sentinels = json_object_get(folder->tokenizer, "extra_ids");
    const json_int_t count =
        sentinels ? (json_int_t)MAX(MIN(json_number_value(sentinels), size), 0) : DEFAULT_SENTINELS;
    for (json_int_t i = 0; i < count; i++)
        hf_set_by_id(added, pieces + count - 1 - i, json_sprintf(SENTINEL_PREFIX "%d>", (int)i));
    hf_list_added_tokens(folder, fast, added);
    return added;
}

static bool is_sentinel(Span token)
{
    span_drop_prefix(&token, WORD_MARK); /* mT5's are pieces */
    return span_starts_with(token, SENTINEL_PREFIX);
}

/* SentencePiece's ids are the model's. MADLAD pads with <s>, so padding is known by its id. */
static Vocab *read_vocab(HfFolder *folder, const json_t *fast, const SentencePiece *model)
{
    const int pieces = sentencepiece_size(model), size = hf_get_integer(folder, "vocab_size", pieces, HF_MAX_SIZE);
    const int padding = hf_get(folder, "pad_token_id") ? hf_get_integer(folder, "pad_token_id", 0, pieces - 1) : 0;
    json_auto_t *added = size > pieces ? read_added_tokens(folder, fast, pieces, size) : NULL;
    Vocab *vocab = vocab_create();
    for (int id = 0; id < size && !folder->failed; id++) {
        const char *own = id < pieces ? NULL : json_string_value(hf_get_by_id(added, id));
        AUTO_FREE char *unused = id < pieces || own ? NULL : mem_format(HF_UNUSED_PREFIX "%d>", id);
        const Span token = id == padding ? span_of(PAD_TOKEN)
                           : id < pieces ? sentencepiece_piece(model, id)
                                         : span_of(own ? own : unused);
        if (vocab_add(vocab, token) != id)
            hf_fail(folder, "%s: its tokenizer has the token %.*s twice", folder->path, (int)MIN(token.size, 40),
                    token.data);
    }
    const int32_t last = hf_count_text_ids(vocab, is_sentinel) - 1;
    if (!folder->failed && last >= pieces)
        hf_warn_of_added_token(folder, vocab_token(vocab, last));
    return vocab;
}

/* MADLAD's tokens are <2de> or <2zh_Hant>. Others of that shape, such as <2translate>, name no language. */
static void add_target_tokens(const Vocab *vocab, Prompts *prompts)
{
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        Span token = vocab_token(vocab, id);
        span_drop_prefix(&token, WORD_MARK);
        Span code = token;
        if (!span_drop_prefix(&code, "<2") || !span_drop_suffix(&code, ">") || text_valid_prefix(code) < code.size)
            continue;
        const size_t letters = strspn(code.data, "abcdefghijklmnopqrstuvwxyz"); /* the > ends it */
        if ((letters == 2 || letters == 3) &&
            (letters == code.size || code.data[letters] == '_' || code.data[letters] == '-'))
            prompts_add(prompts, span_of(""), code, token);
    }
}

/* Some copies of Flan-T5 list no tasks, though they know T5's. They are recognised by T5's English vocabulary: it has
 * these pieces, and is far smaller than the multilingual ones. */
static void add_usual_tasks(const Vocab *vocab, Prompts *prompts)
{
    static const char *const pieces[] = {WORD_MARK "German", WORD_MARK "French", WORD_MARK "Romania"};
    bool is_english = vocab_size(vocab) <= MAX_ENGLISH_VOCAB;
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        is_english &= vocab_find(vocab, span_of(pieces[i])) != NO_ID;
    if (!is_english)
        return;
    prompts_add(prompts, span_of("en"), span_of("de"), span_of("translate English to German:"));
    prompts_add(prompts, span_of("en"), span_of("fr"), span_of("translate English to French:"));
    prompts_add(prompts, span_of("en"), span_of("ro"), span_of("translate English to Romanian:"));
}

static void read_prompts(HfFolder *folder, Codec *codec)
{
    AUTO(prompts_free) Prompts prompts = {0};
    const char *task;
    json_t *settings;
    json_object_foreach(hf_get(folder, TASKS), task, settings)
    {
        const char *prefix = json_string_value(json_object_get(settings, PROMPT_KEY));
        Span pair = span_of(task);
        if (!prefix || !span_drop_prefix(&pair, TASK_PREFIX))
            continue;
        const Span source = span_cut(&pair, "_to_");
        if (source.size && pair.size)
            prompts_add(&prompts, source, pair, span_trimmed(span_of(prefix)));
    }
    const Span only = span_trimmed(span_of(hf_get_text(folder, PROMPT_KEY, "")));
    if (!hf_get(folder, TASKS) && !only.size)
        add_usual_tasks(codec_vocab(codec, SOURCE), &prompts);
    if (prompts.count)
        prompts_set_form(&prompts, span_of("translate {source} to {target}:"));
    if (!prompts.count && only.size)
        prompts_add(&prompts, span_of(""), span_of(""), only);
    else
        add_target_tokens(codec_vocab(codec, SOURCE), &prompts);
    prompts.tuned = prompts_find(&prompts, json_string_value(hf_get(folder, HF_TUNED_PROMPT)));
    codec_set_prompts(codec, SOURCE, &prompts);
}

static Codec *read_tokenizer(HfFolder *folder, const ModelSpec *spec)
{
    (void)spec;
    AUTO(buffer_free) Buffer bytes = {0};
    json_auto_t *fast = hf_read_optional(folder, HF_FAST_TOKENIZER);
    SentencePiece *model = hf_read_pieces(folder, PIECES, fast, PIECES_IN_PLACE, &bytes);
    Vocab *vocab = model ? read_vocab(folder, fast, model) : NULL;
    sentencepiece_free(model);
    Codec *codec = hf_codec_create(folder, vocab, PIECES, buffer_span(&bytes), is_sentinel);
    if (codec)
        read_prompts(folder, codec);
    return codec;
}

static json_t *describe_tokenizer(const Codec *codec, const SentencePiece *model)
{
    const Vocab *vocab = codec_vocab(codec, SOURCE);
    int sentinels = 0;
    for (int32_t id = sentencepiece_size(model); id < vocab_size(vocab); id++)
        sentinels += is_sentinel(vocab_token(vocab, id));
    json_t *added = hf_added_tokens_to_json(vocab, sentencepiece_size(model), is_sentinel);
    const int32_t padding = codec_special_ids(codec, SOURCE).padding;
    const Span piece =
        padding >= 0 && padding < sentencepiece_size(model) ? sentencepiece_piece(model, padding) : span_of("<pad>");
    return json_pack("{s:s, s:i, s:i, s:s%, s:o}", "tokenizer_class", "T5Tokenizer", "model_max_length", MAX_LENGTH,
                     "extra_ids", sentinels, "pad_token", piece.data, piece.size, "added_tokens_decoder", added);
}

static bool write_tokenizer(const ModelHeader *header, const char *folder, json_t *config, Error *err)
{
    const Codec *codec = header->codec;
    const Span bytes = codec_rules(codec, SOURCE).subwords.bytes;
    json_object_set_new(config, "vocab_size", json_integer(vocab_size(codec_vocab(codec, SOURCE))));
    SentencePiece *model = sentencepiece_load(bytes, err);
    const bool ok = model && hf_write_file(folder, PIECES, bytes, err) &&
                    hf_write_json(folder, HF_TOKENIZER_CONFIG, describe_tokenizer(codec, model), err);
    sentencepiece_free(model);
    return ok;
}

const Family t5_family = {
    .model_types = "t5 mt5",
    .architecture = "T5ForConditionalGeneration",
    .spec = {.encoder_type = ENCODER_TRANSFORMER,
             .decoder_type = DECODER_TRANSFORMER,
             .unscaled_embeddings = true,
             .share_embeddings = true,
             .share_decoder_embeddings = true,
             .no_output_bias = true,
             .unscaled_attention = true,
             .position_buckets = 32,
             .position_max_distance = 128,
             .rms_norm = true,
             .norm_epsilon = 1e-6,
             .overflows_fp16 = true,
             .dropout = {1, {0.1}},
             .attention_dropout = {1, {0.1}},
             .stack_dropout = true},
    .keys = keys,
    .derived = (const Member[]){SPEC(activation), SPEC(gated_feed_forward), SPEC(scaled_output), {0}},
    .fixed_flags = (const FixedFlag[]){{"is_encoder_decoder", true}, {0}},
    .names = names,
    .shared_embeddings = SHARED_TABLE,
    .always_shares = true,
    .unused_tensors = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight",
    .tokenizer_files = (const char *const[]){PIECES, NULL},
    .optional_files = (const char *const[]){HF_FAST_TOKENIZER, HF_ADDED_TOKENS, NULL},
    .max_length = MAX_LENGTH,
    .read_config = read_config,
    .read_tokenizer = read_tokenizer,
    .write_tokenizer = write_tokenizer,
    .write_config = write_config,
    .inspect_tensors = inspect_tensors,
};
