#include "models/formats/marian/description.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/io/file.h"
#include "tokenizers/text.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILE = 1 << 27, MAX_TOKENS = 1 << 21 };

/* The first problem is kept and later reads go on harmlessly, so one check at the end will do. */
typedef struct Folder {
    const char *path;
    Error *err;
    json_t *config, *generation, *tokenizer; /* the last two may be NULL */
    bool failed;
} Folder;

#define give_up(folder, ...) (error_set((folder)->err, ERROR_FAILED, __VA_ARGS__), (folder)->failed = true)

/* For the message that a callee left. */
static void blame(Folder *folder, const char *name)
{
    error_prefix(folder->err, "%s/%s", folder->path, name);
    folder->err->kind = ERROR_FAILED;
    folder->failed = true;
}

static bool read_file(Folder *folder, const char *name, Buffer *contents)
{
    char *path = mem_format("%s/%s", folder->path, name);
    folder->failed = folder->failed || !file_read_whole(path, MAX_FILE, contents, folder->err);
    free(path);
    return !folder->failed;
}

static json_t *read_object(Folder *folder, const char *name)
{
    Buffer text = {0};
    json_t *object = NULL;
    if (read_file(folder, name, &text)) {
        json_error_t error;
        Span json = buffer_span(&text);
        span_drop_prefix(&json, TEXT_BYTE_ORDER_MARK);
        object = json_loadb(json.data, json.size, 0, &error);
        if (!json_is_object(object))
            give_up(folder, "%s/%s:%d: is damaged: %s", folder->path, name, object ? 1 : error.line,
                    object ? "it is no object" : error.text);
    }
    buffer_free(&text);
    return object;
}

static json_t *read_optional(Folder *folder, const char *name)
{
    char *path = mem_format("%s/%s", folder->path, name);
    json_t *object = path_exists(path) ? read_object(folder, name) : NULL;
    free(path);
    return object;
}

static void check_architecture(Folder *folder, const char *name)
{
    const char *type = json_string_value(json_object_get(folder->config, "model_type"));
    if (!folder->failed && (!type || strcmp(type, "marian") != 0))
        give_up(folder, "%s: its model_type is %.40s, and ferry imports only marian, as in Helsinki-NLP/opus-mt-*",
                name, type ? type : "not given");
}

bool description_check_architecture(const char *path, const char *name, Error *err)
{
    Folder folder = {path, err};
    folder.config = read_object(&folder, MARIAN_CONFIG);
    check_architecture(&folder, name);
    json_decref(folder.config);
    return !folder.failed;
}

/* NULL for null too. */
static json_t *get(const Folder *folder, const char *key)
{
    json_t *value = json_object_get(folder->config, key);
    return json_is_null(value) ? NULL : value;
}

static void refuse(Folder *folder, const char *key)
{
    if (folder->failed)
        return;
    char *shown = json_dumps(get(folder, key), JSON_ENCODE_ANY);
    give_up(folder, "%s/" MARIAN_CONFIG ": %s is %.60s, which ferry does not support", folder->path, key,
            shown ? shown : "not given");
    free(shown);
}

static int get_integer(Folder *folder, const char *key, int least, int most)
{
    const json_int_t value = json_integer_value(get(folder, key));
    if (json_is_integer(get(folder, key)) && value >= least && value <= most)
        return (int)value;
    refuse(folder, key);
    return least;
}

/* ferry's two stacks have the same shape but for their depth. */
static int get_for_both(Folder *folder, const char *encoder_key, const char *decoder_key)
{
    const int value = get_integer(folder, encoder_key, 1, MAX_TOKENS);
    return get_integer(folder, decoder_key, value, value);
}

static bool get_flag(Folder *folder, const char *key, bool otherwise)
{
    const json_t *value = get(folder, key);
    if (value && !json_is_boolean(value))
        refuse(folder, key);
    return value ? json_is_true(value) : otherwise;
}

static Stages get_rate(const Folder *folder, const char *key, double otherwise)
{
    return (Stages){1, {json_is_number(get(folder, key)) ? json_number_value(get(folder, key)) : otherwise}};
}

static FeedForwardActivation get_activation(Folder *folder)
{
    static const char key[] = "activation_function";
    const char *name = json_is_string(get(folder, key)) ? json_string_value(get(folder, key)) : "";
    if (strcmp(name, "swish") == 0 || strcmp(name, "silu") == 0)
        return FEED_FORWARD_SILU;
    if (strcmp(name, "relu") == 0)
        return FEED_FORWARD_RELU;
    if (strcmp(name, "gelu") != 0)
        refuse(folder, key);
    return FEED_FORWARD_GELU;
}

static void read_config(Folder *folder, ModelSpec *config)
{
    static const char *const unsupported[] = {"normalize_before", "normalize_embedding", "add_final_layer_norm"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (get_flag(folder, unsupported[i], false))
            refuse(folder, unsupported[i]);
    if (!get_flag(folder, "static_position_embeddings", true))
        refuse(folder, "static_position_embeddings");
    *config = (ModelSpec){
        ENCODER_TRANSFORMER,    DECODER_TRANSFORMER,       .position_encoding = true, .position_type = POSITIONS_MARIAN,
        .attention_bias = true, .feed_forward_bias = true, .norm_epsilon = 1e-5,      .pretrained = true,
        .post_norm = true,      .source_eos = true};
    config->hidden_size = config->embedding_size[SOURCE] = config->embedding_size[TARGET] =
        get_integer(folder, "d_model", 1, MAX_TOKENS);
    config->layers[SOURCE] = get_integer(folder, "encoder_layers", 1, MAX_LAYERS);
    config->layers[TARGET] = get_integer(folder, "decoder_layers", 1, MAX_LAYERS);
    config->heads = get_for_both(folder, "encoder_attention_heads", "decoder_attention_heads");
    config->feed_forward_size = get_for_both(folder, "encoder_ffn_dim", "decoder_ffn_dim");
    config->activation = get_activation(folder);
    config->unscaled_embeddings = !get_flag(folder, "scale_embedding", false);
    config->share_embeddings = get_flag(folder, "share_encoder_decoder_embeddings", true);
    config->share_decoder_embeddings = get_flag(folder, "tie_word_embeddings", true);
    config->dropout = get_rate(folder, "dropout", 0.1);
    config->attention_dropout = get_rate(folder, "attention_dropout", 0);
    if (!folder->failed && !model_spec_check(config, folder->err))
        blame(folder, MARIAN_CONFIG);
}

/* Those who fine-tune in `transformers` add tokens in the tokenizer's configuration, and not in the vocabulary. It
 * looks for them anywhere in a line, before SentencePiece does its work, as ferry does only for a language tag. */
static const char *added_token(const Folder *folder, int id)
{
    char key[16];
    snprintf(key, sizeof key, "%d", id);
    const json_t *added = json_object_get(json_object_get(folder->tokenizer, "added_tokens_decoder"), key);
    return json_string_value(json_object_get(added, "content"));
}

static Vocab *read_vocab(Folder *folder, const char *name, const char *size_key)
{
    const int size = get_integer(folder, size_key, 1, MAX_TOKENS);
    json_t *ids = read_object(folder, name), *id;
    const char **tokens = mem_alloc(size, sizeof *tokens), *token;
    json_object_foreach(ids, token, id)
    {
        const json_int_t at = json_is_integer(id) ? json_integer_value(id) : -1;
        if (at >= 0 && at < size && !tokens[at])
            tokens[at] = strcmp(token, MARIAN_PAD) == 0 ? PAD_TOKEN : token;
        else if (!folder->failed)
            give_up(folder, "%s/%s: '%.40s' has no id of its own below %s, which is %d", folder->path, name, token,
                    size_key, size);
    }
    Vocab *vocab = vocab_create();
    bool warned = false;
    for (int at = 0; at < size && !folder->failed; at++) {
        char gap[32];
        snprintf(gap, sizeof gap, MARIAN_GAP "%d>", at);
        const char *added = tokens[at] ? NULL : added_token(folder, at);
        if (added && !language_tag_size(span_of(added)) && !warned) {
            log_warning("%s: has added tokens, such as %.40s, which ferry can write but reads as ordinary text.",
                        folder->path, added);
            warned = true;
        }
        token = tokens[at] ? tokens[at] : added ? added : gap;
        if (vocab_add(vocab, span_of(token)) != at)
            give_up(folder, "%s/%s: has the token %s, which ferry keeps for itself", folder->path, name, token);
    }
    free((void *)tokens);
    json_decref(ids);
    return vocab;
}

static Codec *read_vocabs(Folder *folder, const ModelSpec *config)
{
    const bool separate = json_is_true(json_object_get(folder->tokenizer, "separate_vocabs"));
    const bool own_size = !config->share_embeddings && get(folder, "decoder_vocab_size");
    Vocab *source = read_vocab(folder, MARIAN_VOCAB, "vocab_size"), *target = source;
    if (separate || own_size)
        target = read_vocab(folder, separate ? MARIAN_TARGET_VOCAB : MARIAN_VOCAB,
                            own_size ? "decoder_vocab_size" : "vocab_size");
    if (config->share_embeddings && !vocab_equal(source, target))
        refuse(folder, "share_encoder_decoder_embeddings");
    if (folder->failed) {
        if (target != source)
            vocab_free(target);
        vocab_free(source);
        return NULL;
    }
    Codec *codec = codec_create(source, target, folder->err);
    if (!codec)
        blame(folder, MARIAN_VOCAB);
    return codec;
}

static void read_special_ids(Folder *folder, const Codec *codec, ModelSpec *config)
{
    const Vocab *target = codec_vocab(codec, TARGET);
    const int32_t end = vocab_find(target, span_of(EOS_TOKEN));
    get_integer(folder, "eos_token_id", end, end);
    if (vocab_find(codec_vocab(codec, SOURCE), span_of(EOS_TOKEN)) == NO_ID)
        refuse(folder, "eos_token_id");
    const Span start = vocab_token(target, get_integer(folder, "decoder_start_token_id", 0, vocab_size(target) - 1));
    config->start_with_pad = span_equal(start, span_of(PAD_TOKEN));
    config->start_with_eos = span_equal(start, span_of(EOS_TOKEN));
    if (!config->start_with_pad && !config->start_with_eos && !span_equal(start, span_of(BOS_TOKEN)))
        refuse(folder, "decoder_start_token_id");
}

/* <pad> is banned whatever the files say: it is no word. */
static Banned read_banned(Folder *folder, const Vocab *target)
{
    static const char key[] = "bad_words_ids";
    const int32_t pad = vocab_find(target, span_of(PAD_TOKEN)), end = vocab_find(target, span_of(EOS_TOKEN));
    Banned banned = {pad != NO_ID, {pad}};
    const json_t *words = json_object_get(folder->generation ? folder->generation : folder->config, key);
    for (size_t i = 0; i < json_array_size(words) && !folder->failed; i++) {
        const json_t *word = json_array_get(words, i), *first = json_array_get(word, 0);
        const json_int_t id = json_array_size(word) == 1 && json_is_integer(first) ? json_integer_value(first) : -1;
        if (id < 0 || id >= vocab_size(target) || banned.count == MAX_BANNED)
            give_up(folder, "%s/%s: ferry takes %s only as up to %d single tokens", folder->path,
                    folder->generation ? MARIAN_GENERATION_CONFIG : MARIAN_CONFIG, key, MAX_BANNED - 1);
        else if (id != pad && id != end)
            banned.ids[banned.count++] = (int32_t)id;
    }
    return banned;
}

/* `transformers` divides a score by the length to the power of length_penalty, which is 1 unless it is set. */
static SearchDefaults read_search(const Folder *folder)
{
    const json_t *generation = folder->generation ? folder->generation : folder->config;
    const json_int_t beams = json_integer_value(json_object_get(generation, "num_beams"));
    const json_t *power = json_object_get(generation, "length_penalty");
    if (beams < 1 || beams > MAX_BEAM_SIZE)
        return (SearchDefaults){0};
    const bool plain_sum = json_is_number(power) && json_number_value(power) == 0;
    return (SearchDefaults){(int)beams, true, plain_sum ? PENALTY_NONE : PENALTY_AVERAGE};
}

static void read_tokenizer(Folder *folder, Codec *codec, Side side)
{
    const char *name = side == SOURCE ? MARIAN_SOURCE_PIECES : MARIAN_TARGET_PIECES;
    Buffer model = {0}, tags = {0};
    if (side == SOURCE)
        vocab_list_tags(codec_vocab(codec, side), &tags);
    if (read_file(folder, name, &model)) {
        const TextRules rules = {
            .subwords = {tags.size ? TOKENIZER_TAGGED : TOKENIZER_SENTENCEPIECE, buffer_span(&model)}};
        if (!codec_set_rules(codec, side, &rules, folder->err))
            blame(folder, name);
    }
    buffer_free(&model);
    buffer_free(&tags);
}

Codec *description_read(const char *path, ModelSpec *config, Error *err)
{
    Folder folder = {path, err};
    folder.config = read_object(&folder, MARIAN_CONFIG);
    check_architecture(&folder, path);
    folder.generation = read_optional(&folder, MARIAN_GENERATION_CONFIG);
    folder.tokenizer = read_optional(&folder, MARIAN_TOKENIZER_CONFIG);
    read_config(&folder, config);
    config->search = read_search(&folder);
    Codec *codec = read_vocabs(&folder, config);
    if (codec) {
        read_special_ids(&folder, codec, config);
        codec_set_banned(codec, read_banned(&folder, codec_vocab(codec, TARGET)));
        read_tokenizer(&folder, codec, SOURCE);
        read_tokenizer(&folder, codec, TARGET);
    }
    json_decref(folder.config);
    json_decref(folder.generation);
    json_decref(folder.tokenizer);
    if (!folder.failed)
        return codec;
    codec_free(codec);
    return NULL;
}
