/* Everything between raw text and a model's ids: text options, tokenizers and vocabularies. Data sets and checkpoints
 * both carry one. A const Codec is safe to use from several threads. */
#pragma once

#include "tokenizers/batch.h"
#include "tokenizers/tokenizer.h"
#include "tokenizers/vocab.h"

typedef struct Codec Codec;

/* A codec of whitespace-separated words. It takes over the vocabularies, also on failure; they may be one object.
 * Fails if the source lacks <unk>, or the target <unk>, </s> or both <s> and <blank>. */
Codec *codec_create(Vocab *source, Vocab *target, Error *err);
Codec *codec_copy(const Codec *codec);
void codec_free(Codec *codec);

const Vocab *codec_vocab(const Codec *codec, Side side);
/* The id of a token from text. One that is unknown, or is spelled like a control token, gets that of <unk>. One
 * that the vocabulary has in another normal form only gets the id of that. */
int32_t codec_token_id(const Codec *codec, Side side, Span token);
/* Whether every token is NFC. A model that learnt from text as it came may have others. */
bool codec_is_normal(const Codec *codec, Side side);

/* How one side's text becomes tokens, in the order in which it happens. Zero is plain words. */
typedef struct TextRules {
    bool fold_case;
    SubwordModel subwords;
    int truncation; /* tokens after this many are dropped; 0 keeps all */
    Span prefix;    /* tokens, between spaces, that go before every line and come off a translation */
} TextRules;

/* What they point to lasts until the rules are set again. */
TextRules codec_rules(const Codec *codec, Side side);
/* Copies the rules. Fails if the subword model does not load; the caller adds the file's name. */
bool codec_set_rules(Codec *codec, Side side, const TextRules *rules, Error *err);
/* For OpenNMT-py 1.2's -src_seq_length_trunc and -tgt_seq_length_trunc, which its vocabularies carry. */
void codec_set_truncation(Codec *codec, Side side, int tokens);

enum { MAX_EXPOSED_WORDS = 200000, MAX_EXPOSED_WORD_BYTES = 64 };

/* What the lines of a training text held. Files store these values. */
typedef enum LineKind {
    LINES_UNKNOWN,   /* no record: imported models, and files of ferry 0.1.0 */
    LINES_SENTENCES, /* one sentence each; also any mixed or doubtful text */
    LINES_PASSAGES,  /* several sentences on most lines */
    LINES_NO_PROSE,  /* code, token sequences, spelled-out words and the like, where a full stop ends nothing */
    LINE_KINDS
} LineKind;

/* What one side was trained on. Zero where that is not known. */
typedef struct TrainingStats {
    int longest; /* sentence, in tokens */
    Span words;  /* the commonest whole words, each followed by a space */
    LineKind lines;
} TrainingStats;

TrainingStats codec_training_stats(const Codec *codec, Side side);
/* Adds more training text to the record. Where the words do not all fit, the new ones go first. Lines of
 * sentences in either text make the whole LINES_SENTENCES. */
void codec_add_training_stats(Codec *codec, Side side, TrainingStats stats);

/* Those of data/alignment/statistics.h, in this codec's ids. Empty where there are none. */
Span codec_statistics(const Codec *codec);
void codec_set_statistics(Codec *codec, Span statistics);

enum { MAX_BANNED = 32 };

/* The target's ids that no translation may hold. */
typedef struct Banned {
    int count;
    int32_t ids[MAX_BANNED];
} Banned;

Banned codec_banned(const Codec *codec);
void codec_set_banned(Codec *codec, Banned banned);

/* All but the vocabularies, as versioned and tagged bytes, for files that store the vocabularies their own way. */
void codec_save_extras(const Codec *codec, Buffer *bytes);
bool codec_load_extras(Codec *codec, Span bytes, Error *err);

/* One line cut into tokens. Zero it once, and reuse it for line after line. */
typedef struct EncodedLine {
    int count;
    int32_t *ids;
    Span *tokens;     /* as the vocabulary would spell them, known or not */
    int32_t *word_of; /* each token's index in `words` */
    int prefix_count; /* the leading tokens that are the rules' prefix; they count as part of the first word */
    int word_count;
    Span *words; /* the whitespace-separated words, in NFC and with their capitals */
    struct EncodedStorage *storage;
    bool tagged;    /* the line began with a language tag, which is then the last token of the prefix */
    bool in_pieces; /* the line came already cut into subword pieces; `words` are then the words that they spell */
} EncodedLine;

/* The result keeps its own copy of the text. A blank line gives no tokens. Invisible characters are dropped,
 * and one that the vocabulary lacks falls back to its plain form in the tokens (tokenizers/fallback.h), but not in
 * `words`.
 *
 * On a side with a subword model, a line that is already in pieces is read as those pieces and sets `in_pieces`. A word
 * with a piece that the vocabulary lacks is joined and cut again. SentencePiece's output is known by the word mark
 * (U+2581) that begins it, after any prefix or language tag. BPE's is known by a piece of the vocabulary that ends in
 * "@@". So a BPE line whose words all stayed whole gets the right ids without the flag, and a caller that has several
 * lines of one text should let one flagged line speak for all. */
bool codec_encode(const Codec *codec, Side side, Span line, EncodedLine *encoded, Error *err);
/* Gives a later part of a line the language tag of the whole, which must outlive it. */
void encoded_line_inherit_tag(EncodedLine *part, const EncodedLine *whole);
void encoded_line_free(EncodedLine *encoded);

/* How many of `ids` are the target's prefix: all of it, or none. */
int codec_prefix_length(const Codec *codec, const int32_t *ids, int count);
/* Appends the target text that `ids` spell. An <unk> is a word of its own. */
void codec_decode(const Codec *codec, const int32_t *ids, int count, Buffer *text);
/* The same as the vocabulary's tokens between spaces: the answer to a line that came in pieces. */
void codec_decode_pieces(const Codec *codec, const int32_t *ids, int count, Buffer *text);
