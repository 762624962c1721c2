/* Sentences, clauses and paragraphs. In the examples, | stands where a cut belongs. */
#include "tests/support/support.h"

#include "core/base/memory.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/clauses.h"
#include "tokenizers/split/paragraph.h"
#include "tokenizers/split/sentences.h"
#include "tokenizers/text.h"

static void without_bars(const char *example, Buffer *line)
{
    buffer_truncate(line, 0);
    for (; *example; example++)
        if (*example != '|')
            buffer_append_byte(line, *example);
}

static void expect_sentences(const char *const *examples)
{
    Buffer line = {0}, found = {0};
    int wrong = 0;
    for (; *examples; examples++) {
        without_bars(*examples, &line);
        buffer_truncate(&found, 0);
        SentenceFinder finder = sentence_finder_start(buffer_span(&line));
        const char *copied = line.data;
        for (Span sentence; sentence_finder_next(&finder, &sentence); copied = sentence.data + sentence.size)
            buffer_printf(&found, "%s%.*s", found.size ? "|" : "", (int)(sentence.data + sentence.size - copied),
                          copied);
        if (strcmp(found.data, *examples) != 0) {
            print_error("expected: %s\n   found: %s\n", *examples, found.data);
            wrong++;
        }
    }
    buffer_free(&line);
    buffer_free(&found);
    assert_int_equal(wrong, 0);
}

static void raw_text(void **state)
{
    (void)state;
    expect_sentences((const char *[]){
        "It rained.| We left!| Did you?| No.| Really?!| Yes",
        "Mr. Hale met Dr. Osei at St. Anne's.| They talked.",
        "J. R. Okafor wrote it, e.g. in vol. 3, p. 12.| Nobody read it.",
        "She moved to the U.S. Army base.| He stayed in the U.S.| The rest left.",
        "We sell nails, rope, etc. and more.| We buy tin, lead, etc.| They pay well.",
        "It costs 3.50 at example.com.| He was 25.| Tom was 30.| 40 came.",
        "So do I.| Then we agree.| I don't.| Ann does.| It was Ann's.| Bob knew.",
        "1. Open the lid.| 2. Pour.",
        "The answer is no.| No. 5 is next.",
        "Wait... what was that?| Well…| Nothing.| I... I see.| No.| ...And then he left.",
        "He paused . . . and went on.| Good.",
        "He (what a fool!) left.| (It was late.)| We slept.| Night fell. * * *",
        "Am 3. Oktober kam sie, z. B. mit Prof. Lenz bzw. Frau Roth.| Es war 1990.| Alle kamen.",
        "¿Vienes?| ¡Claro!| La Sra. Ruiz espera.",
        "А. С. Петров жил на ул. Мира, д. 5, т. е. рядом.| Это я.| Пойдём.",
        "Он родился в 1950 г. в г. Тверь.| Уехал в 1970 г.| Потом вернулся.",
        "it rained.| we met mr. hale.| he left.",
        "비가 왔다.| 우리는 떠났다.",
        NULL,
    });
}

static void every_script_has_its_stops(void **state)
{
    (void)state;
    expect_sentences((const char *[]){
        "မိုးရွာတယ်၊ အေးတယ်။| ပြန်မယ်။|သွားပြီ။",
        "ភ្លៀងធ្លាក់។| យើងទៅ។|ចប់៕",
        "Πού είσαι\u037e| Ποιος ήρθε;| Κανείς.| It rained; We left.",
        "Անձրև է:| Գնացինք։| Վերջ",
        "बारिश हुई।|हम गए॥| बस",
        "ዝናብ ዘነበ።| መጣህ፧| አዎ",
        "ཆར་པ་བབས།| ང་ཚོ་སོང་།",
        "You did what‽| Nothing‼\ufe0f| Good",
        "It rains\u00a0!| We go\u202f?|\u00a0Yes",
        NULL,
    });
}

static void marks_after_a_stop_hide_no_ending(void **state)
{
    (void)state;
    expect_sentences((const char *[]){
        "It rained.[4]| We left.[5][note 2]| Ann stayed.[citation needed]| Bob too.",
        "It rained.²| We left.†| They stayed.12| See fig.3 Above, or version 2.1 Beta.",
        "**It rained.**| <b>We left!</b>| Ann won!🎉| _Good._| Yes",
        "It rained.\u200b| We left.\u200e\u2060| \ufeffAnn met Pro\u00adf. Hale.\u00ad| Yes",
        "下雨了。[1]|我们走了。",
        NULL,
    });
}

static void a_missing_space_or_capital_hides_no_ending(void **state)
{
    (void)state;
    expect_sentences((const char *[]){
        "It rained.|We left!|A bus came.",
        "Open notes.TXT or java.util.List at www.Example now, with ASP.Net or page?Id=3 too.",
        "It rained.| we left!| did you?| no",
        "Yahoo! is in Calif. and has misc. staff, max. ten.| Was it you? she asked.",
        NULL,
    });
}

static void dialogue(void **state)
{
    (void)state;
    expect_sentences((const char *[]){
        "\"Stop!\" he said.| \"Why?\" Mary asked.| \"Go.\"| She went.",
        "\"Stop!\"| \"I said no.\"| 'Fine.'| He sat.",
        "\"He said 'no.'\"| We went.",
        "“It is late.| Go home.”| “He said ‘no.’”| We went.",
        "„Halt!“, rief er.| „Wer da?“| Niemand kam.| »Gut.«| Er ging.",
        "« Tu viens ? » dit-il.| « Oui ! »| Elle sourit.",
        "— Стой! — крикнул он.| — Кто идёт?| — Свои…| — Проходи.",
        "«Где ты?» — спросила она.| Ответа не было.",
        "- Are you in?| - Yes.",
        NULL,
    });
}

static void tokenised_text(void **state)
{
    (void)state;
    expect_sentences((const char *[]){
        "it rained .| we left !| did you ? !| no",
        "mr. hale met dr . osei .| they paid 3 . 50 .| j . r . okafor did not .",
        "\" stop ! \" he said .| \" why ? \"| nobody knew .",
        "&quot; go home . &quot;| we went .| &quot; fine . &quot;",
        "`` go . ''| `` no . ''| it was ann &apos;s .| bob knew .",
        "it ends here . \"| \" and starts again . \"",
        "wait . . . what ?| well ... nothing .",
        "he ( what a fool ! ) left .| we sell tin , etc .| they pay .",
        "— стой ! — крикнул он .| — кто идёт ?| — свои .",
        "он жил на ул . мира , т . е . рядом .| потом уехал .",
        "we saw Paris .| it was cold .",
        "▁see ▁example . com ▁now .| ▁it ▁works .",
        "下雨 了 。| 我们 走 了 ！",
        NULL,
    });
}

static void chinese_and_japanese(void **state)
{
    (void)state;
    expect_sentences((const char *[]){
        "下雨了。|我们走了！|你呢？|好",
        "他说：“走吧。”|我们走了。|“等等！”|没人等。",
        "价格是3.5元。|真的吗?|是的……也许。",
        "「行こう。」と彼は言った。|「はい。」|雨だった．|円周率は３．１４だ。",
        NULL,
    });
}

static void tokenised_lines_are_told_from_raw_ones(void **state)
{
    (void)state;
    static const char *const tokenised[] = {"it rained . we left .",
                                            "mr. hale and dr. j. osei left . bye",
                                            "no marks",
                                            "It is 3.5 , or 3,5 ... Yes !",
                                            "下雨 了 。",
                                            "▁it ▁rained . ▁we ▁left ."};
    static const char *const raw[] = {"It rained. We left.", "it rained. we left", "Tu viens ? Oui ! Bien.",
                                      "Well . . . no. Go",   "One , two. Three.",  "下雨了。走吧",
                                      "\"Go.\" \"No.\""};
    for (size_t i = 0; i < COUNT_OF(tokenised); i++)
        expect(line_is_tokenised(span_of(tokenised[i])), "%s", tokenised[i]);
    for (size_t i = 0; i < COUNT_OF(raw); i++)
        expect(!line_is_tokenised(span_of(raw[i])), "%s", raw[i]);
}

static void clauses_are_cut_at_the_strongest_break(void **state)
{
    (void)state;
    static const char *const examples[] = {
        "the sun rose;| birds sang, dogs barked, and we woke",
        "we woke early ,| the dogs and the birds made a noise",
        "we saw hills, fields, farms,| but we never saw the sea",
        "the road was long| — nobody had told us that, either",
        "мы долго шли по лесу| и никого не встретили там до вечера",
        "oh, one two three four| five six seven eight",
        "one two three &quot; four| five six seven eight nine",
        "aaa| bb@@ bb@@ bb c",
        "▁aa a a a a a a| ▁b b",
        "天黑了，|我们还在山里慢慢地走着",
        "天地玄黄|宇宙洪荒",
        "e\u0301|e\u0301\u0301",
    };
    Buffer line = {0};
    Span halves[2];
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        without_bars(examples[i], &line);
        assert_true(clause_cut(buffer_span(&line), halves));
        const char *bar = strchr(examples[i], '|');
        expect(halves[0].size == (size_t)(bar - examples[i]) && span_equal(halves[1], text_strip(span_of(bar + 1))),
               "%s was cut after %.*s", examples[i], SPAN_ARGS(halves[0]));
    }
    assert_false(clause_cut(span_of("я"), halves));
    buffer_free(&line);
}

static bool is_listed(void *list, Span word)
{
    const char *found = memmem(list, strlen(list), word.data, word.size);
    return found && found[-1] == ' ' && found[word.size] == ' ';
}

static void expect_paragraphs(const char *text, const char *expected)
{
    JoinedLines paragraph = {is_listed, " well-known кто место мес "};
    Buffer found = {0};
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        const Span line = {text, end - text};
        if (!joined_lines_take(&paragraph, line)) {
            buffer_printf(&found, "%s\n", paragraph.text.data);
            joined_lines_clear(&paragraph);
        }
        joined_lines_add(&paragraph, line);
    }
    buffer_printf(&found, "%s\n", paragraph.text.data);
    assert_string_equal(found.data, expected);
    buffer_free(&found);
    joined_lines_free(&paragraph);
}

static void wrapped_lines_become_paragraphs(void **state)
{
    (void)state;
    expect_paragraphs("one\ntwo\n\n \nthree\n", "one two\n\n\nthree\n");
    expect_paragraphs("Chapter 1\nThe ferry left at six in the morning.\nNobody was on the pier except Mr.\nHale.\n"
                      "It came back at noon, with the mail for\nLondon.\n",
                      "Chapter 1\nThe ferry left at six in the morning. Nobody was on the pier except Mr. Hale.\n"
                      "It came back at noon, with the mail for London.\n");
    expect_paragraphs("   Паром ушёл в шесть утра, когда\nна пристани не было ни души, увы.\n"
                      "   Вернулся он только к полудню, пустой.\n— Где же почта, спросил начальник?\n— Нет.\n",
                      "Паром ушёл в шесть утра, когда на пристани не было ни души, увы.\n"
                      "Вернулся он только к полудню, пустой.\n— Где же почта, спросил начальник?\n— Нет.\n");
    expect_paragraphs("渡船早上六点\n就开走了。\n", "渡船早上六点就开走了。\n");
}

static void hyphens_go_unless_the_word_has_them(void **state)
{
    (void)state;
    expect_paragraphs("a won-\nderful, well-\nknown mother-in-\nlaw of Anglo-\nSaxon 19-\n20 UN-\nDER a dash -\nhere\n",
                      "a wonderful, well-known mother-in-law of Anglo-Saxon 19-20 UNDER a dash - here\n");
    expect_paragraphs("кто-\nто мес-\nто боло-\nто где-\nнибудь пере¬\nнос мяг\u00ad\nкий\n",
                      "кто-то место болото где-нибудь перенос мягкий\n");
    expect_paragraphs("der Ein-\nund Ausgang\n", "der Ein- und Ausgang\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(raw_text),
        cmocka_unit_test(every_script_has_its_stops),
        cmocka_unit_test(marks_after_a_stop_hide_no_ending),
        cmocka_unit_test(a_missing_space_or_capital_hides_no_ending),
        cmocka_unit_test(dialogue),
        cmocka_unit_test(tokenised_text),
        cmocka_unit_test(chinese_and_japanese),
        cmocka_unit_test(tokenised_lines_are_told_from_raw_ones),
        cmocka_unit_test(clauses_are_cut_at_the_strongest_break),
        cmocka_unit_test(wrapped_lines_become_paragraphs),
        cmocka_unit_test(hyphens_go_unless_the_word_has_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
