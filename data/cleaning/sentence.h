/* A sentence as cleaning sees it: characters without case, and tokens that need no knowledge of the language. A token
 * is a number, a punctuation mark, or the first letters of a word, which stand in for its stem. Where a script has no
 * spaces, it is one ideograph, or each two neighbouring letters. */
#pragma once

#include "tokenizers/vocab.h"

/* Later tokens are ignored. */
enum { MAX_TOKENS = 200 };
/* Tokens that the vocabulary lacks are hashed to this many ids after its last, so that they still equal themselves. */
enum { UNKNOWN_IDS = 1 << 14 };

typedef enum TokenKind { TOKEN_WORD, TOKEN_NUMBER, TOKEN_PUNCTUATION } TokenKind;

typedef struct Token {
    int start, length; /* in characters */
    TokenKind kind;
    int32_t id; /* set by sentence_find_ids */
} Token;

/* Zero it once, and reuse it. */
typedef struct Sentence {
    int32_t *characters; /* in NFC and lower case, with single spaces between words */
    int length;
    Token tokens[MAX_TOKENS];
    int token_count;
    uint64_t hash;        /* of the characters but for spaces */
    uint64_t letter_hash; /* of the letters and digits alone; 0 if there are none */
    int inner_ends;       /* full stops and the like, with more text after them */
    bool capitalised, ends_in_punctuation;

    size_t capacity;
    Buffer normal;
} Sentence;

void sentence_read(Sentence *sentence, Span text);
void sentence_free(Sentence *sentence);

void sentence_add_tokens(const Sentence *sentence, Vocab *vocab);
void sentence_find_ids(Sentence *sentence, const Vocab *vocab);
