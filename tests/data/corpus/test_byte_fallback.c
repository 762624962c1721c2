/* The vocabularies that preprocess learns can spell any text. */
#include "tests/data/sample.h"

#include "core/base/random.h"
#include "tokenizers/byte_piece.h"
#include "tokenizers/encode.h"
#include "tokenizers/text.h"

static Error err;

/* The letter "ñ" occurs only inside a piece, and "quux" only in a pair that is too long. */
static Dataset *learn(int size, bool shared)
{
    AUTO(buffer_free) Buffer text = {0};
    for (int i = 0; i < 50; i++)
        buffer_printf(&text, "a piñata in 2016\nquux quux quux quux quux quux quux quux quux quux quux quux quux %d\n",
                      i);
    buffer_append(&text, span_of("a\n"));
    CorpusText corpus = sample_corpus("", text.data, text.data);
    corpus.max_length[SOURCE] = corpus.max_length[TARGET] = 12;
    PreprocessJob job = sample_job("bytes", &corpus, 1);
    job.subword_size = job.vocab.size[SOURCE] = job.vocab.size[TARGET] = size;
    job.vocab.shared = shared;
    job.filters.skip_checks = true;
    return sample_dataset(&job);
}

static void expect_spelled(const Codec *codec, Span line)
{
    AUTO(encoded_line_free) EncodedLine encoded = {0};
    AUTO(buffer_free) Buffer decoded = {0};
    expect_ok(codec_encode(codec, TARGET, line, &encoded, &err), &err);
    codec_decode(codec, encoded.ids, encoded.count, &decoded);
    assert_string_equal(buffer_span(&decoded).data, line.data);
}

static void no_character_is_unknown(void **state)
{
    (void)state;
    /* Latin, Cyrillic and Chinese letters, and emoji. */
    static const int32_t firsts[] = {'a', 0xe0, 0x430, 0x4e00, 0x1f600};
    Random random = {1};
    for (int size = BYTE_PIECES; size <= BYTE_PIECES + 1; size++) {
        Dataset *dataset = learn(size, size % 2);
        const Codec *codec = dataset_codec(dataset);
        expect_spelled(codec, span_of("quux ñ piñata"));
        for (int i = 0; i < 200; i++) {
            AUTO(buffer_free) Buffer word = {0};
            for (int left = i % 5; left >= 0; left--)
                text_append_character(&word, firsts[random_below(&random, COUNT_OF(firsts))] +
                                                 (int32_t)random_below(&random, 23));
            expect_spelled(codec, buffer_span(&word));
        }
        dataset_close(dataset);
    }
}

static void a_smaller_vocabulary_has_no_bytes(void **state)
{
    (void)state;
    Dataset *dataset = learn(BYTE_PIECES - 1, true);
    assert_int_equal(vocab_find(codec_vocab(dataset_codec(dataset), SOURCE), span_of("<0xD0>")), NO_ID);
    dataset_close(dataset);
}

static void each_digit_is_a_piece(void **state)
{
    (void)state;
    Dataset *dataset = learn(300, true);
    AUTO(buffer_free) Buffer pieces = {0};
    tokenizer_split_text(codec_tokenizer(dataset_codec(dataset), SOURCE), span_of("piñata 2016"), &pieces);
    assert_string_equal(pieces.data, "▁piñata ▁ 2 0 1 6 ");
    dataset_close(dataset);
}

static void any_bytes_decode_to_one_valid_line(void **state)
{
    (void)state;
    Dataset *dataset = learn(300, true);
    const Codec *codec = dataset_codec(dataset);
    const int32_t size = vocab_size(codec_vocab(codec, TARGET));
    Random random = {2};
    for (int i = 0; i < 5000; i++) {
        int32_t ids[8];
        for (size_t at = 0; at < COUNT_OF(ids); at++)
            ids[at] = (int32_t)random_below(&random, size);
        AUTO(buffer_free) Buffer text = {0};
        codec_decode(codec, ids, COUNT_OF(ids), &text);
        assert_int_equal(text_valid_prefix(buffer_span(&text)), text.size);
        for (size_t at = 0; at < text.size; at++)
            assert_true((uint8_t)text.data[at] >= ' ');
    }
    dataset_close(dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_character_is_unknown),
        cmocka_unit_test(a_smaller_vocabulary_has_no_bytes),
        cmocka_unit_test(each_digit_is_a_piece),
        cmocka_unit_test(any_bytes_decode_to_one_valid_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
