#include "models/formats/marian/marian.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/formats/checkpoint/tensor_list.h"
#include "models/formats/marian/description.h"
#include "models/formats/marian/names.h"
#include "models/network/layers.h"

#include <jansson.h>
#include <stdlib.h>

/* As in the published models. Positions are computed, so their number binds nothing. */
enum { MAX_LENGTH = 512, BEAMS = 4 };

static bool write_bytes(const char *folder, const char *name, Span bytes, Error *err)
{
    char *path = mem_format("%s/%s", folder, name);
    const bool ok = path_make_folders(path, err) && file_write_whole(path, bytes, err);
    free(path);
    return ok;
}

/* Takes over `object`. */
static bool write_json(const char *folder, const char *name, json_t *object, Error *err)
{
    char *text = json_dumps(object, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    const bool ok = text ? write_bytes(folder, name, span_of(text), err)
                         : fail(err, "%s/%s: cannot be written as JSON", folder, name);
    free(text);
    json_decref(object);
    return ok;
}

/* NULL if a token is not UTF-8. */
static json_t *describe_vocab(const Vocab *vocab)
{
    json_t *ids = json_object();
    for (int32_t id = 0; ids && id < vocab_size(vocab); id++) {
        char *token = mem_format("%.*s", SPAN_ARGS(vocab_token(vocab, id)));
        if (strncmp(token, MARIAN_GAP, strlen(MARIAN_GAP)) != 0 &&
            json_object_set_new(ids, strcmp(token, PAD_TOKEN) == 0 ? MARIAN_PAD : token, json_integer(id)) != 0) {
            json_decref(ids);
            ids = NULL;
        }
        free(token);
    }
    return ids;
}

static bool write_tokenizer(const Codec *codec, const char *folder, Error *err)
{
    const Vocab *source = codec_vocab(codec, SOURCE), *target = codec_vocab(codec, TARGET);
    const bool separate = !vocab_equal(source, target);
    return write_bytes(folder, MARIAN_SOURCE_PIECES, codec_rules(codec, SOURCE).subwords.bytes, err) &&
           write_bytes(folder, MARIAN_TARGET_PIECES, codec_rules(codec, TARGET).subwords.bytes, err) &&
           write_json(folder, MARIAN_VOCAB, describe_vocab(source), err) &&
           (!separate || write_json(folder, MARIAN_TARGET_VOCAB, describe_vocab(target), err)) &&
           write_json(folder, MARIAN_TOKENIZER_CONFIG,
                      json_pack("{s:s, s:b, s:i}", "tokenizer_class", "MarianTokenizer", "separate_vocabs", separate,
                                "model_max_length", MAX_LENGTH),
                      err);
}

/* Adds the special ids, which both configurations hold. */
static json_t *with_ids(json_t *object, const CheckpointHeader *header)
{
    const Vocab *target = codec_vocab(header->codec, TARGET);
    const int32_t end = vocab_find(target, span_of(EOS_TOKEN)), pad = vocab_find(target, span_of(PAD_TOKEN));
    json_object_set_new(object, "decoder_start_token_id",
                        json_integer(vocab_find(target, span_of(model_start_token(&header->model)))));
    json_object_set_new(object, "eos_token_id", json_integer(end));
    json_object_set_new(object, "forced_eos_token_id", json_integer(end));
    json_object_set_new(object, "pad_token_id", pad == NO_ID ? json_null() : json_integer(pad));
    return object;
}

static json_t *describe_generation(const CheckpointHeader *header)
{
    const Banned banned = codec_banned(header->codec);
    const SearchDefaults *search = &header->model.search;
    const int beams = search->beam_size ? search->beam_size : BEAMS;
    json_t *words = banned.count ? json_array() : json_null();
    for (int i = 0; i < banned.count; i++)
        json_array_append_new(words, json_pack("[i]", banned.ids[i]));
    json_t *generation =
        json_pack("{s:o, s:i, s:i}", "bad_words_ids", words, "max_length", MAX_LENGTH, "num_beams", beams);
    if (search->has_penalty && search->length_penalty == PENALTY_NONE)
        json_object_set_new(generation, "length_penalty", json_real(0));
    return with_ids(generation, header);
}

static json_t *describe_model(const CheckpointHeader *header)
{
    static const char *const activations[] = {
        [FEED_FORWARD_RELU] = "relu", [FEED_FORWARD_GELU] = "gelu", [FEED_FORWARD_SILU] = "swish"};
    const ModelSpec *config = &header->model;
    const struct {
        const char *key;
        json_t *value;
    } entries[] = {
        {"model_type", json_string("marian")},
        {"architectures", json_pack("[s]", "MarianMTModel")},
        {"d_model", json_integer(config->hidden_size)},
        {"encoder_layers", json_integer(config->layers[SOURCE])},
        {"decoder_layers", json_integer(config->layers[TARGET])},
        {"encoder_attention_heads", json_integer(config->heads)},
        {"decoder_attention_heads", json_integer(config->heads)},
        {"encoder_ffn_dim", json_integer(config->feed_forward_size)},
        {"decoder_ffn_dim", json_integer(config->feed_forward_size)},
        {"activation_function", json_string(activations[config->activation])},
        {"scale_embedding", json_boolean(!config->unscaled_embeddings)},
        {"share_encoder_decoder_embeddings", json_boolean(config->share_embeddings)},
        {"tie_word_embeddings", json_boolean(config->share_decoder_embeddings)},
        {"vocab_size", json_integer(vocab_size(codec_vocab(header->codec, SOURCE)))},
        {"decoder_vocab_size", json_integer(vocab_size(codec_vocab(header->codec, TARGET)))},
        {"max_position_embeddings", json_integer(MAX_LENGTH)},
        {"dropout", json_real(config->dropout.values[0])},
        {"attention_dropout", json_real(config->attention_dropout.values[0])},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        json_object_set_new(object, entries[i].key, entries[i].value);
    return with_ids(object, header);
}

/* `transformers` ties tables by itself only under tie_word_embeddings, and computes only unrounded positions. */
static bool is_written(const CheckpointHeader *header, int index)
{
    const TensorInfo *info = &header->tensors[index];
    if (info->constant)
        return header->model.position_type == POSITIONS_MARIAN_F16;
    return info->tied_to < 0 || !header->model.share_decoder_embeddings;
}

static TensorInfo written_shape(const TensorInfo *info)
{
    if (info->constant)
        return (TensorInfo){.rank = 2, .shape = {MAX_LENGTH, info->shape[2]}};
    return strcmp(info->name, "generator.bias") == 0 ? (TensorInfo){.rank = 2, .shape = {1, info->shape[0]}} : *info;
}

static json_t *describe_tensor(const TensorInfo *own, json_int_t *offset)
{
    const TensorInfo info = written_shape(own);
    const json_int_t start = *offset;
    *offset += (json_int_t)(tensor_info_size(&info) * sizeof(float));
    json_t *shape = json_array();
    for (int i = 0; i < info.rank; i++)
        json_array_append_new(shape, json_integer(info.shape[i]));
    return json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape", shape, "data_offsets", start, *offset);
}

static bool write_index(OutputFile *file, const CheckpointHeader *header, Error *err)
{
    const bool one_table = header->model.share_embeddings && header->model.share_decoder_embeddings;
    json_t *index = json_pack("{s:{s:s}}", "__metadata__", "format", "pt");
    json_int_t offset = 0;
    bool ok = true;
    for (int i = 0; ok && i < header->tensor_count; i++) {
        if (!is_written(header, i))
            continue;
        char *name = marian_name(header->tensors[i].name);
        ok = json_object_set_new(index, one_table && strcmp(name, MARIAN_SOURCE_TABLE) == 0 ? MARIAN_SHARED : name,
                                 describe_tensor(&header->tensors[i], &offset)) == 0;
        free(name);
    }
    char *text = ok ? json_dumps(index, JSON_COMPACT) : NULL;
    json_decref(index);
    if (!text)
        return fail(err, "out of memory for the list of tensors");
    Buffer bytes = {0};
    const size_t size = ROUND_UP(strlen(text), sizeof(uint64_t)); /* so that the values are aligned */
    buffer_append_uint(&bytes, size, sizeof(uint64_t));
    buffer_printf(&bytes, "%-*s", (int)size, text);
    ok = output_write(file, buffer_span(&bytes), err);
    buffer_free(&bytes);
    free(text);
    return ok;
}

static bool write_weights(Checkpoint *checkpoint, const char *folder, Error *err)
{
    const CheckpointHeader *header = checkpoint_header(checkpoint);
    char *path = mem_format("%s/" MARIAN_SAFETENSORS, folder);
    OutputFile *file = output_open(path, err);
    bool ok = file && write_index(file, header, err);
    for (int i = 0; ok && i < header->tensor_count; i++) {
        if (!is_written(header, i))
            continue;
        const TensorInfo *info = &header->tensors[i], written = written_shape(info);
        const size_t count = tensor_info_size(&written);
        float *values = mem_try_alloc(count, sizeof *values, "a tensor", err);
        if (values && info->constant)
            fill_positions(values, 0, MAX_LENGTH, written.shape[1], header->model.position_type);
        ok = values && (info->constant || checkpoint_read(checkpoint, PART_WEIGHTS, i, values, err)) &&
             output_write(file, (Span){(const char *)values, count * sizeof *values}, err);
        free(values);
    }
    free(path);
    return output_end(file, ok, err);
}

static bool check_is_marian(const Checkpoint *checkpoint, Error *err)
{
    const ModelSpec *config = &checkpoint_header(checkpoint)->model;
    return (config->pretrained && config->post_norm) ||
           fail(err,
                "%s: is %s, which Marian's layout cannot hold; only a model from `ferry import`, fine-tuned or not, "
                "can be exported",
                checkpoint_path(checkpoint),
                config->decoder_type == DECODER_TRANSFORMER ? "a pre-norm Transformer" : "an LSTM");
}

bool marian_export(const char *path, const char *folder, Error *err)
{
    Checkpoint *checkpoint = checkpoint_open(path, err);
    if (!checkpoint)
        return false;
    const CheckpointHeader *header = checkpoint_header(checkpoint);
    const bool ok = check_is_marian(checkpoint, err) && write_tokenizer(header->codec, folder, err) &&
                    write_weights(checkpoint, folder, err) &&
                    write_json(folder, MARIAN_GENERATION_CONFIG, describe_generation(header), err) &&
                    write_json(folder, MARIAN_CONFIG, describe_model(header), err);
    checkpoint_close(checkpoint);
    return ok;
}
