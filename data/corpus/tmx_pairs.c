#include "data/corpus/tmx_pairs.h"

#include "core/base/words.h"
#include "data/corpus/sides.h"
#include "data/documents/library.h"
#include "data/documents/xml.h"
#include "data/text/encoding.h"
#include "data/text/languages.h"

#include <expat.h>
#include <inttypes.h>

/* clang-format off */
#define FUNCTIONS(F)                                                                                                   \
    F(XML_ParserCreate) F(XML_ParserFree) F(XML_Parse) F(XML_StopParser) F(XML_SetUserData) F(XML_SetElementHandler)   \
    F(XML_SetCharacterDataHandler) F(XML_SetSkippedEntityHandler) F(XML_GetCurrentLineNumber) F(XML_GetErrorCode)      \
    F(XML_ErrorString) F(XML_GetCurrentByteIndex)
/* clang-format on */
DEFINE_LIBRARY(expat, SONAME_EXPAT, FUNCTIONS)

enum { MAX_UNIT_BYTES = 1 << 24, MAX_DEPTH = 256 };

typedef struct Tmx {
    XML_Parser parser;
    SideChoice choice;
    char *source_language; /* the header's */
    int depth;
    int segment_depth, code_depth; /* of the open <seg>, and of the outermost open code within it; or 0 */
    size_t code_start;
    bool code_is_break;

    int64_t unit_line;
    Buffer unit;  /* each variant's language and then its text, with a NUL before each */
    Buffer pairs; /* those of the last chunk: a line number and two sized sentences each */
    Cursor unread;
    int64_t bytes; /* given to the parser */
    bool ended, failed;
    Error *err;
} Tmx;

/* For a handler, after it has set the error. */
static void stop(Tmx *tmx)
{
    tmx->failed = true;
    expat.XML_StopParser(tmx->parser, XML_FALSE);
}

static void stop_at_line(Tmx *tmx, const char *problem)
{
    error_set(tmx->err, ERROR_FAILED, "line %lu: %s", (unsigned long)expat.XML_GetCurrentLineNumber(tmx->parser),
              problem);
    stop(tmx);
}

static const char *attribute(const char **attributes, const char *local_name)
{
    for (; *attributes; attributes += 2)
        if (span_equal(xml_local_name(span_of(attributes[0])), span_of(local_name)))
            return attributes[1];
    return "";
}

/* The header's source language serves, unless it is asked for as the target. */
static void read_header(Tmx *tmx, const char *source)
{
    const char **wanted = tmx->choice.wanted;
    if (!wanted[SOURCE] && source[0] && source[0] != '*' &&
        !(wanted[TARGET] && language_match(span_of(wanted[TARGET]), span_of(source))))
        wanted[SOURCE] = tmx->source_language = mem_strdup(source);
}

static void on_start(void *context, const char *qualified_name, const char **attributes)
{
    Tmx *tmx = ((PairFile *)context)->state;
    const Span name = xml_local_name(span_of(qualified_name));
    if (++tmx->depth > MAX_DEPTH || tmx->unit.size > MAX_UNIT_BYTES) {
        stop_at_line(tmx, "a translation unit is past the limit of 16 MB, or of 256 nested elements");
    } else if (tmx->depth == 1 && !span_equal(name, span_of("tmx"))) {
        stop_at_line(tmx, "this is XML, but not TMX; of OPUS's downloads, take the TMX or the Moses one");
    } else if (tmx->segment_depth) {
        if (tmx->code_depth || !words_contain("bpt ept it ph ut", name))
            return;
        tmx->code_depth = tmx->depth;
        tmx->code_start = tmx->unit.size;
        tmx->code_is_break = words_contain("lb pb cb x-tab", span_of(attribute(attributes, "type")));
    } else if (span_equal(name, span_of("header"))) {
        read_header(tmx, attribute(attributes, "srclang"));
    } else if (span_equal(name, span_of("tu"))) {
        buffer_truncate(&tmx->unit, 0);
        tmx->unit_line = (int64_t)expat.XML_GetCurrentLineNumber(tmx->parser);
    } else if (span_equal(name, span_of("tuv"))) {
        buffer_printf(&tmx->unit, "%c%s%c", 0, attribute(attributes, "lang"), 0);
    } else if (span_equal(name, span_of("seg")) && tmx->unit.size) {
        tmx->segment_depth = tmx->depth;
    }
}

/* A code that stands for a line break leaves a space, or the words around it would be joined. */
static void end_code(Tmx *tmx)
{
    const char *code = tmx->unit.data + tmx->code_start;
    const bool is_break = tmx->code_is_break || strcasestr(code, "<br") || strcmp(code, "\\n") == 0;
    buffer_truncate(&tmx->unit, tmx->code_start);
    buffer_append(&tmx->unit, span_of(is_break ? " " : ""));
    tmx->code_depth = 0;
}

static bool end_unit(PairFile *file, Tmx *tmx)
{
    Span names[MAX_FIELDS], texts[MAX_FIELDS];
    int count = 0, chosen[SIDE_COUNT];
    for (size_t at = 0; at < tmx->unit.size && count < MAX_FIELDS; count++) {
        names[count] = span_of(tmx->unit.data + at + 1);
        texts[count] = span_of(names[count].data + names[count].size + 1);
        at += names[count].size + texts[count].size + 2;
    }
    if (!sides_choose(&tmx->choice, names, count, chosen, tmx->err))
        return false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!pair_text_to_line(chosen[side] == NO_FIELD ? span_of("") : texts[chosen[side]], &file->sentences[side],
                               tmx->err))
            return fail_within(tmx->err, "line %" PRId64, tmx->unit_line);
    if (!file->sentences[SOURCE].size || !file->sentences[TARGET].size) {
        file->incomplete++;
        return true;
    }
    buffer_append_varint(&tmx->pairs, tmx->unit_line);
    buffer_append_sized(&tmx->pairs, buffer_span(&file->sentences[SOURCE]));
    buffer_append_sized(&tmx->pairs, buffer_span(&file->sentences[TARGET]));
    return true;
}

static void on_end(void *context, const char *name)
{
    Tmx *tmx = ((PairFile *)context)->state;
    if (tmx->failed)
        return;
    if (tmx->depth == tmx->code_depth)
        end_code(tmx);
    else if (tmx->depth == tmx->segment_depth)
        tmx->segment_depth = 0;
    else if (!tmx->segment_depth && span_equal(xml_local_name(span_of(name)), span_of("tu")) && !end_unit(context, tmx))
        stop(tmx);
    tmx->depth--;
}

static void on_text(void *context, const char *text, int size)
{
    Tmx *tmx = ((PairFile *)context)->state;
    if (tmx->segment_depth && tmx->unit.size > MAX_UNIT_BYTES)
        stop_at_line(tmx, "a translation unit is past the limit of 16 MB");
    else if (tmx->segment_depth)
        buffer_append(&tmx->unit, (Span){text, size});
}

static void on_unknown_entity(void *context, const char *name, int is_parameter)
{
    (void)is_parameter;
    Tmx *tmx = ((PairFile *)context)->state;
    AUTO_FREE char *problem = mem_format("TMX has no entity &%s; write the character itself", name);
    if (tmx->segment_depth && !tmx->code_depth)
        stop_at_line(tmx, problem);
}

/* XML names its own encoding. A pipe cannot be read again, and keeps that of -encoding. */
static bool apply_encoding(PairFile *file, Error *err)
{
    const Span head = lines_peek(file->lines[0]);
    AUTO_FREE char *declared = xml_declared_encoding(head);
    PairFile same = *file;
    same.reading[SOURCE].encoding = declared ? declared : encoding_detect_utf16(head);
    if (!same.reading[SOURCE].encoding || !lines_can_reopen(file->path[SOURCE]))
        return true;
    lines_close(file->lines[0]);
    file->lines[0] = pair_file_open_text(&same, SOURCE, err);
    return file->lines[0] || fail_within(err, "%s", file->path[SOURCE]);
}

static bool open_tmx(PairFile *file, Error *err)
{
    Tmx *tmx = file->state;
    tmx->choice = (SideChoice){{file->language[SOURCE], file->language[TARGET]}, &file->found, .all_languages = true};
    if (!expat_load(err) || !apply_encoding(file, err))
        return false;
    tmx->parser = expat.XML_ParserCreate("UTF-8");
    if (!tmx->parser)
        return fail(err, "there is no memory for an XML parser");
    expat.XML_SetUserData(tmx->parser, file);
    expat.XML_SetElementHandler(tmx->parser, on_start, on_end);
    expat.XML_SetCharacterDataHandler(tmx->parser, on_text);
    expat.XML_SetSkippedEntityHandler(tmx->parser, on_unknown_entity);
    return true;
}

static bool parse_chunk(Tmx *tmx, Span chunk, Error *err)
{
    tmx->err = err;
    tmx->bytes += (int64_t)chunk.size;
    if (expat.XML_Parse(tmx->parser, chunk.data, (int)chunk.size, tmx->ended) != XML_STATUS_OK)
        return !tmx->failed &&
               fail(err, "line %lu: the XML is damaged: %s", (unsigned long)expat.XML_GetCurrentLineNumber(tmx->parser),
                    expat.XML_ErrorString(expat.XML_GetErrorCode(tmx->parser)));
    /* Expat holds a whole tag or comment in memory. */
    const int64_t parsed = expat.XML_GetCurrentByteIndex(tmx->parser);
    if (parsed >= 0 && tmx->bytes - parsed > MAX_UNIT_BYTES)
        return fail(err, "a tag or a comment is past the limit of 16 MB");
    return !tmx->ended || sides_check_found(&tmx->choice, err);
}

static LineStatus next_pair(PairFile *file, Span pair[SIDE_COUNT], Error *err)
{
    Tmx *tmx = file->state;
    while (!tmx->unread.rest.size) {
        Span chunk;
        const LineStatus status = tmx->ended ? LINE_END : lines_next_chunk(file->lines[0], &chunk, err);
        if (tmx->ended || status == LINE_FAILED)
            return status;
        tmx->ended = status == LINE_END;
        buffer_truncate(&tmx->pairs, 0);
        if (!parse_chunk(tmx, chunk, err)) {
            error_prefix(err, "%s", lines_name(file->lines[0]));
            return LINE_FAILED;
        }
        tmx->unread = (Cursor){buffer_span(&tmx->pairs)};
    }
    file->line = (int64_t)cursor_varint(&tmx->unread);
    pair[SOURCE] = cursor_sized(&tmx->unread);
    pair[TARGET] = cursor_sized(&tmx->unread);
    return LINE_READ;
}

static void close_tmx(PairFile *file)
{
    Tmx *tmx = file->state;
    if (tmx->parser)
        expat.XML_ParserFree(tmx->parser);
    side_choice_free(&tmx->choice);
    free(tmx->source_language);
    buffer_free(&tmx->unit);
    buffer_free(&tmx->pairs);
}

const PairFormat tmx_pairs = {sizeof(Tmx), open_tmx, next_pair, close_tmx};
