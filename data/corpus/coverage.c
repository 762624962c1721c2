#include "data/corpus/coverage.h"

#include "core/base/memory.h"
#include "data/corpus/corpus.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/plain.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <inttypes.h>

/* A subword vocabulary should spell nearly anything, whereas one of words always leaves some unknown. */
enum { MAX_PERCENT_UNSPELLED = 5, MAX_PERCENT_UNKNOWN = 50 };
/* Fewer unknown tokens than this are no evidence, however short the text. */
enum { MIN_EVIDENCE = 20 };
/* A vocabulary was made for other text if the text uses fewer than one of this many of its entries. */
enum { ENTRIES_PER_USED = 10 };
enum { NAMED_CHARACTERS = 12, NAMED_TOKENS = 5, SHOWN_BYTES = 40 };
/* Text has no spaces if it has this many distinct tokens with this many letters of an unspaced script. */
enum { MANY_RUNS = 1000, RUN_LETTERS = 10 };

static bool is_unknown(const Codec *codec, Side side, Span token)
{
    return codec_token_id(codec, side, token) == codec_special_ids(codec, side).unknown;
}

static int64_t count_tokens(const Counter *types)
{
    int64_t total = 0;
    for (int32_t i = 0; i < types->counted; i++)
        total += types->counts[types->order[i]];
    return total;
}

static double percent_of(int64_t part, const Counter *types)
{
    const int64_t total = count_tokens(types);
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
    AUTO_FREE int32_t *ids = counter_rank(counter, TIES_BY_SPELLING, count);
    for (int i = 0; i < MIN(count, counter->counted); i++)
        buffer_printf(list, " %.*s", SPAN_ARGS(text_shorten(vocab_token(counter->tokens, ids[i]), SHOWN_BYTES)));
}

static Vocab *list_alphabet(const Vocab *vocab)
{
    Vocab *alphabet = vocab_create();
    for (int32_t id = 0; id < vocab_size(vocab); id++) {
        Span token = vocab_token(vocab, id);
        for (token.size = text_valid_prefix(token); token.size;)
            vocab_add(alphabet, text_next_character_bytes(&token));
    }
    return alphabet;
}

/* The characters that are spelled in bytes. */
static int64_t count_first_bytes(const Counter *types)
{
    int64_t count = 0;
    for (const int32_t *id = types->order; id < types->order + types->counted; id++) {
        const Span token = vocab_token(types->tokens, *id);
        count += is_byte_piece(token) && !text_is_continuation(byte_piece_value(token)) ? types->counts[*id] : 0;
    }
    return count;
}

static bool check_characters(const Vocab *vocab, const Counter *unknown, const Counter *types, Error *err)
{
    AUTO_PTR(vocab_free) Vocab *alphabet = list_alphabet(vocab);
    AUTO(counter_free) Counter missing = counter_create();
    int64_t tokens = count_first_bytes(types);
    for (int32_t id = 0; id < unknown->counted; id++) {
        bool lacks = false;
        for (Span token = vocab_token(unknown->tokens, id); token.size;) {
            const Span character = text_next_character_bytes(&token);
            if (vocab_find(alphabet, character) == NO_ID) {
                counter_add(&missing, counter_intern(&missing, character), unknown->counts[id]);
                lacks = true;
            }
        }
        tokens += lacks ? unknown->counts[id] : 0;
    }
    AUTO(buffer_free) Buffer names = {0};
    buffer_append(&names, span_of(missing.counted ? ", such as" : ""));
    list_commonest(&missing, NAMED_CHARACTERS, &names);
    const double percent = percent_of(tokens, types);
    return tokens < MIN_EVIDENCE || percent <= MAX_PERCENT_UNSPELLED ||
           fail(err,
                "%.0f%% of the tokens have characters that the vocabulary lacks%s; add them with "
                "preprocess -vocab_from MODEL -update_vocab, use a model or vocabulary that was made for this "
                "language" OR_SKIP_CHECKS,
                percent, buffer_span(&names).data);
}

/* A vocabulary that is small on purpose leaves most tokens unknown too, but its entries occur in the text. */
static bool check_tokens(const Vocab *vocab, const Counter *unknown, const Counter *types, Error *err)
{
    const int64_t tokens = count_tokens(unknown), used = types->counted - unknown->counted;
    const double percent = percent_of(tokens, types);
    if (tokens < MIN_EVIDENCE || percent <= MAX_PERCENT_UNKNOWN || ENTRIES_PER_USED * used >= vocab_size(vocab))
        return true;
    AUTO(buffer_free) Buffer names = {0};
    list_commonest(unknown, NAMED_TOKENS, &names);
    return fail(
        err,
        "%.0f%% of the tokens are unknown to the vocabulary, such as%s; add them with preprocess -vocab_from MODEL "
        "-update_vocab, use one that was made from text of this language and tokenisation" OR_SKIP_CHECKS,
        percent, names.data);
}

bool coverage_check_vocab(const Codec *codec, Side side, const Vocab *whole, bool has_pieces, const Counter *types,
                          Error *err)
{
    AUTO(counter_free) Counter unknown = counter_create();
    for (const int32_t *id = types->order; id < types->order + types->counted; id++) {
        const Span token = vocab_token(types->tokens, *id);
        if (is_unknown(codec, side, token) && vocab_find(whole, token) == NO_ID)
            counter_add(&unknown, counter_intern(&unknown, token), types->counts[*id]);
    }
    return (!has_pieces || check_characters(whole, &unknown, types, err)) && check_tokens(whole, &unknown, types, err);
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
    AUTO(buffer_free) Buffer known = {0};
    const int choices = vocab_list_tags(vocab, &known);
    if (unknown.size && choices)
        return fail(err, "has the language tag %.*s, which the model lacks; it has%s", SPAN_ARGS(unknown), known.data);
    if (untagged < 0 && codec_prompts(codec, SOURCE)->tuned)
        return fail(err, "has language tags of its own, and -tgt_lang would add a second; leave it out");
    return untagged <= 0 || choices <= 1 ||
           fail(err,
                "has no language tag on %" PRId64 " of %" PRId64
                " lines; begin each with one of%s, or give -tgt_lang" OR_SKIP_CHECKS,
                untagged, lines, known.data);
}

/* Counts the tokens of a few frames of each corpus that is trained on. The batcher reports a malformed frame. */
static bool count_sample(const Dataset *dataset, Side side, Counter *types, Error *err)
{
    enum { SAMPLED_FRAMES = 8 };
    Span listed = buffer_span(&dataset_manifest(dataset)->types[side]);
    for (Span type; tokenizer_next_piece(&listed, &type);)
        counter_intern(types, type);
    AUTO(buffer_free) Buffer storage = {0};
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++) {
        const size_t frames = corpus->validation || !corpus->weight ? 0 : corpus->frame_count;
        for (size_t i = 0; i < frames; i += DIVIDE_UP(frames, SAMPLED_FRAMES)) {
            FrameParts parts = {0};
            if (!frame_read(&corpus->frames[i], &storage, &parts, err))
                return false;
            for (Cursor ids = {parts.ids[side]}; ids.rest.size && !ids.failed;) {
                const uint64_t token = cursor_varint(&ids);
                if (token && token <= (uint64_t)vocab_size(types->tokens))
                    counter_add(types, (int32_t)token - 1, 1);
            }
        }
    }
    return true;
}

bool coverage_check_dataset(const Codec *codec, const Dataset *dataset, Error *err)
{
    const Codec *own = dataset_codec(dataset);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Vocab *vocab = codec_vocab(codec, side);
        const SubwordModel subwords = codec_rules(own, side).subwords;
        /* The batcher refuses another tokenizer, by that name. */
        if (vocab_equal(vocab, codec_vocab(own, side)) ||
            !subword_model_equal(subwords, codec_rules(codec, side).subwords))
            continue;
        AUTO(counter_free) Counter types = counter_create();
        if (!count_sample(dataset, side, &types, err))
            return false;
        if (!coverage_check_vocab(codec, side, vocab, subwords.kind != TOKENIZER_WORDS, &types, err))
            return fail_within(err, "the %s of the training set", side_name(side));
    }
    return true;
}
