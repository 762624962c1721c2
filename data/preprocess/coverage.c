#include "data/preprocess/coverage.h"

#include "core/memory.h"
#include "data/preprocess/corpus.h"
#include "tokenizers/plain.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* A subword vocabulary should spell nearly anything, whereas one of words always leaves some unknown. */
enum { MAX_PERCENT_OF_PIECES = 5, MAX_PERCENT_OF_WORDS = 50 };
enum { NAMED_CHARACTERS = 12, NAMED_TOKENS = 5, SHOWN_BYTES = 40 };
/* So many different runs of so many letters are sentences, not words. */
enum { MANY_RUNS = 1000, RUN_LETTERS = 10 };

static bool is_unknown(const Codec *codec, Side side, Span token)
{
    return codec_token_id(codec, side, token) == vocab_find(codec_vocab(codec, side), span_of(UNK_TOKEN));
}

static double percent_of(int64_t part, const Counter *types)
{
    int64_t total = 0;
    for (int32_t i = 0; i < types->counted; i++)
        total += types->counts[types->order[i]];
    return 100 * (double)part / (double)MAX(total, 1);
}

double coverage_unknown(const Codec *codec, Side side, const Counter *types)
{
    int64_t unknown = 0;
    for (const int32_t *id = types->order; id < types->order + types->counted; id++)
        unknown += is_unknown(codec, side, vocab_token(types->tokens, *id)) ? types->counts[*id] : 0;
    return percent_of(unknown, types);
}

/* Appends the commonest entries, each after a space. */
static void list_commonest(const Counter *counter, int count, Buffer *list)
{
    int32_t *ids = counter_rank(counter, TIES_BY_SPELLING, count);
    for (int i = 0; i < MIN(count, counter->counted); i++)
        buffer_printf(list, " %.*s", SPAN_ARGS(text_shorten(vocab_token(counter->tokens, ids[i]), SHOWN_BYTES)));
    free(ids);
}

static Span take_character(Span *rest)
{
    const Span before = *rest;
    text_next_character(rest);
    return (Span){before.data, before.size - rest->size};
}

static Vocab *list_alphabet(const Vocab *vocab)
{
    Vocab *alphabet = vocab_create();
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        Span token = vocab_token(vocab, id);
        for (token.size = text_valid_prefix(token); token.size;)
            vocab_add(alphabet, take_character(&token));
    }
    return alphabet;
}

/* Counts the characters that the vocabulary has in no token, and returns the number of tokens that hold one. */
static int64_t count_lacking(const Codec *codec, Side side, const Counter *types, Counter *lacking)
{
    Vocab *alphabet = list_alphabet(codec_vocab(codec, side));
    int64_t tokens = 0;
    for (const int32_t *id = types->order; id < types->order + types->counted; id++) {
        Span token = vocab_token(types->tokens, *id);
        if (!is_unknown(codec, side, token))
            continue;
        bool lacks = false;
        while (token.size) {
            const Span character = take_character(&token);
            if (vocab_find(alphabet, character) == NO_ID) {
                counter_count(lacking, counter_enter(lacking, character), types->counts[*id]);
                lacks = true;
            }
        }
        tokens += lacks ? types->counts[*id] : 0;
    }
    vocab_free(alphabet);
    return tokens;
}

bool coverage_check_characters(const Codec *codec, Side side, const Counter *types, Error *err)
{
    const bool has_pieces = codec_rules(codec, side).subwords.kind != TOKENIZER_WORDS;
    const int limit = has_pieces ? MAX_PERCENT_OF_PIECES : MAX_PERCENT_OF_WORDS;
    if (coverage_unknown(codec, side, types) <= limit)
        return true;
    Counter lacking = counter_create();
    const double percent = percent_of(count_lacking(codec, side, types, &lacking), types);
    Buffer names = {0};
    list_commonest(&lacking, NAMED_CHARACTERS, &names);
    const bool ok = percent <= limit ||
                    fail(err,
                         "%.0f%% of the tokens have characters that the vocabulary lacks, such as%s; use a model or "
                         "vocabulary that was made for this language" OR_SKIP_CHECKS,
                         percent, names.data);
    buffer_free(&names);
    counter_free(&lacking);
    return ok;
}

bool coverage_check_tokens(const Codec *codec, Side side, const Counter *types, Error *err)
{
    const double percent = coverage_unknown(codec, side, types);
    if (percent <= MAX_PERCENT_OF_WORDS)
        return true;
    Counter unknown = counter_create();
    for (const int32_t *id = types->order; id < types->order + types->counted; id++)
        if (is_unknown(codec, side, vocab_token(types->tokens, *id)))
            counter_count(&unknown, counter_enter(&unknown, vocab_token(types->tokens, *id)), types->counts[*id]);
    Buffer names = {0};
    list_commonest(&unknown, NAMED_TOKENS, &names);
    error_set(err, ERROR_FAILED,
              "%.0f%% of the tokens are unknown to the vocabulary, such as%s; check the language, and tokenise the "
              "text as the model's own was" OR_SKIP_CHECKS,
              percent, names.data);
    buffer_free(&names);
    counter_free(&unknown);
    return false;
}

static bool is_unspaced_run(Span token)
{
    enum { FIRST_UNSPACED = 0xe00, LETTER_BYTES = 3 };
    int letters = 0;
    for (const bool is_long = token.size >= (size_t)LETTER_BYTES * RUN_LETTERS; is_long && token.size;) {
        const int32_t c = text_next_character(&token);
        letters += c >= FIRST_UNSPACED && (is_southeast_asian(c) || is_unspaced(c));
    }
    return letters >= RUN_LETTERS;
}

bool coverage_check_spaces(const Counter *types, Error *err)
{
    int64_t tokens = 0, runs = 0;
    for (int32_t id = 0; id < vocab_size(types->tokens); id++) {
        if (types->counts[id] && is_unspaced_run(vocab_token(types->tokens, id))) {
            tokens += types->counts[id];
            runs++;
        }
    }
    return runs < MANY_RUNS || percent_of(tokens, types) <= 25 ||
           fail(err, "has no spaces between its words, so whole sentences would be taken for words; add -subword_size "
                     "or a SentencePiece model" OR_SKIP_CHECKS);
}

bool coverage_check_tags(const Codec *codec, const Counter *types, int64_t lines, Error *err)
{
    const Vocab *vocab = codec_vocab(codec, SOURCE);
    int64_t untagged = lines;
    Span unknown = {0};
    for (const int32_t *id = types->order; id < types->order + types->counted; id++) {
        const Span token = vocab_token(types->tokens, *id);
        if (!language_tag_size(token))
            continue;
        untagged -= types->counts[*id];
        if (!unknown.size && vocab_find(vocab, token) == NO_ID)
            unknown = text_shorten(token, SHOWN_BYTES);
    }
    Buffer known = {0};
    const int choices = vocab_list_tags(vocab, &known);
    bool ok = true;
    if (unknown.size && choices)
        ok = fail(err, "has the language tag %.*s, which the model lacks; it has%s", SPAN_ARGS(unknown), known.data);
    else if (untagged > 0 && choices > 1)
        ok = fail(err, "has no language tag on %" PRId64 " of %" PRId64 " lines; begin each with one of%s", untagged,
                  lines, known.data);
    buffer_free(&known);
    return ok;
}
