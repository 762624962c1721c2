#include "core/base/log.h"
#include "core/base/span.h"
#include "tests/data/documents/stand_ins.h"

#define CHARSET "Content-Type: text/plain; charset=UTF-8\\n"
#define HEADER "msgid \"\"\nmsgstr \"" CHARSET "Language: de\\nPlural-Forms: nplurals=2; plural=n!=1;\\n\"\n\n"
/* A case: an entry with these flags, each after ", ", gains this translation. */
#define FILLS(flags, id, text)                                                                                         \
    {                                                                                                                  \
        HEADER "#, x" flags "\nmsgid \"" id "\"\nmsgstr \"\"\n",                                                       \
            HEADER "#, fuzzy, x" flags "\nmsgid \"" id "\"\nmsgstr \"" text "\"\n"                                     \
    }
#define LINES(first, rest) "\"\n\"" first "\\n\"\n\"" rest
#define PLURAL "#, c-format\nmsgid \"one file\"\nmsgid_plural \"%d files\"\nmsgstr[0] \"\"\nmsgstr[1] \"\"\n"

static void only_empty_entries_change(void **state)
{
    (void)state;
    static const Case cases[] = {
        {HEADER
         "# a\nmsgid \"b\"\nmsgstr \"c\"\n\n#: d:1\n#| msgid \"e\"\nmsgctxt \"f\"\nmsgid \"b\"\nmsgstr \"\"\n\"\"\n\n"
         "#, fuzzy\n#~ msgid \"g\"\n#~ msgstr \"\"\nmsgid \"h\"\nmsgstr \"\"",
         HEADER "# a\nmsgid \"b\"\nmsgstr \"c\"\n\n#: d:1\n#, fuzzy\n#| msgid \"e\"\nmsgctxt \"f\"\nmsgid "
                "\"b\"\nmsgstr \"B\"\n\n"
                "#, fuzzy\n#~ msgid \"g\"\n#~ msgstr \"\"\n#, fuzzy\nmsgid \"h\"\nmsgstr \"H\""},
        {"\xef\xbb\xbf#, fuzzy\r\nmsgid \"a\"\r\nmsgstr \"\"\r\n",
         "msgid \"\"\r\nmsgstr \"" CHARSET "\"\r\n\r\n#, fuzzy\r\nmsgid \"a\"\r\nmsgstr \"A\"\r\n"},
        {"msgid \"\"\nmsgstr \"Content-Type: text/plain; charset=ISO-8859-1\\n\"\n# \xe9\nmsgid \"a\"\nmsgstr \"\"\n",
         "msgid \"\"\nmsgstr \"" CHARSET "\"\n# é\n#, fuzzy\nmsgid \"a\"\nmsgstr \"A\"\n"},
        {HEADER "msgid \"a\"\nmsgid_plural \"b\"\nmsgstr[0] \"c\"\nmsgstr[1] \"\"\n",
         HEADER "#, fuzzy\nmsgid \"a\"\nmsgid_plural \"b\"\nmsgstr[0] \"c\"\nmsgstr[1] \"B\"\n"},
        {0},
    };
    expect_cases("po", stand_in_upper, NULL, cases);
}

static void what_the_program_reads_is_kept(void **state)
{
    (void)state;
    static const Case cases[] = {
        FILLS(", c-format", "%s has %5.2f %% %<PRIu64>", "%3$<PRIu64> %% %2$5.2f HAS %1$s"),
        FILLS(", c-format", "%<PRIdMAX> bytes %s", "%2$s BYTES %1$<PRIdMAX>"),
        FILLS(", c-format", "%1$s in %2$lu", "%2$lu IN %1$s"),
        FILLS(", python-format", "%(a)s in %(b)d", "%(b)d IN %(a)s"),
        FILLS(", python-brace-format", "{a} {{ in {b:>3}", "{b:>3} IN {{ {a}"),
        FILLS(", qt-format", "%1 in %L2", "%L2 IN %1"),
        FILLS(", sh-format", "$a in ${b}", "${b} IN $a"),
        FILLS(", java-format", "{0} isn''t", "ISN''T {0}"),
        FILLS("", "50% of <b>it</b> &amp; \\\"<file>\\\"", "\\\"<file>\\\" &amp; <b>IT</b> OF 50%"),
        FILLS("", "  -a, --all\\tshow all ", "  -a, --all\\tALL SHOW "),
        FILLS("", "\\none two\\n", LINES("", "TWO ONE\\n")),
        FILLS("", "a b\\n  c.\\nD e", LINES("C. B", "  A\\n\"\n\"E D")),
        FILLS("", "Save _As", "_AS SAVE"),
        FILLS("", "Cut && &Paste", "&PASTE && CUT"),
        FILLS("", "Bad user_id", "USER_ID BAD"),
        {0},
    };
    expect_cases("po", stand_in_reverse, NULL, cases);
}

static void write_signs(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    stand_in_upper(unit, text, spans);
    buffer_append(text, span_of(" 5%s {\\\""));
}

static void output_stays_text(void **state)
{
    (void)state;
    static const Case cases[] = {
        FILLS(", c-format", "a %d", "A %d 5%%s {\\\\\\\""),
        FILLS(", python-brace-format", "a {b}", "A {b} 5%s {{\\\\\\\""),
        {0},
    };
    expect_cases("po", write_signs, NULL, cases);
}

static void keep_message(void *context, LogLevel level, const char *message)
{
    (void)level;
    buffer_append(context, span_of(message));
}

static void an_entry_that_would_break_is_reported(void **state)
{
    (void)state;
    static const Case cases[] = {
        {HEADER "#, python-format\nmsgid \"%s in %s\"\nmsgstr \"\"\n", "line 5: the translation changes the order"},
        {HEADER "#, c-format\nmsgid \"%*d in %s\"\nmsgstr \"\"\n", "line 5: the translation changes the order"},
        {HEADER "#\nmsgid \"a b\"\nmsgid_plural \"b\\n\"\nmsgstr[0] \"\"\n", "line 7: 'msgid' and"},
        {PLURAL, "line 2: the header needs Plural-Forms"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(buffer_free) Buffer log = {0};
        log_set_callback(keep_message, &log);
        expect_translation("po", stand_in_reverse, NULL, span_of(cases[i].input), span_of(cases[i].input));
        log_set_callback(NULL, NULL);
        expect(strstr(buffer_span(&log).data, cases[i].output), "the log says: %s", log.data);
    }
}

static void each_plural_form_is_filled(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"pt-BR", "Language: pt_BR", "[0] \"ONE FILE\"\nmsgstr[1] \"%d FILES\"\n"},
        {"de", "plural=(n != 1)", "[0] \"ONE FILE\"\nmsgstr[1] \"%d FILES\"\n"},
        {"ja", "nplurals=1", "[0] \"%d FILES\"\n"},
        {"ru", "nplurals=3", "[0] \"%d FILES\"\nmsgstr[1] \"%d FILES\"\nmsgstr[2] \"%d FILES\"\n"},
        {"ar", "[0] \"%d FILES\"\nmsgstr[1] \"ONE FILE\"", "[5] \"%d FILES\"\n"},
    };
    const Span template = span_of("msgid \"\"\nmsgstr \"Content-Type: text/plain; charset=CHARSET\\nLanguage: \\n\"\n"
                                  "\"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n\"\n" PLURAL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        AUTO(buffer_free) Buffer output = {0};
        expect_ok(translate_with(stand_in_upper, "pot", &(DocumentOptions){"en", cases[i][0]}, template, &output, &err),
                  &err);
        expect(strstr(output.data, CHARSET) && strstr(output.data, cases[i][1]) &&
                   span_ends_with(buffer_span(&output), cases[i][2]),
               "%s", output.data);
    }
}

/* Past twenty errors, gettext's programs exit. */
static void damaged_files_are_refused(void **state)
{
    (void)state;
    AUTO(buffer_free) Buffer prose = {0};
    for (int i = 0; i < 100; i++)
        buffer_append(&prose, span_of("Just a text.\n"));
    const Case cases[] = {
        {prose.data, "line 1: keyword \"Just\" unknown"},
        {HEADER "msgid \"a", "line 4: end-of-file within string"},
        {HEADER "msgid \"a\"\nmsgstr \"\"\nmsgid \"a\"\nmsgstr \"\"\n", "line 6: duplicate message definition"},
        {HEADER "msgid \"a\" msgstr \"\"\n", "tidy it with `msgcat`"},
        {HEADER "msgid \"\xe9\"\nmsgstr \"\"\n", "line 4 is not valid UTF-8"},
        {HEADER "msgid \"a\"\nmsgstr \"b\"\nmsgid \"c\"\nmsgstr \"\"\n", "holds translations into de, not fr"},
        {0},
    };
    expect_refusals("po", &(DocumentOptions){"en", "fr"}, cases);
}

static void write_a_tag(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    (void)unit, (void)spans;
    buffer_append(text, span_of("<b>a < c"));
}

static void output_cannot_become_a_tag(void **state)
{
    (void)state;
    Error err;
    AUTO(buffer_free) Buffer output = {0};
    expect_ok(translate_with(write_a_tag, "po", NULL, span_of("msgid \"a\"\nmsgstr \"\"\n"), &output, &err), &err);
    assert_non_null(strstr(output.data, "msgstr \"‹b>a < c\""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_empty_entries_change),  cmocka_unit_test(what_the_program_reads_is_kept),
        cmocka_unit_test(output_stays_text),          cmocka_unit_test(an_entry_that_would_break_is_reported),
        cmocka_unit_test(each_plural_form_is_filled), cmocka_unit_test(damaged_files_are_refused),
        cmocka_unit_test(output_cannot_become_a_tag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
