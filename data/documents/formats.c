#include "data/documents/formats.h"

#include "core/base/log.h"
#include "core/base/span.h"
#include "core/base/words.h"
#include "core/io/path.h"
#include "data/documents/docx.h"
#include "data/documents/epub.h"
#include "data/documents/html.h"
#include "data/documents/markdown.h"
#include "data/documents/po.h"
#include "data/documents/subtitles.h"

#include <ctype.h>

const DocumentFormat *const document_formats[] = {
    &html_format, &epub_format, &docx_format, &srt_format, &webvtt_format, &markdown_format, &po_format, NULL,
};

/* None is a language's usual code, as in train.lit. */
static const struct {
    const char *extensions, *kind, *cure;
} unsupported[] = {
    {"pdf", "a document",
     "take its text out with `pdftotext FILE.pdf` for `ferry translate -paragraphs`, or save it as DOCX"},
    {"doc dot rtf odt ott wpd pages", "a document", "convert it with `soffice --convert-to docx FILE`"},
    {"mobi azw azw3 kfx fb2", "a book", "convert it with Calibre's `ebook-convert FILE book.epub`"},
    {"ass ssa sbv", "subtitles", "convert it with `ffmpeg -i FILE subtitles.srt`"},
    {"xls xlsx ods", "a spreadsheet", "save the column as plain text"},
    {"ppt pptx odp", "a presentation", "save its outline as DOCX or plain text"},
    {"djvu", "a book", "take its text out with `djvutxt FILE book.txt` for `ferry translate -paragraphs`"},
    {"xlf xliff", "a catalogue", "convert it with the Translate Toolkit's `xliff2po FILE messages.po`"},
    {"mo gmo", "a catalogue", "convert it with `msgunfmt FILE -o messages.po`"},
};

static Span extension_of(Span name)
{
    if (!span_drop_suffix(&name, ".gz"))
        span_drop_suffix(&name, ".zst");
    const char *dot = memrchr(name.data, '.', name.size);
    return span_after(name, dot ? (size_t)(dot + 1 - name.data) : name.size);
}

bool document_format_find(const char *name, bool is_path, const DocumentFormat **format, Error *err)
{
    AUTO_FREE char *lower = mem_strdup(is_path ? path_name(name) : name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const Span word = is_path ? extension_of(span_of(lower)) : span_of(lower);
    AUTO(buffer_free) Buffer names = {0}, listed = {0};
    for (const DocumentFormat *const *known = document_formats; (*format = *known); known++) {
        if (words_contain((*known)->extensions, word) || (!is_path && strcmp(lower, (*known)->name) == 0))
            return true;
        buffer_printf(&names, "%s ", (*known)->name);
    }
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (words_contain(unsupported[i].extensions, word))
            return fail_usage(err, "%s: ferry cannot translate %s in the format %.*s; %s", name, unsupported[i].kind,
                              SPAN_ARGS(word), unsupported[i].cure);
    if (is_path || words_contain("text txt", word))
        return true;
    buffer_append(&names, span_of("text"));
    words_enumerate(names.data, &listed);
    return fail_usage(err, "'%s' is not a format; choose %s", name, listed.data);
}

void document_warn_of_language(const Document *document)
{
    if (document_unit_count(document) && document->format->states_language && !document->language[0])
        log_warning("The translation will claim to be in the source's language; give its own, as in -tgt_lang de.");
}
