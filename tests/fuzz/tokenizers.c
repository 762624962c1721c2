#include "tests/fuzz/fuzz.h"

#include "tokenizers/split/characters.h"
#include "tokenizers/split/clauses.h"
#include "tokenizers/split/paragraph.h"
#include "tokenizers/split/sentences.h"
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

static void sow_split(Seeds *seeds)
{
    seeds_add(
        seeds,
        span_of("Mr. J. Hale left... \"Stop!\" he said; (it was 3.5, etc.) The well-\nknown end.\n\n  Am 3. Mai"));
    seeds_add(seeds, span_of("— Стой! — крикнул кто-\nто. «Где?» т . е . &quot; a@@ b . '' пере¬\nнос e\u0301"));
    seeds_add(seeds, span_of("他说：“走吧。”我们，\n走了！「行こう。」と３．１"));
    seeds_add(seeds, span_of("▁a . b ▁c"));
}

/* Each part must start where the last one ended, but for white space. */
static void check_parts(Span part, size_t longest, Span *rest)
{
    Span halves[2];
    if (part.size > longest && clause_cut(part, halves)) {
        check_parts(halves[0], longest, rest);
        check_parts(halves[1], longest, rest);
        return;
    }
    Cursor cursor = {*rest};
    REQUIRE(part.size > 0 && text_valid_prefix(part) == part.size && text_strip(part).size == part.size);
    REQUIRE(text_count_words(cursor_take(&cursor, part.data - rest->data)) == 0);
    REQUIRE(cursor_take(&cursor, part.size).data == part.data);
    *rest = cursor.rest;
}

static bool has_odd_size(void *context, Span word)
{
    (void)context;
    return word.size % 2;
}

static bool run_split(Span input, Error *err)
{
    (void)err;
    const Span text = fuzz_valid_text(input);
    Span rest = text;
    line_is_tokenised(text);
    SentenceFinder finder = sentence_finder_start(text);
    for (Span sentence; sentence_finder_next(&finder, &sentence);)
        check_parts(sentence, 8 + text.size / 16, &rest);
    REQUIRE(text_count_words(rest) == 0);

    JoinedLines paragraph = {has_odd_size};
    for (Cursor lines = {text}; lines.rest.size > 0;) {
        const char *end = memchr(lines.rest.data, '\n', lines.rest.size);
        const Span line = cursor_take(&lines, end ? (size_t)(end + 1 - lines.rest.data) : lines.rest.size);
        if (!joined_lines_take(&paragraph, line))
            joined_lines_clear(&paragraph);
        joined_lines_add(&paragraph, line);
    }
    REQUIRE(text_valid_prefix(buffer_span(&paragraph.text)) == paragraph.text.size);
    joined_lines_free(&paragraph);
    return true;
}

const FuzzTarget fuzz_split = {"split", sow_split, run_split};
