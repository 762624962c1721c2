#include "tokenizers/piece_list.h"

#include "core/base/memory.h"

enum { WIRE_VARINT, WIRE_64_BITS, WIRE_SIZED, WIRE_32_BITS = 5, WIRE_TYPES = 8 };

/* The tags of the fields that matter here. */
enum {
    MODEL_PIECE = 1 * WIRE_TYPES + WIRE_SIZED,
    MODEL_TRAINER = 2 * WIRE_TYPES + WIRE_SIZED,
    MODEL_SELF_TEST = 4 * WIRE_TYPES + WIRE_SIZED,
    PIECE_TEXT = 1 * WIRE_TYPES + WIRE_SIZED,
    PIECE_SCORE = 2 * WIRE_TYPES + WIRE_32_BITS,
    PIECE_TYPE = 3 * WIRE_TYPES + WIRE_VARINT,
    TRAINER_MODEL_TYPE = 3 * WIRE_TYPES + WIRE_VARINT,
};
enum { MODEL_TYPE_BPE = 2 };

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

void piece_list_write(const PieceList *list, Buffer *model)
{
    AUTO(buffer_free) Buffer message = {0};
    for (int32_t id = 0; id < vocab_size(list->texts); id++) {
        const Piece piece = piece_list_at(list, id);
        uint32_t score;
        memcpy(&score, &piece.score, sizeof score);
        buffer_truncate(&message, 0);
        buffer_append_varint(&message, PIECE_TEXT);
        buffer_append_sized(&message, piece.text);
        buffer_append_varint(&message, PIECE_SCORE);
        buffer_append_uint(&message, score, sizeof score);
        buffer_append_varint(&message, PIECE_TYPE);
        buffer_append_varint(&message, piece.type);
        buffer_append_varint(model, MODEL_PIECE);
        buffer_append_sized(model, buffer_span(&message));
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
