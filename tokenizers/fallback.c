#include "tokenizers/fallback.h"

#include "tokenizers/byte_piece.h"
#include "tokenizers/nfc.h"
#include "tokenizers/plain.h"
#include "tokenizers/text.h"

/* Appends the pieces of `text`, and returns the number of unknown bytes in them. */
static size_t split_and_count(const Tokenizer *tokenizer, const Vocab *vocab, Span text, Buffer *pieces)
{
    const size_t start = pieces->size;
    tokenizer_split_text(tokenizer, text, pieces);
    size_t unknown = 0;
    for (Span rest = span_after(buffer_span(pieces), start), piece; tokenizer_next_piece(&rest, &piece);) {
        if (vocab ? vocab_find(vocab, piece) == NO_ID : tokenizer_lacks(tokenizer, piece))
            unknown += piece.size;
        else
            unknown += is_byte_piece(piece);
    }
    return unknown;
}

static bool has_plain_form(Span word, Buffer *scratch)
{
    while (word.size) {
        const int32_t c = text_next_character(&word);
        if ((c < ' ' || c == '`' || c > '~') && plain_append(scratch, c))
            return true;
    }
    return false;
}

/* Appends the word with each unknown character in its plain form. A vocabulary of whole words has no say on single
 * characters, so there all are replaced. */
static void append_plain_word(const Tokenizer *tokenizer, const Vocab *vocab, Span word, Buffer *plain)
{
    AUTO(buffer_free) Buffer trial = {0};
    while (word.size) {
        Span character = word;
        const int32_t code = text_next_character(&word);
        character.size -= word.size;
        const size_t before = plain->size;
        buffer_truncate(&trial, 0);
        if (!plain_append(plain, code) || (tokenizer && !split_and_count(tokenizer, vocab, character, &trial))) {
            buffer_truncate(plain, before);
            buffer_append(plain, character);
        }
    }
}

void fallback_split(const Tokenizer *tokenizer, const Vocab *vocab, Span word, Buffer *pieces)
{
    const size_t start = pieces->size;
    AUTO(buffer_free) Buffer plain = {0}, normal = {0}, others = {0};
    if (!has_plain_form(word, &plain)) {
        tokenizer_split(tokenizer, word, pieces);
        return;
    }
    const size_t unknown = split_and_count(tokenizer, vocab, word, pieces);
    if (!unknown)
        return;
    buffer_truncate(&plain, 0);
    append_plain_word(tokenizer, vocab, word, &plain);
    const Span text = nfc_view(buffer_span(&plain), &normal);
    const size_t left = split_and_count(tokenizer, vocab, text, &others);
    if (tokenizer ? left < unknown : !left && text_count_words(text) == 1) {
        buffer_truncate(pieces, start);
        buffer_append(pieces, buffer_span(&others));
    }
}
