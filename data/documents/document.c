#include "data/documents/document.h"

#include "core/base/span.h"
#include "data/text/languages.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <inttypes.h>
#include <utf8proc.h>

typedef struct Unit {
    TextUnit source, translation; /* the text of each follows its ranges in one allocation, which starts at `spans` */
    Place place;
    int32_t member; /* or NO_ID */
} Unit;

typedef struct UnitTable {
    Vocab *keys, *members; /* a unit's index is the id of its key */
    Unit *items;
    size_t capacity;
} UnitTable;

static bool check(const DocumentFormat *format, Span input, const DocumentOptions *options, Error *err)
{
    const size_t limit =
        MIN(document_max_size(format), options->max_unpacked && !format->is_archive ? options->max_unpacked : SIZE_MAX);
    if (input.size > limit)
        return fail(err, "is larger than %zu MB, the limit for %s; split it", limit >> 20, format->name);
    return !(options->bilingual && format->is_bilingual) ||
           fail_usage(err, "a %s file holds both languages anyway; leave out -bilingual", format->name);
}

Document *document_open(const DocumentFormat *format, Span input, const DocumentOptions *options, Error *err)
{
    if (!check(format, input, options, err))
        return NULL;
    Document *document = mem_alloc(1, sizeof *document);
    *document = (Document){format, *options, .input = input, .units = mem_alloc(1, sizeof(UnitTable))};
    *document->units = (UnitTable){vocab_create(), vocab_create()};
    if (options->target_language)
        language_tag(span_of(options->target_language), document->language, sizeof document->language);
    AUTO(buffer_free) Buffer unused = {0};
    if (format->rewrite(document, input, &unused, err))
        return document;
    document_free(document);
    return NULL;
}

void document_free(Document *document)
{
    if (!document)
        return;
    UnitTable *units = document->units;
    for (int32_t i = 0; i < document_unit_count(document); i++) {
        free((void *)units->items[i].source.spans);
        free((void *)units->items[i].translation.spans);
    }
    free(units->items);
    vocab_free(units->keys);
    vocab_free(units->members);
    free(units);
    free(document);
}

int32_t document_unit_count(const Document *document)
{
    return vocab_size(document->units->keys);
}

TextUnit document_unit(const Document *document, int32_t index)
{
    return document->units->items[index].source;
}

void document_describe_place(const Document *document, int32_t index, Buffer *text)
{
    const Unit *unit = &document->units->items[index];
    if (unit->member != NO_ID)
        buffer_append(text, vocab_token(document->units->members, unit->member));
    if (unit->place.kind)
        buffer_printf(text, "%s%s %" PRId64, unit->member != NO_ID ? ", " : "", unit->place.kind, unit->place.number);
}

static void pack(const TextUnit *unit, Buffer *bytes)
{
    buffer_append(bytes, (Span){(const char *)unit->spans, unit->span_count * sizeof(ByteRange)});
    buffer_append(bytes, (Span){(const char *)unit->protected_spans, unit->protected_count * sizeof(ByteRange)});
    buffer_append(bytes, unit->text);
}

static TextUnit copy_unit(const TextUnit *unit)
{
    Buffer bytes = {0};
    pack(unit, &bytes);
    const ByteRange *ranges = (const void *)bytes.data;
    return (TextUnit){span_after(buffer_span(&bytes), bytes.size - unit->text.size), ranges, unit->span_count,
                      ranges + unit->span_count, unit->protected_count};
}

/* Byte for byte, so that offsets hold. */
static void blank_forbidden(char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        int32_t character;
        const ssize_t length = utf8proc_iterate((const uint8_t *)text + at, (ssize_t)(size - at), &character);
        const bool is_break = character == 0x85 || character == 0x2028 || character == 0x2029;
        if (character < ' ' || character == 0x7f || is_break || character == 0xfffe || character == 0xffff)
            memset(text + at, ' ', MAX(length, 1));
        at += MAX(length, 1);
    }
}

static size_t character_boundary(Span text, size_t offset)
{
    while (offset < text.size && text_is_continuation(text.data[offset]))
        offset++;
    return MIN(offset, text.size);
}

void document_set_translation(Document *document, int32_t index, Span text, const ByteRange *spans)
{
    Unit *unit = &document->units->items[index];
    free((void *)unit->translation.spans);
    unit->translation = (TextUnit){0};
    if (span_equal(text, unit->source.text))
        return;
    unit->translation = copy_unit(&(TextUnit){text, spans, unit->source.span_count});
    text = unit->translation.text;
    blank_forbidden((char *)text.data, text.size);
    ByteRange *own = (ByteRange *)unit->translation.spans;
    REQUIRE(own);
    for (int i = 0; i < unit->source.span_count; i++)
        own[i] = (ByteRange){character_boundary(text, spans[i].start),
                             character_boundary(text, MAX(spans[i].start, spans[i].end))};
}

bool document_write(Document *document, Buffer *output, Error *err)
{
    document->writing = true;
    document->unpacked = 0;
    return document->format->rewrite(document, document->input, output, err);
}

static bool has_letter(Span text)
{
    while (text.size)
        if (is_letter(text_next_character(&text)))
            return true;
    return false;
}

static bool needs_translation(const TextUnit *unit)
{
    if (text_valid_prefix(unit->text) < unit->text.size)
        return false;
    size_t at = 0;
    for (int i = 0; i < unit->protected_count; at = unit->protected_spans[i++].end)
        if (has_letter((Span){unit->text.data + at, unit->protected_spans[i].start - at}))
            return true;
    return has_letter(span_after(unit->text, at));
}

bool document_translate(Document *document, const TextUnit *unit, Place place, TextUnit *translation)
{
    *translation = *unit;
    if (!needs_translation(unit))
        return false;
    UnitTable *units = document->units;
    AUTO(buffer_free) Buffer key = {0};
    buffer_append_varint(&key, unit->span_count);
    buffer_append_varint(&key, unit->protected_count);
    pack(unit, &key);
    int32_t index = vocab_find(units->keys, buffer_span(&key));
    if (index == NO_ID) {
        REQUIRE(!document->writing);
        index = vocab_add(units->keys, buffer_span(&key));
        RESERVE(units->items, units->capacity, (size_t)index + 1);
        units->items[index] =
            (Unit){copy_unit(unit), .place = place,
                   .member = document->member ? vocab_add(units->members, span_of(document->member)) : NO_ID};
    }
    const TextUnit *found = &units->items[index].translation;
    if (!found->text.size || !text_strip(found->text).size)
        return false;
    *translation = *found;
    return true;
}
