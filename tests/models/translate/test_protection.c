/* What is found in a source, which numbers count as kept, and what becomes of a model's output. test_protection.sh has
 * the guarantees with real models. */
#include "core/base/span.h"
#include "models/translate/protection/missing_letters.h"
#include "models/translate/protection/restorer.h"
#include "tests/models/search/rig.h"
#include "tokenizers/text.h"

#include <ctype.h>

static Error err;

/* A word model that knows printable ASCII but for braces, angle brackets and the backslash, and a few other letters. */
static Codec *ascii_codec(void)
{
    Vocab *vocab = vocab_create();
    Span rest = span_of("<unk> <blank> <s> </s> the dog Paris NATO it's é ü ß €"), token;
    while (text_next_word(&rest, &token))
        vocab_add(vocab, token);
    for (int code = '!'; code <= '~'; code++)
        if (!strchr("{}<>\\", code))
            vocab_add(vocab, (Span){&(char){(char)code}, 1});
    Codec *codec = codec_create(vocab, vocab, &err);
    expect_ok(codec, &err);
    return codec;
}

typedef struct Fixture {
    Codec *codec;
    UserPatterns *patterns;
    Protection protection;
    Requirements spans;
    Attempt attempt;
    Verifier verifier;
    Restorer restorer;
    Buffer text;
} Fixture;

static int set_up(void **state)
{
    Fixture *f = *state = mem_alloc(1, sizeof *f);
    f->codec = ascii_codec();
    f->patterns = user_patterns_compile((const char *[]){"\\bAcme [[:alpha:]]+", "<b>|z*"}, 2, &err);
    expect_ok(f->patterns, &err);
    f->protection = protection_create((ProtectConfig){PROTECT_ALL, f->patterns}, f->codec, INPUT_WORDS);
    return 0;
}

static int tear_down(void **state)
{
    Fixture *f = *state;
    buffer_free(&f->text);
    restorer_free(&f->restorer);
    verifier_free(&f->verifier);
    attempt_free(&f->attempt);
    free(f->spans.items);
    protection_free(&f->protection);
    user_patterns_free(f->patterns);
    codec_free(f->codec);
    free(f);
    return 0;
}

static void start(Fixture *f, Span text, const char *from, const char *to)
{
    f->spans.count = 0;
    protection_find_spans(&f->protection, text, &f->spans);
    const AttemptInput input = {.text = text,
                                .spans = f->spans.items,
                                .span_count = f->spans.count,
                                .forced = span_of(""),
                                .styles = {number_style_of(span_of(from)), number_style_of(span_of(to))}};
    attempt_start(&f->attempt, &f->protection, &input);
}

/* Each requirement is between ⟦ and ⟧. */
static void requirements_are_found(void **state)
{
    static const char *const cases[] = {
        "See ⟦https://example.org/a_(b)?id=7&x=%20⟧, (⟦www.example.org/ü⟧) or \"⟦ftp://h/p⟧\".",
        "At ⟦example.org/shop⟧, ⟦a-b.example.de/x⟧ or ⟦Example.com⟧'s. Not a.txt, and/or, the end.Net or a.network",
        "⟦-5⟧, (⟦−3.2⟧) and ⟦-$7⟧, but ⟦10⟧-⟦25⟧, ⟦10⟧ -⟦25⟧, COVID-⟦19⟧ and - ⟦4⟧",
        "Ask ⟦anna.b+c@mail.example.com⟧. Not @anna, a@b or ⟦3⟧@⟦4⟧.",
        "⟦%s⟧ ⟦%1$s⟧ ⟦%-5.2f⟧ ⟦%lu⟧ ⟦%.*s⟧ ⟦%(name)s⟧ ⟦%d⟧⟦%%⟧ ⟦%1⟧ ⟦%@⟧ ⟦%Y⟧⟦%m⟧ ⟦%PATH%⟧ ⟦%<PRIu64>⟧ x⟦%08x⟧",
        "⟦50⟧% of a ⟦5⟧%-owned firm, ⟦10⟧%-⟦20⟧% or ⟦7⟧%.It fell",
        "⟦{}⟧ ⟦{0}⟧ ⟦{name!r:>8}⟧ ⟦{{ user.name }}⟧ ⟦${HOME}⟧ ⟦$USER⟧ ⟦$(date +%s)⟧ ⟦#{x}⟧ Ke$ha $⟦1,250.75⟧",
        "a dog⟦🐶❄️⟧, ⟦👨‍👩‍👧 🇩🇪⟧ and ⟦1️⃣ 👍🏽⟧x",
        "in ⟦北京 上海⟧ with ⟦Dvořák⟧, cafe\u0301, “quotes”, m⟦²⟧, ⟦<⟧file⟦>⟧, ⟦dir\\file⟧ and <unk>",
        "mp3 A380 ⟦10 000⟧ ⟦2012⟧ ⟦180⟧ ⟦9:30⟧pm ⟦1990⟧s &#91; ⟦٤٢⟧",
        "⟦Acme Müller⟧, xAcme Corp and ⟦<b>⟧",
        "⟦<a href=\"http://a.org/%s\" title='a > b'>⟧⟦www.a.org⟧⟦</a>⟧",
        "⟦<br>⟧ ⟦<x id=1 />⟧ ⟦<0>⟧go⟦</0>⟧ ⟦<kbd>⟧a⟦</kbd>⟧",
        "⟦<⟧kbd⟦>⟧ ⟦</k>⟧ if a ⟦<⟧b and c⟦>⟧ d, ⟦<⟧ i⟦>⟧ or ⟦<⟧a href=x",
    };
    Fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(buffer_free) Buffer plain = {0};
        for (Span rest = span_of(cases[i]); rest.size;)
            if (!span_drop_prefix(&rest, "⟦") && !span_drop_prefix(&rest, "⟧"))
                buffer_append(&plain, text_next_character_bytes(&rest));
        const Span text = buffer_span(&plain);
        start(f, text, "", "");
        const Requirements *list = &f->attempt.requirements;
        buffer_truncate(&f->text, 0);
        for (int at = 0; at <= list->count; at++) {
            buffer_append(&f->text, span_range(text, requirements_gap(list, at, f->attempt.body)));
            if (at < list->count)
                buffer_printf(&f->text, "⟦%.*s⟧", SPAN_ARGS(list->items[at].target));
        }
        expect_text(buffer_span(&f->text), span_of(cases[i]));
    }
}

/* Restores what a model wrote, each word of which is linked to the source word in the same place. */
static Hypothesis restored(Fixture *f, const char *output, unsigned *fallbacks)
{
    Link links[32];
    Hypothesis raw = {span_of(output), .links = links, .link_count = text_count_words(span_of(output))};
    for (int i = 0; i < raw.link_count; i++)
        links[i] = (Link){MIN(i, text_count_words(buffer_span(&f->attempt.source.text)) - 1), i};
    verifier_scan(&f->verifier, &f->attempt, raw.text);
    *fallbacks = 0;
    return restorer_apply(&f->restorer, &(Draft){&f->attempt, &raw}, &f->verifier, true, fallbacks);
}

static void correct_numbers_stay_and_others_are_put_right(void **state)
{
    /* The languages, the source, the model's output, and the result if that is another. */
    static const char *const cases[][5] = {
        {"", "", "it is 1,250.75 now", "es ist 1.250,75 jetzt"},
        {"", "", "about 10000 men", "etwa 10 000 Mann"},
        {"", "", "in 2011, 180 laws", "im 2011 180 Gesetze"},
        {"", "", "at 3 p.m. or 9:30pm", "um 15.00 Uhr oder 21h30"},
        {"", "", "um 15 Uhr", "at 3 PM"},
        {"", "", "20 thousand or 1.5 million", "20 000 oder 1.500.000"},
        {"", "", "on 12/20/2012", "am 20.12.2012"},
        {"", "", "an mp3 and A 380", "ein MP 3 und A380"},
        {"", "", "page ٤٢", "Seite 42"},
        {"", "", "two dogs", "2 Hunde"},
        {"en", "de", "3 dogs on December 20, 2012", "drei Hunde am 20.12.2012"},
        {"en", "de", "twenty-five dogs", "25 Hunde"},
        {"en", "de", "at 7:30 in the evening", "um 19:30 Uhr"},
        {"en", "de", "the '90s and 1980s", "die 1990er und 80er"},
        {"en", "de", "the 1990s", "die Neunziger"},
        {"en", "de", "season 2012-13", "Saison 2012/2013"},
        {"en", "de", "is −5 or -$7", "ist -5 oder -7 $"},
        {"en", "de", "is -5 or -3", "ist minus 5 oder minus drei"},
        {"en", "de", "is 5 below", "ist -5"},
        {"en", "de", "- 5 dogs", "-5 Hunde"},
        {"en", "de", "add 1/2 cup", "eine halbe Tasse"},
        {"en", "de", "page 1/2 of 9/11", "Seite 1 von 2 vom 11. September"},
        {"en", "de", "a man eats 1/2", "ein Mann isst 2", "ein Mann isst 1/2"},
        {"en", "de", "is -5 now", "ist 5 jetzt", "ist -5 jetzt"},
        {"en", "de", "is 5 now", "ist -5 jetzt", "ist 5 jetzt"},
        {"en", "de", "is -1,250.75 now", "ist 1.250,75 jetzt", "ist -1.250,75 jetzt"},
        {"en", "de", "in 2012 now", "im 12 jetzt", "im 2012 jetzt"},
        {"en", "de", "code 02134", "Code 2134", "Code 02134"},
        {"", "", "3 dogs", "drei Hunde", "3 Hunde"},
        {"en", "de", "3 dogs", "3 3 Hunde", "3 Hunde"},
        {"en", "de", "number 4711 runs", "Nummer 41 rennt", "Nummer 4711 rennt"},
        {"en", "de", "it is 1.5 m", "es ist 51 m", "es ist 1.5 m"},
        {"en", "de", "it is 1.5 kg", "es ist 15 kg", "es ist 1.5 kg"},
        {"en", "de", "at 3 dogs", "um 15 Hunde", "um 3 Hunde"},
        {"en", "de", "pays $1,250.75", "zahlt 1,250,75", "zahlt $1.250,75"},
        {"", "", "pays $1,250.75", "zahlt $1, 5502", "zahlt $1,250.75"},
        {"en", "de", "he has 7 dogs", "er hat Hunde", "er hat Hunde 7"},
        {"en", "de", "a dog runs", "ein Hund rennt 66.", "ein Hund rennt."},
    };
    Fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *own = cases[i];
        unsigned fallbacks;
        start(f, span_of(own[2]), own[0], own[1]);
        const Span result = restored(f, own[3], &fallbacks).text;
        expect_text(result, span_of(own[4] ? own[4] : own[3]));
        expect((fallbacks != 0) == (own[4] != NULL), "%s: the fallbacks are %u", own[2], fallbacks);
    }
}

static void spans_are_written_in(void **state)
{
    /* The source, what the model reads, its output, the result, and whether that is a fallback. */
    static const char *const cases[][5] = {
        {"{name} has {n} dogs", "X1 has X2 dogs", "x 2 Hunde hat X1", "{n} Hunde hat {name}"},
        {"the X1 of {a}", "the X1 of Y1", "das X1 von Y1", "das X1 von {a}"},
        {"see www.a.org pages", "see X1 pages", "siehe X1-Seiten", "siehe www.a.org Seiten"},
        {"a dog 🐶, in <file> here!", "a dog, in file here!", "ein Hund, in Datei hier!",
         "ein Hund 🐶, in <Datei> hier!"},
        {"{a} runs", "X1 runs", "X1 rennt X1 X7", "{a} rennt", "yes"},
        {"he reads {a} now", "he reads X1 now", "er liest <unk> jetzt", "er liest {a} jetzt", "yes"},
        {"%d files in %s", "%d files in %s", "in %s sind %d", "in %d sind %s", "yes"},
        {"%1$d files in %2$s", "%1$d files in %2$s", "in %2$s sind %1$d", "in %2$s sind %1$d"},
        {"open %s now", "open %s now", "öffne %d jetzt %s", "öffne jetzt %s", "yes"},
        {"open %s.", "open %s.", "", "%s", "yes"},
        {"THE DOG, IT'S IN PARIS: NATO {a}", "the dog, it's In Paris: NATO X1", "groß <unk> X1", "GROSS <unk> {a}"},
        {"Of The Dog With NATO, iDog Paris", "Of the dog With NATO, iDog Paris", "der Hund", "der Hund"},
        {"See The Dog at Paris", "See The Dog at Paris", "der Hund", "der Hund"},
        {"See The cat of Dog", "See the cat of dog", "der Hund", "der Hund"},
        {"go to <www.a.org>, now", "go to X2, now", "geh zu X2, jetzt", "geh zu <www.a.org>, jetzt"},
        {"see (www.a.org) too.", "see (X1) too.", "siehe auch (X1) .", "siehe auch (www.a.org)."},
        {"it is 10\\6 now", "it is 10 6 now", "es ist 10 6 jetzt", "es ist 10\\6 jetzt"},
    };
    Fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *own = cases[i];
        unsigned fallbacks;
        start(f, span_of(own[0]), "", "");
        expect_text(buffer_span(&f->attempt.source.text), span_of(own[1]));
        const Span result = restored(f, own[2], &fallbacks).text;
        expect_text(result, span_of(own[3]));
        expect((fallbacks != 0) == (own[4] != NULL), "%s: the fallbacks are %u", own[0], fallbacks);
    }
}

static void links_and_marks_refer_to_the_users_words(void **state)
{
    Fixture *f = *state;
    start(f, span_of("🐶 see {{ a }} now"), "", "");
    const Hypothesis result = restored(f, "siehe X2 jetzt", &(unsigned){0});
    expect_text(result.text, span_of("🐶 siehe {{ a }} jetzt"));
    buffer_truncate(&f->text, 0);
    hypothesis_append_links(&f->text, &result);
    expect_text(buffer_span(&f->text), span_of("0-0 1-1 2-2 2-3 2-4 5-5"));
    assert_int_equal(result.mark_count, 2);
    expect_text(((Span){result.text.data + result.marks[1].start, result.marks[1].size}), span_of("{{ a }}"));
    assert_int_equal(result.marks[1].source, 2);
}

/* Each bracket is placed beside its own word, and the model may swap those. */
static void a_closing_bracket_never_goes_before_its_opening_one(void **state)
{
    static const char *const cases[][3] = {
        {"a {big, dog} runs", "ein big, dog rennt", "ein {big, dog} rennt"},
        {"a {big, dog} runs", "ein dog big rennt", "ein dog {big} rennt"},
        {"a <big dog> runs", "ein dog big rennt", "ein dog <big> rennt"},
    };
    Fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start(f, span_of(cases[i][0]), "", "");
        const Span result = restored(f, cases[i][1], &(unsigned){0}).text;
        expect_text(result, span_of(cases[i][2]));
    }
}

/* None of these needs the model's scores, so there is no predictor. */
static void a_letter_that_the_target_lacks_is_copied_from_the_source(void **state)
{
    (void)state;
    /* The source, the model's output, and the result. The vocabulary has é. */
    static const char *const cases[][3] = {
        {"Mr Dvořak runs", "Herr Dvo<unk>ak rennt", "Herr Dvořak rennt"},
        {"Ørsted and Miloš run", "Milo<unk> und <unk>rsted rennen", "Miloš und Ørsted rennen"},
        {"Mr Dvořak runs", "Herr Dvo<unk>ek rennt", "Herr Dvo<unk>ek rennt"},
        {"Mr Dvořak runs", "Herr Do<unk>ak rennt", "Herr Do<unk>ak rennt"},
        {"Mr Pérez runs", "Herr P<unk>rez rennt", "Herr P<unk>rez rennt"},
    };
    Codec *codec = ascii_codec();
    codec_set_inline_unknown(codec, true);
    MissingLetters *letters = missing_letters_create(NULL, codec);
    EncodedLine source = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *output = cases[i][1], *result = cases[i][2];
        const Mark last_word = {strrchr(output, ' ') + 1 - output};
        Hypothesis hypothesis = {span_of(output), .marks = &last_word, .mark_count = 1};
        bool is_unsure;
        expect_ok(codec_encode(codec, SOURCE, span_of(cases[i][0]), &source, &err), &err);
        expect_ok(missing_letters_restore(letters, &source, &hypothesis, &is_unsure, &err), &err);
        expect_text(hypothesis.text, span_of(result));
        assert_int_equal(hypothesis.marks[0].start, strrchr(result, ' ') + 1 - result);
        assert_false(is_unsure);
    }
    encoded_line_free(&source);
    missing_letters_free(letters);
    codec_free(codec);
}

static int count_copies(Span text, Span part)
{
    int count = 0;
    for (size_t at = 0; at + part.size <= text.size; at++)
        count += memcmp(text.data + at, part.data, part.size) == 0;
    return count;
}

/* The scripted model knows none of this text, and the config protects nothing. */
static void a_callers_spans_come_back_once_in_every_hypothesis(void **state)
{
    (void)state;
    static const char *const between[] = {"a b ", " c ! ", "", " ", " d\ne ", "f"};
    static const char *const code[] = {"P. Q! R", "x=1", "S\nT", "ü  ö", "(V)"};
    Rig rig = rig_default();
    rig.config.split = SPLIT_ALWAYS;
    rig_open(&rig);
    Random random = {18};
    for (int round = 0; round < 200; round++) {
        AUTO(buffer_free) Buffer text = {0};
        ByteRange spans[COUNT_OF(code)];
        const int count = 1 + round % (int)COUNT_OF(code);
        for (int i = 0; i <= count; i++) {
            buffer_append(&text, span_of(between[random_below(&random, COUNT_OF(between))]));
            if (i == count)
                break;
            spans[i] = (ByteRange){text.size, text.size + strlen(code[i])};
            buffer_append(&text, span_of(code[i]));
        }
        const Segment segment = {buffer_span(&text),       .spans = spans,           .span_count = count,
                                 .protected_spans = spans, .protected_count = count, .n_best = 3};
        const Translation *translation = rig_wait(&rig, rig_submit(&rig, &segment));
        for (int i = 0; i < count; i++) {
            for (int rank = 0; rank < translation->count; rank++)
                assert_int_equal(count_copies(translation->hypotheses[rank].text, span_of(code[i])), 1);
            expect_text(span_range(translation->hypotheses[0].text, translation->spans[i]), span_of(code[i]));
        }
    }
    const Segment bad = {span_of("a b"), .protected_spans = (ByteRange[]){{2, 3}, {0, 1}}, .protected_count = 2};
    expect_error(translator_submit(rig.translator, &bad, &err), &err, "out of order");
    rig_close(&rig);
}

static void patterns_that_would_overflow_the_stack_are_refused(void **state)
{
    (void)state;
    static char nested[100000];
    memset(nested, '(', sizeof nested - 1);
    const char *const large[] = {nested,
                                 "(a?){30000}",
                                 "a{99}{99}",
                                 "(a{99}[^][:alpha:](]){,99}",
                                 "(a{99}\\(){99,}",
                                 "a++++++++++++++++++++",
                                 "a{99999999999999999999}"};
    for (size_t i = 0; i < COUNT_OF(large); i++)
        expect_error(user_patterns_compile(&large[i], 1, &err), &err, "divide it");
    expect_error(user_patterns_compile((const char *[]){"(|)(\\1\\1)*"}, 1, &err), &err, "back-reference");
    const char *const malformed[] = {"[", "[^", "[[:", "[[:a:]", "a{", "a{1,", "a\\"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        expect_error(user_patterns_compile(&malformed[i], 1, &err), &err, "is no POSIX");
    const char *const usual[] = {"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "(a{99})b{99}[{]99}", "\\\\1<.{1,99}>+"};
    UserPatterns *patterns = user_patterns_compile(usual, COUNT_OF(usual), &err);
    expect_ok(patterns, &err);
    user_patterns_free(patterns);
}

static void the_model_reads_no_tags(void **state)
{
    static const char *const cases[][2] = {
        {"<p>go <i>home</i>, now</p>", "go home, now"},
        {"go <i> home </i> .", "go home ."},
        {"stop.<br/>go <i>on</i><u>now</u>", "stop. go on now"},
    };
    Fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start(f, span_of(cases[i][0]), "", "");
        expect_text(buffer_span(&f->attempt.source.text), span_of(cases[i][1]));
    }
}

static void tags_may_change_places_if_they_still_nest(void **state)
{
    /* The places that were projected, and the result. Unless given, the translation is "ab cd". */
    static const struct {
        const char *source;
        size_t places[4];
        const char *result, *translation;
    } cases[] = {
        {"<i>e</i> <u>f</u>", {3, 5, 0, 2}, "<u>ab</u> <i>cd</i>"},
        {"<i>e</i> <u>f</u>", {1, 2, 0, 1}, "a<i>b</i><u></u> cd"},
        {"e</i> f <u>g", {5, 0}, "ab cd</i><u>"},
        {"<i>e</i> f <br/> g", {3, 5, 2}, "ab <br/> <i>cd</i>"},
        {"<x/> e", {0}, "<x/> ab cd"},
        {"e <i>f</i>", {4, 7}, "ab <i><unk></i>", "ab <unk>"},
    };
    Fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t places[COUNT_OF(cases[i].places)];
        memcpy(places, cases[i].places, sizeof places);
        start(f, span_of(cases[i].source), "", "");
        const Hypothesis raw = {span_of(cases[i].translation ? cases[i].translation : "ab cd")};
        verifier_scan(&f->verifier, &f->attempt, raw.text);
        Draft draft = {&f->attempt, &raw, .tag_places = places};
        expect_text(restorer_apply(&f->restorer, &draft, &f->verifier, false, &(unsigned){0}).text,
                    span_of(cases[i].result));
    }
}

/* Each element is named by a letter of its own, from `*name` on. */
static void append_elements(Buffer *text, Random *random, char *name, int depth)
{
    static const char *const words[] = {"a", "b c ", " ", "", " d ! ", "f!", "e, 7", "{x}", "<br/>"};
    for (int i = 0; i < 3 && *name < 'Z'; i++) {
        buffer_append(text, span_of(words[random_below(random, COUNT_OF(words))]));
        if (depth == 0 || random_below(random, 2))
            continue;
        const char own = (*name)++;
        buffer_printf(text, "<%c>", own);
        append_elements(text, random, name, depth - 1);
        buffer_printf(text, "</%c>", own);
    }
}

/* Fails unless they nest. The scripted model's own <s> and </s> do not count. */
static int count_elements(Span text)
{
    char open[32];
    int count = 0, depth = 0;
    for (size_t at = 0; at + 2 < text.size; at++) {
        if (text.data[at] == '<' && isupper((uint8_t)text.data[at + 1]))
            open[depth++] = text.data[at + 1], count++;
        else if (span_starts_with(span_after(text, at), "</") && isupper((uint8_t)text.data[at + 2]))
            expect(depth > 0 && open[--depth] == text.data[at + 2], "misnested: %.*s", SPAN_ARGS(text));
    }
    expect(depth == 0, "not closed: %.*s", SPAN_ARGS(text));
    return count;
}

static void tags_come_back_nested_in_every_hypothesis(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig.config.split = SPLIT_ALWAYS;
    rig.config.protect.kinds = PROTECT_ALL;
    rig_open(&rig);
    Random random = {23};
    for (int round = 0; round < 80; round++) {
        AUTO(buffer_free) Buffer text = {0};
        char name = 'A';
        append_elements(&text, &random, &name, 3);
        const Segment segment = {buffer_span(&text), .n_best = 3};
        const Translation *translation = rig_wait(&rig, rig_submit(&rig, &segment));
        for (int rank = 0; rank < translation->count; rank++) {
            const Span result = translation->hypotheses[rank].text;
            expect(count_elements(result) == name - 'A', "%s gave %.*s", text.data, SPAN_ARGS(result));
            assert_int_equal(count_copies(result, span_of("<br/>")),
                             count_copies(buffer_span(&text), span_of("<br/>")));
        }
    }
    rig_close(&rig);
}

/* Fragments in any order: unclosed, misnested, inside one another, and beside sentence ends and capitals. */
static void spans_come_back_from_any_jumble(void **state)
{
    (void)state;
    static const char *const fragments[] = {"<u>", "</u>", "<i>", "</i>", "<br/>",     "<a href=\"", "\">",   "</a>",
                                            "<",   ">",    "%s",  "{x}",  "www.a.org", "🐶",          "7",     " ",
                                            " ",   "! ",   "\t",  "a",    "B C",       "Ü",          "\u0301"};
    Rig rig = rig_default();
    rig.config.split = SPLIT_ALWAYS;
    rig.config.protect.kinds = PROTECT_ALL;
    rig_open(&rig);
    Random random = {29};
    for (int round = 0; round < 500; round++) {
        AUTO(buffer_free) Buffer text = {0};
        for (int left = 1 + round % 16; left > 0; left--)
            buffer_append(&text, span_of(fragments[random_below(&random, COUNT_OF(fragments))]));
        const Segment segment = {buffer_span(&text), .n_best = 1};
        const Span result = rig_wait(&rig, rig_submit(&rig, &segment))->hypotheses[0].text;
        assert_int_equal(text_valid_prefix(result), result.size);
        static const char *const kept[] = {"<u>", "</u>", "<i>", "</i>", "<br/>", "</a>", "{x}", "🐶"};
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            expect(count_copies(result, span_of(kept[i])) == count_copies(buffer_span(&text), span_of(kept[i])),
                   "%s gave %.*s", text.data, SPAN_ARGS(result));
    }
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requirements_are_found),
        cmocka_unit_test(correct_numbers_stay_and_others_are_put_right),
        cmocka_unit_test(spans_are_written_in),
        cmocka_unit_test(links_and_marks_refer_to_the_users_words),
        cmocka_unit_test(a_closing_bracket_never_goes_before_its_opening_one),
        cmocka_unit_test(a_letter_that_the_target_lacks_is_copied_from_the_source),
        cmocka_unit_test(a_callers_spans_come_back_once_in_every_hypothesis),
        cmocka_unit_test(patterns_that_would_overflow_the_stack_are_refused),
        cmocka_unit_test(the_model_reads_no_tags),
        cmocka_unit_test(tags_may_change_places_if_they_still_nest),
        cmocka_unit_test(tags_come_back_nested_in_every_hypothesis),
        cmocka_unit_test(spans_come_back_from_any_jumble),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
