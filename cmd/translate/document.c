#include "cmd/translate/document.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "core/io/file.h"
#include "core/io/stream.h"
#include "data/text/languages.h"

/* It stops once it has more than the limit, which document_open then reports. */
static bool read_bytes(DocumentFile *file, const char *path, const DocumentFormat *format, Error *err)
{
    Stream *stream = stream_open(path, err);
    if (!stream)
        return false;
    file->name = mem_strdup(stream_name(stream));
    if (format->is_archive)
        stream_allow_binary(stream);
    const size_t limit = document_max_size(format);
    bool ok = stream_size(stream) <= limit ||
              fail(err, "%s: is larger than %zu MB, the limit for its format; split it", file->name, limit >> 20);
    while (ok && !stream_ended(stream) && file->bytes.size <= limit)
        ok = stream_read(stream, &file->bytes, err);
    stream_close(stream);
    return ok;
}

bool document_file_open(DocumentFile *file, const char *path, const DocumentFormat *format,
                        const DocumentOptions *options, Error *err)
{
    if (!read_bytes(file, path, format, err))
        return false;
    file->document = document_open(format, buffer_span(&file->bytes), options, err);
    if (!file->document)
        return fail_within(err, "%s", file->name);
    file->hash = span_hash(span_of(format->name), 0);
    for (int32_t i = 0; i < document_unit_count(file->document); i++) {
        const TextUnit unit = document_unit(file->document, i);
        const Span parts[] = {unit.text,
                              {(const char *)unit.spans, unit.span_count * sizeof(ByteRange)},
                              {(const char *)unit.protected_spans, unit.protected_count * sizeof(ByteRange)}};
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            file->hash = span_hash(parts[part], file->hash);
    }
    return true;
}

void document_file_close(DocumentFile *file)
{
    document_free(file->document);
    buffer_free(&file->bytes);
    free(file->name);
}

char *document_file_name_output(const char *path, const DocumentFormat *format, const char *language)
{
    char tag[sizeof((Document *)NULL)->language];
    language_tag(span_of(language ? language : ""), tag, sizeof tag);
    Span stem = span_of(path_name(path)), extension = words_at(format->extensions, 0);
    if (!span_drop_suffix(&stem, ".gz"))
        span_drop_suffix(&stem, ".zst");
    const char *dot = memrchr(stem.data, '.', stem.size);
    if (dot) {
        extension = span_after(stem, dot + 1 - stem.data);
        stem.size = dot - stem.data;
    }
    if (span_equal(extension, span_of("pot"))) /* a template that is filled in is a catalogue */
        extension = span_of("po");
    return mem_format("%.*s.%s.%.*s", SPAN_ARGS(stem), tag[0] ? tag : "pred", SPAN_ARGS(extension));
}

void document_file_add(const DocumentFile *file, int64_t index, const Translation *translation,
                       ResumableFile *unfinished)
{
    document_deliver(file->document, index, translation);
    if (!unfinished)
        return;
    buffer_append_sized(&unfinished->unsaved, translation->hypotheses[0].text);
    for (int i = 0; i < document_unit(file->document, (int32_t)index).span_count; i++) {
        buffer_append_varint(&unfinished->unsaved, translation->spans[i].start);
        buffer_append_varint(&unfinished->unsaved, translation->spans[i].end);
    }
}

bool document_file_resume(const DocumentFile *file, const ResumableFile *unfinished, int64_t count, Error *err)
{
    AUTO(buffer_free) Buffer records = {0};
    if (!resumable_file_read(unfinished, &records, err))
        return false;
    Cursor cursor = {buffer_span(&records), count > document_unit_count(file->document)};
    for (int32_t index = 0; index < count && !cursor.failed; index++) {
        const Span text = cursor_sized(&cursor);
        const int span_count = document_unit(file->document, index).span_count;
        AUTO_FREE ByteRange *spans = mem_alloc(span_count + 1, sizeof *spans);
        for (int i = 0; i < span_count; i++) {
            spans[i].start = cursor_varint(&cursor);
            spans[i].end = cursor_varint(&cursor);
        }
        document_set_translation(file->document, index, text, spans);
    }
    return (!cursor.failed && !cursor.rest.size) ||
           fail(err, "%s: its translations are damaged; add -overwrite to start again", unfinished->folder);
}

bool document_file_commit(const DocumentFile *file, const char *path, const ResumableFile *unfinished, Error *err)
{
    AUTO(buffer_free) Buffer bytes = {0};
    if (!document_write(file->document, &bytes, err))
        return fail_within(err, "%s", file->name);
    if (!file_write_whole(path, buffer_span(&bytes), err))
        return false;
    if (unfinished)
        resumable_file_remove_pieces(unfinished);
    return true;
}
