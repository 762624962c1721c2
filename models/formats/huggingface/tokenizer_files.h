/* What the families' tokenizers have in common: a SentencePiece model, a vocabulary and added tokens. */
#pragma once

#include "models/formats/huggingface/fast_tokenizer.h"
#include "models/formats/huggingface/folder.h"
#include "tokenizers/codec.h"
#include "tokenizers/sentencepiece.h"

#define HF_ADDED_TOKENS "added_tokens.json"
#define HF_PAD_TOKEN "<pad>"

/* Whether a token is one of a family's own, which spell no text. */
typedef bool IsSpecial(Span token);

/* Loads the SentencePiece model of this name into `bytes` too. Without that file it converts `fast`, which is
 * tokenizer.json or NULL. Returns NULL if the folder has failed. */
SentencePiece *hf_read_pieces(HfFolder *folder, const char *name, const json_t *fast, PieceOrder order, Buffer *bytes);

/* These two add to `added`, an object from id to token. The first reads tokenizer_config.json. The second reads every
 * place where some release of `transformers` has kept added tokens. */
void hf_list_configured_tokens(const HfFolder *folder, json_t *added);
void hf_list_added_tokens(HfFolder *folder, const json_t *fast, json_t *added);

/* From `ids`, an object from token to id that came from the file `name`, and `added` for the ids that it leaves out.
 * `size_key` is that of the size in config.json. It warns of an added token that is not special. */
Vocab *hf_vocab_create(HfFolder *folder, const char *name, json_t *ids, const json_t *added, const char *size_key,
                       IsSpecial *is_special);
/* One more than the last id that spells text. */
int32_t hf_count_text_ids(const Vocab *vocab, IsSpecial *is_special);
/* Takes over the vocabulary, which both sides share, as they do the model from the file `name`. A source ends with
 * </s>, and the special tokens that end the vocabulary are never written. NULL if the folder has failed. */
Codec *hf_codec_create(HfFolder *folder, Vocab *vocab, const char *name, Span pieces, IsSpecial *is_special);

/* The first `count` tokens, as an object from token to id. NULL if one is not UTF-8. */
json_t *hf_vocab_to_json(const Vocab *vocab, int32_t count);
/* The tokens from `first` on, as the added_tokens_decoder of tokenizer_config.json. */
json_t *hf_added_tokens_to_json(const Vocab *vocab, int32_t first, IsSpecial *is_special);
