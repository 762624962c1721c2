#include "core/base/random.h"
#include "core/base/span.h"
#include "core/base/words.h"
#include "data/documents/xml.h"
#include "tests/data/documents/word_file.h"

/* A translated run. */
#define STYLED_TEXT(properties, text)                                                                                  \
    "<w:r><w:rPr>" properties "</w:rPr><w:t xml:space=\"preserve\">" text "</w:t></w:r>"
#define TEXT(text) STYLED_TEXT("", text)
#define START WORD_PACKAGE "<w:document" WORD_NAMESPACE "><w:p>"
#define END "</w:p></w:document>"

static bool translate_listing(StandIn *stand_in, const DocumentOptions *options, Span listing, Buffer *result,
                              Error *err)
{
    AUTO(buffer_free) Buffer zip = {0}, output = {0};
    zip_from_listing(listing, &zip);
    buffer_truncate(result, 0);
    if (!translate_with(stand_in, "docx", options, buffer_span(&zip), &output, err))
        return false;
    zip_to_listing(buffer_span(&output), result);
    return true;
}

/* Each case is the content of a paragraph. */
static void check_cases(StandIn *stand_in, const DocumentOptions *options, const Case *cases)
{
    for (; cases->input; cases++) {
        AUTO_FREE char *input = mem_format(START "%s" END, cases->input),
                       *expected = mem_format(START "%s" END, cases->output);
        AUTO(buffer_free) Buffer result = {0};
        Error err;
        expect_ok(translate_listing(stand_in, options, span_of(input), &result, &err), &err);
        assert_string_equal(result.data, expected);
        expect_ok(translate_listing(stand_in_identity, NULL, span_of(input), &result, &err), &err);
        assert_string_equal(result.data, input);
    }
}

/* clang-format off */
static void formatting_follows_its_words(void **state)
{
    (void)state;
    static const Case cases[] = {
        {RUN("one t") "<w:proofErr/>" STYLED_RUN("<w:lang w:val='en'/>", "w")
         "<w:r><w:softHyphen/><w:t>o &lt;</w:t></w:r>",
         TEXT("&lt; TWO ONE")},
        {RUN("first ") STYLED_RUN("<w:b/>", "tw") STYLED_RUN("<w:b/>", "o") RUN(" three"),
         TEXT("THREE ") STYLED_TEXT("<w:b/>", "TWO") TEXT(" FIRST")},
        {STYLED_RUN("<w:u/>", "the longest") RUN(" one"), TEXT("ONE ") STYLED_TEXT("<w:u/>", "LONGEST THE")},
        {"<w:hyperlink r:id='a'>" STYLED_RUN("<w:u/>", "one") "</w:hyperlink>" RUN(" two"),
         TEXT("TWO ") "<w:hyperlink r:id='a'>" STYLED_TEXT("<w:u/>", "ONE") "</w:hyperlink>"},
        {RUN("one two") "<w:r><w:footnoteReference w:id='1'/></w:r>" RUN(" three"),
         TEXT("THREE TWO") "<w:r><w:footnoteReference w:id='1'/></w:r>" TEXT(" ONE")},
        {RUN("one two") STYLED_RUN("<w:vertAlign w:val='superscript'/>", "1") RUN(" three"),
         TEXT("THREE TWO") STYLED_RUN("<w:vertAlign w:val='superscript'/>", "1") TEXT(" ONE")},
        {"<w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins w:id='1'>" RUN("new") "</w:ins>" RUN(" text"),
         "<w:del><w:r><w:delText>old</w:delText></w:r></w:del>" TEXT("TEXT ") "<w:ins w:id='1'>" TEXT("NEW")
         "</w:ins>"},
        {"<w:r><w:t>a b</w:t><w:tab/><w:t>c d</w:t><w:br/><w:t>E f</w:t><w:br/><w:t>g</w:t></w:r>",
         TEXT("B A") "<w:r><w:tab/></w:r>" TEXT("D C") "<w:r><w:br/></w:r>" TEXT("G ") "<w:r><w:br/></w:r>"
         TEXT("F E")},
        {0},
    };
    check_cases(stand_in_reverse, NULL, cases);
}

static void fields_stay_whole(void **state)
{
    (void)state;
    static const Case cases[] = {
        {RUN("page ") FIELD("REF a", RUN("iv") FIELD("PAGE", RUN("b"))),
         FIELD("REF a", RUN("iv") FIELD("PAGE", RUN("b"))) TEXT(" PAGE")},
        {FIELD(" HYPERLINK a", RUN("one two")) RUN(" three"), TEXT("THREE ") FIELD(" HYPERLINK a", TEXT("TWO ONE"))},
        {"<w:fldSimple w:instr='DATE'>" RUN("may") "</w:fldSimple>" RUN(" ends"),
         TEXT("ENDS ") "<w:fldSimple w:instr='DATE'>" RUN("may") "</w:fldSimple>"},
        {FIELD_START("TOC") "<w:hyperlink>" RUN("one two") "<w:r><w:tab/></w:r>" FIELD("PAGEREF a", RUN("3"))
         "</w:hyperlink>",
         FIELD_START("TOC") "<w:hyperlink>" TEXT("TWO ONE") "<w:r><w:tab/></w:r>" FIELD("PAGEREF a", RUN("3"))
         "</w:hyperlink>"},
        {RUN("let ") "<m:oMath><m:r><m:t>y</m:t></m:r></m:oMath>",
         "<m:oMath><m:r><m:t>y</m:t></m:r></m:oMath>" TEXT(" LET")},
        {0},
    };
    check_cases(stand_in_reverse, NULL, cases);
}

static void text_gets_its_language_and_direction(void **state)
{
    (void)state;
    static const Case german[] = {
        {"<w:pPr><w:bidi/></w:pPr>" STYLED_RUN("<w:b/><w:rtl/><w:lang w:bidi='he'/><w:specVanish/>", "a"),
         "<w:pPr></w:pPr>" STYLED_TEXT("<w:b/><w:lang w:val=\"de\"/><w:specVanish/>", "A")},
        {0},
    }, arabic[] = {
        {"<w:pPr><w:keepNext/><w:jc/></w:pPr>" STYLED_RUN("<w:b/><w:em/>", "a"),
         "<w:pPr><w:keepNext/><w:bidi/><w:jc/></w:pPr>"
         STYLED_TEXT("<w:b/><w:rtl/><w:em/><w:lang w:bidi=\"ar\"/>", "A")},
        {0},
    };
    check_cases(stand_in_upper, &(DocumentOptions){"he", "de"}, german);
    check_cases(stand_in_upper, &(DocumentOptions){"en", "ar"}, arabic);
}

static void a_bilingual_file_numbers_nothing_twice(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"<w:bookmarkStart w:id='1'/>" RUN("a ") FIELD("SEQ b", RUN("1")) "<w:r><w:footnoteReference/></w:r>",
         "<w:bookmarkStart w:id='1'/>" RUN("a ") FIELD("SEQ b", RUN("1")) "<w:r><w:footnoteReference/></w:r></w:p><w:p>"
         TEXT("A ") RUN("1")},
        {"<w:pPr><w:numPr/></w:pPr>" RUN("a"), "<w:pPr><w:numPr/></w:pPr>" RUN("a") "<w:r><w:br/></w:r>" TEXT("A")},
        {0},
    };
    check_cases(stand_in_upper, &(DocumentOptions){.bilingual = true}, cases);
}
/* clang-format on */

static void every_part_is_translated(void **state)
{
    (void)state;
    static const char *const parts[] = {"'A TIP'",   "'A PICTURE'", ">A BOX<", ">A HEADER<",         ">A NOTE<",
                                        ">A TITLE<", ">Ann<",       ">FIVE<",  "'de' w:bidi='ar-SA'"};
    Error err;
    AUTO(buffer_free) Buffer result = {0};
    expect_ok(translate_listing(stand_in_upper, &(DocumentOptions){"en", "de"}, span_of(RICH_WORD_FILE), &result, &err),
              &err);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        expect(strstr(result.data, parts[i]), "%s is not in %s", parts[i], result.data);
}

static void generate(Random *random, Buffer *text, int depth)
{
    static const char *const leaves[] = {
        RUN("river "),
        RUN("ba") RUN("nk, "),
        STYLED_RUN("<w:b/>", "é &amp; x "),
        STYLED_RUN("<w:i/>", "y"),
        "<w:bookmarkStart/>",
        "<w:r><w:tab/></w:r>",
        "<w:r><w:br/></w:r>",
        FIELD("PAGE", RUN("i")),
        FIELD_MARK("end"),
    };
    static const Case pairs[] = {
        {"<w:hyperlink>", "</w:hyperlink>"},
        {"<w:ins>", "</w:ins>"},
        {"<w:sdt><w:sdtPr/><w:sdtContent>", "</w:sdtContent></w:sdt>"},
        {FIELD_START("HYPERLINK a"), FIELD_MARK("end")},
        {"<w:r><w:pict><w:p>", "</w:p></w:pict></w:r>"},
    };
    for (uint64_t left = 1 + random_below(random, 4); left; left--) {
        const uint64_t choice = random_below(random, COUNT_OF(leaves) + (depth < 3 ? COUNT_OF(pairs) : 0));
        buffer_append(text,
                      span_of(choice < COUNT_OF(leaves) ? leaves[choice] : pairs[choice - COUNT_OF(leaves)].input));
        if (choice >= COUNT_OF(leaves)) {
            generate(random, text, depth + 1);
            buffer_append(text, span_of(pairs[choice - COUNT_OF(leaves)].output));
        }
    }
}

/* A sum over the elements that are not runs of text. Adds the text to `letters`, without spaces. */
static uint64_t read_back(Span listing, Buffer *letters)
{
    Error err;
    AUTO(xml_free) Xml xml = {0};
    expect(xml_read(&xml, span_after(listing, strlen(WORD_PACKAGE)), &err), "%s: %s", err.message, listing.data);
    uint64_t sum = 0;
    for (const XmlNode *node = xml.root; node; node = xml_walk(node, xml.root)) {
        if (node->kind == XML_ELEMENT && !words_contain("w:r w:rPr w:t w:b w:i", node->name))
            sum += span_hash(node->name, span_hash(node->parent ? node->parent->name : node->name, 0));
        for (size_t i = 0; i < node->text.size; i++)
            if (node->text.data[i] != ' ')
                buffer_append_byte(letters, (char)(node->text.data[i] | 0x20));
    }
    return sum;
}

static void generated_files_keep_their_structure(void **state)
{
    (void)state;
    StandIn *const stand_ins[] = {stand_in_identity, stand_in_upper, stand_in_reverse, stand_in_hostile};
    for (Random random = {19}; random.counter < 2500;) {
        AUTO(buffer_free) Buffer input = {0}, result = {0}, before = {0};
        buffer_append(&input, span_of(START));
        generate(&random, &input, 0);
        buffer_append(&input, span_of(END));
        const uint64_t structure = read_back(buffer_span(&input), &before);
        for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
            Error err;
            AUTO(buffer_free) Buffer after = {0};
            expect_ok(translate_listing(stand_ins[i], NULL, buffer_span(&input), &result, &err), &err);
            expect(read_back(buffer_span(&result), &after) == structure, "%s\n%s", input.data, result.data);
            expect(i > 0 || strcmp(input.data, result.data) == 0, "%s\n%s", input.data, result.data);
            expect(i > 1 || span_equal(buffer_span(&before), buffer_span(&after)), "%s\n%s", input.data, result.data);
        }
    }
}

/* Were each level read twice, this would never end. */
static void nested_text_boxes_are_read_once(void **state)
{
    (void)state;
    enum { LEVELS = 80 };
    AUTO(buffer_free) Buffer input = {0}, result = {0};
    for (int i = 0; i <= 2 * LEVELS + 1; i++)
        buffer_append(&input, span_of(i == 0            ? START
                                      : i <= LEVELS     ? RUN("a") "<w:r><w:pict><w:p>"
                                      : i <= 2 * LEVELS ? "</w:p></w:pict></w:r>"
                                                        : END));
    for (int is_bilingual = 0; is_bilingual < 2; is_bilingual++) {
        Error err;
        expect_ok(translate_listing(stand_in_upper, &(DocumentOptions){.bilingual = is_bilingual}, buffer_span(&input),
                                    &result, &err),
                  &err);
        assert_true(result.size < 4 * input.size);
    }
}

static void text_may_follow_a_large_picture(void **state)
{
    (void)state;
    AUTO_FREE char *input = mem_format("a.png\n%9000s" NEXT_MEMBER START RUN("a") END, "");
    AUTO(buffer_free) Buffer result = {0};
    Error err;
    expect_ok(translate_listing(stand_in_upper, NULL, span_of(input), &result, &err), &err);
    assert_true(span_ends_with(buffer_span(&result), START TEXT("A") END));
}

static void runaway_growth_is_refused(void **state)
{
    (void)state;
    AUTO(buffer_free) Buffer input = {0}, result = {0};
    buffer_append(&input, span_of(START));
    for (int i = 0; i < 120; i++) /* each paragraph lies in properties that are written twice */
        buffer_append(&input, span_of(i < 60 ? RUN("a") "<w:r><w:rPr><w:p>" : "</w:p></w:rPr><w:tab/><w:tab/></w:r>"));
    buffer_append(&input, span_of(END));
    Error err;
    expect_error(translate_listing(stand_in_upper, NULL, buffer_span(&input), &result, &err), &err,
                 "past the limit: its translation");
}

static void code_from_libreoffice_stays(void **state)
{
    (void)state;
#define CODE "<w:pPr><w:pStyle w:val='PreformattedText'/></w:pPr>" RUN("echo a")
    check_cases(stand_in_upper, NULL, (const Case[]){{CODE, CODE}, {0}});
}

static void other_files_are_refused(void **state)
{
    (void)state;
    static const Case listings[] = {
        {"a.txt\nb", "is a zip archive, but not a Word document"},
        {WORD_PACKAGE "<workbook xmlns='a'/>", "word/main.xml: is not a part of a Word document"},
        {START "<w:r>" END, "word/main.xml: line 1: the XML is damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(listings); i++) {
        Error err;
        AUTO(buffer_free) Buffer result = {0};
        expect_error(translate_listing(stand_in_upper, NULL, span_of(listings[i].input), &result, &err), &err,
                     listings[i].output);
    }
    expect_refusals(
        "docx", NULL,
        (const Case[]){{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "is encrypted"}, {"PK\3\4", "is cut short"}, {0}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formatting_follows_its_words),
        cmocka_unit_test(fields_stay_whole),
        cmocka_unit_test(text_gets_its_language_and_direction),
        cmocka_unit_test(a_bilingual_file_numbers_nothing_twice),
        cmocka_unit_test(every_part_is_translated),
        cmocka_unit_test(generated_files_keep_their_structure),
        cmocka_unit_test(nested_text_boxes_are_read_once),
        cmocka_unit_test(text_may_follow_a_large_picture),
        cmocka_unit_test(runaway_growth_is_refused),
        cmocka_unit_test(code_from_libreoffice_stays),
        cmocka_unit_test(other_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
