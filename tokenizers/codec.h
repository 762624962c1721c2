/* Everything between raw text and a model's ids: text options, tokenizers and vocabularies. Data sets and checkpoints
 * both carry one. A const Codec is safe to use from several threads. */
#pragma once

#include "tokenizers/batch.h"
#include "tokenizers/prompts.h"
#include "tokenizers/tokenizer.h"
#include "tokenizers/vocab.h"

typedef struct Codec Codec;

/* A codec of whitespace-separated words. It takes over the vocabularies, also on failure; they may be one object.
 * Fails if the source lacks <unk>, or the target <unk>, </s> or both <s> and <blank>. */
Codec *codec_create(Vocab *source, Vocab *target, Error *err);
/* Loads the subword models again, and so fails if memory has run out. */
Codec *codec_copy(const Codec *codec, Error *err);
void codec_free(Codec *codec);
DEFINE_AUTO_PTR(Codec, codec_free)

const Vocab *codec_vocab(const Codec *codec, Side side);
/* Of both vocabularies. Never 0. */
uint64_t codec_vocab_hash(const Codec *codec);
const Tokenizer *codec_tokenizer(const Codec *codec, Side side);
/* The id of a token from text. One that is unknown, or is spelled like a control token, gets that of <unk>. One
 * that the vocabulary has in another normal form only gets the id of that. */
int32_t codec_token_id(const Codec *codec, Side side, Span token);
/* Whether every token is NFC. A model that learnt from text as it came may have others. */
bool codec_is_normal(const Codec *codec, Side side);

/* The ids of a side's special tokens: NO_ID for one that its vocabulary lacks. Every side has `unknown`. */
typedef struct SpecialIds {
    int32_t unknown, padding, start, end;
} SpecialIds;

SpecialIds codec_special_ids(const Codec *codec, Side side);

/* The tokens that a model puts around each sentence of a side, or NO_ID. For the target they are the decoder's start
 * token and the token that ends a translation. By default the source has none, and the target <s> and </s>. */
typedef struct Template {
    int32_t before, after;
    bool first_goes_last; /* only in a Model: the sentence's first token moves behind `after` */
} Template;

static inline int template_size(Template template)
{
    return (template.before != NO_ID) + (template.after != NO_ID);
}

Template codec_template(const Codec *codec, Side side);
void codec_set_template(Codec *codec, Side side, Template template);

/* Never NULL. Marian's >>deu<< tags need not be listed: the vocabulary of a TOKENIZER_TAGGED source gives them. */
const Prompts *codec_prompts(const Codec *codec, Side side);
/* On either side. */
bool codec_has_prompts(const Codec *codec);
/* Copies them. */
void codec_set_prompts(Codec *codec, Side side, const Prompts *prompts);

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
/* A copy with other vocabularies, which it takes over as codec_create does, and other rules. What the codec holds by id
 * follows its token, but the statistics are left out. */
Codec *codec_with_vocabs(const Codec *codec, Vocab *source, Vocab *target, const TextRules rules[SIDE_COUNT],
                         Error *err);
/* For OpenNMT-py 1.2's -src_seq_length_trunc and -tgt_seq_length_trunc, which its vocabularies carry. */
void codec_set_truncation(Codec *codec, Side side, int tokens);

enum { MAX_RECORDED_WORDS = 200000, MAX_RECORDED_WORD_BYTES = 64 };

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

/* A translation holds only ids below this, which by default is the size of the target's vocabulary. Those above spell
 * no text, like T5's <extra_id_N> and the rows that pad its embedding. */
int32_t codec_output_limit(const Codec *codec);
void codec_set_output_limit(Codec *codec, int32_t limit);

/* Whether the target's <unk> stands for characters, and so stays inside its word, as in T5's "<unk>rzte". By default it
 * is a word of its own. */
bool codec_has_inline_unknown(const Codec *codec);
void codec_set_inline_unknown(Codec *codec, bool is_inline);

/* All but the vocabularies and the templates, which each kind of file stores its own way, as tagged sections. */
void codec_save_extras(const Codec *codec, Buffer *bytes);
bool codec_load_extras(Codec *codec, Span bytes, Error *err);
