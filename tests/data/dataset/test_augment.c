/* The augmentation stage, as batches show it. */
#include "tests/data/sample.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/span.h"
#include "tokenizers/text.h"

#include <math.h>

enum { PAIRS = 3000, WORDS = 4 };

static Error err;

/* Every sentence is a prefix, then WORDS words with a tag among them. */
static Dataset *tagged_data(void)
{
    AUTO(buffer_free) Buffer text = {0};
    for (int i = 0; i < PAIRS; i++)
        buffer_printf(&text, "a%d b >>deu<< c d\n", i % 2);
    CorpusText corpus = sample_corpus("", text.data, text.data);
    corpus.prefix[SOURCE] = corpus.prefix[TARGET] = span_of("in German ");
    PreprocessJob job = sample_job("tagged", &corpus, 1);
    job.vocab.specials[SOURCE] = MASK_TOKEN;
    return sample_dataset(&job);
}

static Batcher *open_at(const Dataset *dataset, const AugmentConfig *config, int size, Span position)
{
    Batcher *batcher =
        batcher_open_training(dataset, dataset_codec(dataset), &(BatchConfig){size}, config, 3, position, &err);
    expect_ok(batcher, &err);
    return batcher;
}

static void read_batches(Batcher *batcher, const Dataset *dataset, int count, Side side, Buffer *text)
{
    for (Batch batch; count > 0; count--) {
        expect_ok(batcher_next(batcher, &batch, &err) == BATCH_READ, &err);
        append_sentences(text, dataset_codec(dataset), &batch, side);
    }
}

static void read_epoch(const Dataset *dataset, const AugmentConfig *config, Side side, Buffer *text)
{
    Batcher *batcher = open_at(dataset, config, PAIRS, (Span){0});
    buffer_truncate(text, 0);
    read_batches(batcher, dataset, 1, side, text);
    batcher_close(batcher);
}

static int count_of(const Buffer *text, const char *part)
{
    int count = 0;
    for (Span rest = buffer_span(text); rest.size; rest = span_after(rest, 1))
        count += span_starts_with(rest, part);
    return count;
}

/* Per sentence, with OpenNMT-py's distribution. */
static double expected_changes(double temperature)
{
    double sum = 0, total = 0;
    for (int changes = 0; changes < WORDS; changes++) {
        sum += changes * exp(-changes * temperature);
        total += exp(-changes * temperature);
    }
    return sum / total;
}

static void noise_has_its_rate_and_spares_prefixes_and_tags(void **state)
{
    (void)state;
    Dataset *dataset = tagged_data();
    AUTO(buffer_free) Buffer text = {0};
    read_epoch(dataset, &(AugmentConfig){.tokendrop = {true, 1}}, TARGET, &text);
    expect_near(WORDS + 3 - (double)text_count_words(buffer_span(&text)) / PAIRS, expected_changes(1), 0.05);
    read_epoch(dataset, &(AugmentConfig){.tokenmask = {true, 0}}, SOURCE, &text);
    expect_near((double)count_of(&text, MASK_TOKEN) / PAIRS, expected_changes(0), 0.06);
    read_epoch(dataset, &(AugmentConfig){.switchout = {true, 0.5}}, TARGET, &text);
    expect_near(1 - (double)count_of(&text, " d\n") / PAIRS, expected_changes(0.5) / WORDS, 0.03);

    const AugmentConfig all = {.switchout.on = true, .tokendrop.on = true, .tokenmask.on = true};
    read_epoch(dataset, &all, TARGET, &text);
    assert_int_equal(count_of(&text, "\nin German "), PAIRS - 1);
    assert_int_equal(count_of(&text, ">>deu<<"), PAIRS);
    assert_int_equal(count_of(&text, " <"), 0);
    dataset_spare(dataset, 0, ~0U);
    read_epoch(dataset, &all, SOURCE, &text);
    assert_int_equal(count_of(&text, " b >>deu<< c d\n"), PAIRS);
    dataset_close(dataset);
}

static void half_the_pairs_are_swapped_before_the_noise(void **state)
{
    (void)state;
    AUTO(buffer_free) Buffer sources = {0}, targets = {0};
    for (int i = 0; i < PAIRS; i++) {
        buffer_printf(&sources, "a b\n");
        buffer_printf(&targets, "x y z\n");
    }
    const CorpusText corpus = sample_corpus("", sources.data, targets.data);
    PreprocessJob job = sample_job("swapped", &corpus, 1);
    job.vocab.shared = true;
    job.vocab.specials[SOURCE] = MASK_TOKEN;
    Dataset *dataset = sample_dataset(&job);
    const AugmentConfig config = {.tokenmask.on = true, .swap_sides = true};
    read_epoch(dataset, &config, SOURCE, &sources);
    read_epoch(dataset, &config, TARGET, &targets);
    const int swapped = count_of(&targets, "a b\n");
    expect_near((double)swapped / PAIRS, 0.5, 0.03);
    assert_int_equal(count_of(&targets, "x y z\n"), PAIRS - swapped);
    assert_int_equal(text_count_words(buffer_span(&sources)), 2 * PAIRS + swapped);
    assert_true(count_of(&sources, "x " MASK_TOKEN " z\n") > 0);
    dataset_close(dataset);
}

/* The words are of letters, since each digit is a piece. */
static Dataset *data_in_pieces(void)
{
    AUTO(buffer_free) Buffer text = {0};
    Random random = {1};
    for (int line = 0; line < 300; line++)
        for (int word = 0; word < 6; word++) {
            for (int letter = 0; letter < 3; letter++)
                buffer_append_byte(&text, (char)('a' + random_below(&random, 4)));
            buffer_append_byte(&text, word < 5 ? ' ' : '\n');
        }
    const CorpusText corpus = sample_corpus("a", text.data, text.data);
    PreprocessJob job = sample_job("pieces", &corpus, 1);
    job.subword_size = 300;
    return sample_dataset(&job);
}

static void sampled_pieces_spell_the_same_text(void **state)
{
    (void)state;
    Dataset *dataset = data_in_pieces();
    const AugmentConfig config = {{-1, -1}, {0.3, 0.3}};
    AUTO(buffer_free) Buffer plain = {0}, sampled = {0};
    read_epoch(dataset, NULL, SOURCE, &plain);
    read_epoch(dataset, &config, SOURCE, &sampled);
    assert_true(text_count_words(buffer_span(&sampled)) > 1.05 * text_count_words(buffer_span(&plain)));
    AUTO_PTR(vocab_free) Vocab *lines = vocab_create();
    const Buffer *texts[] = {&plain, &sampled};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        for (Span rest = buffer_span(texts[i]); rest.size;) {
            AUTO(buffer_free) Buffer line = {0};
            tokenizer_join_text(codec_tokenizer(dataset_codec(dataset), SOURCE), span_cut(&rest, "\n"), &line);
            vocab_add(lines, buffer_span(&line));
        }
        assert_int_equal(vocab_size(lines), 300);
    }
    dataset_close(dataset);
}

static void each_pass_is_drawn_afresh_and_resumes_exactly(void **state)
{
    (void)state;
    Dataset *dataset = data_in_pieces();
    const AugmentConfig config = {{-1, -1}, {0.2, 0.2}, {true, 1}, {true, 1}, {true, 1}};
    AUTO(buffer_free) Buffer whole = {0}, resumed = {0}, position = {0};
    Batcher *batcher = open_at(dataset, &config, 100, (Span){0});
    read_batches(batcher, dataset, 12, SOURCE, &whole);
    batcher_close(batcher);
    for (int i = 0; i < 6; i++) {
        batcher = open_at(dataset, &config, 100, buffer_span(&position));
        read_batches(batcher, dataset, 2, SOURCE, &resumed);
        buffer_truncate(&position, 0);
        batcher_position(batcher, &position);
        batcher_close(batcher);
    }
    assert_string_equal(resumed.data, whole.data);
    AUTO_PTR(vocab_free) Vocab *lines = vocab_create();
    for (Span rest = buffer_span(&whole); rest.size;)
        vocab_add(lines, span_cut(&rest, "\n"));
    assert_true(vocab_size(lines) > 3 * 300); /* of four passes */
    dataset_close(dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_has_its_rate_and_spares_prefixes_and_tags),
        cmocka_unit_test(half_the_pairs_are_swapped_before_the_noise),
        cmocka_unit_test(sampled_pieces_spell_the_same_text),
        cmocka_unit_test(each_pass_is_drawn_afresh_and_resumes_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
