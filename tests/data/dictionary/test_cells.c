/* The parsers of cells, CSV files and dictd articles. */
#include "tests/support/support.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/dictionary/csv_import.h"
#include "data/dictionary/dictd.h"
#include "data/dictionary/learn.h"
#include "data/dictionary/senses.h"
#include "data/dictionary/spelling.h"
#include "data/dictionary/translit.h"
#include "data/text/csv.h"
#include "tokenizers/text.h"

static void expect_text(Buffer *actual, const char *expected)
{
    expect(span_equal(buffer_span(actual), span_of(expected)), "got \"%s\", not \"%s\"", buffer_span(actual).data,
           expected);
    buffer_free(actual);
}

static void a_cell_gives_clean_senses(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"mill", "mill\n"},
        {" wind \t mill ", "wind mill\n"},
        {"mill; factory, works | plant / shop", "mill\nfactory\nworks\nplant\nshop\n"},
        {"mill\r\nfactory<br/>works", "mill\nfactory\nworks\n"},
        {"1. mill 2. factory", "mill\nfactory\n"},
        {"I. 1) mill a) works б) plant", "mill\nworks\nplant\n"},
        {"am 5. Mai", "am 5. Mai\n"},
        {"1,000 men, 3.5 l", "1,000 men\n3.5 l\n"},
        {"(tech., old (very)) mill [mɪl] {m} <n> , works", "mill\nworks\n"},
        {"colo(u)r", "color\n"},
        {"mill (never closed\nfactory", "mill\nfactory\n"},
        {"/mɪl/ mill and/or works", "mill and/or works\n"},
        {"ж. _n. ме́льница", "мельница\n"},
        {"mill; wind ~ windmill", "mill\n"},
        {"cafe\xcc\x81", "café\n"},
        {"<b>wind</b>&nbsp;mill", "wind mill\n"},
        {"ja , bitte", "ja , bitte\n"},
        {"geht &apos;s", "geht &apos;s\n"},
        {"(none); -; ?", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer senses = {0};
        senses_append(&senses, span_of(cases[i][0]));
        expect_text(&senses, cases[i][1]);
    }
    Buffer headwords = {0};
    senses_append_headwords(&headwords, span_of("well, I never; good heavens"));
    expect_text(&headwords, "well, I never\ngood heavens\n");
}

static void append_random(Buffer *text, Random *random, int count)
{
    static const char *const parts[] = {"a", "I", "ж",  "ё",        "\xcc\x81", "漢", " ", " ", "\n", "\t",
                                        ",", ";", "\"", "(",        ")",        "<",  ">", "/", "1",  ".",
                                        "~", "&", "-",  "\xc2\xad", "=",        "+",  "@", "'", "|||"};
    for (int i = 0; i < count; i++)
        buffer_append(text, span_of(parts[random_below(random, COUNT_OF(parts))]));
}

static void any_sense_fits_in_a_line(void **state)
{
    (void)state;
    Random random = {1};
    int found = 0;
    for (int round = 0; round < 20000; round++) {
        Buffer cell = {0}, senses = {0};
        append_random(&cell, &random, round % 16);
        senses_append(&senses, buffer_span(&cell));
        for (Span rest = buffer_span(&senses), sense; senses_next(&rest, &sense); found++)
            expect(sense.size && text_valid_prefix(sense) == sense.size && span_trimmed(sense).size == sense.size &&
                       !memchr(sense.data, '\t', sense.size) && !memchr(sense.data, '(', sense.size),
                   "\"%s\" gave \"%.*s\"", cell.data, SPAN_ARGS(sense));
        buffer_free(&cell);
        buffer_free(&senses);
    }
    assert_true(found > 10000);
}

static bool list_entry(void *context, Span source, Span target, Error *err)
{
    (void)err;
    buffer_printf(context, "%.*s=%.*s\n", SPAN_ARGS(source), SPAN_ARGS(target));
    return true;
}

/* Whichever delimiter a spreadsheet divides the lines at. */
static void expect_no_formula(Buffer sheet)
{
    for (size_t i = 1; i < sheet.size; i++) {
        const char *next = sheet.data + i + strspn(sheet.data + i, "\"");
        expect(!strchr(",;\t\n", sheet.data[i - 1]) || !*next || !strchr("=+-@", *next), "a formula in %s", sheet.data);
    }
}

static void written_cells_are_text_and_are_read_back(void **state)
{
    (void)state;
    Random random = {2};
    for (int round = 0; round < 3000; round++) {
        const char delimiter = ",;\t"[round % 3];
        Buffer sheet = {0}, expected = {0}, actual = {0};
        buffer_printf(&sheet, "ru%cen\n", delimiter);
        for (int row = 0; row < 3; row++) {
            Buffer cells[2] = {0};
            for (Buffer *cell = cells; cell < cells + 2; cell++) {
                append_random(cell, &random, (int)random_below(&random, 9));
                buffer_append_byte(cell, 'x');
            }
            csv_append_row(&sheet, (Span[]){buffer_span(&cells[0]), buffer_span(&cells[1])}, 2, delimiter);
            for (Buffer *cell = cells; cell < cells + 2; cell++) {
                for (char *tab; delimiter == '\t' && strchr(cell->data, '\n') && (tab = strchr(cell->data, '\t'));)
                    *tab = ' ';
                buffer_printf(&expected, "%.*s%c", SPAN_ARGS(span_trimmed(buffer_span(cell))),
                              cell > cells ? '\n' : '=');
                buffer_free(cell);
            }
        }
        expect_no_formula(sheet);
        Error err;
        const CsvLayout layout = {DELIMITER_AUTO, {"ru", "en"}, true};
        expect_ok(csv_import(buffer_span(&sheet), &layout, (EntrySink){list_entry, &actual}, &err), &err);
        expect_text(&actual, expected.data);
        buffer_free(&sheet);
        buffer_free(&expected);
    }
}

static void a_stray_quote_swallows_no_rows(void **state)
{
    (void)state;
    Buffer entries = {0};
    Error err;
    const CsvLayout layout = {DELIMITER_AUTO, {"ru", "en"}, true};
    const Span text = span_of("кавычка\t\"\nда\tyes\nдюйм\t1\"\n");
    expect_ok(csv_import(text, &layout, (EntrySink){list_entry, &entries}, &err), &err);
    expect_text(&entries, "кавычка=\"\nда=yes\nдюйм=1\"\n");
}

static void expect_article(const char *article, const char *expected)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Buffer index = {0}, entries = {0};
    Error err;
    for (int twice = 0; twice < 2; twice++)
        buffer_printf(&index, "key\tA\t%c%c\n", digits[strlen(article) / 64], digits[strlen(article) % 64]);
    expect_ok(dictd_parse(buffer_span(&index), span_of(article), (EntrySink){list_entry, &entries}, &err), &err);
    expect_text(&entries, expected);
    buffer_free(&index);
}

static void each_layout_of_articles_gives_its_translations(void **state)
{
    (void)state;
    expect_article(
        "grind sth. /ɡɹaɪnd/ <v>\n [cook.] etw. mahlen <v, trans>, jdn./etw. reiben / schleifen [Am.] , wetzen, Mahl…\n"
        "      \"grind corn\"  - Korn mahlen\n         Note: flour\n see: {ground}\n\n",
        "grind=mahlen; reiben; wetzen\n");
    expect_article(
        "Schloss /ʃlɔs/ <n, neut>\n1. замок, дворец 2.\nein großes Haus\n 3.\n1. Wohnsitz\n2. затвор\nein Teil\n",
        "Schloss=замок; дворец\nSchloss=затвор\n");
    expect_article("Peru /pəɹuː/\nPeru <neut> [geogr.] PE,  /piːiː/ , Andenstaat\n", "Peru=Peru; Andenstaat\n");
    expect_article("lock\nI.  <N> 1.  zamek\n 2.  [wodna]  a. śluza\n b.\n      \"a lock\"  - śluza\n"
                   " 3.  lock up (:lock :up)\n - zamykać\nII.  <V>  blokować\n",
                   "lock=zamek\nlock=śluza\nlock=blokować\n");
}

static void a_damaged_index_is_refused_by_line(void **state)
{
    (void)state;
    Buffer entries = {0};
    const EntrySink sink = {list_entry, &entries};
    const Span articles = span_of("a\nb\nc\n\xff\n");
    Error err;
    expect_error(dictd_parse(span_of("a\tA\tE\nword\n"), articles, sink, &err), &err, "line 2: expected a word");
    expect_error(dictd_parse(span_of("a\tE\tF\n"), articles, sink, &err), &err, "line 1: it points past the end");
    expect_error(dictd_parse(span_of("a\tE\tE\n"), articles, sink, &err), &err, "not UTF-8");
    expect_error(dictd_parse(span_of("a\tA\tG\nb\tB\tF\n"), articles, sink, &err), &err,
                 "line 2: its article overlaps");
    buffer_free(&entries);
}

static void transliteration_follows_the_language(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"ru", "Григорий", "Grigoriy"}, {"uk", "Григорій", "Hryhoriy"}, {"bg", "Щърк", "Shtark"},
        {"sr", "Џеп", "Džep"},          {"", "Ту-154ЖД", "Tu-154ZhD"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer latin = {0};
        translit_append(&latin, span_of(cases[i][1]), cases[i][0]);
        expect_text(&latin, cases[i][2]);
    }
}

/* A part is six pairs and has a word three times, so only the counts of several parts make an entry. */
static void a_corpus_is_learned_to_its_end_in_parts(void **state)
{
    (void)state;
#define THRICE(lines) lines lines lines
    const Span source = span_of(THRICE("и\nда\n") THRICE("нет\nда\n") THRICE("да\nнет\n"));
    const Span target = span_of(THRICE("and\nyes\n") THRICE("no\nyes\n") THRICE("yes\nno\n"));
    Error err;
    LineReader *readers[] = {lines_open_as(scratch_file("source", source), &(ReadOptions){0}, &err),
                             lines_open_as(scratch_file("target", target), &(ReadOptions){0}, &err)};
    Buffer entries = {0};
    const LearnOptions options = {.min_count = 4, .part_cells = 150};
    expect_ok(learn_entries(readers, &options, (EntrySink){list_entry, &entries}, &err), &err);
    expect_text(&entries, "да=yes\nнет=no\n");
    lines_close(readers[SOURCE]);
    lines_close(readers[TARGET]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_gives_clean_senses),
        cmocka_unit_test(any_sense_fits_in_a_line),
        cmocka_unit_test(written_cells_are_text_and_are_read_back),
        cmocka_unit_test(a_stray_quote_swallows_no_rows),
        cmocka_unit_test(each_layout_of_articles_gives_its_translations),
        cmocka_unit_test(a_damaged_index_is_refused_by_line),
        cmocka_unit_test(a_corpus_is_learned_to_its_end_in_parts),
        cmocka_unit_test(transliteration_follows_the_language),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
