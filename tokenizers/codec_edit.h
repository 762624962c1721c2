/* Drops tokens from a codec and adds others, in its vocabularies and its SentencePiece models alike. The rest keep
 * their order, and new text goes right after the old, before language tokens and sentinels. So a published model's
 * tokenizer files keep the layout from which `transformers` derives the ids. */
#pragma once

#include "tokenizers/codec.h"
#include "tokenizers/piece_list.h"

/* Each member may be NULL or empty. A vocabulary or a tokenizer that both sides share gets the additions of both. */
typedef struct CodecEdit {
    const Vocab *dropped;
    const PieceList *pieces[SIDE_COUNT]; /* to add to a side's SentencePiece model, and to its vocabulary */
    const Vocab *tokens[SIDE_COUNT];     /* to add to its vocabulary alone */
    Span special[SIDE_COUNT];            /* a token to add that is no text */
    int32_t special_id[SIDE_COUNT];      /* it goes before the token that has this id now, or at the end */
} CodecEdit;

Codec *codec_edit(const Codec *codec, const CodecEdit *edit, Error *err);

/* Empty if the side has no SentencePiece model. */
PieceList codec_pieces(const Codec *codec, Side side);
/* Whether the token is past the output limit, and so spells no text. */
bool codec_is_past_limit(const Codec *codec, Span token);
