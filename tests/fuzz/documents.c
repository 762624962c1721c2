/* Every document format. An input's first line is the format's name, in upper case for -bilingual. The rest is the
 * file, or for an archive the listing of its members. */
#include "core/base/span.h"
#include "tests/data/documents/book.h"
#include "tests/data/documents/word_file.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>

static void sow_documents(Seeds *seeds)
{
    static const char *const inputs[] = {
        "html\n<!DOCTYPE html><html lang=en><meta charset=latin1><title>A &amp; b</title><p id=a>It <b>is <i>a</b> "
        "<a href='x' title=T>link</a><sup>1</sup><br>and <code>c</code>.<ul><li><img alt='A b'><svg><g/></svg></ul>",
        "HTML\n<table><b>a</b><tr><td translate=no>b<td><select><option>c</select></table><template>d</template><!-- e "
        "-->"
        "<script>a<b</script><math><mi>x</mi></math><frameset><isindex><ruby>a<rt>b</ruby><textarea>\r\nc</textarea>",
        "HTML\n<?xml version='1.0'?><!DOCTYPE html [<!ENTITY e 'x'>]><html xmlns='http://www.w3.org/1999/xhtml'>"
        "<p id='a'><span>O</span>ne&nbsp;&e; <![CDATA[<]]><i xml:lang='la' title='&e;'>b</i><?a b?><br/></p></html>",
        "epub\n" ENGLISH_BOOK,
        "docx\n" RICH_WORD_FILE,
        "DOCX\n" RICH_WORD_FILE,
        "srt\n1\r\n0:00:01,5 --> 0:00:02,000\r\n{\\an8}<i>- It is. And\r\n- ANN: So <b>we</b> go,</i>\r\n\r\n2\r\n"
        "0:00:02,000 --> 0:00:03,000 X1:1\r\non <font a>and on</font>... 你好。\r\n\r\n[a bell]\r\n♪ la ♪",
        "VTT\nWEBVTT\nLanguage: en\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:0\n<v A>a&amp;b<00:01.500><c> c</c>\n"
        " \n00:02.000 --> 00:03.000\na&b c\n<ruby>d<rt>e</rt></ruby>\n\n00:03.000 --> 00:04.000\n<v A>f <i>g</i></v>",
        "SRT\n1\n0:0:1,0 --> 0:0:2,0\nTITLE\n\n2\n0:0:2,0 --> 0:0:3,0\nSo <i>we <b>go</b></i> to\n\n3\n"
        "0:0:3,0 --> 0:0:4,0\n>> Go <u>on</u>, Mr.\n<i></i>Li.",
        "markdown\n<p align=a>b <img alt=c>\n</p>\n\n<a>\nd :ee:\n</a>\n\n- <div>f\n\n<!-- g\n\n--> h",
        "markdown\n---\na: b\n---\n# A *b* {#c}\n\n> - [ ] **d _e_** `f\n>   g`\\\n>   h ~~i~~ &amp; \\* <b>j</b> "
        "[k](#l 'm')\n\n"
        "[n] ![o *p*][n] <http://q> www.r $s$ t[^1]  \nU <kbd>v</kbd>\n\n[n]: w\n[^1]: x "
        "y\n\n|a|b|\n|-|-|\n|c\\||[![](d)](e)|",
        "MARKDOWN\nA\n===\n[!NOTE]\nb [c][] <!-- d\ne --> {{ f }}\n$$\ng\n$$\n\n    h\n\n1. i\n   # j\n   k\n\n[c]: #a",
        "po\nmsgid \"\"\nmsgstr \"Content-Type: text/plain; charset=KOI8-R\\n\"\n\"Plural-Forms: nplurals=2; "
        "plural=n>1;\\n\"\n"
        "#, c-format\n#| msgid \"a\"\nmsgctxt \"b\"\nmsgid \"_One %s, %%\"\nmsgid_plural \"%d <b>c</b>\\nd %*s\\n\"\n"
        "msgstr[0] \"\"\nmsgstr[1] \"\"\n\n#, python-brace-format\nmsgid \"&E {} {{f}} --g\\t$h &amp;\"\nmsgstr \"\"\n"
        "#~ msgid \"i\"\n#~ msgstr \"j\"\n",
    };
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        seeds_add(seeds, span_of(inputs[i]));
}

static bool run_documents(Span input, Error *err)
{
    const Span line = span_cut(&input, "\n");
    AUTO_FREE char *name = mem_format("%.*s", SPAN_ARGS(line));
    const DocumentFormat *format;
    if (!document_format_find(name, false, &format, err) || !format)
        return fail(err, "this is no format");
    AUTO(buffer_free) Buffer zip = {0}, output = {0};
    if (format->is_archive) {
        zip_from_listing(input, &zip);
        input = buffer_span(&zip);
    }
    if (!translate_with(stand_in_identity, name, NULL, input, &output, err))
        return false;
    /* In other encodings, two sequences of bytes may mean one character. */
    const bool is_utf8 = fuzz_valid_text(input).size == input.size && !memchr(input.data, '\x1b', input.size);
    expect(!(is_utf8 || format->is_archive) || span_equal(buffer_span(&output), input),
           "an identity translation has changed the file");
    const DocumentOptions options = {"en", "ar", .bilingual = isupper((uint8_t)name[0]) && !format->is_bilingual};
    if (!translate_with(stand_in_upper, name, &options, input, &output, err))
        return false;
    return translate_with(stand_in_hostile, name, &options, input, &output, err);
}

const FuzzTarget fuzz_documents = {"documents", sow_documents, run_documents};
