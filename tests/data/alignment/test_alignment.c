/* Word-alignment statistics: what is learnt, and from which pairs. */
#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/alignment/sample.h"
#include "data/alignment/statistics.h"
#include "tests/data/sample.h"

#include <stdio.h>

enum { WORDS = 30 };

/* The source word sN becomes tN, or uN if `other`, in the reverse order. */
static CorpusText cipher_corpus(const char *id, int pairs, bool other)
{
    Random random = {1};
    Buffer source = {0}, target = {0};
    for (int pair = 0; pair < pairs; pair++) {
        int words[5];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            buffer_printf(&source, "s%d ", words[i] = (int)random_below(&random, WORDS));
        for (size_t i = COUNT_OF(words); i-- > 0;)
            buffer_printf(&target, "%c%d ", other ? 'u' : 't', words[i]);
        buffer_append_byte(&source, '\n');
        buffer_append_byte(&target, '\n');
    }
    CorpusText corpus = sample_corpus(id, source.data, target.data);
    buffer_free(&source);
    buffer_free(&target);
    return corpus;
}

static float probability(const Codec *codec, int source, int target)
{
    char names[SIDE_COUNT][16];
    snprintf(names[SOURCE], sizeof names[SOURCE], "s%d", source);
    snprintf(names[TARGET], sizeof names[TARGET], "t%d", target);
    return statistics_probability(codec_statistics(codec), codec_token_id(codec, SOURCE, span_of(names[SOURCE])),
                                  codec_token_id(codec, TARGET, span_of(names[TARGET])));
}

static void a_cipher_is_learnt_from_the_training_pairs_alone(void **state)
{
    (void)state;
    const CorpusText corpora[] = {cipher_corpus("", 300, false), cipher_corpus("valid", 900, true)};
    const PreprocessJob job = sample_job("cipher", corpora, COUNT_OF(corpora));
    Dataset *dataset = sample_dataset(&job);
    Codec *codec = codec_copy(dataset_codec(dataset), &(Error){0});
    dataset_close(dataset);
    for (int source = 0; source < WORDS; source++)
        for (int target = 0; target < WORDS; target++)
            expect_near(probability(codec, source, target), source == target ? 0.9 : 0, 0.1);
    assert_true(statistics_know(codec_statistics(codec), codec_token_id(codec, SOURCE, span_of("s0"))));
    assert_false(statistics_know(codec_statistics(codec), codec_token_id(codec, SOURCE, span_of("unseen"))));
    assert_false(statistics_know(codec_statistics(codec), INT32_MAX));
    codec_free(codec);
}

/* Every pair has 100 tokens a side, all of the type that numbers its quarter of the stream. */
static void the_sample_is_bounded_and_even(void **state)
{
    (void)state;
    enum { FRAMES = 4000, PAIRS = 8, LENGTH = 100, PARTS = 4 };
    PairSample sample = {0};
    char ids[PAIRS][LENGTH + 1] = {0};
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int pair = 0; pair < PAIRS; pair++)
            memset(ids[pair], 1 + frame * PARTS / FRAMES, LENGTH);
        pair_sample_add_frame(&sample, (Span[]){{ids[0], sizeof ids}, {ids[0], sizeof ids}});
        assert_in_range(sample.count, 1, SAMPLE_CELLS / LENGTH / LENGTH);
    }
    assert_true(sample.count > SAMPLE_CELLS / LENGTH / LENGTH / 2);
    assert_int_equal(sample.ids.size, sample.count * 2 * (LENGTH + 1));
    double shares[1 + PARTS] = {0};
    for (size_t i = 0; i < sample.ids.size; i++)
        shares[(int)sample.ids.data[i]] += 1 / (double)sample.ids.size;
    for (int part = 1; part <= PARTS; part++)
        expect_near(shares[part], 1.0 / PARTS, 0.06);
    pair_sample_free(&sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cipher_is_learnt_from_the_training_pairs_alone),
        cmocka_unit_test(the_sample_is_bounded_and_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
