/* The Marian family: OPUS-MT and other models that were converted from Marian NMT. */
#include "models/formats/huggingface/bart_layout.h"

#include "core/base/memory.h"
#include "models/formats/huggingface/tokenizer_files.h"
#include "models/network/positions.h"

#include <math.h>

#define SOURCE_PIECES "source.spm"
#define TARGET_PIECES "target.spm"
#define VOCAB "vocab.json"
#define TARGET_VOCAB "target_vocab.json"

enum { MAX_LENGTH = 512 };

static const ConfigKey keys[] = {
    BART_KEYS,
    {"share_encoder_decoder_embeddings", SPEC(share_embeddings)},
    {"tie_word_embeddings", SPEC(share_decoder_embeddings)},
    {0},
};

static const FixedFlag fixed_flags[] = {
    {"normalize_before", false},
    {"normalize_embedding", false},
    {"add_final_layer_norm", false},
    {"static_position_embeddings", true},
    {0},
};

static bool is_tag(Span token)
{
    return language_tag_size(token) > 0;
}

/* Those who fine-tune in `transformers` add tokens in the tokenizer's configuration, and not in the vocabulary. */
static Vocab *read_vocab(HfFolder *folder, const char *name, const char *size_key)
{
    json_auto_t *ids = hf_read_json(folder, name), *added = json_object();
    hf_list_configured_tokens(folder, added);
    return hf_vocab_create(folder, name, ids, added, size_key, is_tag);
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

static bool write_tokenizer(const ModelHeader *header, const char *folder, json_t *config, Error *err)
{
    const Codec *codec = header->codec;
    const Vocab *source = codec_vocab(codec, SOURCE), *target = codec_vocab(codec, TARGET);
    const bool separate = !vocab_equal(source, target);
    json_object_set_new(config, "vocab_size", json_integer(vocab_size(source)));
    json_object_set_new(config, "decoder_vocab_size", json_integer(vocab_size(target)));
    return hf_write_file(folder, SOURCE_PIECES, codec_rules(codec, SOURCE).subwords.bytes, err) &&
           hf_write_file(folder, TARGET_PIECES, codec_rules(codec, TARGET).subwords.bytes, err) &&
           hf_write_json(folder, VOCAB, hf_vocab_to_json(source, vocab_size(source)), err) &&
           (!separate || hf_write_json(folder, TARGET_VOCAB, hf_vocab_to_json(target, vocab_size(target)), err)) &&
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
    return read && (near || fail(err, "%s: its tensor %s is not Marian's sinusoids", stored->storage.file->path, name));
}

static bool inspect_tensors(const TensorTable *tensors, ModelSpec *spec, Error *err)
{
    /* In `transformers` 5, tie_word_embeddings also decides whether the two stacks have one table. */
    if (!spec->share_decoder_embeddings && tensor_table_find(tensors, BART_SOURCE_TABLE) &&
        tensor_table_find(tensors, BART_TARGET_TABLE))
        spec->share_embeddings = false;
    return match_positions(tensors, BART_SOURCE_POSITIONS, spec, err) &&
           match_positions(tensors, BART_TARGET_POSITIONS, spec, err);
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
    .names = bart_names,
    .shared_embeddings = BART_SHARED_TABLE,
    .tokenizer_files = (const char *const[]){SOURCE_PIECES, TARGET_PIECES, VOCAB, NULL},
    .optional_files = (const char *const[]){TARGET_VOCAB, NULL},
    .max_length = MAX_LENGTH,
    .read_tokenizer = read_tokenizer,
    .write_tokenizer = write_tokenizer,
    .write_config = write_config,
    .inspect_tensors = inspect_tensors,
};
