/* The contract of spans.h. */
#include "core/base/memory.h"
#include "models/translate/spans.h"
#include "tests/models/search/rig.h"
#include "tokenizers/text.h"

static Error err;

enum { MOST_SPANS = 24, MOST_SENTENCES = 4 };

/* In marked-up text, [ and ] enclose a span, { and } a protected one, ^ is a point, and < and > enclose a sentence. */
typedef struct Marked {
    Buffer text;
    ByteRange spans[MOST_SPANS], protected_spans[MOST_SPANS], sentences[MOST_SENTENCES];
    int span_count, protected_count, sentence_count;
    Mark term; /* of size 0 if there is none */
} Marked;

static Marked read_marked(const char *markup)
{
    Marked marked = {0};
    int open[MOST_SPANS] = {0}, depth = 0;
    for (; *markup; markup++) {
        const size_t at = marked.text.size;
        if (strchr("[{^", *markup)) {
            open[depth] = marked.span_count;
            depth += *markup != '^';
            marked.spans[marked.span_count++] = (ByteRange){at, at};
        } else if (strchr("]}", *markup) && depth > 0) {
            marked.spans[open[--depth]].end = at;
            if (*markup == '}')
                marked.protected_spans[marked.protected_count++] = marked.spans[open[depth]];
        } else if (*markup == '<') {
            marked.sentences[marked.sentence_count].start = at;
        } else if (*markup == '>') {
            marked.sentences[marked.sentence_count++].end = at;
        } else {
            buffer_append_byte(&marked.text, *markup);
        }
    }
    return marked;
}

/* Returns how many sentences were aligned. */
static int project(const Marked *source, const Marked *target, const char *looks, ByteRange *found)
{
    Script script = {.vocab_size = 12, .looks = looks};
    Codec *codec = scripted_codec(script.vocab_size);
    Predictor *predictor = scripted_predictor(&script);
    Aligner *aligner = aligner_create(predictor, codec);
    TranslatedSentence sentences[MOST_SENTENCES];
    for (int i = 0; i < source->sentence_count; i++)
        sentences[i] = (TranslatedSentence){{source->sentences[i], target->sentences[i]}, NO_ID};
    const SegmentPair pair = {
        .source = buffer_span(&source->text),
        .target = buffer_span(&target->text),
        .prompt = span_of(""),
        .target_prompt = span_of(""),
        .sentences = sentences,
        .sentence_count = source->sentence_count,
        .protected_spans = source->protected_spans,
        .protected_count = source->protected_count,
        .marks = &target->term,
        .mark_count = target->term.size > 0,
    };
    memcpy(found, source->spans, sizeof source->spans);
    expect_ok(spans_project(aligner, codec, &pair, found, source->span_count, &err), &err);
    aligner_free(aligner);
    predictor_free(predictor);
    codec_free(codec);
    return script.attends;
}

static int compare_ranges(const void *left, const void *right)
{
    const ByteRange *a = left, *b = right;
    return a->start != b->start ? (int)a->start - (int)b->start : (int)a->end - (int)b->end;
}

static void spans_land_on_the_translations_of_their_words(void **state)
{
    (void)state;
    static const struct {
        const char *source, *target;
        const char *looks; /* the source word of each target word, or NULL where no alignment may be asked for */
    } cases[] = {
        {"<I have [seen] the car.>", "<Ich habe das Auto [gesehen].>", "01342"},
        {"<I have seen [the [car]].>", "<Ich habe [das [Auto]] gesehen.>", "01342"},
        {"<[I have ][seen ][the car.]>", "<[Ich habe ][das Auto] [gesehen].>", "01342"},
        {"<He said [no] then>", "<Er sagte „[nein]“, dann>", "0123"},
        {"<[Note:] stay here>", "<[Hinweis:] bleib hier>", "012"},
        {"<I have seen the car^ there.>", "<Ich habe das Auto^ dort gesehen.>", "013452"},
        {"<I have seen ^the car there.>", "<Ich habe ^das Auto dort gesehen.>", "013452"},
        {"<So good 😀^ now>", "<Jetzt so gut 😀^>", "3012"},
        {"<Yes,^ he said so>", "<Ja,^ er sagte es>", "0123"},
        {"<I have [seen]^ the car.>", "<Ich habe das Auto [gesehen]^.>", "01342"},
        {"<I have seen the car^.>", "<Ich habe das Auto gesehen^.>", NULL},
        {"^<[One two.]>^ <[Three.]>^", "^<[Eins zwei.]>^ <[Drei.]>^", NULL},
        {"<One [two.> <Three] four.>", "<Eins [zwei.> <Drei] vier.>", "01"},
        {"<“[T]he car”>", "<„[Ü]ber Autos“>", NULL},
        {"<[T][he car] stops>", "<[D][as Auto] hält>", "012"},
        {"<Less CO[2] now>", "<Jetzt weniger CO[2]>", NULL},
        {"<On the 21[st] day>", "<Am 21[]. Tag>", "123"},
        {"<Ask [Obama] or Obama>", "<Frag doch [Obama] oder Obama>", NULL},
        {"<Put a name in {a}>", "<Schreib in {a} einen Namen>", "03412"},
        {"<Go.> Мел[ьник] ^спит. <Stop.>", "<Geh.> Мел[ьник] ^спит. <Halt.>", NULL},
        {"  Мел[ьник] спит ", "Мел[ьник] спит", NULL},
        {"<[你好。]><[再见。]>", "<[Hello.]> <[Bye.]>", NULL},
        {"<I use [Linux] here>", "<我在这里用[Linux]系统>", NULL},
        {"<我 [用] 它>", "<I [use] it>", "012"},
        {"<One [two] three>", "<[]>", "0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Marked source = read_marked(cases[i].source), target = read_marked(cases[i].target);
        ByteRange found[MOST_SPANS];
        const int aligned = project(&source, &target, cases[i].looks, found);
        expect(cases[i].looks || aligned == 0, "%s was aligned", cases[i].source);
        qsort(found, source.span_count, sizeof *found, compare_ranges);
        qsort(target.spans, target.span_count, sizeof *found, compare_ranges);
        for (int s = 0; s < source.span_count; s++)
            expect(compare_ranges(&found[s], &target.spans[s]) == 0, "%s: a span is from %zu to %zu", cases[i].target,
                   found[s].start, found[s].end);
        buffer_free(&source.text);
        buffer_free(&target.text);
    }
}

static void a_span_over_a_term_lands_on_its_mark_whatever_the_attention(void **state)
{
    (void)state;
    Marked source = read_marked("<Yes.> <Each [member state] pays.>"),
           target = read_marked("<Ja.> <Es zahlt jeder [Mitgliedstaat].>");
    const ByteRange term = source.spans[0], expected = target.spans[0];
    target.term = (Mark){expected.start, expected.end - expected.start, MARK_GLOSSARY, .term_start = term.start,
                         .term_size = term.end - term.start};
    ByteRange found[MOST_SPANS];
    assert_int_equal(project(&source, &target, "0123", found), 0);
    assert_memory_equal(found, &expected, sizeof expected);
    buffer_free(&source.text);
    buffer_free(&target.text);
}

static void append_random_words(Buffer *text, Random *random, int count)
{
    static const char *const pieces[] = {"a", "b", "cat", "Obama", "Öl",      "e\u0301", "日本", "ไทย", "42",
                                         ",", ".", "„",   "😀",     "x\u00ad", "''",      "a",    "b"};
    for (int i = 0; i < count; i++) {
        buffer_append(text, span_of(i > 0 && random_below(random, 3) ? " " : ""));
        buffer_append(text, span_of(pieces[random_below(random, COUNT_OF(pieces))]));
    }
}

static void make_random_pair(Random *random, Marked *source, Marked *target)
{
    static const char *const gaps[][SIDE_COUNT] = {{"", " "},   {" ", ""},        {" ", " "},
                                                   {"  ", " "}, {"\n\n", "\n\n"}, {" Юг юг ", " Юг юг "}};
    Marked *sides[] = {source, target};
    const int count = (int)random_below(random, MOST_SENTENCES);
    for (int i = 0; i <= count; i++) {
        const size_t gap = random_below(random, COUNT_OF(gaps));
        const bool has_gap = (i > 0 && i < count) || (gap > 0 && random_below(random, 2));
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            Buffer *text = &sides[side]->text;
            buffer_append(text, span_of(has_gap ? gaps[gap][side] : ""));
            const size_t start = text->size;
            if (i == count)
                continue;
            append_random_words(text, random, (side == SOURCE) + (int)random_below(random, 9));
            sides[side]->sentences[sides[side]->sentence_count++] = (ByteRange){start, text->size};
        }
    }
}

static bool contains(ByteRange outer, ByteRange inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

static bool are_disjoint(ByteRange a, ByteRange b)
{
    return a.end <= b.start || b.end <= a.start;
}

static bool is_between_characters(const Buffer *text, size_t at)
{
    return at == text->size || (at < text->size && !text_is_continuation(text->data[at]));
}

static void add_random_spans(Random *random, Marked *source)
{
    const size_t size = source->text.size;
    for (int tries = 0; tries < 2 * MOST_SPANS && source->span_count < MOST_SPANS; tries++) {
        ByteRange span = {random_below(random, size + 1)};
        span.end = span.start + (tries % 4 ? random_below(random, size + 1) / (tries % 4) : 0);
        span.end = MIN(span.end, size);
        bool fits = is_between_characters(&source->text, span.start) && is_between_characters(&source->text, span.end);
        for (const ByteRange *other = source->spans; other < source->spans + source->span_count; other++)
            fits &= contains(span, *other) || contains(*other, span) || are_disjoint(span, *other);
        if (fits)
            source->spans[source->span_count++] = span;
    }
}

static void check_contract(const Marked *source, const Marked *target, const ByteRange *found, int seed)
{
    for (int i = 0; i < source->span_count; i++) {
        const ByteRange span = source->spans[i];
        expect(found[i].start <= found[i].end && is_between_characters(&target->text, found[i].start) &&
                   is_between_characters(&target->text, found[i].end),
               "seed %d: span %d is no range", seed, i);
        expect(span.start < span.end || found[i].start == found[i].end, "seed %d: point %d grew", seed, i);
        for (int s = 0; s < source->sentence_count; s++)
            expect(!contains(span, source->sentences[s]) || contains(found[i], target->sentences[s]),
                   "seed %d: span %d lost sentence %d", seed, i, s);
        for (int j = 0; j < source->span_count; j++) {
            const ByteRange other = source->spans[j];
            const bool holds = compare_ranges(&span, &other) == 0 ? compare_ranges(&found[i], &found[j]) == 0
                               : are_disjoint(span, other)        ? are_disjoint(found[i], found[j])
                                                           : !contains(span, other) || contains(found[i], found[j]);
            expect(holds, "seed %d: \"%s\" to \"%s\": %zu-%zu and %zu-%zu became %zu-%zu and %zu-%zu", seed,
                   source->text.data, target->text.data, span.start, span.end, other.start, other.end, found[i].start,
                   found[i].end, found[j].start, found[j].end);
        }
    }
}

static void any_spans_stay_well_formed(void **state)
{
    (void)state;
    for (int seed = 0; seed < 3000; seed++) {
        Random random = {seed};
        Marked source = {0}, target = {0};
        make_random_pair(&random, &source, &target);
        add_random_spans(&random, &source);
        char looks[MAX_SCRIPT_TOKENS];
        for (size_t i = 0; i < sizeof looks; i++)
            looks[i] = (char)('0' + random_below(&random, 4));
        ByteRange found[MOST_SPANS];
        project(&source, &target, looks, found);
        check_contract(&source, &target, found, seed);
        buffer_free(&source.text);
        buffer_free(&target.text);
    }
}

static void spans_follow_their_sentences_and_change_no_text(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.split = SPLIT_ALWAYS;
    rig_open(&rig);
    AUTO(buffer_free) Buffer first = {0}, second = {0}, plain = {0};
    const Span text = span_of("\u200e a\u00ad b !\n\nc d e !");
    buffer_append(&first, rig_translate(&rig, "a b !")->hypotheses[0].text);
    buffer_append(&second, rig_translate(&rig, "c d e !")->hypotheses[0].text);
    buffer_append(&plain, rig_translate(&rig, text.data)->hypotheses[0].text);

    const size_t cut = text.size - strlen("c d e !");
    const Segment segment = {text, .spans = (ByteRange[]){{cut, text.size}, {0, cut - 2}, {cut, cut + 1}},
                             .span_count = 3};
    const Translation *translation = rig_wait(&rig, rig_submit(&rig, &segment));
    expect_text(translation->hypotheses[0].text, buffer_span(&plain));
    assert_int_equal(rig.script.attends, 1);
    const Span expected[] = {buffer_span(&second), buffer_span(&first)};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const ByteRange span = translation->spans[i];
        const Span found = {translation->hypotheses[0].text.data + span.start, span.end - span.start};
        expect_text(found, expected[i]);
    }
    assert_true(contains(translation->spans[0], translation->spans[2]));
    rig_close(&rig);
}

static void a_verbatim_segment_keeps_its_spans_and_bad_ones_are_refused(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig_open(&rig);
    const ByteRange spans[] = {{1, 2}, {3, 3}, {0, 4}};
    const Segment verbatim = {span_of("a\x80 b"), .spans = spans, .span_count = COUNT_OF(spans), .verbatim = true};
    assert_memory_equal(rig_wait(&rig, rig_submit(&rig, &verbatim))->spans, spans, sizeof spans);
    expect_error(translator_submit(rig.translator, &(Segment){span_of("a"), .spans = spans, .span_count = 1}, &err),
                 &err, "not within the text");
    expect_error(translator_submit(rig.translator, &(Segment){span_of("ü"), .spans = spans, .span_count = 1}, &err),
                 &err, "cuts a character");
    rig_close(&rig);
}

/* Quadratic work, or a call for each level, would not end within the test's limit. */
static void many_spans_may_nest_in_one_sentence(void **state)
{
    (void)state;
    enum { COUNT = 200000 };
    Rig rig = rig_default();
    rig_open(&rig);
    AUTO_FREE ByteRange *spans = mem_alloc(COUNT, sizeof *spans);
    for (int i = 0; i < COUNT; i++)
        spans[i] = (ByteRange){2, 3};
    const Segment segment = {span_of("a b c"), .spans = spans, .span_count = COUNT};
    const ByteRange *found = rig_wait(&rig, rig_submit(&rig, &segment))->spans;
    assert_true(found[0].start < found[0].end);
    assert_memory_equal(found, found + COUNT - 1, sizeof *found);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_land_on_the_translations_of_their_words),
        cmocka_unit_test(a_span_over_a_term_lands_on_its_mark_whatever_the_attention),
        cmocka_unit_test(any_spans_stay_well_formed),
        cmocka_unit_test(spans_follow_their_sentences_and_change_no_text),
        cmocka_unit_test(a_verbatim_segment_keeps_its_spans_and_bad_ones_are_refused),
        cmocka_unit_test(many_spans_may_nest_in_one_sentence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
