#include "core/base/memory.h"
#include "tests/data/sample.h"

/* The kind that preprocess records for `head_count` lines of `head` followed by lines of `tail`, 5,000 in all. */
static LineKind recorded_kind(const char *head, int head_count, const char *tail, int threads)
{
    Buffer text = {0};
    for (int i = 0; i < 5000; i++)
        buffer_printf(&text, "%s\n", i < head_count ? head : tail);
    const CorpusText corpus = sample_corpus("", text.data, text.data);
    PreprocessJob job = sample_job("data", &corpus, 1);
    job.threads = threads;
    Dataset *dataset = sample_dataset(&job);
    const LineKind kind = codec_training_stats(dataset_codec(dataset), SOURCE).lines;
    dataset_close(dataset);
    buffer_free(&text);
    return kind;
}

static void each_kind_of_text_is_recorded(void **state)
{
    (void)state;
    const struct {
        const char *line;
        LineKind kind;
    } cases[] = {
        {"Dr. Lee mends the boat.", LINES_SENTENCES},
        {"so we went home without any punctuation", LINES_SENTENCES},
        {"a _ c a t _ n a p s .", LINES_SENTENCES},
        {"今天下雨", LINES_SENTENCES},
        {"The tide turns. We row home.", LINES_PASSAGES},
        {"the tide turns . we row home .", LINES_PASSAGES},
        {"total = cart . sum ( ) ;", LINES_NO_PROSE},
        {"s t . j o h n", LINES_NO_PROSE},
        {"w3 w17 . w4", LINES_NO_PROSE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(recorded_kind("", 0, cases[i].line, 1) == cases[i].kind, "%s", cases[i].line);
}

static void the_sample_covers_the_whole_corpus(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 3; threads += 2) {
        assert_int_equal(recorded_kind("It rains. We wait.", 1500, "It rains.", threads), LINES_SENTENCES);
        assert_int_equal(recorded_kind("It rains.", 1500, "It rains. We wait.", threads), LINES_PASSAGES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_text_is_recorded),
        cmocka_unit_test(the_sample_covers_the_whole_corpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
