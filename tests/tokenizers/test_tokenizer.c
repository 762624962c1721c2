#include "tests/support/support.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "tokenizers/piece_list.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/tokenizer.h"

#include <stdlib.h>

static Error err;

static Tokenizer *create(TokenizerKind kind, Span bytes)
{
    Tokenizer *tokenizer;
    expect_ok(tokenizer_create((SubwordModel){kind, bytes}, &tokenizer, &err), &err);
    return tokenizer;
}

static void expect_pieces(const char *codes, const char *text, const char *expected)
{
    Tokenizer *tokenizer = create(TOKENIZER_BPE, span_of(codes));
    Buffer pieces = {0};
    tokenizer_split_text(tokenizer, span_of(text), &pieces);
    assert_string_equal(pieces.data, expected);
    buffer_free(&pieces);
    tokenizer_free(tokenizer);
}

static void bpe_merges_by_rank(void **state)
{
    (void)state;
    expect_pieces("#version: 0.2\nl o\nlo w</w>\ne r</w>\nlo w\n", "low lower lö x", "low low@@ er l@@ ö x ");
    expect_pieces("#version: 0.2\nb c\na b\nb c\n", "abcd abd", "a@@ bc@@ d ab@@ d ");
    expect_pieces("#version: 0.2\nx x\n", "xxxxxx", "xx@@ xx@@ x@@ x ");
    expect_pieces("\xef\xbb\xbf#version: 0.2\r\na b</w>\r\n\r\n", "ab abc <unk>", "ab a@@ b@@ c <unk> ");
}

static void bpe_version_one_ends_a_word_with_a_symbol(void **state)
{
    (void)state;
    expect_pieces("r </w>\ne r</w>\nl o", "lower lo ere", "lo@@ w@@ er lo e@@ r@@ e ");
    expect_pieces("#version: 0.1\na b\n", "ab", "ab ");
    expect_pieces("#version: 0.2\na b\n", "ab", "a@@ b ");
}

static void expect_refused(TokenizerKind kind, const char *bytes, const char *part)
{
    Tokenizer *tokenizer;
    expect_error(tokenizer_create((SubwordModel){kind, span_of(bytes)}, &tokenizer, &err), &err, part);
}

static void bad_models_are_refused(void **state)
{
    (void)state;
    expect_refused(TOKENIZER_BPE, "#version: 0.3\na b\n", "versions 0.1 and 0.2");
    expect_refused(TOKENIZER_BPE, "#version: 0.2\na b\na b 12\n", "line 3");
    expect_refused(TOKENIZER_BPE, "token\t12\n", "line 1");
    expect_refused(TOKENIZER_BPE, "a \xff\n", "not UTF-8");
    expect_refused(TOKENIZER_BPE, "", "no BPE codes");
    expect_refused(TOKENIZER_SENTENCEPIECE, "a b\n", "not a SentencePiece model");
    expect_refused(TOKENIZER_SENTENCEPIECE, "", "not a SentencePiece model");
}

/* Its character map turns "a" into "b", but for one node of the trie, which is replaced. */
static SentencePiece *load_with_node(int index, uint32_t node, size_t trie_size)
{
    enum { CHILDREN = 256, LEAF = 300 };
    uint32_t nodes[512] = {CHILDREN << 10,
                           [CHILDREN ^ 'a'] = (CHILDREN ^ 'a' ^ LEAF) << 10 | 1 << 8 | 'a', [LEAF] = 1U << 31};
    nodes[index] = node;
    AUTO(buffer_free) Buffer map = {0}, model = {0};
    buffer_append_uint(&map, trie_size, sizeof(uint32_t));
    buffer_append(&map, (Span){(const char *)nodes, trie_size});
    buffer_append(&map, (Span){"b", 2});
    AUTO(piece_list_free) PieceList list = piece_list_read(span_of(""));
    piece_list_add(&list, (Piece){span_of("<unk>"), .type = PIECE_UNKNOWN});
    piece_list_add(&list, (Piece){span_of(WORD_MARK "b"), .type = PIECE_NORMAL});
    piece_list_make_settings(&list, false, buffer_span(&map));
    piece_list_write(&list, &model);
    return sentencepiece_load(buffer_span(&model), &err);
}

static void damaged_character_maps_are_refused(void **state)
{
    (void)state;
    SentencePiece *whole = load_with_node(1, 0, 2048);
    expect_ok(whole, &err);
    AUTO(buffer_free) Buffer pieces = {0};
    sentencepiece_split(whole, span_of("a"), &pieces);
    assert_string_equal(pieces.data, WORD_MARK "b ");
    sentencepiece_free(whole);
    expect_error(load_with_node(0, UINT32_MAX, 2048), &err, "damaged");
    expect_error(load_with_node(256 ^ 'a', 2 << 10 | 1 << 9 | 'a', 2048), &err, "damaged");
    expect_error(load_with_node(300, 1U << 31 | 2, 2048), &err, "damaged");
    expect_error(load_with_node(1, 0, 2044), &err, "damaged");
    expect_error(load_with_node(1, 0, 0), &err, "damaged");
}

static const CountedWord sample[] = {
    {{"banana", 6}, 9}, {{"bandana", 7}, 5}, {{"Anna", 4}, 3}, {{"nöö…", 8}, 2}, {{"½", 2}, 1},
};

static void expect_round_trips(const Tokenizer *tokenizer)
{
    /* Some are changed by NFKC, and one was not in the sample. */
    static const char *const parts[] = {"a", "n", "b", "an", "A", "ö", "…", "½", "東", "<s>", "</w>"};
    Random random = {1};
    for (int round = 0; round < 200; round++) {
        Buffer text = {0}, pieces = {0}, joined = {0};
        for (uint64_t words = 1 + random_below(&random, 5); words > 0; words--) {
            for (uint64_t length = 1 + random_below(&random, round % 50 ? 8 : 3000); length > 0; length--)
                buffer_append(&text, span_of(parts[random_below(&random, COUNT_OF(parts))]));
            buffer_append_byte(&text, ' ');
        }
        tokenizer_split_text(tokenizer, buffer_span(&text), &pieces);
        Span *list = mem_alloc(pieces.size, sizeof *list), rest = buffer_span(&pieces);
        int count = 0;
        while (tokenizer_next_piece(&rest, &list[count]))
            count++;
        tokenizer_join(tokenizer, list, count, &joined);
        assert_string_equal(joined.data, text.data);
        free(list);
        buffer_free(&text);
        buffer_free(&pieces);
        buffer_free(&joined);
    }
}

static void every_tokenizer_gives_the_text_back(void **state)
{
    (void)state;
    Buffer model = {0};
    expect_ok(sentencepiece_train(sample, COUNT_OF(sample), 1000, &model, &err), &err);
    Tokenizer *tokenizers[] = {
        NULL,
        create(TOKENIZER_SENTENCEPIECE, buffer_span(&model)),
        create(TOKENIZER_BPE, span_of("#version: 0.2\na n\nan an\nb a</w>\nö ö\n")),
        create(TOKENIZER_BPE, span_of("a n\nan </w>\nan an\n")),
    };
    for (size_t i = 0; i < COUNT_OF(tokenizers); i++) {
        expect_round_trips(tokenizers[i]);
        tokenizer_free(tokenizers[i]);
    }
    buffer_free(&model);
}

static void the_number_of_pieces_is_an_upper_bound(void **state)
{
    (void)state;
    Buffer model = {0}, pieces = {0};
    expect_error(sentencepiece_train(sample, COUNT_OF(sample), 3, &model, &err), &err, "raise -subword_size");
    expect_ok(sentencepiece_train(sample, COUNT_OF(sample), 1000, &model, &err), &err);
    Tokenizer *tokenizer = create(TOKENIZER_SENTENCEPIECE, buffer_span(&model));
    tokenizer_split_text(tokenizer, span_of("banana Anna"), &pieces);
    assert_string_equal(pieces.data, "\u2581banana \u2581Anna ");
    tokenizer_free(tokenizer);
    buffer_free(&model);
    buffer_free(&pieces);
}

static void unseen_words_get_pieces_that_the_sample_has(void **state)
{
    (void)state;
    /* Each of these becomes one piece, so the merges on the way to them are in no word. The last is too rare. */
    static const CountedWord words[] = {{{"abcd", 4}, 9}, {{"abce", 4}, 5}, {{"ab", 2}, 3}, {{"abba", 4}, 1}};
    Buffer model = {0}, pieces = {0};
    expect_ok(sentencepiece_train(words, COUNT_OF(words), 1000, &model, &err), &err);
    Tokenizer *tokenizer = create(TOKENIZER_SENTENCEPIECE, buffer_span(&model));
    tokenizer_split_text(tokenizer, span_of("abcd abce ab abc dab abba"), &pieces);
    assert_string_equal(pieces.data, "\u2581abcd \u2581abce \u2581ab \u2581ab c \u2581 d a b \u2581ab b a ");
    tokenizer_free(tokenizer);
    buffer_free(&model);
    buffer_free(&pieces);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bpe_merges_by_rank),
        cmocka_unit_test(bpe_version_one_ends_a_word_with_a_symbol),
        cmocka_unit_test(bad_models_are_refused),
        cmocka_unit_test(damaged_character_maps_are_refused),
        cmocka_unit_test(every_tokenizer_gives_the_text_back),
        cmocka_unit_test(the_number_of_pieces_is_an_upper_bound),
        cmocka_unit_test(unseen_words_get_pieces_that_the_sample_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
