/* Subword sampling and BPE dropout draw each way to cut a text as often as they should. */
#include "core/base/memory.h"
#include "tests/support/support.h"
#include "tokenizers/piece_sampling.h"
#include "tokenizers/tokenizer.h"

#include <math.h>

enum { DRAWS = 40000 };

typedef struct Outcome {
    const char *pieces;
    double weight;
} Outcome;

/* With a tokenizer, `text` is a word. Otherwise it is SentencePiece's pieces. Nothing else may ever be drawn. */
static void expect_outcomes(const Tokenizer *tokenizer, SubwordSampling sampling, const char *text,
                            const Outcome *outcomes)
{
    int counts[8] = {0};
    double total = 0;
    sampling.random = &(Random){1};
    AUTO(buffer_free) Buffer drawn = {0};
    for (int draw = 0; draw < DRAWS; draw++) {
        buffer_truncate(&drawn, 0);
        if (tokenizer)
            tokenizer_sample(tokenizer, span_of(text), &sampling, &drawn);
        else
            pieces_resample(&sampling, span_of(text), &drawn);
        int i = 0;
        while (outcomes[i].pieces && strcmp(outcomes[i].pieces, drawn.data) != 0)
            i++;
        expect(outcomes[i].pieces, "drew '%s'", drawn.data);
        counts[i]++;
    }
    for (int i = 0; outcomes[i].pieces; i++)
        total += outcomes[i].weight;
    for (int i = 0; outcomes[i].pieces; i++)
        expect_near((double)counts[i] / DRAWS, outcomes[i].weight / total, 0.01);
}

static PieceList make_pieces(bool is_bpe)
{
    PieceList list = piece_list_read(span_of(""));
    static const struct {
        const char *text;
        float score;
    } pieces[] = {{"▁", -1}, {"a", -2}, {"b", -2}, {"▁a", -1}, {"ab", -3}, {"▁ab", -2.5F}};
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        piece_list_add(&list, (Piece){span_of(pieces[i].text), pieces[i].score, PIECE_NORMAL});
    list.is_bpe = is_bpe;
    return list;
}

static void a_unigram_model_draws_by_likelihood(void **state)
{
    (void)state;
    AUTO(piece_list_free) PieceList list = make_pieces(false);
    expect_outcomes(
        NULL, (SubwordSampling){-1, 0.5, &list}, "? ▁ab ",
        (Outcome[]){
            {"? ▁ab ", exp(-1.25)}, {"? ▁a b ", exp(-1.5)}, {"? ▁ ab ", exp(-2)}, {"? ▁ a b ", exp(-2.5)}, {0}});
    /* These are the three best of the sentence, and not of each word. */
    expect_outcomes(NULL, (SubwordSampling){3, 1, &list}, "▁ab ▁ab ",
                    (Outcome[]){{"▁ab ▁ab ", exp(-5)}, {"▁a b ▁ab ", exp(-5.5)}, {"▁ab ▁a b ", exp(-5.5)}, {0}});
}

static void only_pieces_of_the_vocabulary_are_drawn(void **state)
{
    (void)state;
    AUTO_PTR(vocab_free) Vocab *vocab = vocab_create();
    for (Span rest = span_of("▁ab ▁ ab"), piece; tokenizer_next_piece(&rest, &piece);)
        vocab_add(vocab, piece);
    AUTO(piece_list_free) PieceList list = make_pieces(false);
    expect_outcomes(NULL, (SubwordSampling){-1, 0, &list, vocab}, "▁ab ", (Outcome[]){{"▁ab ", 1}, {"▁ ab ", 1}, {0}});
    list.is_bpe = true; /* dropping the first merge alone leads to "ab", and then the last is dropped too */
    expect_outcomes(NULL, (SubwordSampling){-1, 0.5, &list, vocab}, "▁ab ",
                    (Outcome[]){{"▁ab ", 7}, {"▁ ab ", 1}, {0}});
}

static void bpe_drops_merges(void **state)
{
    (void)state;
    AUTO(piece_list_free) PieceList list = make_pieces(true);
    expect_outcomes(NULL, (SubwordSampling){-1, 0.5, &list}, "▁ab ",
                    (Outcome[]){{"▁ab ", 3}, {"▁a b ", 2}, {"▁ ab ", 1}, {"▁ a b ", 2}, {0}});
    list.pieces[vocab_find(list.texts, span_of("▁a"))].type = PIECE_UNUSED;
    expect_outcomes(NULL, (SubwordSampling){-1, 0.5, &list}, "▁ab ",
                    (Outcome[]){{"▁ab ", 3}, {"▁ ab ", 1}, {"▁ a b ", 4}, {0}});

    Tokenizer *codes;
    Error err;
    expect_ok(tokenizer_create((SubwordModel){TOKENIZER_BPE, span_of("#version: 0.2\na b\nab c</w>\n")}, &codes, &err),
              &err);
    expect_outcomes(codes, (SubwordSampling){.alpha = 0.2}, "abc",
                    (Outcome[]){{"abc ", 0.64}, {"ab@@ c ", 0.16}, {"a@@ b@@ c ", 0.2}, {0}});
    tokenizer_free(codes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_unigram_model_draws_by_likelihood),
        cmocka_unit_test(only_pieces_of_the_vocabulary_are_drawn),
        cmocka_unit_test(bpe_drops_merges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
