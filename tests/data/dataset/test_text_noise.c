/* Each kind of text noise, as batches show it, on a seeded corpus whose words translate one by one. */
#include "tests/data/sample.h"

#include "core/base/span.h"
#include "data/dataset/text_edits.h"
#include "data/dataset/text_noise.h"
#include "tokenizers/text.h"

#include <ctype.h>
#include <stdio.h>

enum { PAIRS = 2000, LONGEST = 60, LINE_BYTES = 800 };

static const char *const lexicon[][SIDE_COUNT] = {
    {"street", "straße"}, {"green", "grün"}, {"horse", "pferd"}, {"runs", "läuft"}, {"water", "wasser"},
    {"small", "klein"},   {"the", "das"},    {"child", "kind"},  {"on", "auf"},     {"Anna", "Anna"}};

static Error err;

/* The last pair is the longest, which leaves the others room to grow. */
static Dataset *make_data(const char *name, const char *prefix, const char *ending)
{
    Random random = {1};
    Buffer texts[SIDE_COUNT] = {0};
    for (int i = 0; i < PAIRS; i++) {
        const int count = i == PAIRS - 1 ? LONGEST : 2 + (int)random_below(&random, 4);
        for (int word = 0; word < count; word++) {
            const size_t entry = random_below(&random, COUNT_OF(lexicon));
            for (Side side = SOURCE; side < SIDE_COUNT; side++) {
                const char *text = lexicon[entry][side];
                buffer_printf(&texts[side], "%s%c%s", word ? " " : prefix, word ? *text : toupper(*text), text + 1);
                buffer_append(&texts[side], span_of(word == count - 1 ? ending : ""));
            }
        }
    }
    const CorpusText corpus = sample_corpus("", texts[SOURCE].data, texts[TARGET].data);
    PreprocessJob job = sample_job(name, &corpus, 1);
    job.subword_size = 300;
    job.vocab.shared = job.filters.skip_checks = true;
    buffer_free(&texts[SOURCE]);
    buffer_free(&texts[TARGET]);
    return sample_dataset(&job);
}

typedef struct Pass {
    char lines[PAIRS][SIDE_COUNT][LINE_BYTES];
    int longest;
} Pass;

static Pass pass;

static void read_pass(const Dataset *dataset, const AugmentConfig *config)
{
    const Codec *codec = dataset_codec(dataset);
    Batcher *batcher = batcher_open_training(dataset, codec, &(BatchConfig){PAIRS}, config, 3, (Span){0}, &err);
    Batch batch;
    expect_ok(batcher && batcher_next(batcher, &batch, &err) == BATCH_READ, &err);
    assert_int_equal(batch.side[SOURCE].count, PAIRS);
    pass.longest = 0;
    for (int i = 0; i < PAIRS; i++) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            const Sentences *own = &batch.side[side];
            AUTO(buffer_free) Buffer text = {0};
            codec_decode(codec, own->ids + own->offsets[i], sentence_length(own, i), &text);
            snprintf(pass.lines[i][side], sizeof pass.lines[i][side], "%s", text.data);
            pass.longest = MAX(pass.longest, sentence_length(own, i));
        }
    }
    batcher_close(batcher);
}

/* The word's row of the lexicon, in any case and with or without a stop, or -1. */
static int entry_of(Span word, Side side)
{
    AUTO(buffer_free) Buffer own = {0}, listed = {0};
    span_drop_suffix(&word, ".");
    append_capitals(&own, word, CASE_COMMON);
    for (int entry = 0; entry < (int)COUNT_OF(lexicon); entry++) {
        buffer_truncate(&listed, 0);
        append_capitals(&listed, span_of(lexicon[entry][side]), CASE_COMMON);
        if (span_equal(buffer_span(&own), buffer_span(&listed)))
            return entry;
    }
    return -1;
}

/* What a pair shows, in counts of words. */
typedef struct Changes {
    int in_capitals[SIDE_COUNT], capitalised[SIDE_COUNT], stops[SIDE_COUNT], mistyped[SIDE_COUNT];
    int words, copied;
} Changes;

/* Expects the sides to translate each other word by word. */
static Changes changes_of(int index)
{
    Changes changes = {0};
    Span rest[] = {span_of(pass.lines[index][SOURCE]), span_of(pass.lines[index][TARGET])}, words[SIDE_COUNT];
    assert_int_equal(text_count_words(rest[SOURCE]), text_count_words(rest[TARGET]));
    while (text_next_word(&rest[SOURCE], &words[SOURCE]) && text_next_word(&rest[TARGET], &words[TARGET])) {
        const int entries[] = {entry_of(words[SOURCE], SOURCE), entry_of(words[TARGET], TARGET)};
        const bool is_copy = entries[SOURCE] < 0 && span_equal(words[SOURCE], words[TARGET]);
        expect(is_copy || entries[SOURCE] == entries[TARGET] || (entries[SOURCE] < 0) != (entries[TARGET] < 0),
               "%s is not %s", pass.lines[index][SOURCE], pass.lines[index][TARGET]);
        changes.words++;
        changes.copied += is_copy;
        for (Side side = SOURCE; side < SIDE_COUNT && !is_copy; side++) {
            changes.capitalised[side] += isupper((uint8_t)words[side].data[0]) != 0;
            changes.in_capitals[side] += isupper((uint8_t)words[side].data[1]) || span_starts_with(words[side], "LÄ");
            changes.mistyped[side] += entries[side] < 0;
        }
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            changes.stops[side] += span_ends_with(words[side], ".");
    }
    return changes;
}

static void expect_share(int count, double share)
{
    expect_near((double)count / PAIRS, share, 0.04);
}

static void capitals_are_on_the_source(void **state)
{
    read_pass(*state, &(AugmentConfig){.text.uppercase = 0.3});
    int count = 0;
    for (int i = 0; i < PAIRS; i++) {
        const Changes changes = changes_of(i);
        const int expected = changes.in_capitals[SOURCE] ? changes.words : 0;
        assert_true(changes.in_capitals[SOURCE] == expected && changes.in_capitals[TARGET] == 0);
        assert_true(!changes.mistyped[SOURCE] && !changes.mistyped[TARGET]);
        count += expected > 0;
    }
    expect_share(count, 0.3);
}

static void expect_source_pieces(const Dataset *dataset, const char *text, const char *expected)
{
    AUTO(buffer_free) Buffer pieces = {0};
    tokenizer_split_text(codec_tokenizer(dataset_codec(dataset), SOURCE), span_of(text), &pieces);
    assert_string_equal(pieces.data, expected);
}

static void source_words_in_capitals_have_pieces(void **state)
{
    expect_source_pieces(*state, "STREET HORSE", "▁STREET ▁HORSE ");
}

static void title_case_is_on_the_source(void **state)
{
    read_pass(*state, &(AugmentConfig){.text.titlecase = 1});
    int sources = 0, targets = 0;
    for (int i = 0; i < PAIRS; i++) {
        const Changes changes = changes_of(i);
        sources += changes.capitalised[SOURCE] == changes.words && !changes.in_capitals[SOURCE];
        targets += changes.capitalised[TARGET] == changes.words;
    }
    assert_in_range(sources, PAIRS - 1, PAIRS);
    assert_true(targets < PAIRS / 10);
}

static void stops_go_from_both_sides(void **state)
{
    read_pass(*state, &(AugmentConfig){.text.drop_stop = 0.2});
    int count = 0;
    for (int i = 0; i < PAIRS; i++) {
        const Changes changes = changes_of(i);
        assert_int_equal(changes.stops[SOURCE], changes.stops[TARGET]);
        count += !changes.stops[SOURCE];
    }
    expect_share(count, 0.2);
}

/* A replaced letter may be the same again, and some lines have no long word. */
static void typos_are_in_what_the_model_reads(void **state)
{
    read_pass(*state, &(AugmentConfig){.text.typo = 1});
    int count = 0;
    for (int i = 0; i < PAIRS; i++) {
        const Changes changes = changes_of(i);
        assert_true(!changes.mistyped[TARGET] && changes.mistyped[SOURCE] <= MAX(changes.words / 10, 1));
        assert_true(!strstr(pass.lines[i][SOURCE], "Anna") == !strstr(pass.lines[i][TARGET], "Anna"));
        count += changes.mistyped[SOURCE] > 0;
    }
    assert_true(count > PAIRS * 3 / 4);
    read_pass(*state, &(AugmentConfig){.text.typo = 1, .text.join = 0.5, .swap_sides = true});
    for (int i = 0; i < PAIRS; i++) {
        int words[SIDE_COUNT] = {0};
        const Span target = span_of(pass.lines[i][TARGET]);
        for (Span rest = target, word; text_next_word(&rest, &word);)
            for (Side side = SOURCE; side < SIDE_COUNT; side++)
                words[side] += entry_of(word, side) >= 0;
        assert_int_equal(MAX(words[SOURCE], words[TARGET]), text_count_words(target));
    }
}

static void joined_pairs_are_parallel(void **state)
{
    read_pass(*state, &(AugmentConfig){.text.join = 0.25});
    int count = 0;
    for (int i = 0; i < PAIRS; i++) {
        const Changes changes = changes_of(i);
        assert_true(changes.stops[SOURCE] == changes.stops[TARGET] && changes.stops[SOURCE] <= 2);
        assert_true(!changes.mistyped[SOURCE] && !changes.mistyped[TARGET]);
        count += changes.stops[SOURCE] == 2;
    }
    expect_share(count, 0.25);
}

static void spans_are_copied_at_aligned_places(void **state)
{
    read_pass(*state, &(AugmentConfig){.text.copy = 0.5});
    int count = 0, inside = 0, in_bytes = 0;
    for (int i = 0; i < PAIRS; i++) {
        const Changes changes = changes_of(i);
        assert_true(changes.copied <= 1 && !changes.mistyped[SOURCE] && !changes.mistyped[TARGET]);
        count += changes.copied;
        Span rest = span_of(pass.lines[i][SOURCE]), word;
        inside += changes.copied && text_next_word(&rest, &word) && entry_of(word, SOURCE) >= 0;
        in_bytes += strchr(pass.lines[i][SOURCE], '\xf0') != NULL;
    }
    expect_share(count, 0.5);
    assert_true(inside > count / 3 && in_bytes > 0);
}

static const AugmentConfig every_kind = {.text = {0.5, 0.5, 0.5, 0.5, 0.5, 0.5}};

static void nothing_outgrows_the_corpus(void **state)
{
    read_pass(*state, NULL);
    const int longest = pass.longest;
    read_pass(*state, &every_kind);
    assert_int_equal(pass.longest, longest);
}

static void read_from(const Dataset *dataset, Buffer *position, int batches, Buffer *text)
{
    const Codec *codec = dataset_codec(dataset);
    Batcher *batcher =
        batcher_open_training(dataset, codec, &(BatchConfig){PAIRS / 2}, &every_kind, 3, buffer_span(position), &err);
    for (Batch batch; batches > 0; batches--) {
        expect_ok(batcher && batcher_next(batcher, &batch, &err) == BATCH_READ, &err);
        append_sentences(text, codec, &batch, SOURCE);
    }
    buffer_truncate(position, 0);
    batcher_position(batcher, position);
    batcher_close(batcher);
}

static void each_pass_is_drawn_afresh_and_resumes_exactly(void **state)
{
    AUTO(buffer_free) Buffer whole = {0}, resumed = {0}, position = {0};
    read_from(*state, &position, 6, &whole);
    buffer_truncate(&position, 0);
    for (int i = 0; i < 2; i++)
        read_from(*state, &position, 3, &resumed);
    assert_string_equal(resumed.data, whole.data);
    AUTO_PTR(vocab_free) Vocab *lines = vocab_create();
    for (Span rest = buffer_span(&whole); rest.size;)
        vocab_add(lines, span_cut(&rest, "\n"));
    assert_true(vocab_size(lines) > 2 * PAIRS); /* of three passes */
}

static void tags_stay_as_they_are(void **state)
{
    (void)state;
    Dataset *tagged = make_data("tagged", "<2de> ", ".\n"), *marked = make_data("marked", "", " <b>on</b>.\n");
    read_pass(tagged, &every_kind);
    int changed = 0;
    for (int i = 0; i < PAIRS; i++) {
        const char *line = pass.lines[i][SOURCE];
        assert_true(span_starts_with(span_of(line), "<2de> ") && !strchr(line + 1, '<'));
        changed += !strchr(line, '.');
    }
    assert_true(changed > PAIRS / 10);
    read_pass(marked, &every_kind);
    for (int i = 0; i < PAIRS; i++)
        assert_ptr_equal(strstr(pass.lines[i][SOURCE], " <b>on</b>."), strchr(pass.lines[i][SOURCE], 0) - 11);
    dataset_close(tagged);
    dataset_close(marked);
}

static void only_raw_text_suits(void **state)
{
    assert_true(text_noise_suits(dataset_codec(*state)));
    Dataset *tokenised = make_data("tokenised", "", " .\n");
    assert_false(text_noise_suits(dataset_codec(tokenised)));
    dataset_close(tokenised);
}

static void expect_edit(void (*edit)(Buffer *, CaseRules), const char *before, const char *after)
{
    AUTO(buffer_free) Buffer text = {0};
    buffer_append(&text, span_of(before));
    edit(&text, CASE_COMMON);
    assert_string_equal(text.data, after);
}

static void drop_stop(Buffer *text, CaseRules rules)
{
    (void)rules;
    Buffer texts[SIDE_COUNT] = {*text};
    buffer_append(&texts[TARGET], span_of("Ja."));
    edit_drop_stops(texts);
    buffer_free(&texts[TARGET]);
    *text = texts[SOURCE];
}

static void capitals_follow_the_sources_language(void **state)
{
    (void)state;
    expect_edit(edit_to_capitals, "Ένα μαΐου άλογο.", "ΕΝΑ ΜΑΪΟΥ ΑΛΟΓΟ.");
    expect_edit(edit_to_title_case, "Ένα άλογο.", "Ένα Άλογο.");

    Buffer texts[SIDE_COUNT] = {0};
    for (int i = 0; i < PAIRS; i++) {
        buffer_printf(&texts[TARGET], "%s", i % 2 ? "A girl.\n" : i ? "It is.\n" : "1 2 3 4 5 6 7 8 9 0 1 2 3 4\n");
        buffer_printf(&texts[SOURCE], "%s", i % 2 ? "Bir kız.\n" : i ? "Işık.\n" : "12345678901234567890\n");
    }
    const CorpusText corpus = sample_corpus("", texts[SOURCE].data, texts[TARGET].data);
    PreprocessJob job = sample_job("turkish", &corpus, 1);
    job.subword_size = 300;
    job.vocab.shared = job.filters.skip_checks = true;
    Dataset *dataset = sample_dataset(&job);
    read_pass(dataset, &(AugmentConfig){.text.uppercase = 1});
    int girls = 0;
    for (int i = 0; i < PAIRS; i++)
        girls += strcmp(pass.lines[i][SOURCE], "BİR KIZ.") == 0 && strcmp(pass.lines[i][TARGET], "A girl.") == 0;
    assert_int_equal(girls, PAIRS / 2);
    expect_source_pieces(dataset, "BİR", "▁BİR ");
    dataset_close(dataset);
    buffer_free(&texts[SOURCE]);
    buffer_free(&texts[TARGET]);
}

static void each_corpus_gets_the_capital_pieces_of_its_language(void **state)
{
    (void)state;
    AUTO(buffer_free) Buffer turkish = {0}, english = {0}, german = {0};
    for (int i = 0; i < 10000; i++) {
        buffer_printf(&turkish, "Bir kız.\n");
        buffer_printf(&english, "A girl.\n");
        buffer_printf(&german, "Ein Kind.\n");
    }
    const CorpusText corpora[] = {sample_corpus("tr", turkish.data, german.data),
                                  sample_corpus("en", english.data, german.data)};
    PreprocessJob job = sample_job("two-languages", corpora, COUNT_OF(corpora));
    job.subword_size = 300;
    job.vocab.shared = job.filters.skip_checks = true;
    Dataset *dataset = sample_dataset(&job);
    expect_source_pieces(dataset, "BİR GIRL", "▁BİR ▁GIRL ");
    dataset_close(dataset);
}

static void edits_spare_text_that_they_do_not_suit(void **state)
{
    (void)state;
    expect_edit(edit_to_capitals, "Ёж ест.", "ЁЖ ЕСТ.");
    expect_edit(edit_to_capitals, "no capital", "no capital");
    expect_edit(edit_to_capitals, "我今天想买一个新的iPad", "我今天想买一个新的iPad");
    expect_edit(edit_to_title_case, "no capital", "no capital");
    expect_edit(drop_stop, "好。", "好");
    expect_edit(drop_stop, "Oui !", "Oui");
    expect_edit(drop_stop, "¿Sí?", "¿Sí?");
    expect_edit(drop_stop, "Well...", "Well...");
    expect_edit(drop_stop, ".", ".");
}

static int set_up(void **state)
{
    *state = make_data("raw", "", ".\n");
    return 0;
}

static int tear_down(void **state)
{
    dataset_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(capitals_are_on_the_source),
        cmocka_unit_test(source_words_in_capitals_have_pieces),
        cmocka_unit_test(title_case_is_on_the_source),
        cmocka_unit_test(stops_go_from_both_sides),
        cmocka_unit_test(typos_are_in_what_the_model_reads),
        cmocka_unit_test(joined_pairs_are_parallel),
        cmocka_unit_test(spans_are_copied_at_aligned_places),
        cmocka_unit_test(nothing_outgrows_the_corpus),
        cmocka_unit_test(each_pass_is_drawn_afresh_and_resumes_exactly),
        cmocka_unit_test(tags_stay_as_they_are),
        cmocka_unit_test(only_raw_text_suits),
        cmocka_unit_test(capitals_follow_the_sources_language),
        cmocka_unit_test(each_corpus_gets_the_capital_pieces_of_its_language),
        cmocka_unit_test(edits_spare_text_that_they_do_not_suit),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
