/* A checkpoint's `vocab`: torchtext's objects in releases 1.x and 2.x, and plain lists in 3.x. */
#pragma once

#include "models/formats/torch/pickle.h"
#include "tokenizers/codec.h"

/* A codec of plain words. Messages lack the file. */
Codec *vocabs_read(const Value *vocabs, Error *err);
void vocabs_write(Buffer *out, const Codec *codec);
/* The entry decoder_start_token, which `opt` has too. It is <s> unless there is a codec that starts from </s>. */
void put_start_token(Buffer *out, const Codec *codec);
