#include "core/base/random.h"
#include "data/documents/cues.h"
#include "tests/data/documents/stand_ins.h"

#define ONE "1\n00:00:01,000 --> 00:00:02,000\n"
#define TWO "\n\n2\n00:00:02,100 --> 00:00:03,000\n"
#define THREE "\n\n3\n00:00:03,100 --> 00:00:04,000\n"
#define LATER "\n\n2\n00:00:09,000 --> 00:00:10,000\n"
#define VTT_ONE "WEBVTT\n\n00:01.000 --> 00:02.000 line:0\n"
#define VTT_TWO "\n\nname\n00:02.000 --> 00:03.000\n"

static void sentences_are_joined_across_cues(void **state)
{
    (void)state;
    static const Case cases[] = {
        {ONE "aa bb" TWO "cc dd" THREE "ee ff\n", ONE "FF EE" TWO "DD CC" THREE "BB AA\n"},
        {ONE "It rains. So we" TWO "go in. Now!", ONE "RAINS. IT IN." TWO "GO WE SO NOW!"},
        {ONE "Ask Mr." TWO "Li now.", ONE "NOW." TWO "LI MR. ASK"},
        {ONE "Go on." TWO "Do it.", ONE "ON. GO" TWO "IT. DO"},
        {ONE "aa bb" LATER "cc dd.", ONE "BB AA" LATER "DD. CC"},
        {ONE "PARIS 1944" TWO "Nobody came.", ONE "1944 PARIS" TWO "CAME. NOBODY"},
        {ONE "So open up" TWO "Open it.", ONE "UP OPEN SO" TWO "IT. OPEN"},
        {ONE "Yes I am\n\n2\n0:0:3,0 --> 0:0:4,0\nShut it.", ONE "AM I YES\n\n2\n0:0:3,0 --> 0:0:4,0\nIT. SHUT"},
        {ONE "We met" TWO "Ann there.", ONE "THERE." TWO "ANN MET WE"},
        {ONE "<i>aa bb...</i>" TWO "…cc dd", ONE "<i>DD CC...</i>" TWO "…BB AA"},
        {ONE "Row on" TWO "Sing out", ONE "ON ROW" TWO "OUT SING"},
        {ONE "- aa bb\n- cc dd" TWO "ee ff" THREE "ANN: gg hh", ONE "- BB AA\n- FF EE" TWO "DD CC" THREE "ANN: HH GG"},
        {ONE "[a bell]\naa bb" TWO "♪ cc dd ♪", ONE "BELL] [A\nBB AA" TWO "♪ DD CC ♪"},
        {VTT_ONE "<v A>aa bb" VTT_TWO "<v B>cc dd", VTT_ONE "<v A>BB AA" VTT_TWO "<v B>DD CC"},
        {VTT_ONE "<v A>aa bb" VTT_TWO "<v A>cc dd", VTT_ONE "<v A>DD CC" VTT_TWO "<v A>BB AA"},
        {VTT_ONE " \naa bb" VTT_TWO "aa bb\ncc dd", VTT_ONE " \nBB AA" VTT_TWO "BB AA\nDD CC"},
        {0},
    };
    expect_cases("srt", stand_in_reverse, NULL, cases);
}

static void tags_keep_their_words_or_their_cues(void **state)
{
    (void)state;
    static const Case cases[] = {
        {ONE "{\\an8}<i>aa bb</i>" TWO "cc dd", ONE "{\\an8}<i>DD CC</i>" TWO "BB AA"},
        {ONE "<b>aa</b> bb" TWO "cc dd", ONE "DD CC" TWO "BB <b>AA</b>"},
        {ONE "aa <B>bb cc</b>" TWO "dddddddd", ONE "DDDDDDDD" TWO "<B>CC BB</b> AA"},
        {ONE "<u>aa bb</u> cc" TWO "dd", ONE "DD CC <u>BB</u>" TWO "<u>AA</u>"},
        {ONE "<i>- aa bb\n- cc dd</i>", ONE "<i>- BB AA\n- DD CC</i>"},
        {VTT_ONE "aa<00:01.500><c> bb</c>" VTT_TWO "cc <00:02.500>d&amp;",
         VTT_ONE "D&amp;<00:01.500><c> CC</c>" VTT_TWO "BB <00:02.500>AA"},
        {0},
    };
    expect_cases("srt", stand_in_reverse, NULL, cases);
}

static const char *answer;

static void give_answer(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    (void)unit, (void)spans;
    buffer_append(text, span_of(answer));
}

static void text_is_shared_out_and_wrapped(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {ONE "aa" TWO "bb" THREE "cc.", "Ja.", ONE "Ja." TWO "Ja." THREE "Ja."},
        {ONE "aa aa" TWO "bb bb.", "eins, zwei drei vier", ONE "eins," TWO "zwei drei vier"},
        {ONE "aa" TWO "bb.", "今天天气很好。", ONE "今天天" TWO "气很好。"},
        {ONE "aa\nbb", "eins zwei - drei vier ?", ONE "eins zwei -\ndrei vier ?"},
        {ONE "aa", "eins zwei drei vier fünf sechs sieben acht neun zehn",
         ONE "eins zwei drei vier fünf\nsechs sieben acht neun zehn"},
        {ONE "aa", "<i>a</i> {\\b1} 1 < 2 -->", ONE "‹i›a‹/i› {∖b1} 1 < 2 --›"},
        {VTT_ONE "aa", "<i> & -->\n\nb", VTT_ONE "&lt;i&gt; &amp; --&gt;  b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        answer = cases[i][1];
        expect_translation("srt", give_answer, NULL, span_of(cases[i][0]), span_of(cases[i][2]));
    }
}

static void files_are_read_as_people_save_them(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"\xef\xbb\xbf\r\n1\r\n0:0:1.5-->0:0:2.5 X1:1\r\na\r\nb\r\n \r\n",
         "\xef\xbb\xbf\r\n1\r\n0:0:1.5-->0:0:2.5 X1:1\r\nA\r\nB\r\n \r\n"},
        {ONE "a\n2\n00:00:09,000 --> 00:00:10,000\n\nb\n\nc" THREE,
         ONE "A\n2\n00:00:09,000 --> 00:00:10,000\n\nB\n\nC" THREE},
        {"WEBVTT a\rLanguage: en\r\rNOTE b\r\r00:01.000 --> 00:02.000\rc\r\rNOTE d",
         "WEBVTT a\rLanguage: de\r\rNOTE b\r\r00:01.000 --> 00:02.000\rC\r\rNOTE d"},
        {"", ""},
        {0},
    };
    expect_cases("vtt", stand_in_upper, &(DocumentOptions){"en", "de"}, cases);
    expect_translation("srt", stand_in_upper, &(DocumentOptions){.encoding = "CP1252"}, span_of(ONE "a \xe9"),
                       span_of(ONE "A \xe9"));
    Buffer wide[2] = {0};
    for (int side = 0; side < 2; side++) {
        buffer_append(&wide[side], span_of("\xff\xfe"));
        for (const char *at = side ? ONE "A" : ONE "a"; *at; at++)
            buffer_append_uint(&wide[side], (uint8_t)*at, 2);
    }
    expect_translation("srt", stand_in_upper, NULL, buffer_span(&wide[0]), buffer_span(&wide[1]));
    buffer_free(&wide[0]);
    buffer_free(&wide[1]);
}

static void damaged_files_are_refused(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"Just a text.", "is not SRT or WebVTT"},
        {ONE "a\n\n2\n00:00:02,000 -> 00:00:03,000\nb", "line 6: a cue's times should look like 00:01:02,500"},
        {ONE "a\n\n2\n00:00:0", "line 5: the cue has no times"},
        {ONE "caf\xe9", "line 3 is not valid UTF-8; name the file's encoding"},
        {0},
    };
    expect_refusals("srt", NULL, cases);
}

static void a_bilingual_cue_has_both_texts(void **state)
{
    (void)state;
    static const Case cases[] = {
        {ONE "- a\n- <i>b</i>\n" LATER "12\n", ONE "- a\n- <i>b</i>\n- A\n- <i>B</i>\n" LATER "12\n"},
        {VTT_ONE "a <00:01.500>b", VTT_ONE "a <00:01.500>b\nA B"},
        {0},
    };
    expect_cases("srt", stand_in_upper, &(DocumentOptions){.bilingual = true}, cases);
}

static void captions_without_stops_are_cut_short(void **state)
{
    (void)state;
    AUTO(buffer_free) Buffer file = {0};
    for (int i = 0; i < 10000; i++)
        buffer_printf(&file, "%d\n0:0:%d,0 --> 0:0:%d,0\nand then there were %d\n\n", i + 1, i, i + 1, i);
    Error err;
    const DocumentFormat *format;
    expect_ok(document_format_find("srt", false, &format, &err), &err);
    AUTO_PTR(document_free) Document *document = document_open(format, buffer_span(&file), &(DocumentOptions){0}, &err);
    expect_ok(document, &err);
    for (int32_t i = 0; i + 1 < document_unit_count(document); i++)
        assert_in_range(document_unit(document, i).text.size, 120, 160);
    assert_in_range(document_unit_count(document), 1500, 2500);
}

/* A sum over the times of the cues that have words. Their tags must be in pairs, and their lines no longer than usual.
 */
static uint64_t read_back(const Buffer *file, size_t *tag_count)
{
    Error err;
    AUTO(cues_free) Cues cues = {0};
    expect(cues_read(&cues, buffer_span(file), &err), "%s: %s", err.message, file->data);
    uint64_t sum = 0;
    for (const Turn *turn = cues.turns; turn < cues.turns + cues.count; turn++) {
        expect(turn->width <= 42, "a line is too long: %s", file->data);
        if (turn->line_count && (turn == cues.turns || turn[-1].cue != turn->cue))
            sum += random_derive(turn->start, turn->cue);
    }
    for (const CueTag *tag = cues.content.tags; tag < cues.content.tags + cues.content.tag_count; tag++)
        expect(tag->kind == PIECE_POINT || tag->partner != SIZE_MAX, "a tag has no partner: %s", file->data);
    *tag_count = cues.content.tag_count;
    return sum;
}

static void generated_files_keep_their_cues(void **state)
{
    (void)state;
    static const char *const words[] = {"river",  "It", "ends.", "so,", "<i>a é</i>", "<b>c <u>d</u>. He</b>",
                                        "{\\b1}e"};
    for (Random random = {19}; random.counter < 20000;) {
        AUTO(buffer_free) Buffer input = {0}, output = {0};
        buffer_append(&input, span_of(random_below(&random, 2) ? "WEBVTT\n\n" : ""));
        for (int cue = 1; cue <= 5; cue++) {
            buffer_printf(&input, "%d\n00:00:0%d.000 --> 00:00:0%d.900\n", cue, cue, cue);
            for (uint64_t lines = 1 + random_below(&random, 2); lines; lines--) {
                buffer_append(&input, span_of(random_below(&random, 5) ? "" : "- "));
                for (uint64_t left = 1 + random_below(&random, 4); left; left--)
                    buffer_printf(&input, "%s%s", words[random_below(&random, COUNT_OF(words))],
                                  left > 1    ? " "
                                  : lines > 1 ? "\n"
                                              : "\n\n");
            }
        }
        size_t before, after;
        const uint64_t cues = read_back(&input, &before);
        expect_translation("srt", stand_in_identity, NULL, buffer_span(&input), buffer_span(&input));
        for (int i = 0; i < 3; i++) {
            Error err;
            StandIn *stand_in = i == 0 ? stand_in_upper : i == 1 ? stand_in_reverse : stand_in_hostile;
            expect_ok(translate_with(stand_in, "srt", NULL, buffer_span(&input), &output, &err), &err);
            expect(read_back(&output, &after) == cues && after >= before, "%s\n%s", input.data, output.data);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sentences_are_joined_across_cues),
        cmocka_unit_test(tags_keep_their_words_or_their_cues),
        cmocka_unit_test(text_is_shared_out_and_wrapped),
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(damaged_files_are_refused),
        cmocka_unit_test(a_bilingual_cue_has_both_texts),
        cmocka_unit_test(captions_without_stops_are_cut_short),
        cmocka_unit_test(generated_files_keep_their_cues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
