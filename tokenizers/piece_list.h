/* The pieces of a SentencePiece model, for changing them. The library can do that only through protobuf classes whose
 * headers it does not install, so this reads and writes the wire format of sentencepiece_model.proto. */
#pragma once

#include "tokenizers/vocab.h"

/* SentencePiece's own values. */
typedef enum PieceType {
    PIECE_NORMAL = 1,
    PIECE_UNKNOWN,
    PIECE_CONTROL,
    PIECE_USER_DEFINED,
    PIECE_UNUSED,
    PIECE_BYTE
} PieceType;

typedef struct Piece {
    Span text;
    float score; /* a log-probability in a unigram model. BPE merges the piece with the highest one first. */
    int type;    /* a PieceType */
} Piece;

typedef struct PieceList {
    Vocab *texts; /* by SentencePiece's id */
    Piece *pieces;
    size_t capacity;
    bool is_bpe;
    Buffer settings; /* the model's other fields, as they were stored */
} PieceList;

/* SentencePiece follows the offsets in a model's normaliser without checking them, so a damaged one would crash it. */
bool character_maps_are_in_bounds(Span model);

/* `model` is one that SentencePiece has loaded, or empty for an empty list. */
PieceList piece_list_read(Span model);
/* Makes the settings of a list that began empty and has all its pieces. `character_map` is the compiled normaliser. */
void piece_list_make_settings(PieceList *list, bool is_bpe, Span character_map);
/* Adds the pieces for bytes to a list that has none, and turns their use on in its settings. */
void piece_list_add_byte_fallback(PieceList *list);
void piece_list_write(const PieceList *list, Buffer *model);
void piece_list_free(PieceList *list);

/* Its text lasts until the next piece is added. */
Piece piece_list_at(const PieceList *list, int32_t id);
/* Copies the piece, unless the list has one with that text. */
void piece_list_add(PieceList *list, Piece piece);
