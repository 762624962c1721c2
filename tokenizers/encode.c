#include "tokenizers/encode.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/bpe.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/fallback.h"
#include "tokenizers/nfc.h"
#include "tokenizers/plain.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

typedef struct EncodedStorage {
    Side side;
    Buffer visible, line, joined, folded, pieces, spelling;
    size_t ids_capacity, tokens_capacity, word_of_capacity, words_capacity, ranges_capacity;
} EncodedStorage;

/* One side of a codec. */
typedef struct Encoder {
    const Codec *codec;
    Side side;
    const Tokenizer *tokenizer;
    TextRules rules;
} Encoder;

static bool is_known(const Encoder *own, Span piece)
{
    return codec_token_id(own->codec, own->side, piece) != codec_special_ids(own->codec, own->side).unknown;
}

/* Records `word` as the word of the pieces from offset `start` on. */
static void assign_pieces(EncodedLine *encoded, size_t start, int word)
{
    EncodedStorage *storage = encoded->storage;
    Span rest = {storage->pieces.data + start, storage->pieces.size - start};
    for (Span piece; tokenizer_next_piece(&rest, &piece); encoded->count++) {
        RESERVE(encoded->word_of, storage->word_of_capacity, (size_t)encoded->count + 1);
        encoded->word_of[encoded->count] = word;
    }
}

static void cut_word(const Encoder *own, Span word, EncodedStorage *storage)
{
    if (own->rules.fold_case) {
        buffer_truncate(&storage->folded, 0);
        text_append_lower(&storage->folded, word);
        word = buffer_span(&storage->folded);
    }
    fallback_split(own->tokenizer, codec_vocab(own->codec, own->side), word, &storage->pieces);
}

/* How many of the word's pieces would be unknown, or be bytes that stand in for an unknown character. */
static int count_misses(const Encoder *own, Span word, EncodedStorage *storage)
{
    const size_t start = storage->pieces.size;
    cut_word(own, word, storage);
    int misses = 0;
    Span rest = {storage->pieces.data + start, storage->pieces.size - start};
    for (Span piece; tokenizer_next_piece(&rest, &piece);)
        misses += !is_known(own, piece) || is_byte_piece(piece);
    buffer_truncate(&storage->pieces, start);
    return misses;
}

/* For a model that learnt from text in several forms: the word as it was typed, unless the model knows it better in
 * NFC or NFD. `typed_rest` is the line as it came, from this word on. */
static Span choose_spelling(const Encoder *own, Span normal, Span *typed_rest, EncodedStorage *storage)
{
    Span best = normal;
    while (text_next_word(typed_rest, &best) && !nfc_view(best, &storage->spelling).size)
        continue; /* a lone byte order mark is no word in NFC */
    int fewest = count_misses(own, best, storage);
    if (!fewest)
        return best;
    buffer_truncate(&storage->spelling, 0);
    nfc_append_decomposed(&storage->spelling, normal);
    const Span others[] = {normal, buffer_span(&storage->spelling)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        int misses = count_misses(own, others[i], storage);
        best = misses < fewest ? others[i] : best;
        fewest = MIN(misses, fewest);
    }
    return best;
}

/* Whether the line is already in pieces. If so, this takes off any copy of the rules' prefix that begins it. */
static bool find_pieces(const Encoder *own, Span *line)
{
    const TokenizerKind kind = own->rules.subwords.kind;
    if (kind == TOKENIZER_WORDS)
        return false;
    Span text = text_strip(*line), piece = {0};
    span_drop_prefix(&text, own->rules.prefix.data);
    Span rest = text;
    bool found = false;
    if (kind == TOKENIZER_BPE || kind == TOKENIZER_ONMT) {
        if (kind == TOKENIZER_ONMT || memmem(text.data, text.size, BPE_JOINER " ", strlen(BPE_JOINER " ")))
            while (!found && text_next_word(&rest, &piece))
                found = tokenizer_marks(own->tokenizer, piece) && is_known(own, piece);
    } else {
        if (text_next_word(&rest, &piece) && kind == TOKENIZER_TAGGED && language_tag_size(piece))
            text_next_word(&rest, &piece);
        found = tokenizer_marks(own->tokenizer, piece);
    }
    *line = found ? text : *line;
    return found;
}

/* Returns one word for each word's pieces. */
static Span join_pieces(const Encoder *own, Span line, EncodedStorage *storage)
{
    Buffer *joined = &storage->joined;
    buffer_truncate(joined, 0);
    for (Span pieces, first; tokenizer_next_word(own->tokenizer, &line, &pieces);) {
        const size_t start = joined->size;
        tokenizer_join_text(own->tokenizer, pieces, joined);
        if (text_count_words(span_after(buffer_span(joined), start)) == 1)
            continue;
        /* A bare word mark spells nothing, and the byte of a space spells two words. */
        buffer_truncate(joined, start);
        text_next_word(&pieces, &first);
        tokenizer_split(NULL, first, joined);
    }
    return buffer_span(joined);
}

/* Takes the next word's pieces off `given`, and keeps them if the vocabulary has them all. */
static bool keep_given_pieces(const Encoder *own, Span *given, EncodedStorage *storage)
{
    Span pieces = {0};
    tokenizer_next_word(own->tokenizer, given, &pieces);
    for (Span rest = pieces, piece; text_next_word(&rest, &piece);)
        if (!is_known(own, piece))
            return false;
    tokenizer_split_text(NULL, pieces, &storage->pieces);
    return true;
}

/* Walks the caller's text and its normal form together. Normalising never adds or joins words, but it drops a word that
 * has only invisible characters. */
typedef struct WordCursor {
    const char *start;
    Span original, normal; /* the rest of each */
    bool is_same;
} WordCursor;

/* Where some whole words of the normal form lie in the caller's text. They come after those of the last call. */
static ByteRange locate_words(WordCursor *cursor, Span words, EncodedStorage *storage)
{
    if (cursor->is_same)
        return (ByteRange){words.data - cursor->normal.data, words.data + words.size - cursor->normal.data};
    ByteRange range = {0};
    for (Span normal, original = {0}; text_next_word(&cursor->normal, &normal);) {
        while (text_next_word(&cursor->original, &original) &&
               !nfc_view(plain_visible_text(original, &storage->folded), &storage->spelling).size)
            continue;
        range.start = normal.data <= words.data ? (size_t)(original.data - cursor->start) : range.start;
        range.end = original.data + original.size - cursor->start;
        if (normal.data + normal.size >= words.data + words.size)
            break;
    }
    return range;
}

/* `original` is the caller's text, `typed` the same without invisible characters, and storage->line the NFC of that. */
static void cut_line(const Encoder *own, Span original, Span typed, EncodedLine *encoded)
{
    EncodedStorage *storage = encoded->storage;
    const bool is_normal = codec_is_normal(own->codec, own->side);
    encoded->count = encoded->word_count = encoded->prompt_count = 0;
    buffer_truncate(&storage->pieces, 0);
    buffer_append(&storage->pieces, own->rules.prefix);
    assign_pieces(encoded, 0, 0);
    encoded->prefix_count = encoded->count;
    Span given = buffer_span(&storage->line);
    WordCursor cursor = {original.data, original, given, span_equal(original, given)};
    encoded->in_pieces = find_pieces(own, &given);
    Span rest = encoded->in_pieces ? join_pieces(own, given, storage) : given;
    for (Span word; text_next_word(&rest, &word); encoded->word_count++) {
        RESERVE(encoded->words, storage->words_capacity, (size_t)encoded->word_count + 1);
        encoded->words[encoded->word_count] = word;
        const size_t start = storage->pieces.size;
        const char *given_start = given.data;
        if (!encoded->in_pieces)
            cut_word(own, is_normal ? word : choose_spelling(own, word, &typed, storage), storage);
        else if (!keep_given_pieces(own, &given, storage))
            cut_word(own, word, storage);
        if (encoded->word_count == 0)
            tokenizer_begin_line(own->tokenizer, &storage->pieces, start);
        assign_pieces(encoded, start, encoded->word_count);
        const Span as_given = encoded->in_pieces ? text_strip((Span){given_start, given.data - given_start}) : word;
        RESERVE(encoded->word_ranges, storage->ranges_capacity, (size_t)encoded->word_count + 1);
        encoded->word_ranges[encoded->word_count] = locate_words(&cursor, as_given, storage);
    }
    encoded->tagged = own->rules.subwords.kind == TOKENIZER_TAGGED && encoded->count > encoded->prefix_count &&
                      language_tag_size(encoded->words[0]);
    encoded->prefix_count += encoded->tagged;
    if (encoded->count == encoded->prefix_count) {
        encoded->count = encoded->prefix_count = 0;
        encoded->tagged = false;
    }
    if (own->rules.truncation && encoded->count - encoded->prefix_count > own->rules.truncation)
        encoded->count = encoded->prefix_count + own->rules.truncation;
}

bool codec_encode(const Codec *codec, Side side, Span line, EncodedLine *encoded, Error *err)
{
    if (text_valid_prefix(line) < line.size)
        return fail(err, "the text is not valid UTF-8");
    if (!encoded->storage)
        encoded->storage = mem_alloc(1, sizeof *encoded->storage);
    EncodedStorage *storage = encoded->storage;
    storage->side = side;
    encoded->target_prompt = span_of("");
    const Span visible = plain_visible_text(line, &storage->visible);
    buffer_truncate(&storage->line, 0);
    nfc_append(&storage->line, visible);
    const Encoder encoder = {codec, side, codec_tokenizer(codec, side), codec_rules(codec, side)};
    cut_line(&encoder, line, visible, encoded);
    RESERVE(encoded->ids, storage->ids_capacity, encoded->count);
    RESERVE(encoded->tokens, storage->tokens_capacity, encoded->count);
    Span rest = buffer_span(&storage->pieces);
    for (int i = 0; i < encoded->count && tokenizer_next_piece(&rest, &encoded->tokens[i]); i++)
        encoded->ids[i] = codec_token_id(codec, side, encoded->tokens[i]);
    return true;
}

/* Adds a token at the end of the prefix. */
static void extend_prefix(EncodedLine *encoded, const Codec *codec, int32_t id)
{
    EncodedStorage *storage = encoded->storage;
    const int at = encoded->prefix_count++, count = ++encoded->count;
    RESERVE(encoded->ids, storage->ids_capacity, count);
    RESERVE(encoded->tokens, storage->tokens_capacity, count);
    RESERVE(encoded->word_of, storage->word_of_capacity, count);
    for (int i = count - 1; i > at; i--) {
        encoded->ids[i] = encoded->ids[i - 1];
        encoded->tokens[i] = encoded->tokens[i - 1];
        encoded->word_of[i] = encoded->word_of[i - 1];
    }
    encoded->ids[at] = id;
    encoded->tokens[at] = vocab_token(codec_vocab(codec, storage->side), id);
    encoded->word_of[at] = 0;
}

void encoded_line_add_tag(EncodedLine *encoded, const Codec *codec, int32_t tag)
{
    if (encoded->tagged || !encoded->count)
        return;
    extend_prefix(encoded, codec, tag);
    encoded->tagged = true;
}

void encoded_line_add_prompt(EncodedLine *encoded, const Codec *codec, Span prompt)
{
    for (Span token; encoded->count && tokenizer_next_piece(&prompt, &token); encoded->prompt_count++)
        extend_prefix(encoded, codec, codec_token_id(codec, encoded->storage->side, token));
}

Span encoded_words(const EncodedLine *encoded)
{
    if (!encoded->word_count)
        return span_of("");
    const Span first = encoded->words[0], last = encoded->words[encoded->word_count - 1];
    return (Span){first.data, last.data + last.size - first.data};
}

void encoded_line_free(EncodedLine *encoded)
{
    if (encoded->storage) {
        buffer_free(&encoded->storage->visible);
        buffer_free(&encoded->storage->line);
        buffer_free(&encoded->storage->joined);
        buffer_free(&encoded->storage->folded);
        buffer_free(&encoded->storage->pieces);
        buffer_free(&encoded->storage->spelling);
    }
    free(encoded->storage);
    free(encoded->ids);
    free(encoded->tokens);
    free(encoded->word_of);
    free(encoded->words);
    free(encoded->word_ranges);
    *encoded = (EncodedLine){0};
}

int codec_prefix_length(const Codec *codec, const int32_t *ids, int count)
{
    const Prompts *prompts = codec_prompts(codec, TARGET);
    for (int i = 0; count && i < prompts->count; i++)
        if (span_equal(span_of(prompts->items[i].text), vocab_token(codec_vocab(codec, TARGET), ids[0])))
            return 1;
    int length = 0;
    Span rest = codec_rules(codec, TARGET).prefix;
    for (Span token; tokenizer_next_piece(&rest, &token); length++)
        if (length == count || ids[length] != codec_token_id(codec, TARGET, token))
            return 0;
    return length;
}

/* A model with byte fallback can write any control character, and XML allows none of these. */
static bool is_control_byte(Span token)
{
    const uint8_t byte = is_byte_piece(token) ? (uint8_t)byte_piece_value(token) : ' ';
    return byte < ' ' && !isspace(byte);
}

void codec_decode(const Codec *codec, const int32_t *ids, int count, Buffer *text)
{
    const Tokenizer *tokenizer = codec_tokenizer(codec, TARGET);
    const Vocab *vocab = codec_vocab(codec, TARGET);
    size_t start = text->size;
    AUTO_FREE Span *run = mem_alloc(count, sizeof *run);
    int length = 0;
    for (int i = codec_prefix_length(codec, ids, count); i < count; i++) {
        Span token = vocab_token(vocab, ids[i]);
        /* OpenNMT's joiners say for themselves what <unk> is joined to. */
        if (ids[i] == codec_special_ids(codec, TARGET).unknown && tokenizer_model(tokenizer).kind != TOKENIZER_ONMT) {
            const bool is_inline = codec_has_inline_unknown(codec);
            const size_t before = text->size;
            tokenizer_join(tokenizer, run, length, text);
            if (is_inline && text->size > before && !span_ends_with(run[length - 1], WORD_MARK))
                buffer_truncate(text, text->size - 1);
            buffer_append(text, token);
            if (!is_inline || i + 1 == count || span_starts_with(vocab_token(vocab, ids[i + 1]), WORD_MARK))
                buffer_append_byte(text, ' ');
            length = 0;
        } else if (!is_control_byte(token)) {
            run[length++] = token;
        }
    }
    tokenizer_join(tokenizer, run, length, text);
    buffer_truncate(text, text->size - (text->size > start));
}

void codec_decode_pieces(const Codec *codec, const int32_t *ids, int count, Buffer *text)
{
    const size_t start = text->size;
    for (int i = codec_prefix_length(codec, ids, count); i < count; i++)
        tokenizer_split(NULL, vocab_token(codec_vocab(codec, TARGET), ids[i]), text);
    buffer_truncate(text, text->size - (text->size > start));
}
