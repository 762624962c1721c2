/* Which source word each <unk> becomes, and what is said about it. The vocabulary is the letters, so every longer word
 * is unknown. */
#include "core/base/memory.h"
#include "data/alignment/statistics.h"
#include "models/network/spec.h"
#include "models/translate/unk_replace.h"
#include "tests/models/search/rig.h"
#include "tokenizers/sentencepiece.h"
#include "tokenizers/text.h"

typedef struct Bench {
    Script script;
    Codec *codec;
    PhraseTable *phrases;
    UnkReplacer *replacer;
    EncodedLine lines[SIDE_COUNT];
    Hypothesis filled;
} Bench;

static int open_bench(void **state)
{
    static Bench bench;
    bench = (Bench){.codec = scripted_codec(MAX_VOCAB)};
    *state = &bench;
    return 0;
}

static int close_bench(void **state)
{
    Bench *b = *state;
    unk_replacer_free(b->replacer);
    phrase_table_free(b->phrases);
    codec_free(b->codec);
    encoded_line_free(&b->lines[SOURCE]);
    encoded_line_free(&b->lines[TARGET]);
    return 0;
}

static void use_vocabulary(Bench *b, const char *tokens, const TextRules *rules)
{
    Vocab *vocab = vocab_create();
    for (Span rest = span_of(tokens), token; tokenizer_next_piece(&rest, &token);)
        vocab_add(vocab, token);
    Error err;
    codec_free(b->codec);
    b->codec = codec_create(vocab, vocab, &err);
    expect_ok(b->codec && codec_set_rules(b->codec, TARGET, rules, &err), &err);
}

static void read_source(Bench *b, const char *source)
{
    Error err;
    if (!b->replacer)
        b->replacer = unk_replacer_create(scripted_predictor(&b->script), b->codec, b->phrases);
    expect_ok(codec_encode(b->codec, SOURCE, span_of(source), &b->lines[SOURCE], &err), &err);
}

static void check_links(const Bench *b)
{
    assert_int_equal(b->filled.link_count, text_count_words(b->filled.text));
    for (int i = 0; i < b->filled.link_count; i++) {
        assert_int_equal(b->filled.links[i].target, i);
        assert_in_range(b->filled.links[i].source, 0, b->lines[SOURCE].word_count - 1);
    }
}

/* The model's output is `tokens`, between spaces. */
static Span decode(Bench *b, const char *source, const char *tokens)
{
    read_source(b, source);
    static int32_t ids[MAX_POSITIONS];
    int count = 0;
    for (Span rest = span_of(tokens), token; text_next_word(&rest, &token);)
        ids[count++] = codec_token_id(b->codec, TARGET, token);
    Error err;
    expect_ok(unk_replacer_decode(b->replacer, &b->lines[SOURCE], ids, count, true, &b->filled, &err), &err);
    check_links(b);
    return b->filled.text;
}

static Span fill(Bench *b, const char *source, const char *line)
{
    read_source(b, source);
    Error err;
    expect_ok(unk_replacer_replace_line(b->replacer, &b->lines[SOURCE], span_of(line), &b->filled, &err), &err);
    return b->filled.text;
}

static void expect_mark(const Bench *b, int index, const char *text, int source)
{
    assert_in_range(index, 0, b->filled.mark_count - 1);
    const Mark mark = b->filled.marks[index];
    expect_text(((Span){b->filled.text.data + mark.start, mark.size}), span_of(text));
    assert_true(mark.kind == MARK_COPIED && mark.source == source);
}

static void without_a_hint_rare_words_go_once_each_in_order(void **state)
{
    Bench *b = *state;
    expect_text(decode(b, "a One b Two c Три", "? d ? e ?"), span_of("One d Two e Три"));
    expect_mark(b, 2, "Три", 5);
    Buffer words = {0};
    for (int count = 1; count < MAX_SCRIPT_TOKENS; count++) {
        buffer_printf(&words, "%sw%d", count > 1 ? " " : "", count);
        expect_text(decode(b, words.data, words.data), buffer_span(&words));
    }
    buffer_free(&words);
    expect_text(decode(b, "a z b", "?"), span_of("z"));
    expect_text(decode(b, "a Africa b z c", "? ?"), span_of("Africa z"));
    expect_text(decode(b, "Africa", "? a ?"), span_of("Africa a Africa"));
    expect_text(decode(b, "Africa", ""), span_of(""));
}

static void the_one_head_that_tells_decides(void **state)
{
    Bench *b = *state;
    b->script.looks = "43210";
    expect_text(decode(b, "One a Two b Three", "? c ? d ?"), span_of("Three c Two d One"));
    for (int i = 0; i < 5; i++)
        assert_int_equal(b->filled.links[i].source, 4 - i);
    b->script.looks = "01030";
    expect_text(decode(b, "One a Two b Three", "? c ? d ?"), span_of("One c Two d Three"));
}

static void statistics_place_a_slot_by_its_neighbours(void **state)
{
    Bench *b = *state;
    expect_text(decode(b, "k One l Two", "n ? m ?"), span_of("n One m Two"));
    enum { PAIRS = 20 };
    int32_t sources[PAIRS], targets[PAIRS], offsets[PAIRS + 1] = {0};
    for (int i = 0; i < PAIRS; i++) {
        sources[i] = FIRST_LETTER + 'k' - 'a' + i % 2;
        targets[i] = sources[i] + 2;
        offsets[i + 1] = i + 1;
    }
    Buffer statistics = {0};
    statistics_learn(&(Batch){{{PAIRS, sources, offsets}, {PAIRS, targets, offsets}}}, &statistics);
    codec_set_statistics(b->codec, buffer_span(&statistics));
    buffer_free(&statistics);
    expect_text(decode(b, "k One l Two", "n ? m ?"), span_of("n Two m One"));
}

static void a_phrase_takes_the_place_of_a_copy(void **state)
{
    Bench *b = *state;
    Error err;
    b->phrases =
        phrase_table_load(scratch_file("phrases", span_of("Two|||old\n\nTwo ||| zwei Stück\nx|||y\n")), NULL, &err);
    expect_ok(b->phrases, &err);
    expect_text(decode(b, "One Two a", "? ? a"), span_of("One zwei Stück a"));
    expect_mark(b, 1, "zwei Stück", 1);
    assert_true(b->filled.links[2].source == 1 && b->filled.links[3].source == 2);
}

static void a_literal_unknown_is_not_copied(void **state)
{
    Bench *b = *state;
    expect_text(decode(b, "<unk> a <unk> b One <unk>", "? a ? b ? ?"), span_of("a b One"));
    assert_int_equal(b->filled.mark_count, 1);
    expect_text(decode(b, "x<unk>y", "?"), span_of("xy"));
}

static void a_copied_word_takes_the_place_of_its_own_pieces(void **state)
{
    Bench *b = *state;
    const TextRules rules = {.subwords = {TOKENIZER_BPE, span_of("x y")}};
    use_vocabulary(b, "<unk> <blank> <s> </s> a@@ b@@ c@@ a b c", &rules);
    expect_text(decode(b, "aЖbЖa", "c a@@ ? b@@ ? a c"), span_of("c aЖbЖa c"));
    expect_text(decode(b, "aЖbЖa", "c b@@ ? a a@@ ? c"), span_of("c aЖbЖa aЖbЖa c"));
    expect_text(decode(b, "aЖbЖa", "b ? b"), span_of("b aЖbЖa b"));
    expect_text(decode(b, "abc", "a@@ b ? ? ? b@@ c"), span_of("ab abc bc"));
    Error err;
    expect_ok(codec_set_rules(b->codec, SOURCE, &rules, &err), &err);
    expect_text(decode(b, "ЖЖ ЮЮ", "? ? ? ? c"), span_of("ЖЖ ЮЮ c"));
}

static void punctuation_stays_against_a_copy(void **state)
{
    Bench *b = *state;
    const CountedWord words[] = {{span_of("a,"), 1}, {span_of("(b)"), 1}};
    Buffer model = {0};
    Error err;
    expect_ok(sentencepiece_train(words, COUNT_OF(words), 300, &model, &err), &err);
    use_vocabulary(b, "<unk> <blank> <s> </s> ▁ ▁a ▁( b , ) <0xD0>",
                   &(TextRules){.subwords = {TOKENIZER_SENTENCEPIECE, buffer_span(&model)}});
    buffer_free(&model);
    expect_text(decode(b, "«Мельница»", "▁a ▁( ? ) , ▁a b"), span_of("a (Мельница), ab"));
    expect_mark(b, 0, "Мельница", 0);
    const Span broken = decode(b, "Мельница", "▁a ? <0xD0>");
    assert_int_equal(text_valid_prefix(broken), broken.size);
}

static void the_stop_of_raw_text_stays_at_the_end(void **state)
{
    Bench *b = *state;
    use_vocabulary(b, "<unk> <blank> <s> </s> , . \". a b b?!", &(TextRules){0});
    expect_text(decode(b, "a «One»?!", "a ? b"), span_of("a «One» b"));
    expect_text(fill(b, "a One.", "a <unk> b ."), span_of("a One b ."));
    expect_text(fill(b, "a «One».", "a <unk>,"), span_of("a «One»,"));
    expect_text(fill(b, "a One».", "a <unk>\"."), span_of("a One\"."));
    expect_text(decode(b, "One, a Two.", "? , a ? ."), span_of("One , a Two ."));
    expect_text(decode(b, "One, a Two.", "? a ?"), span_of("One, a Two."));
    expect_text(decode(b, "etc. , a U.S.", "? , a ? b"), span_of("etc. , a U.S. b"));
    b->script.looks = "10";
    expect_text(decode(b, "One, a b?!", "a ?"), span_of("a One?!"));
    expect_mark(b, 0, "One", 0);
    expect_text(decode(b, "One a .", "a ?"), span_of("a One"));
}

static void prefixes_are_neither_copied_nor_written(void **state)
{
    Bench *b = *state;
    Error err;
    expect_ok(codec_set_rules(b->codec, SOURCE, &(TextRules){.prefix = span_of("<2de>")}, &err) &&
                  codec_set_rules(b->codec, TARGET, &(TextRules){.prefix = span_of("g h")}, &err),
              &err);
    expect_text(decode(b, "a One", "g h a ?"), span_of("a One"));
    expect_text(fill(b, "a One", "a <unk>"), span_of("a One"));
}

static void another_systems_line_keeps_its_bytes(void **state)
{
    Bench *b = *state;
    use_vocabulary(b, "<unk> <blank> <s> </s> ; ( ) a b", &(TextRules){0});
    expect_text(fill(b, "One, a «Two» b Three!", " <unk>;\ta  (<unk>) b <unk> "), span_of(" One;\ta  (Two) b Three! "));
    check_links(b);
    expect_mark(b, 1, "Two", 2);
    assert_int_equal(b->script.attends, 1);
    expect_text(fill(b, "One Two", " no  slot "), span_of(" no  slot "));
    expect_text(fill(b, "", "a <unk>."), span_of("a ."));
    assert_int_equal(b->script.attends, 1);
    codec_set_truncation(b->codec, TARGET, 1);
    expect_text(fill(b, "a b One", "a b <unk>"), span_of("a b One"));

    Error err;
    b->script.failing = true;
    expect_error(unk_replacer_replace_line(b->replacer, &b->lines[SOURCE], span_of("<unk>"), &b->filled, &err), &err,
                 "scripted");
}

static void any_line_gets_distinct_words_and_no_unknown(void **state)
{
    Bench *b = *state;
    Random random = {1};
    Buffer texts[SIDE_COUNT] = {0};
    char looks[MAX_SCRIPT_TOKENS];
    for (int trial = 0; trial < 300; trial++) {
        const int lengths[] = {1 + (int)random_below(&random, 10), (int)random_below(&random, 14)};
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            buffer_truncate(&texts[side], 0);
            for (int i = 0; i < lengths[side]; i++)
                buffer_printf(&texts[side], "%c%s ", 'a' + (int)random_below(&random, 26),
                              random_below(&random, 2) ? "Ж" : "");
        }
        for (int i = 0; i < lengths[TARGET]; i++)
            looks[i] = (char)('0' + random_below(&random, lengths[SOURCE]));
        b->script.looks = looks;
        assert_null(strstr(decode(b, texts[SOURCE].data, texts[TARGET].data).data, UNK_TOKEN));
        assert_int_equal(b->filled.link_count, lengths[TARGET]);
        unsigned used = 0;
        for (int i = 0; i < b->filled.mark_count; i++)
            used |= 1U << b->filled.marks[i].source;
        assert_int_equal(__builtin_popcount(used), MIN(b->filled.mark_count, lengths[SOURCE]));
    }
    buffer_free(&texts[SOURCE]);
    buffer_free(&texts[TARGET]);
}

static void only_lines_that_need_it_are_aligned(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.replace_unknown = rig.config.search.ban_unknown = true;
    rig_open(&rig);
    assert_int_equal(rig_translate(&rig, "a One")->hypotheses[0].link_count, 0);
    assert_int_equal(rig.script.attends, 0);
    const Segment segment = {span_of("a One"), span_of("a ?"), .force_target = true};
    const Hypothesis *found = rig_wait(&rig, rig_submit(&rig, &segment))->hypotheses;
    assert_true(found->mark_count == 1 && found->marks[0].start == 2 && found->marks[0].source == 1);
    assert_int_equal(found->link_count, found->length);
    assert_int_equal(rig.script.attends, 1);
    rig_close(&rig);
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, open_bench, close_bench)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(without_a_hint_rare_words_go_once_each_in_order),
        ON_BENCH(the_one_head_that_tells_decides),
        ON_BENCH(statistics_place_a_slot_by_its_neighbours),
        ON_BENCH(a_phrase_takes_the_place_of_a_copy),
        ON_BENCH(a_literal_unknown_is_not_copied),
        ON_BENCH(a_copied_word_takes_the_place_of_its_own_pieces),
        ON_BENCH(punctuation_stays_against_a_copy),
        ON_BENCH(the_stop_of_raw_text_stays_at_the_end),
        ON_BENCH(prefixes_are_neither_copied_nor_written),
        ON_BENCH(another_systems_line_keeps_its_bytes),
        ON_BENCH(any_line_gets_distinct_words_and_no_unknown),
        cmocka_unit_test(only_lines_that_need_it_are_aligned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
