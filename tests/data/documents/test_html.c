#include "core/base/random.h"
#include "core/base/span.h"
#include "data/documents/xml.h"
#include "tests/data/documents/stand_ins.h"

#define XHTML "<html xmlns='http://www.w3.org/1999/xhtml'>"

static void only_prose_is_translated(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"a &amp; b &eacute; &lt;i&gt;", "A &amp; B é &lt;I&gt;"},
        {"<title>a &lt; b</title><script>a<b>c</script><style>p{}</style><pre>a</pre><textarea>a</textarea><!-- a -->",
         "<title>A &lt; B</title><script>a<b>c</script><style>p{}</style><pre>a</pre><textarea>a</textarea><!-- a -->"},
        {"<p>run <code>a <b>b</b></code> or <span class='x notranslate'>c</span>",
         "<p>RUN <code>a <b>b</b></code> OR <span class='x notranslate'>c</span>"},
        {"<div translate=no title=a>b<p>c<p translate=yes>d</div>e",
         "<div translate=no title=a>b<p>c<p translate=yes>D</div>E"},
        {"<a href=a title='b \"c\"'><img src=a alt=b></a><link title=a><input type=submit value=a><input value=a>",
         "<a href=a title='B &quot;C&quot;'><img src=a alt=\"B\"></a><link title=a><input type=submit "
         "value=\"A\"><input value=a>"},
        {"<b>a\x7f</b>  \u2028b", "<b>A </b>    B"},
        {"<td>a</td><td>b</td>", "<td>A</td><td>B</td>"},
        {"<meta name=twitter:description content=a>", "<meta name=twitter:description content=\"A\">"},
        {"<table>a<b>b</b><tr><td>c<td>d</table>", "<table>A<b>B</b><tr><td>C<td>D</table>"},
        {"<P>a <B>b <I>c</B> d</I></x>\r\n<P>e\r\n f", "<P>A <B>B <I>C</B> D</I></x>\r\n<P>E F"},
        {"a <svg><text>b</text><g/></svg> c <math><mi>d</mi></math> <svg/> e",
         "A <svg><text>b</text><g/></svg> C <math><mi>d</mi></math> <svg/> E"},
        {XHTML "<meta charset='iso-8859-1'/>a &#228;</html>", XHTML "<meta charset='iso-8859-1'/>A &#228;</html>"},
        {"<table><math><th><mo><select></table>", "<table><math><th><mo><select></table>"},
        {XHTML "<script/><p>a&nbsp;b<![CDATA[<c>]]> &own; <a id='a'/>hy&shy;phen</p></html>",
         "\xef\xbb\xbf" XHTML "<script/><p>A\u00a0B&lt;C&gt; &own; <a id='a'/>HYPHEN</p></html>"},
        {0},
    };
    expect_cases("html", stand_in_upper, NULL, cases);
}

static void tags_follow_their_words(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"<p> one <b>two <i>three</i></b> four </p>", "<p> FOUR <b><i>THREE</i> TWO</b> ONE </p>"},
        {"<p><a id=a></a><b>one two</b><img></p>", "<p><a id=a></a><b>TWO ONE</b><img></p>"},
        {"one <code>x</code> two<sup>1</sup> three", "THREE TWO<sup>1</sup> <code>x</code> ONE"},
        {"one two.<a>↩</a>", "TWO. ONE<a>↩</a>"},
        {"one,<span>10</span> two", "TWO ONE,<span>10</span>"},
        {"<span>O</span>ne two", "<span>T</span>WO ONE"},
        {"one two<br>Three four<br>five", "TWO ONE<br>FIVE FOUR<br> THREE"},
        {"<a>one two</a><a>three</a> | <a>four</a>", "<a>TWO ONE</a><a>THREE</a> | <a>FOUR</a>"},
        {"<a>one</a> or <a>two</a>", "<a>TWO</a> OR <a>ONE</a>"},
        {"<a><div>one two</div>three four</a>", "<a><div>TWO ONE</div>FOUR THREE</a>"},
        {0},
    };
    expect_cases("html", stand_in_reverse, NULL, cases);
}

static void languages_are_updated(void **state)
{
    (void)state;
    static const Case german[] = {
        {"<html lang=en-GB dir=rtl><p lang='en'>a <i lang=la>b</i><p lang=fr>c",
         "<html lang=\"de\" dir=\"ltr\"><p lang='de'>A <i lang=la>b</i><p lang=fr>c"},
        {"<html lang=fr><p lang=fr>a", "<html lang=\"de\"><p lang=\"de\">A"},
        {0},
    };
    expect_cases("html", stand_in_upper, &(DocumentOptions){"English", "deu_Latn"}, german);
    expect_cases("html", stand_in_upper, &(DocumentOptions){"en", "ar_EG"},
                 (const Case[]){{"<html>a", "<html lang=\"ar-EG\" dir=\"rtl\">A"}, {0}});
}

static void a_bilingual_page_has_each_id_once(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"<p id=a class=b>c <i id=d>e</i><img id=f></p><p>1</p>",
         "<p id=a class=b><span style=\"opacity:.6\" lang=\"en\">c <i id=d>e</i><img id=f></span></p><p class=b>C "
         "<i>E</i></p><p>1</p>"},
        {"<title>a</title><nav>b</nav><li>c",
         "<title>A</title><nav>B</nav><li><span style=\"opacity:.6\" lang=\"en\">c</span><br/>C"},
        {0},
    };
    expect_cases("html", stand_in_upper, &(DocumentOptions){"en", "de", .bilingual = true}, cases);
}

static void write_russian(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    stand_in_upper(unit, text, spans);
    buffer_append(text, span_of("я"));
}

static void a_page_keeps_its_encoding(void **state)
{
    (void)state;
    static const Case cases[] = {
        {"\xef\xbb\xbf<p>é a", "\xef\xbb\xbf<p>é Aя"},
        {"<meta charset=latin1>\xe9 a", "<meta charset=latin1>\xe9 A&#1103;"},
        {"<meta content='text/html; charset=windows-1251'>a", "<meta content='text/html; charset=windows-1251'>A\xff"},
        {"<?xml version='1.0' encoding='KOI8-R'?>" XHTML "a</html>",
         "<?xml version='1.0' encoding='KOI8-R'?>" XHTML "A\xd1</html>"},
        {"<html>a", "\xef\xbb\xbf<html>Aя"},
        {0},
    };
    expect_cases("html", write_russian, NULL, cases);
    expect_translation("html", write_russian, NULL, (Span){"\xff\xfe<\0p\0>\0a\0", 10},
                       (Span){"\xff\xfe<\0p\0>\0A\0\x4f\x04", 12});
    expect_translation("html", write_russian, NULL, (Span){"\0<\0p\0>\0a", 8}, (Span){"\0<\0p\0>\0A\x04\x4f", 10});
    expect_translation("html", write_russian, &(DocumentOptions){.encoding = "CP1251"}, span_of("\xe0"),
                       span_of("\xe0\xff"));
    Error err;
    AUTO(buffer_free) Buffer output = {0};
    expect_error(translate_with(write_russian, "html", NULL, span_of("a\r\n\xe9"), &output, &err), &err,
                 "line 2 is not valid UTF-8");
}

/* Appends the same markup to both, with the text in lower and in upper case. */
static void generate(Random *random, Buffer texts[2], bool is_inline, int depth)
{
    static const char *const words[][2] = {{"river", "RIVER"}, {"é &amp; x.", "é &amp; X."}, {"a&lt;b", "A&lt;B"}};
    static const char *const points[] = {"<img src='a'/>", "<!-- c -->", "<code>k<b>l</b></code>", "<a id='p'></a>"};
    static const char *const names[] = {"b", "em", "span", "div", "blockquote", "section"};
    for (uint64_t i = 0, count = 1 + random_below(random, 4); i < count; i++) {
        const uint64_t kind = random_below(random, depth < 4 ? 4 : 2), word = random_below(random, COUNT_OF(words));
        const uint64_t point = random_below(random, COUNT_OF(points)), name = random_below(random, is_inline ? 3 : 6);
        for (int side = 0; side < 2; side++)
            buffer_printf(&texts[side], kind < 2 ? "%s%s%s" : "%s%s<%s class='c'>", i ? " " : "", words[word][side],
                          kind == 0   ? ""
                          : kind == 1 ? points[point]
                                      : names[name]);
        if (kind < 2)
            continue;
        generate(random, texts, is_inline || name < 3, depth + 1);
        for (int side = 0; side < 2; side++)
            buffer_printf(&texts[side], "</%s>", names[name]);
    }
}

/* It is the same for trees that differ only in their text and in the order of siblings. */
static uint64_t hash_tree(const XmlNode *node)
{
    uint64_t sum = 0;
    for (const XmlNode *child = node->children; child; child = child->next)
        sum += child->kind == XML_TEXT ? 0 : hash_tree(child);
    return span_hash(node->name, sum + node->kind);
}

static uint64_t structure_of(Span text)
{
    Error err;
    AUTO(xml_free) Xml xml = {0};
    expect(xml_read(&xml, text, &err), "%s: %.*s", err.message, SPAN_ARGS(text));
    return hash_tree(xml.root);
}

static void generated_markup_keeps_its_structure(void **state)
{
    (void)state;
    for (Random random = {19}; random.counter < 30000;) {
        Buffer texts[2] = {0};
        const char *root = random_below(&random, 2) ? XHTML : "<html><meta charset='utf-8'/>";
        for (int side = 0; side < 2; side++)
            buffer_append(&texts[side], span_of(root));
        generate(&random, texts, false, 0);
        for (int side = 0; side < 2; side++)
            buffer_append(&texts[side], span_of("</html>"));
        const Span input = buffer_span(&texts[0]);
        expect_translation("html", stand_in_identity, NULL, input, input);
        expect_translation("html", stand_in_upper, NULL, input, buffer_span(&texts[1]));
        for (int i = 0; i < 2; i++) {
            Error err;
            expect_ok(translate_with(i ? stand_in_hostile : stand_in_reverse, "html", NULL, input, &texts[1], &err),
                      &err);
            expect(structure_of(buffer_span(&texts[1])) == structure_of(input), "%s\n%s", input.data, texts[1].data);
        }
        buffer_free(&texts[0]);
        buffer_free(&texts[1]);
    }
}

static void a_repeated_text_is_one_unit(void **state)
{
    (void)state;
    Error err;
    const DocumentFormat *format;
    expect_ok(document_format_find("a/b.HTM.gz", true, &format, &err), &err);
    const Span page = span_of("<h1>IV.</h1>12<p>\n\nsame  text<p><b>same text</b><img alt='same text'>");
    AUTO_PTR(document_free) Document *document = document_open(format, page, &(DocumentOptions){0}, &err);
    expect_ok(document, &err);
    assert_int_equal(document_unit_count(document), 1);
    AUTO(buffer_free) Buffer place = {0};
    document_describe_place(document, 0, &place);
    assert_string_equal(place.data, "line 3");
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    Error err;
    AUTO(buffer_free) Buffer page = {0}, output = {0};
    for (int i = 1; i <= 300000; i++) {
        buffer_append(&page, span_of("<div>"));
        if (i == 200)
            expect_translation("html", stand_in_identity, NULL, buffer_span(&page), buffer_span(&page));
        if (i == 300 || i == 300000)
            expect_error(translate_with(stand_in_upper, "html", NULL, buffer_span(&page), &output, &err), &err,
                         "past the limit");
    }
    AUTO(xml_free) Xml xml = {0};
    expect_error(xml_read(&xml, buffer_span(&page), &err), &err, "nested more than 256 deep");
}

static void entities_are_neither_expanded_nor_fetched(void **state)
{
    (void)state;
    AUTO_FREE char *start = mem_format("<!DOCTYPE html [<!ENTITY a 'b'><!ENTITY c SYSTEM '%s'>]>" XHTML,
                                       scratch_file("private", span_of("text")));
    AUTO_FREE char *input = mem_format("%sx &a; &c;</html>", start), *output = mem_format("%sX &a; &c;</html>", start);
    expect_translation("html", stand_in_upper, NULL, span_of(input), span_of(output));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_prose_is_translated),
        cmocka_unit_test(tags_follow_their_words),
        cmocka_unit_test(languages_are_updated),
        cmocka_unit_test(a_bilingual_page_has_each_id_once),
        cmocka_unit_test(a_page_keeps_its_encoding),
        cmocka_unit_test(generated_markup_keeps_its_structure),
        cmocka_unit_test(a_repeated_text_is_one_unit),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(entities_are_neither_expanded_nor_fetched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
