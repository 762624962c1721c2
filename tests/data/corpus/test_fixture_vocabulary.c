#include "tests/data/sample.h"

#include "models/formats/checkpoint/checkpoint.h"

static void multi30k_gives_the_vocabularies_that_opennmt_made(void **state)
{
    (void)state;
    CorpusText corpus = {"",
                         {shared_path("data/multi30k/tok/train.en"), shared_path("data/multi30k/tok/train.de")},
                         .weight = 1,
                         .max_length = {50, 50}};
    PreprocessJob job = sample_job("multi30k", &corpus, 1);
    job.vocab = (VocabRules){.size = {1500, 1500}};
    Dataset *dataset = sample_dataset(&job);
    Error err;
    ModelFile *checkpoint = checkpoint_open(shared_path("fixtures/transformer.pt"), &err);
    expect_ok(checkpoint, &err);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        assert_true(
            vocab_equal(codec_vocab(dataset_codec(dataset), side), codec_vocab(checkpoint->header.codec, side)));
    model_file_close(checkpoint);
    dataset_close(dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(multi30k_gives_the_vocabularies_that_opennmt_made)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
