#include "tests/data/documents/stand_ins.h"

#include "core/base/random.h"
#include "core/base/span.h"
#include "core/io/zip.h"
#include "data/documents/archive.h"

#include <ctype.h>
#include <zlib.h>

void stand_in_identity(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    (void)spans;
    buffer_append(text, unit->text);
}

void stand_in_upper(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    (void)spans;
    char *upper = buffer_extend(text, unit->text.size);
    for (size_t i = 0; i < unit->text.size; i++)
        upper[i] = (char)toupper((uint8_t)unit->text.data[i]);
    for (const ByteRange *range = unit->protected_spans; range < unit->protected_spans + unit->protected_count; range++)
        memcpy(upper + range->start, unit->text.data + range->start, range->end - range->start);
}

/* Where the byte at `offset` goes when the words are reversed. */
static size_t reversed(Span text, size_t offset)
{
    size_t start = offset, end = offset + 1;
    while (text.data[offset] != ' ' && start > 0 && text.data[start - 1] != ' ')
        start--;
    while (text.data[offset] != ' ' && end < text.size && text.data[end] != ' ')
        end++;
    return text.size - end + (offset - start);
}

void stand_in_reverse(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    AUTO(buffer_free) Buffer upper = {0};
    stand_in_upper(unit, &upper, spans);
    buffer_extend(text, upper.size);
    for (size_t i = 0; i < upper.size; i++)
        text->data[reversed(unit->text, i)] = upper.data[i];
    for (ByteRange *span = spans; span < spans + unit->span_count; span++) {
        const size_t point = span->start ? reversed(unit->text, span->start - 1) + 1 : 0;
        ByteRange found = span->start == span->end ? (ByteRange){point, point} : (ByteRange){SIZE_MAX, 0};
        for (size_t i = span->start; i < span->end; i++)
            found = (ByteRange){MIN(found.start, reversed(unit->text, i)), MAX(found.end, reversed(unit->text, i) + 1)};
        *span = found;
    }
}

void stand_in_hostile(const TextUnit *unit, Buffer *text, ByteRange *spans)
{
    buffer_append(text, span_of("- <hostile a='1'>&x; \"é\" ]]> --> \n\n1\r\x01\xff\\ * | ` \u00a0я "));
    Random random = {span_hash(unit->text, 0), unit->text.size};
    for (int i = 0; i < unit->span_count; i++) {
        spans[i].start = random_below(&random, text->size + 2);
        spans[i].end = random_below(&random, text->size + 2);
    }
}

bool translate_with(StandIn *stand_in, const char *format, const DocumentOptions *options, Span input, Buffer *output,
                    Error *err)
{
    const DocumentFormat *found;
    expect(document_format_find(format, false, &found, err) && found, "there is no format %s", format);
    AUTO_PTR(document_free)
    Document *document = document_open(found, input, options ? options : &(DocumentOptions){0}, err);
    if (!document)
        return false;
    for (int32_t i = 0; i < document_unit_count(document); i++) {
        const TextUnit unit = document_unit(document, i);
        AUTO_FREE ByteRange *spans = mem_alloc(unit.span_count + 1, sizeof *spans);
        memcpy(spans, unit.spans, unit.span_count * sizeof *spans);
        AUTO(buffer_free) Buffer text = {0};
        stand_in(&unit, &text, spans);
        document_set_translation(document, i, buffer_span(&text), spans);
    }
    buffer_truncate(output, 0);
    return document_write(document, output, err);
}

void expect_translation(const char *format, StandIn *stand_in, const DocumentOptions *options, Span input,
                        Span expected)
{
    Error err;
    AUTO(buffer_free) Buffer output = {0};
    expect_ok(translate_with(stand_in, format, options, input, &output, &err), &err);
    expect(span_equal(buffer_span(&output), expected), "\n%.*s\nbecame\n%s\nand not\n%.*s", SPAN_ARGS(input),
           output.data, SPAN_ARGS(expected));
}

void expect_cases(const char *format, StandIn *stand_in, const DocumentOptions *options, const Case *cases)
{
    for (; cases->input; cases++) {
        expect_translation(format, stand_in, options, span_of(cases->input), span_of(cases->output));
        expect_translation(format, stand_in_identity, NULL, span_of(cases->input), span_of(cases->input));
    }
}

void expect_refusals(const char *format, const DocumentOptions *options, const Case *cases)
{
    for (; cases->input; cases++) {
        Error err;
        AUTO(buffer_free) Buffer output = {0};
        expect_error(translate_with(stand_in_upper, format, options, span_of(cases->input), &output, &err), &err,
                     cases->output);
    }
}

/* What a member's two headers share. */
static void append_fields(Buffer *header, Span name, Span contents)
{
    const uint64_t fields[][2] = {
        {10, 2},
        {0, 4},
        {0x210000, 4}, /* the version; no flags or compression; in 1980 */
        {crc32(0, (const Bytef *)contents.data, contents.size), 4},
        {contents.size, 4},
        {contents.size, 4},
        {name.size, 4},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_append_uint(header, fields[i][0], (int)fields[i][1]);
}

/* ZipWriter needs a file, and in a fuzzer it writes no checksums. */
void zip_from_listing(Span listing, Buffer *zip)
{
    AUTO(buffer_free) Buffer directory = {0};
    uint64_t count = 0;
    for (buffer_truncate(zip, 0); listing.size; count++) {
        Span contents = span_cut(&listing, NEXT_MEMBER);
        const Span name = span_cut(&contents, "\n");
        buffer_append_uint(&directory, ZIP_CENTRAL_SIGNATURE | (uint64_t)10 << 32, 6);
        append_fields(&directory, name, contents);
        memset(buffer_extend(&directory, 10), 0, 10);
        buffer_append_uint(&directory, zip->size, 4);
        buffer_append(&directory, name);
        buffer_append_uint(zip, ZIP_LOCAL_SIGNATURE, 4);
        append_fields(zip, name, contents);
        buffer_append(zip, name);
        buffer_append(zip, contents);
    }
    const size_t offset = zip->size;
    buffer_append(zip, buffer_span(&directory));
    buffer_append_uint(zip, ZIP_END_SIGNATURE, 8);
    buffer_append_uint(zip, count << 16 | count, 4);
    buffer_append_uint(zip, directory.size, 4);
    buffer_append_uint(zip, offset, 6);
}

void zip_to_listing(Span zip, Buffer *listing)
{
    Error err;
    AUTO_PTR(archive_free) Archive *archive = archive_open(zip, &err);
    expect_ok(archive, &err);
    const char *name;
    for (int64_t i = 0; (name = archive_name(archive, i)); i++) {
        buffer_printf(listing, "%s%s\n", i ? NEXT_MEMBER : "", name);
        expect_ok(archive_read(archive, name, listing, &err), &err);
    }
}
