#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/corpus/counter.h"
#include "tests/data/sample.h"

#include <stdio.h>
#include <stdlib.h>

#define SPECIALS "<unk> <blank> <s> </s> "

static CorpusText corpus;

static PreprocessJob job_with(VocabRules rules)
{
    corpus = sample_corpus("", "z é b b\nz a </s> b\nlong long long long long\n", "y x y\nz x </s> c\nq\n");
    corpus.max_length[SOURCE] = 4;
    PreprocessJob job = sample_job("data", &corpus, 1);
    job.vocab = rules;
    return job;
}

static void expect_vocabs(VocabRules rules, const char *source, const char *target)
{
    PreprocessJob job = job_with(rules);
    Dataset *dataset = sample_dataset(&job);
    expect_vocab(codec_vocab(dataset_codec(dataset), SOURCE), source);
    expect_vocab(codec_vocab(dataset_codec(dataset), TARGET), target ? target : source);
    assert_true(span_equal(codec_training_stats(dataset_codec(dataset), SOURCE).words, span_of("b z </s> a é ")));
    assert_int_equal(codec_training_stats(dataset_codec(dataset), TARGET).longest, 4);
    dataset_close(dataset);
}

static void onmt_1_2_counts_kept_pairs_and_sorts_ties(void **state)
{
    (void)state;
    expect_vocabs((VocabRules){.size = {9, 9}}, "<unk> <blank> b z </s> a é ", SPECIALS "x y c z ");
    expect_vocabs((VocabRules){.size = {9, 3}, .min_frequency = {2}}, "<unk> <blank> b z ", SPECIALS "x y c ");
    expect_vocabs((VocabRules){.multiple = 3, .size = {2, 2}},
                  "<unk> <blank> b z averyunlikelytoken0 averyunlikelytoken1 ", SPECIALS "x y ");
    expect_vocabs((VocabRules){.shared = true, .size = {5, 1}, .min_frequency = {0, 9}}, SPECIALS "b z x y a ", NULL);
}

static void onmt_1_2_takes_the_first_field_of_a_file(void **state)
{
    (void)state;
    const char *path = scratch_file("v1", span_of("k 3\n\nb\t9 9\nm\n"));
    expect_vocabs((VocabRules){.size = {2, 1}, .min_frequency = {50}, .path = {path}}, "<unk> <blank> k b ",
                  SPECIALS "x ");
}

static void onmt_3_5_keeps_the_order_of_its_file(void **state)
{
    (void)state;
    const char *path = scratch_file("v3", span_of("k\t3\n\t70\nrare\t1\nb\t9\n<s>\t2\nm\t2"));
    expect_vocabs((VocabRules){STYLE_V3, true, .min_frequency = {2}, .path = {path}}, "<unk> <blank> </s> k b <s> m ",
                  NULL);
    expect_vocabs((VocabRules){STYLE_V3, .size = {6, 0}, .path = {path}}, SPECIALS "k rare ",
                  "<unk> <blank> <s> y x z </s> c ");

    Error err;
    PreprocessJob job =
        job_with((VocabRules){STYLE_V3, .path = {scratch_file("scores", span_of("<unk>\t0\na\t-1.5\n"))}});
    expect_error(preprocess_run(&job, &err), &err, "scores: line 2: expected a token and a whole count");
}

/* Here ids are in the order in which the tokens were seen. */
static bool ranks_before(const Counter *counter, TieOrder ties, int32_t a, int32_t b)
{
    if (counter->counts[a] != counter->counts[b])
        return counter->counts[a] > counter->counts[b];
    return ties == TIES_AS_SEEN ? a < b
                                : span_compare(vocab_token(counter->tokens, a), vocab_token(counter->tokens, b)) < 0;
}

static void the_wanted_ranks_are_in_order(void **state)
{
    (void)state;
    Random random = {1};
    Counter counter = counter_create();
    for (int i = 0; i < 2000; i++) {
        char token[32];
        snprintf(token, sizeof token, "%s%d", i % 2 ? "préfixe" : "", (int)random_below(&random, 5000));
        int64_t times = (i % 3 ? 1 : 240) + (int64_t)random_below(&random, 30);
        counter_add(&counter, counter_intern(&counter, span_of(token)), times);
    }
    for (TieOrder ties = TIES_BY_SPELLING; ties <= TIES_AS_SEEN; ties++) {
        for (int wanted = 1; wanted < 2 * counter.counted; wanted += 97) {
            int32_t *ids = counter_rank(&counter, ties, wanted);
            for (int i = 1; i < counter.counted; i++)
                expect(ranks_before(&counter, ties, ids[MIN(i, wanted) - 1], ids[i]), "rank %d of %d", i, wanted);
            free(ids);
        }
    }
    counter_free(&counter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(onmt_1_2_counts_kept_pairs_and_sorts_ties),
        cmocka_unit_test(onmt_1_2_takes_the_first_field_of_a_file),
        cmocka_unit_test(onmt_3_5_keeps_the_order_of_its_file),
        cmocka_unit_test(the_wanted_ranks_are_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
