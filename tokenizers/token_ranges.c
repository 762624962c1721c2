/* Case folding, NFC, the fallback to plain forms and SentencePiece's NFKC all change a word's bytes, but not its length
 * in fully decomposed, plain, lower-case characters. So tokens are matched with the text by that length. */
#include "tokenizers/token_ranges.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/base/words.h"
#include "tokenizers/bpe.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/onmt/options.h"
#include "tokenizers/plain.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

/* A byte offset in a text, and the decomposed length of the text before it. */
typedef struct Position {
    size_t offset, length;
} Position;

static size_t decomposed_length(Span character, Buffer *plain)
{
    enum { LONGEST_DECOMPOSITION = 18, WORD_MARK_CODE = 0x2581 };
    buffer_truncate(plain, 0);
    Span rest = character;
    rest = plain_append(plain, text_next_character(&rest)) ? buffer_span(plain) : character;
    size_t length = 0;
    while (rest.size) {
        int32_t codes[LONGEST_DECOMPOSITION];
        const ptrdiff_t count = utf8proc_decompose_char(utf8proc_tolower(text_next_character(&rest)), codes,
                                                        COUNT_OF(codes), UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, NULL);
        for (ptrdiff_t i = 0; i < MIN(count, LONGEST_DECOMPOSITION); i++)
            length += codes[i] != ' ' && codes[i] != WORD_MARK_CODE;
    }
    return length;
}

/* Moves on by whole characters, as far as `limit` allows in both measures. With `round_up`, a character that the limit
 * falls inside is passed too. */
static Position advance(Span text, Position at, Position limit, bool round_up, Buffer *scratch)
{
    for (Span rest = span_after(text, at.offset); rest.size;) {
        const Span character = text_next_character_bytes(&rest);
        const Position next = {at.offset + character.size, at.length + decomposed_length(character, scratch)};
        const bool is_inside = at.offset < limit.offset && at.length < limit.length;
        if (!(round_up && is_inside) && (next.offset > limit.offset || next.length > limit.length))
            break;
        at = next;
    }
    return at;
}

static void append_spelling(Buffer *spelled, Span token)
{
    span_drop_prefix(&token, ONMT_JOINER);
    span_drop_suffix(&token, ONMT_JOINER);
    if (span_starts_with(token, PLACEHOLDER_OPEN) && words_contain(CASE_MARKUP_TOKENS, token))
        return;
    if (is_byte_piece(token)) {
        buffer_append_byte(spelled, byte_piece_value(token));
    } else {
        span_drop_suffix(&token, BPE_JOINER);
        buffer_append(spelled, token);
    }
}

/* Turns `ranges` of what a word's tokens spell into ranges of the word, or returns false. */
static bool match_word(Span spelled, Span word, ByteRange *ranges, int count, Buffer *scratch)
{
    const Position end = {SIZE_MAX, SIZE_MAX};
    Position in_spelled = {0}, in_word = {0};
    if (count == 1 || text_valid_prefix(spelled) < spelled.size ||
        advance(spelled, in_spelled, end, false, scratch).length != advance(word, in_word, end, false, scratch).length)
        return false;
    for (ByteRange *range = ranges; range < ranges + count; range++) {
        in_spelled = advance(spelled, in_spelled, (Position){range->start, SIZE_MAX}, false, scratch);
        in_word = advance(word, in_word, (Position){SIZE_MAX, in_spelled.length}, false, scratch);
        const size_t length = advance(spelled, in_spelled, (Position){range->end, SIZE_MAX}, true, scratch).length;
        *range =
            (ByteRange){in_word.offset, advance(word, in_word, (Position){SIZE_MAX, length}, true, scratch).offset};
    }
    return true;
}

void token_ranges(const EncodedLine *encoded, Span text, ByteRange *ranges)
{
    AUTO(buffer_free) Buffer spelled = {0}, scratch = {0};
    int first = encoded->prefix_count - (encoded->tagged && language_tag_size(encoded->words[0]));
    for (int i = 0; i < first; i++)
        ranges[i] = (ByteRange){encoded->word_ranges[0].start, encoded->word_ranges[0].start};
    for (int end; first < encoded->count; first = end) {
        buffer_truncate(&spelled, 0);
        for (end = first; end < encoded->count && encoded->word_of[end] == encoded->word_of[first]; end++) {
            ranges[end].start = spelled.size;
            append_spelling(&spelled, encoded->tokens[end]);
            ranges[end].end = spelled.size;
        }
        const ByteRange word = encoded->word_ranges[encoded->word_of[first]];
        const bool matched = match_word(buffer_span(&spelled), (Span){text.data + word.start, word.end - word.start},
                                        ranges + first, end - first, &scratch);
        for (int i = first; i < end; i++)
            ranges[i] = matched ? (ByteRange){word.start + ranges[i].start, word.start + ranges[i].end} : word;
    }
}
