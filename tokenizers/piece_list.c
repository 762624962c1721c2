#include "tokenizers/piece_list.h"

#include "core/base/memory.h"
#include "tokenizers/byte_piece.h"

enum { WIRE_VARINT, WIRE_64_BITS, WIRE_SIZED, WIRE_32_BITS = 5, WIRE_TYPES = 8 };

/* The tags of the fields that matter here. */
enum {
    MODEL_PIECE = 1 * WIRE_TYPES + WIRE_SIZED,
    MODEL_TRAINER = 2 * WIRE_TYPES + WIRE_SIZED,
    MODEL_NORMALIZER = 3 * WIRE_TYPES + WIRE_SIZED,
    MODEL_SELF_TEST = 4 * WIRE_TYPES + WIRE_SIZED,
    MODEL_DENORMALIZER = 5 * WIRE_TYPES + WIRE_SIZED,
    PIECE_TEXT = 1 * WIRE_TYPES + WIRE_SIZED,
    PIECE_SCORE = 2 * WIRE_TYPES + WIRE_32_BITS,
    PIECE_TYPE = 3 * WIRE_TYPES + WIRE_VARINT,
    TRAINER_MODEL_TYPE = 3 * WIRE_TYPES + WIRE_VARINT,
    TRAINER_BYTE_FALLBACK = 35 * WIRE_TYPES + WIRE_VARINT,
    TRAINER_UNKNOWN_ID = 40 * WIRE_TYPES + WIRE_VARINT,
    NORMALIZER_CHARACTER_MAP = 2 * WIRE_TYPES + WIRE_SIZED,
};
enum { MODEL_TYPE_UNIGRAM = 1, MODEL_TYPE_BPE };

typedef struct WireField {
    uint64_t tag, number;
    Span contents, whole;
} WireField;

static bool next_field(Cursor *message, WireField *field)
{
    const char *start = message->rest.data;
    *field = (WireField){cursor_varint(message)};
    const uint64_t type = field->tag % WIRE_TYPES;
    if (type == WIRE_VARINT)
        field->number = cursor_varint(message);
    else if (type == WIRE_SIZED)
        field->contents = cursor_sized(message);
    else
        field->number = cursor_uint(message, type == WIRE_64_BITS ? 8 : 4);
    field->whole = (Span){start, message->failed ? 0 : (size_t)(message->rest.data - start)};
    return !message->failed;
}

static Piece read_piece(Span message)
{
    Piece piece = {span_of(""), .type = PIECE_NORMAL};
    WireField field;
    for (Cursor cursor = {message}; next_field(&cursor, &field);) {
        if (field.tag == PIECE_TEXT)
            piece.text = field.contents;
        else if (field.tag == PIECE_SCORE)
            memcpy(&piece.score, &(uint32_t){field.number}, sizeof piece.score);
        else if (field.tag == PIECE_TYPE)
            piece.type = (int)field.number;
    }
    return piece;
}

PieceList piece_list_read(Span model)
{
    PieceList list = {vocab_create()};
    WireField field, setting;
    for (Cursor cursor = {model}; next_field(&cursor, &field);) {
        if (field.tag == MODEL_PIECE)
            piece_list_add(&list, read_piece(field.contents));
        else if (field.tag != MODEL_SELF_TEST) /* its sample sentences may be cut differently after a change */
            buffer_append(&list.settings, field.whole);
        for (Cursor trainer = {field.contents}; field.tag == MODEL_TRAINER && next_field(&trainer, &setting);)
            list.is_bpe |= setting.tag == TRAINER_MODEL_TYPE && setting.number == MODEL_TYPE_BPE;
    }
    return list;
}

/* A character map is the size of a trie, the trie, and the replacements that its leaves point to. The trie is a double
 * array of darts-clone, in which a node's children lie in one block, at the node's index XOR its offset. */
static bool map_is_in_bounds(Span map)
{
    enum { BLOCK_NODES = 256, HAS_LEAF = 1 << 8, OFFSET_IS_IN_BLOCKS = 1 << 9, OFFSET_SHIFT = 10 };
    const uint32_t is_leaf = 1U << 31;
    Cursor cursor = {map};
    const Span trie = cursor_take(&cursor, cursor_uint(&cursor, sizeof(uint32_t)));
    const size_t count = trie.size / sizeof(uint32_t);
    if (count == 0 || count % BLOCK_NODES)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t node, leaf;
        memcpy(&node, trie.data + i * sizeof node, sizeof node);
        if (node & is_leaf && i > 0) /* a search leaves from the root whatever its flags */
            continue;
        const size_t children = i ^ (size_t)(node >> OFFSET_SHIFT) * (node & OFFSET_IS_IN_BLOCKS ? BLOCK_NODES : 1);
        if (children >= count)
            return false;
        memcpy(&leaf, trie.data + children * sizeof leaf, sizeof leaf);
        if (node & HAS_LEAF && (leaf & ~is_leaf) >= cursor.rest.size)
            return false;
    }
    return true;
}

bool character_maps_are_in_bounds(Span model)
{
    WireField field, setting;
    for (Cursor cursor = {model}; next_field(&cursor, &field);) {
        if (field.tag != MODEL_NORMALIZER && field.tag != MODEL_DENORMALIZER)
            continue;
        for (Cursor normalizer = {field.contents}; next_field(&normalizer, &setting);)
            if (setting.tag == NORMALIZER_CHARACTER_MAP && setting.contents.size && !map_is_in_bounds(setting.contents))
                return false;
    }
    return true;
}

static void put_number(Buffer *message, int tag, uint64_t number)
{
    buffer_append_varint(message, tag);
    buffer_append_varint(message, number);
}

static void put_contents(Buffer *message, int tag, Span contents)
{
    buffer_append_varint(message, tag);
    buffer_append_sized(message, contents);
}

void piece_list_make_settings(PieceList *list, bool is_bpe, Span character_map)
{
    AUTO(buffer_free) Buffer trainer = {0}, normalizer = {0};
    bool has_bytes = false;
    for (int32_t id = 0; id < vocab_size(list->texts); id++) {
        has_bytes |= list->pieces[id].type == PIECE_BYTE;
        if (list->pieces[id].type == PIECE_UNKNOWN)
            put_number(&trainer, TRAINER_UNKNOWN_ID, id);
    }
    put_number(&trainer, TRAINER_MODEL_TYPE, is_bpe ? MODEL_TYPE_BPE : MODEL_TYPE_UNIGRAM);
    put_number(&trainer, TRAINER_BYTE_FALLBACK, has_bytes);
    put_contents(&normalizer, NORMALIZER_CHARACTER_MAP, character_map);
    put_contents(&list->settings, MODEL_TRAINER, buffer_span(&trainer));
    put_contents(&list->settings, MODEL_NORMALIZER, buffer_span(&normalizer));
    list->is_bpe = is_bpe;
}

void piece_list_add_byte_fallback(PieceList *list)
{
    for (int byte = 0; byte < BYTE_PIECES; byte++) {
        AUTO_FREE char *text = mem_format(BYTE_PIECE_FORMAT, byte);
        piece_list_add(list, (Piece){span_of(text), .type = PIECE_BYTE});
    }
    /* Protobuf merges a second message into the first. */
    AUTO(buffer_free) Buffer trainer = {0};
    put_number(&trainer, TRAINER_BYTE_FALLBACK, true);
    put_contents(&list->settings, MODEL_TRAINER, buffer_span(&trainer));
}

void piece_list_write(const PieceList *list, Buffer *model)
{
    AUTO(buffer_free) Buffer message = {0};
    for (int32_t id = 0; id < vocab_size(list->texts); id++) {
        const Piece piece = piece_list_at(list, id);
        uint32_t score;
        memcpy(&score, &piece.score, sizeof score);
        buffer_truncate(&message, 0);
        put_contents(&message, PIECE_TEXT, piece.text);
        buffer_append_varint(&message, PIECE_SCORE);
        buffer_append_uint(&message, score, sizeof score);
        put_number(&message, PIECE_TYPE, piece.type);
        put_contents(model, MODEL_PIECE, buffer_span(&message));
    }
    buffer_append(model, buffer_span(&list->settings));
}

void piece_list_free(PieceList *list)
{
    vocab_free(list->texts);
    free(list->pieces);
    buffer_free(&list->settings);
}

Piece piece_list_at(const PieceList *list, int32_t id)
{
    return (Piece){vocab_token(list->texts, id), list->pieces[id].score, list->pieces[id].type};
}

void piece_list_add(PieceList *list, Piece piece)
{
    const int32_t count = vocab_size(list->texts);
    if (vocab_add(list->texts, piece.text) == count)
        RESERVE(list->pieces, list->capacity, (size_t)count + 1)[count] = (Piece){{0}, piece.score, piece.type};
}
