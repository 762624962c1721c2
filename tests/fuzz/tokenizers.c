#include "tests/fuzz/fuzz.h"

#include "tokenizers/text.h"
#include "tokenizers/tokenizer.h"

static void sow_bpe(Seeds *seeds)
{
    seeds_add(seeds, span_of("#version: 0.2\nt h\nth e</w>\nа б\nаб в</w>\nthe\tабв thе"));
    seeds_add(seeds, span_of("\xef\xbb\xbf#version: 0.1\r\nl o\r\nlo w\r\nlow </w>\r\n"));
    seeds_add(seeds, span_of("a a\naa aa\n\n猫 猫\n"));
}

/* The words of the file itself are the ones that its merges apply to. Their pieces must spell them. */
static bool run_bpe(Span input, Error *err)
{
    Tokenizer *tokenizer;
    if (!tokenizer_create((SubwordModel){TOKENIZER_BPE, input}, &tokenizer, err))
        return false;
    Buffer pieces = {0}, joined = {0};
    for (Span word, previous = {0}; text_next_word(&input, &word); previous = word) {
        buffer_truncate(&joined, 0);
        buffer_append(&joined, previous);
        buffer_append(&joined, word);
        buffer_truncate(&pieces, 0);
        tokenizer_split(tokenizer, buffer_span(&joined), &pieces);
        Cursor expected = {buffer_span(&joined)};
        for (Span rest = buffer_span(&pieces), piece; tokenizer_next_piece(&rest, &piece);) {
            piece.size -= rest.size ? strlen("@@") : 0;
            REQUIRE(span_equal(piece, cursor_take(&expected, piece.size)));
        }
        REQUIRE(expected.rest.size == 0);
    }
    buffer_free(&pieces);
    buffer_free(&joined);
    tokenizer_free(tokenizer);
    return true;
}

const FuzzTarget fuzz_bpe = {"bpe", sow_bpe, run_bpe};
