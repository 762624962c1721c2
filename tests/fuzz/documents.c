/* Every document format. An input's first line is the format's name, in upper case for -bilingual. The rest is the
 * file, or for an archive the listing of its members. */
#include "core/base/span.h"
#include "tests/data/documents/book.h"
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
    expect(format->is_bilingual || !(is_utf8 || format->is_archive) || span_equal(buffer_span(&output), input),
           "an identity translation has changed the file");
    const DocumentOptions options = {"en", "ar", .bilingual = isupper((uint8_t)name[0]) && !format->is_bilingual};
    if (!translate_with(stand_in_upper, name, &options, input, &output, err))
        return false;
    return translate_with(stand_in_hostile, name, &options, input, &output, err);
}

const FuzzTarget fuzz_documents = {"documents", sow_documents, run_documents};
