#include "tests/data/sample.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum { LARGE = 140000 }; /* pairs, which make two windows */

static Error err;
static Dataset *large;

static Batcher *open_at(const Dataset *dataset, BatchConfig config, uint64_t seed, Span position)
{
    Batcher *batcher = batcher_open_training(dataset, dataset_codec(dataset), &config, NULL, seed, position, &err);
    expect_ok(batcher, &err);
    return batcher;
}

static Batch next(Batcher *batcher)
{
    Batch batch;
    expect_ok(batcher_next(batcher, &batch, &err) == BATCH_READ, &err);
    return batch;
}

/* Closes the batcher, and opens another where it stood. */
static Batcher *resume(Batcher *batcher, const Dataset *dataset, BatchConfig config, uint64_t seed)
{
    Buffer position = {0};
    batcher_position(batcher, &position);
    assert_true(position.size < 64);
    batcher_close(batcher);
    batcher = open_at(dataset, config, seed, buffer_span(&position));
    buffer_free(&position);
    return batcher;
}

/* The number of a pair of numbered_corpus, and the letter of its corpus. */
static int number_of(const Dataset *dataset, const Batch *batch, int index, char *corpus)
{
    Span words[SIDE_COUNT];
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        words[side] = vocab_token(codec_vocab(dataset_codec(dataset), side),
                                  batch->side[side].ids[batch->side[side].offsets[index]]);
    expect(span_equal(words[SOURCE], words[TARGET]), "a source has another pair's target");
    *corpus = words[SOURCE].data[0];
    int number = 0;
    for (size_t i = 1; i < words[SOURCE].size; i++)
        number = 10 * number + words[SOURCE].data[i] - '0';
    return number;
}

/* Counts each pair of the batch in seen[corpus][number], and returns their count. */
static int tally(const Dataset *dataset, const Batch *batch, int *const *seen)
{
    for (int i = 0; i < batch->side[SOURCE].count; i++) {
        char corpus;
        int number = number_of(dataset, batch, i, &corpus);
        seen[corpus - 'a'][number]++;
    }
    return batch->side[SOURCE].count;
}

static void expect_each(const int *seen, int count, int times)
{
    for (int i = 0; i < count; i++)
        expect(seen[i] == times, "pair %d came %d times, not %d", i, seen[i], times);
}

static uint64_t hash_batch(Batch batch)
{
    uint64_t hash = 0;
    for (const Sentences *side = batch.side; side < batch.side + SIDE_COUNT; side++) {
        hash = span_hash((Span){(const char *)side->ids, sentences_tokens(side) * sizeof(int32_t)}, hash);
        hash = span_hash((Span){(const char *)side->offsets, side->count * sizeof(int32_t)}, hash);
    }
    return hash;
}

static void a_corpus_of_one_batch_gives_it_at_every_step(void **state)
{
    (void)state;
    CorpusText corpus = numbered_corpus("a", 32, 9);
    PreprocessJob job = sample_job("one", &corpus, 1);
    Dataset *dataset = sample_dataset(&job);
    Batcher *batcher = open_at(dataset, (BatchConfig){32, UNIT_SENTENCES, .pool_factor = 8192}, 1, (Span){0});
    int seen[32] = {0};
    for (int step = 1; step <= 10; step++) {
        Batch batch = next(batcher);
        tally(dataset, &batch, (int *[]){seen});
        expect_each(seen, 32, step);
    }
    batcher_close(batcher);
    dataset_close(dataset);
}

static void expect_sizes(const Dataset *dataset, BatchConfig config, const char *expected)
{
    Batcher *batcher = batcher_open_validation(dataset, dataset_codec(dataset), &config, &err);
    expect_ok(batcher, &err);
    Buffer sizes = {0};
    for (Batch batch; batcher_next(batcher, &batch, &err) == BATCH_READ;)
        buffer_printf(&sizes, "%d", batch.side[SOURCE].count);
    assert_string_equal(sizes.data, expected);
    buffer_free(&sizes);
    batcher_close(batcher);
}

static void batches_are_sized_by_padded_cost(void **state)
{
    (void)state;
    /* The pairs' widths are 3, 3, 4, 4, 3, 13, 3, 3, 3. */
    CorpusText corpora[] = {sample_corpus("", "a\n", "a\n"),
                            sample_corpus("valid", "a\na\na a\na\na\na a a a a a a a a a a\na\na\na\n",
                                          "a\na a\na\na a a\na\na\na\na\na\n")};
    PreprocessJob job = sample_job("cost", corpora, 2);
    Dataset *dataset = sample_dataset(&job);
    expect_sizes(dataset, (BatchConfig){12, UNIT_TOKENS}, "3213");
    expect_sizes(dataset, (BatchConfig){11, UNIT_TOKENS}, "22113");
    expect_sizes(dataset, (BatchConfig){12, UNIT_TOKENS, .multiple = 2}, "2223");
    expect_sizes(dataset, (BatchConfig){4, UNIT_SENTENCES}, "441");
    dataset_close(dataset);
}

static void an_epoch_has_each_pair_once_whatever_the_batch_sizes(void **state)
{
    (void)state;
    static const BatchConfig configs[] = {
        {4000, UNIT_TOKENS, .pool_factor = 8192},
        {333, UNIT_SENTENCES, .pool_factor = 5},
        {2500, UNIT_TOKENS, 8, 100, .pool_pairs = 3000},
    };
    int *seen = mem_alloc(LARGE, sizeof *seen);
    Batcher *batcher = open_at(large, configs[0], 7, (Span){0});
    for (int epoch = 1, step = 1; epoch <= 2; epoch++) {
        for (int pairs = 0; pairs < LARGE; step++) {
            Batch batch = next(batcher);
            pairs += tally(large, &batch, &seen);
            if (step % 70 == 0)
                batcher = resume(batcher, large, configs[step / 70 % COUNT_OF(configs)], 7);
        }
        expect_each(seen, LARGE, epoch);
    }
    batcher_close(batcher);
    free(seen);
}

static void a_position_resumes_exactly(void **state)
{
    (void)state;
    BatchConfig config = {LARGE / 20, UNIT_SENTENCES, .pool_factor = 4};
    Batcher *unbroken = open_at(large, config, 7, (Span){0}), *broken = open_at(large, config, 7, (Span){0});
    Batcher *reseeded = open_at(large, config, 8, (Span){0});
    uint64_t hashes[45];
    for (int step = 0; step < 45; step++) {
        if (step % 5 == 0 || step == 21) /* a window is ten batches */
            broken = resume(broken, large, config, 7);
        hashes[step] = hash_batch(next(unbroken));
        assert_true(hash_batch(next(broken)) == hashes[step]);
        for (int earlier = 0; earlier < step; earlier++)
            assert_true(hashes[earlier] != hashes[step]);
    }
    assert_true(hash_batch(next(reseeded)) != hashes[0]);
    batcher_close(unbroken);
    batcher_close(broken);
    batcher_close(reseeded);
    expect_error(batcher_open_training(large, dataset_codec(large), &config, NULL, 7, span_of("\x02"), &err), &err,
                 "newer");
    expect_error(batcher_open_training(large, dataset_codec(large), &config, NULL, 7, span_of("\x01\x01\x01"), &err),
                 &err, "damaged");
}

static void the_first_batches_draw_on_every_shard_with_little_padding(void **state)
{
    (void)state;
    Batcher *batcher = open_at(large, (BatchConfig){400, UNIT_SENTENCES, .pool_factor = 8192}, 3, (Span){0});
    int from_shard[4] = {0}, uneven = 0;
    for (int step = 0; step < 10; step++) {
        Batch batch = next(batcher);
        char corpus;
        for (int i = 0; i < 400; i++)
            from_shard[number_of(large, &batch, i, &corpus) / (LARGE / 4)]++;
        uneven += sentence_length(&batch.side[SOURCE], 0) != sentence_length(&batch.side[SOURCE], 399);
    }
    for (int shard = 0; shard < 4; shard++)
        assert_in_range(from_shard[shard], 500, 1500);
    assert_in_range(uneven, 0, 2);
    batcher_close(batcher);
}

static void corpora_are_mixed_by_weight(void **state)
{
    (void)state;
    CorpusText corpora[] = {numbered_corpus("a", 30, 4), numbered_corpus("b", 50, 4), numbered_corpus("c", 9, 4)};
    PreprocessJob job = sample_job("mixed", corpora, 3);
    Dataset *dataset = sample_dataset(&job);
    expect_error(dataset_select(dataset, (const char *[]){"d"}, (int[]){1}, 1, &err), &err,
                 "no corpus d; it has a, b, c");
    expect_ok(dataset_select(dataset, (const char *[]){"b", "a"}, (int[]){1, 3}, 2, &err), &err);
    for (int once = 0; once <= 1; once++) {
        int a[30] = {0}, b[50] = {0}, c[9] = {0};
        BatchConfig config = {10, UNIT_SENTENCES, .pool_factor = 2, .single_pass = once};
        Batcher *batcher = open_at(dataset, config, 1, (Span){0});
        Batch batch;
        for (int step = 0; step < 40 && batcher_next(batcher, &batch, &err) == BATCH_READ; step++) {
            tally(dataset, &batch, (int *[]){a, b, c});
            batcher = resume(batcher, dataset, config, 1);
        }
        expect_each(a, 30, once ? 1 : 10);
        expect_each(b, 50, once ? 1 : 2);
        expect_each(c, 9, 0);
        batcher_close(batcher);
    }
    dataset_close(dataset);
}

static int make_large(void **state)
{
    (void)state;
    CorpusText corpus = numbered_corpus("a", LARGE, 5);
    PreprocessJob job = sample_job("large", &corpus, 1);
    job.shard_size = LARGE / 4;
    large = sample_dataset(&job);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_corpus_of_one_batch_gives_it_at_every_step),
        cmocka_unit_test(batches_are_sized_by_padded_cost),
        cmocka_unit_test(an_epoch_has_each_pair_once_whatever_the_batch_sizes),
        cmocka_unit_test(a_position_resumes_exactly),
        cmocka_unit_test(the_first_batches_draw_on_every_shard_with_little_padding),
        cmocka_unit_test(corpora_are_mixed_by_weight),
    };
    int failures = cmocka_run_group_tests(tests, make_large, NULL);
    dataset_close(large);
    return failures;
}
