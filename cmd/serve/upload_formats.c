#include "cmd/serve/upload_formats.h"

#include "core/base/span.h"
#include "core/io/path.h"
#include "data/documents/formats.h"
#include "data/documents/html.h"
#include "data/documents/text_file.h"
#include "tokenizers/text.h"

static bool rewrite_fragments(Document *document, Span input, Buffer *output, Error *err)
{
    for (int number = 1; input.size > 0; number++) {
        const Span fragment = {input.data, strnlen(input.data, input.size)};
        if (!html_rewrite_fragment(document, fragment, 1, output, err))
            return fail_within(err, "text %d", number);
        buffer_append_byte(output, '\0');
        input = span_after(input, MIN(fragment.size + 1, input.size));
    }
    return true;
}

static bool rewrite_lines(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO(text_file_free) TextFile file = {0};
    if (!text_file_decode(&file, input, document->options.encoding, err))
        return false;
    AUTO(buffer_free) Buffer text = {0};
    const char *copied = file.text.data, *ending = strcmp(file.newline, "\r") == 0 ? "\r" : "\n";
    int64_t number = 0;
    for (Span rest = file.text; rest.size > 0;) {
        const TextUnit line = {text_strip(span_cut(&rest, ending))};
        TextUnit translation;
        if (!document_translate(document, &line, (Place){"line", ++number}, &translation))
            continue;
        buffer_append(&text, (Span){copied, (size_t)(line.text.data - copied)});
        buffer_append(&text, translation.text);
        copied = line.text.data + line.text.size;
    }
    buffer_append(&text, span_after(file.text, (size_t)(copied - file.text.data)));
    text_file_encode(&file, buffer_span(&text), false, output);
    return true;
}

const DocumentFormat fragments_format = {"fragments", "", "text/html", rewrite_fragments};
static const DocumentFormat lines_format = {"text", "txt", "text/plain", rewrite_lines};
const DocumentFormat *const upload_formats[] = {&fragments_format, &lines_format, NULL};

const DocumentFormat *upload_format_find(const char *name, Error *err)
{
    const DocumentFormat *format;
    return !document_format_find(name, false, &format, err) ? NULL : format ? format : &lines_format;
}

const char *upload_extension(const char *file_name)
{
    const char *dot = strrchr(path_name(file_name), '.');
    return dot ? dot + 1 : "";
}

void upload_list_extensions(Buffer *words)
{
    buffer_printf(words, "%s ", lines_format.extensions);
    for (const DocumentFormat *const *format = document_formats; *format; format++)
        buffer_printf(words, "%s ", (*format)->extensions);
}
