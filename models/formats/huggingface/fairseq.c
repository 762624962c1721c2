/* The multilingual families that came from fairseq: M2M-100 with NLLB-200, and mBART-50. A token names the language at
 * the start of the source, and another at the start of the translation. */
#include "models/formats/huggingface/bart_layout.h"

#include "core/base/span.h"
#include "models/formats/huggingface/config.h"
#include "models/formats/huggingface/tokenizer_files.h"

#define PIECES "sentencepiece.bpe.model"
#define VOCAB "vocab.json" /* only M2M-100 has one */
#define SPECIAL_TOKENS "special_tokens_map.json"
#define MASK_TOKEN "<mask>"
#define MBART_TOKENIZER "MBart50Tokenizer"
#define LANGUAGE_LAST "legacy_behaviour"
#define ANY_TARGET "ferry_any_target" /* in config.json: forced_bos_token_id is only the default */

enum { MAX_LENGTH = 200, MAX_SOURCE_LENGTH = 1024, SENTENCEPIECE_SPECIALS = 3 };

/* The code in a token such as __de__, deu_Latn or de_DE. Empty for any other token. */
static Span language_of(Span token)
{
    Span code = token;
    if (span_drop_prefix(&code, "__") && span_drop_suffix(&code, "__"))
        return code;
    size_t letters = 0;
    while (letters < token.size && token.data[letters] >= 'a' && token.data[letters] <= 'z')
        letters++;
    return (letters == 2 || letters == 3) && letters + 2 < token.size && token.data[letters] == '_' ? token
                                                                                                    : span_of("");
}

static bool is_special(Span token)
{
    return language_of(token).size || span_equal(token, span_of(MASK_TOKEN));
}

static const char *tokenizer_class(HfFolder *folder)
{
    const char *name = json_string_value(json_object_get(folder->tokenizer, "tokenizer_class"));
    return name ? name : hf_get_text(folder, "tokenizer_class", "");
}

static void read_m2m_100_config(HfFolder *folder, ModelHeader *header)
{
    hf_check_architecture(folder);
    header->spec.source_language_last = json_is_true(json_object_get(folder->tokenizer, LANGUAGE_LAST));
}

/* mBART-25 has the same layers, but puts its language tokens elsewhere. */
static void read_mbart_config(HfFolder *folder, ModelHeader *header)
{
    (void)header;
    hf_check_architecture(folder);
    const char *name = tokenizer_class(folder);
    if (!span_starts_with(span_of(name), MBART_TOKENIZER))
        hf_fail(folder,
                "%s: its tokenizer_class is %.40s, and of mBART ferry runs only mBART-50, with " MBART_TOKENIZER,
                folder->path, name[0] ? name : "not given");
}

static void write_config(const ModelHeader *header, json_t *config)
{
    if (header->spec.learned_positions && codec_prompts(header->codec, TARGET)->count > 1)
        json_object_set_new(config, ANY_TARGET, json_true());
}

/* The ids of PIECES_SHIFTED, as an object from token to id. */
static json_t *shift_pieces(const SentencePiece *model)
{
    json_t *ids = json_pack("{s:i, s:i, s:i, s:i}", BOS_TOKEN, 0, HF_PAD_TOKEN, 1, EOS_TOKEN, 2, UNK_TOKEN, 3);
    for (int id = SENTENCEPIECE_SPECIALS; id < sentencepiece_size(model); id++) {
        AUTO_FREE char *piece = mem_format("%.*s", SPAN_ARGS(sentencepiece_piece(model, id)));
        json_object_set_new(ids, piece, json_integer(id + 1));
    }
    return ids;
}

/* The published folders give their languages no ids, only a list. It follows the pieces, and <mask> follows it. */
static void place_listed_tokens(HfFolder *folder, json_int_t first, bool has_mask, json_t *added)
{
    static const char *const keys[] = {"additional_special_tokens", "extra_special_tokens"};
    json_auto_t *map = hf_read_optional(folder, SPECIAL_TOKENS), *placed = json_object(), *list = json_array();
    for (size_t i = 0; i < COUNT_OF(keys) && !json_array_size(list); i++)
        if (json_array_extend(list, json_object_get(map, keys[i])) != 0)
            json_array_extend(list, json_object_get(folder->tokenizer, keys[i]));
    if (has_mask)
        json_array_append_new(list, json_string(MASK_TOKEN));
    const char *id;
    json_t *token;
    json_object_foreach(added, id, token) json_object_set(placed, json_string_value(token), token);
    size_t index;
    json_array_foreach(list, index, token)
    {
        token = json_is_object(token) ? json_object_get(token, "content") : token;
        if (!json_object_get(placed, json_string_value(token)) && !hf_get_by_id(added, first + (json_int_t)index))
            hf_set_by_id(added, first + (json_int_t)index, json_incref(token));
    }
}

/* A forced first token is the default target. In mBART it marks a model with only that target, as many-to-one is. */
static void read_languages(HfFolder *folder, const ModelSpec *spec, Codec *codec)
{
    const Vocab *vocab = codec_vocab(codec, TARGET);
    const json_t *forced = json_object_get(folder->generation, "forced_bos_token_id");
    forced = json_is_integer(forced) ? forced : hf_get(folder, "forced_bos_token_id");
    const json_int_t forced_id = json_is_integer(forced) ? json_integer_value(forced) : NO_ID;
    const bool has_forced =
        forced_id >= 0 && forced_id < vocab_size(vocab) && language_of(vocab_token(vocab, (int32_t)forced_id)).size;
    const bool one_target = has_forced && spec->learned_positions && !hf_get_flag(folder, ANY_TARGET, false);
    AUTO(prompts_free) Prompts sources = {0}, targets = {0};
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        const Span token = vocab_token(vocab, id), code = language_of(token);
        if (!code.size || !tokenizer_lacks(codec_tokenizer(codec, SOURCE), token))
            continue;
        prompts_add(&sources, code, span_of(""), token);
        if (!one_target || id == forced_id)
            prompts_add(&targets, span_of(""), code, token);
        targets.tuned = id == forced_id ? targets.count : targets.tuned;
    }
    if (!targets.count)
        hf_fail(folder,
                "%s: its tokenizer names no languages; if the model was fine-tuned, copy " SPECIAL_TOKENS
                " from the original",
                folder->path);
    sources.tuned = prompts_find(&sources, json_string_value(hf_get(folder, HF_TUNED_PROMPT)));
    codec_set_prompts(codec, SOURCE, &sources);
    codec_set_prompts(codec, TARGET, &targets);
}

static Vocab *read_vocab(HfFolder *folder, Buffer *pieces)
{
    const bool has_vocab =
        hf_has_file(folder->path, VOCAB) || span_starts_with(span_of(tokenizer_class(folder)), "M2M100");
    json_auto_t *fast = hf_read_optional(folder, HF_FAST_TOKENIZER), *added = json_object();
    SentencePiece *model = hf_read_pieces(folder, PIECES, fast, PIECES_SHIFTED, pieces);
    if (!model)
        return NULL;
    json_auto_t *ids = has_vocab ? hf_read_json(folder, VOCAB) : shift_pieces(model);
    sentencepiece_free(model);
    hf_list_added_tokens(folder, fast, added);
    place_listed_tokens(folder, (json_int_t)json_object_size(ids), !has_vocab, added);
    return hf_vocab_create(folder, has_vocab ? VOCAB : PIECES, ids, added, "vocab_size", is_special);
}

static Codec *read_tokenizer(HfFolder *folder, const ModelSpec *spec)
{
    AUTO(buffer_free) Buffer pieces = {0};
    Vocab *vocab = read_vocab(folder, &pieces);
    Codec *codec = hf_codec_create(folder, vocab, PIECES, buffer_span(&pieces), is_special);
    if (codec)
        read_languages(folder, spec, codec);
    return codec;
}

/* M2M-100's languages follow vocab.json. Gives the id of the first, or NO_ID for another family. */
static int32_t find_m2m_100_languages(const Vocab *vocab, const SentencePiece *model)
{
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        const Span token = vocab_token(vocab, id);
        if (language_of(token).size && sentencepiece_lacks(model, token))
            return span_starts_with(token, "__") ? id : NO_ID;
    }
    return NO_ID;
}

/* The tokenizers of M2M-100 and mBART have their languages built in, and fail to load with an added one as a default.
 * `index` counts from the first language. */
static bool is_built_in(const char *class, int32_t index)
{
    enum { M2M_100_LANGUAGES = 100, MBART_LANGUAGES = 52 };
    return strcmp(class, MBART_TOKENIZER) == 0     ? index < MBART_LANGUAGES
           : strcmp(class, "M2M100Tokenizer") == 0 ? index < M2M_100_LANGUAGES
                                                   : true;
}

/* `first_added` is the first id that the other files leave out. */
static json_t *describe_tokenizer(const ModelHeader *header, const char *class, int32_t first_added)
{
    static const char *const language_keys[SIDE_COUNT] = {"src_lang", "tgt_lang"};
    const Vocab *vocab = codec_vocab(header->codec, SOURCE);
    json_t *languages = json_array();
    for (int32_t id = first_added; id < vocab_size(vocab); id++)
        if (language_of(vocab_token(vocab, id)).size)
            json_array_append_new(languages, json_sprintf("%.*s", SPAN_ARGS(vocab_token(vocab, id))));
    json_t *settings = json_pack("{s:s, s:i, s:o, s:o}", "tokenizer_class", class, "model_max_length",
                                 MAX_SOURCE_LENGTH, "additional_special_tokens", languages, "added_tokens_decoder",
                                 hf_added_tokens_to_json(vocab, first_added, is_special));
    if (header->spec.source_language_last)
        json_object_set_new(settings, LANGUAGE_LAST, json_true());
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Prompt *tuned = prompts_tuned(codec_prompts(header->codec, side));
        if (tuned && is_built_in(class, vocab_find(vocab, span_of(tuned->text)) - first_added))
            json_object_set_new(settings, language_keys[side], json_string(tuned->language[side]));
    }
    return settings;
}

static bool write_tokenizer(const ModelHeader *header, const char *folder, json_t *config, Error *err)
{
    const Vocab *vocab = codec_vocab(header->codec, SOURCE);
    const Span bytes = codec_rules(header->codec, SOURCE).subwords.bytes;
    SentencePiece *model = sentencepiece_load(bytes, err);
    if (!model)
        return false;
    const int32_t listed = find_m2m_100_languages(vocab, model), shifted = sentencepiece_size(model) + 1;
    sentencepiece_free(model);
    json_object_set_new(config, "vocab_size", json_integer(vocab_size(vocab)));
    const char *class = listed != NO_ID                  ? "M2M100Tokenizer"
                        : header->spec.learned_positions ? MBART_TOKENIZER
                                                         : "NllbTokenizer";
    return hf_write_file(folder, PIECES, bytes, err) &&
           (listed == NO_ID || hf_write_json(folder, VOCAB, hf_vocab_to_json(vocab, listed), err)) &&
           hf_write_json(folder, HF_TOKENIZER_CONFIG,
                         describe_tokenizer(header, class, listed == NO_ID ? shifted : listed), err);
}

static const FixedFlag fixed_flags[] = {{"is_encoder_decoder", true}, {"tie_word_embeddings", true}, {0}};
static const char *const tokenizer_files[] = {PIECES, NULL};
static const char *const optional_files[] = {VOCAB, SPECIAL_TOKENS, HF_ADDED_TOKENS, HF_FAST_TOKENIZER, NULL};

#define COMMON_SPEC                                                                                                    \
    .encoder_type = ENCODER_TRANSFORMER, .decoder_type = DECODER_TRANSFORMER, .share_embeddings = true,                \
    .share_decoder_embeddings = true, .attention_bias = true, .feed_forward_bias = true, .norm_epsilon = 1e-5,         \
    .dropout = {1, {0.1}}, .no_activation_dropout = true

#define COMMON_MEMBERS                                                                                                 \
    .fixed_flags = fixed_flags, .names = bart_names, .shared_embeddings = BART_SHARED_TABLE,                           \
    .tokenizer_files = tokenizer_files, .optional_files = optional_files, .max_length = MAX_LENGTH,                    \
    .read_tokenizer = read_tokenizer, .write_tokenizer = write_tokenizer, .write_config = write_config

const Family m2m_100_family = {
    .model_types = "m2m_100",
    .architecture = "M2M100ForConditionalGeneration",
    .spec = {COMMON_SPEC, .position_encoding = true, .position_type = POSITIONS_FAIRSEQ, .no_output_bias = true,
             .attention_dropout = {1, {0.1}}},
    .keys = (const ConfigKey[]){BART_KEYS, {0}},
    .derived = (const Member[]){SPEC(source_language_last), {0}},
    .unused_tensors = BART_SOURCE_POSITIONS "s " BART_TARGET_POSITIONS "s", /* sinusoids, under the name "weights" */
    .read_config = read_m2m_100_config,
    COMMON_MEMBERS,
};

const Family mbart_family = {
    .model_types = "mbart",
    .architecture = "MBartForConditionalGeneration",
    .spec = {COMMON_SPEC, .learned_positions = MAX_SOURCE_LENGTH, .embedding_norm = true, .unscaled_embeddings = true,
             .activation = FEED_FORWARD_GELU},
    .keys = (const ConfigKey[]){BART_KEYS, {"max_position_embeddings", SPEC(learned_positions)}, {0}},
    .derived = (const Member[]){{0}},
    .read_config = read_mbart_config,
    COMMON_MEMBERS,
};
