#include "data/documents/text_file.h"

#include "core/base/span.h"
#include "data/text/encoding.h"
#include "tokenizers/text.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>

int64_t text_count_lines(Span text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\r' || (text.data[i] == '\n' && !(i && text.data[i - 1] == '\r'));
    return count;
}

bool text_file_decode(TextFile *file, Span bytes, const char *encoding, Error *err)
{
    *file = (TextFile){.newline = "\n"};
    const char *utf16 = encoding_detect_utf16(bytes);
    Decoder *decoder = decoder_create(utf16 ? utf16 : encoding, err);
    const bool ok = decoder && decoder_convert(decoder, bytes, &file->decoded, err);
    if (ok && decoder_encoding(decoder))
        file->encoding = mem_strdup(decoder_encoding(decoder));
    decoder_free(decoder);
    if (!ok)
        return false;
    file->text = buffer_span(&file->decoded);
    file->has_bom = span_drop_prefix(&file->text, TEXT_BYTE_ORDER_MARK);
    const Span text = file->text;
    const size_t valid = strnlen(text.data, text_valid_prefix(text));
    const int64_t line = valid < text.size ? 1 + text_count_lines((Span){text.data, valid}) : 0;
    if (line && !text.data[valid])
        return fail(err, "line %" PRId64 " has a NUL byte, so the file is damaged or is not text", line);
    if (line)
        return fail(err, "line %" PRId64 " is not valid %s; name the file's encoding, as in -encoding WINDOWS-1252",
                    line, file->encoding ? file->encoding : "UTF-8");
    const char *end = strpbrk(text.data, "\r\n");
    if (end && *end == '\r')
        file->newline = end[1] == '\n' ? "\r\n" : "\r";
    return true;
}

/* Stops at a character that the encoding lacks. */
static void convert(iconv_t converter, Span *rest, Buffer *bytes)
{
    for (bool more = true; more;) {
        char chunk[1 << 12], *out = chunk;
        size_t left = sizeof chunk;
        more = iconv(converter, (char **)&rest->data, &rest->size, &out, &left) == (size_t)-1 && errno == E2BIG;
        buffer_append(bytes, (Span){chunk, out - chunk});
    }
}

static bool encode(const TextFile *file, Span rest, bool references, Buffer *bytes)
{
    iconv_t converter = iconv_open(file->encoding, "UTF-8");
    if ((intptr_t)converter == -1)
        return false;
    convert(converter, &(Span){TEXT_BYTE_ORDER_MARK, file->has_bom ? 3 : 0}, bytes);
    for (convert(converter, &rest, bytes); rest.size && references; convert(converter, &rest, bytes)) {
        char reference[16];
        convert(converter, &(Span){reference, sprintf(reference, "&#%d;", text_next_character(&rest))}, bytes);
    }
    convert(converter, &(Span){0}, bytes); /* returns to the initial shift state */
    iconv_close(converter);
    return !rest.size;
}

void text_file_encode(const TextFile *file, Span text, bool references, Buffer *bytes)
{
    const size_t start = bytes->size;
    if (file->encoding && encode(file, text, references, bytes))
        return;
    buffer_truncate(bytes, start);
    if (file->has_bom || file->encoding)
        buffer_append(bytes, span_of(TEXT_BYTE_ORDER_MARK));
    buffer_append(bytes, text);
}

void text_file_free(TextFile *file)
{
    free(file->encoding);
    buffer_free(&file->decoded);
    *file = (TextFile){0};
}
