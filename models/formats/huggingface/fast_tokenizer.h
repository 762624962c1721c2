/* Rebuilds a SentencePiece model from tokenizer.json, since `transformers` 5 saves only that. */
#pragma once

#include "core/base/bytes.h"

#include <jansson.h>

/* How a model's ids follow from SentencePiece's. */
typedef enum PieceOrder {
    PIECES_IN_PLACE,
    PIECES_SHIFTED /* fairseq's: <s> <pad> </s> <unk> stand for <unk> <s> </s>, so every later id is one higher */
} PieceOrder;

/* Appends the SentencePiece model. An error does not name the file. */
bool fast_tokenizer_convert(const json_t *fast, PieceOrder order, Buffer *model, Error *err);
