/* The tokens of one side of a model, by id. */
#pragma once

#include "core/base/bytes.h"

/* How vocabularies spell the special tokens. To find their ids, use codec_special_ids. */
#define UNK_TOKEN "<unk>"
#define PAD_TOKEN "<blank>"
#define BOS_TOKEN "<s>"
#define EOS_TOKEN "</s>"

enum { NO_ID = -1, FIND_MANY = 128 };

typedef struct Vocab Vocab;

Vocab *vocab_create(void);
Vocab *vocab_copy(const Vocab *vocab);
void vocab_free(Vocab *vocab);
DEFINE_AUTO_PTR(Vocab, vocab_free)

/* The id of `token`, which gets the next one if it is new. */
int32_t vocab_add(Vocab *vocab, Span token);
/* The id of `token`, or NO_ID. */
int32_t vocab_find(const Vocab *vocab, Span token);
/* The same for up to FIND_MANY tokens. In a large vocabulary it is much faster, since their cache misses overlap. */
void vocab_find_many(const Vocab *vocab, const Span *tokens, int count, int32_t *ids);
Span vocab_token(const Vocab *vocab, int32_t id);
int32_t vocab_size(const Vocab *vocab);
bool vocab_equal(const Vocab *a, const Vocab *b);
/* The size of the language tag that `word` begins with, or 0. */
size_t language_tag_size(Span word);
/* Appends each token that is a language tag, after a space, and returns their number. */
int vocab_list_tags(const Vocab *vocab, Buffer *tags);

/* A varint count, then each token with its length. Damage shows as cursor->failed. */
void vocab_save(const Vocab *vocab, Buffer *bytes);
Vocab *vocab_load(Cursor *cursor);
