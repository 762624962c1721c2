#include "models/formats/huggingface/fast_tokenizer.h"

#include "core/base/memory.h"
#include "tokenizers/fallback.h"
#include "tokenizers/sentencepiece.h"

/* The field numbers and values of SentencePiece's sentencepiece_model.proto, and Protocol Buffers' wire types. */
enum { MODEL_PIECE = 1, MODEL_TRAINER = 2, MODEL_NORMALIZER = 3, NORMALIZER_CHARACTER_MAP = 2 };
enum { PIECE_TEXT = 1, PIECE_SCORE = 2, PIECE_TYPE = 3 };
enum { TRAINER_ALGORITHM = 3, TRAINER_BYTE_FALLBACK = 35, TRAINER_UNKNOWN_ID = 40 };
enum { ALGORITHM_UNIGRAM = 1, ALGORITHM_BPE = 2 };
enum { TYPE_NORMAL = 1, TYPE_UNKNOWN = 2, TYPE_CONTROL = 3, TYPE_BYTE = 6 };
enum { WIRE_VARINT = 0, WIRE_SIZED = 2, WIRE_FIXED32 = 5, WIRE_BITS = 3 };

enum { SHIFTED_SPECIALS = 4 };

typedef struct Piece {
    const char *text;
    float score;
    bool is_added;
} Piece;

static void put_integer(Buffer *message, int field, uint64_t value)
{
    buffer_append_varint(message, field << WIRE_BITS | WIRE_VARINT);
    buffer_append_varint(message, value);
}

static void put_bytes(Buffer *message, int field, Span bytes)
{
    buffer_append_varint(message, field << WIRE_BITS | WIRE_SIZED);
    buffer_append_sized(message, bytes);
}

static void put_piece(Buffer *model, Piece piece, int type)
{
    AUTO(buffer_free) Buffer message = {0};
    put_bytes(&message, PIECE_TEXT, span_of(piece.text));
    buffer_append_varint(&message, PIECE_SCORE << WIRE_BITS | WIRE_FIXED32);
    buffer_append(&message, (Span){(const char *)&piece.score, sizeof piece.score});
    put_integer(&message, PIECE_TYPE, type);
    put_bytes(model, MODEL_PIECE, buffer_span(&message));
}

static void append_base64_decoded(Buffer *bytes, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;
    for (int held = 0; *text && strchr(digits, *text); text++) {
        bits = bits << 6 | (uint32_t)(strchr(digits, *text) - digits);
        held += 6;
        if (held >= 8) {
            held -= 8;
            buffer_append_byte(bytes, (char)(bits >> held));
        }
    }
}

/* The character map is the normaliser, or one of a sequence of them. */
static void put_normalizer(Buffer *model, const json_t *normalizer)
{
    static const char key[] = "precompiled_charsmap";
    const json_t *sequence = json_object_get(normalizer, "normalizers");
    const char *map = json_string_value(json_object_get(normalizer, key));
    for (size_t i = 0; !map && i < json_array_size(sequence); i++)
        map = json_string_value(json_object_get(json_array_get(sequence, i), key));
    AUTO(buffer_free) Buffer bytes = {0}, message = {0};
    append_base64_decoded(&bytes, map ? map : "");
    put_bytes(&message, NORMALIZER_CHARACTER_MAP, buffer_span(&bytes));
    put_bytes(model, MODEL_NORMALIZER, buffer_span(&message));
}

/* A unigram vocabulary is a list of pieces with scores. BPE's is an object of ids, which are in the order of merging.
 * Returns the number of pieces without the added tokens at the end, or 0 if they are not a SentencePiece model's. */
static size_t list_pieces(const json_t *fast, json_t *vocab, Piece *pieces, size_t count)
{
    size_t index;
    const char *text;
    json_t *entry;
    json_array_foreach(vocab, index, entry) pieces[index] =
        (Piece){json_string_value(json_array_get(entry, 0)), (float)json_number_value(json_array_get(entry, 1))};
    json_object_foreach(vocab, text, entry)
    {
        index = json_integer_value(entry);
        if (index < count)
            pieces[index] = (Piece){text, -(float)index};
    }
    json_array_foreach(json_object_get(fast, "added_tokens"), index, entry)
    {
        const size_t id = json_integer_value(json_object_get(entry, "id"));
        if (id < count)
            pieces[id].is_added = true;
    }
    while (count && pieces[count - 1].is_added)
        count--;
    bool has_word_mark = false;
    for (index = 0; index < count; index++) {
        if (!pieces[index].text)
            return 0;
        has_word_mark |= strcmp(pieces[index].text, WORD_MARK) == 0;
    }
    return has_word_mark ? count : 0;
}

static int piece_type(const char *text, bool byte_fallback)
{
    if (strcmp(text, "<unk>") == 0)
        return TYPE_UNKNOWN;
    if (strcmp(text, "<s>") == 0 || strcmp(text, "</s>") == 0 || strcmp(text, "<pad>") == 0)
        return TYPE_CONTROL;
    return byte_fallback && is_byte_piece(span_of(text)) ? TYPE_BYTE : TYPE_NORMAL;
}

bool fast_tokenizer_convert(const json_t *fast, PieceOrder order, Buffer *model, Error *err)
{
    const json_t *settings = json_object_get(fast, "model");
    json_t *vocab = json_object_get(settings, "vocab");
    size_t count = json_array_size(vocab) + json_object_size(vocab), first = 0;
    AUTO_FREE Piece *pieces = mem_alloc(count + 1, sizeof *pieces);
    count = list_pieces(fast, vocab, pieces, count);
    if (count <= SHIFTED_SPECIALS)
        return fail(err, "was not made from a SentencePiece model, or is damaged");
    if (order == PIECES_SHIFTED) {
        first = 1;
        memcpy(pieces + first, (Piece[]){{"<unk>"}, {"<s>"}, {"</s>"}}, (SHIFTED_SPECIALS - first) * sizeof *pieces);
    }
    const bool byte_fallback = json_is_true(json_object_get(settings, "byte_fallback"));
    AUTO(buffer_free) Buffer trainer = {0};
    put_integer(&trainer, TRAINER_ALGORITHM, json_is_array(vocab) ? ALGORITHM_UNIGRAM : ALGORITHM_BPE);
    put_integer(&trainer, TRAINER_BYTE_FALLBACK, byte_fallback);
    for (size_t i = first; i < count; i++) {
        const int type = piece_type(pieces[i].text, byte_fallback);
        put_piece(model, pieces[i], type);
        if (type == TYPE_UNKNOWN)
            put_integer(&trainer, TRAINER_UNKNOWN_ID, i - first);
    }
    put_bytes(model, MODEL_TRAINER, buffer_span(&trainer));
    put_normalizer(model, json_object_get(fast, "normalizer"));
    return true;
}
