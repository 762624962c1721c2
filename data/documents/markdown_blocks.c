#include "data/documents/markdown_blocks.h"

#include "core/base/span.h"
#include "data/documents/library.h"
#include "data/documents/text_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <md4c.h>
#include <strings.h>

#define FUNCTIONS(F) F(md_parse)
DEFINE_LIBRARY(md4c, SONAME_MD4C, FUNCTIONS)

enum { FLAGS = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS };

/* md4c points at text, but not at markup. So a block's events are collected first, as inlines of which only the text
 * has a range, and the markup is then found between the texts. */
typedef struct Reader {
    Span text;
    BlockVisitor *visit;
    void *context;
    Inline *events, *inlines;
    size_t event_count, event_capacity, count, capacity;
    size_t at;       /* the end of the last inline */
    size_t last_end; /* of the last text that md4c gave */
    ByteRange html;  /* of the current block of HTML, so far */
    int depth, span_depth;
    MD_BLOCKTYPE type; /* of the last block that began */
    const char *excess;
    Buffer shown;  /* to md4c */
    size_t *added; /* the offsets in it of the dashes that the text lacks */
    size_t added_count, added_capacity, added_before;
    size_t skipped; /* the front matter */
} Reader;

static bool has_range(const Inline *event)
{
    return event->range.end > 0;
}

static size_t run_before(const Reader *reader, size_t end, const char *bytes, size_t longest)
{
    size_t start = end;
    while (start > reader->at && end - start < longest && strchr(bytes, reader->text.data[start - 1]))
        start--;
    return start;
}

/* Sets `at` to the start of the first text, or of the markup that opens just before it, and returns that event. */
static size_t find_start(Reader *reader)
{
    static const char *const openers[] = {[INLINE_EMPHASIS] = "*_",
                                          [INLINE_STRONG] = "*_",
                                          [INLINE_DELETED] = "~",
                                          [INLINE_LINK] = "[<",
                                          [INLINE_IMAGE] = "!["};
    size_t first = 0;
    while (first < reader->event_count && !has_range(&reader->events[first]))
        first++;
    if (first == reader->event_count)
        return first;
    size_t at = MAX(reader->events[first].range.start, reader->at);
    if (reader->events[first].role == INLINE_TEXT)
        at = run_before(reader, at, "\\", 1);
    for (; first && reader->events[first - 1].kind == PIECE_OPEN; first--) {
        const InlineRole role = reader->events[first - 1].role;
        if (role == INLINE_CODE)
            at = run_before(reader, run_before(reader, at, " \t\r\n>", SIZE_MAX), "`", SIZE_MAX);
        else
            at = run_before(reader, at, openers[role], role == INLINE_EMPHASIS || role == INLINE_LINK ? 1 : 2);
    }
    reader->at = at;
    return first;
}

/* Of "](target "title")", "][label]" or "]", which ends by the end of `rest`. */
static size_t link_end_length(Span rest)
{
    const char *text = rest.data;
    if (rest.size < 3 || (text[1] != '(' && text[1] != '['))
        return 1;
    char closer = text[1] == '[' ? ']' : 0; /* of the label, the title or the target in angle brackets */
    for (size_t i = 2, depth = closer ? 0 : 1; i < rest.size; i++) {
        if (text[i] == '\\')
            i++;
        else if (closer)
            closer = (char)(text[i] == closer ? 0 : closer);
        else if (text[i] == '<' && i == 2)
            closer = '>';
        else if ((text[i] == '"' || text[i] == '\'') && isspace((uint8_t)text[i - 1]))
            closer = text[i];
        else
            depth += (text[i] == '(') - (text[i] == ')');
        if (!closer && !depth)
            return i + 1;
    }
    return 1;
}

static size_t code_length(const char *text)
{
    const size_t fence = strspn(text, "`");
    size_t at = fence, run = 0;
    for (; text[at] && run != fence; at += run) {
        at += strcspn(text + at, "`");
        run = strspn(text + at, "`");
    }
    return at;
}

/* Of the markup at the start of `rest`, which reaches to the next text. */
static size_t markup_length(const Inline *event, Span rest)
{
    size_t length = 0;
    switch (event->role) {
    case INLINE_EMPHASIS:
        return 1;
    case INLINE_STRONG:
        return 2;
    case INLINE_DELETED:
        return span_starts_with(rest, "~~") ? 2 : 1;
    case INLINE_LINK:
    case INLINE_IMAGE:
        return event->kind == PIECE_CLOSE ? link_end_length(rest) : 1 + (event->role == INLINE_IMAGE);
    default:
        length = strcspn(rest.data, "\r\n");
        return length + strspn(rest.data + length, "\r\n \t>");
    }
}

static void add_inline(Reader *reader, PieceKind kind, InlineRole role, size_t end)
{
    end = MAX(MIN(end, reader->text.size), reader->at);
    Inline *last = reader->count ? &reader->inlines[reader->count - 1] : NULL;
    const bool goes_on =
        role == INLINE_TEXT || (role == INLINE_HTML && reader->at && reader->text.data[reader->at - 1] != '>');
    if (last && last->role == role && goes_on) {
        last->range.end = end;
    } else {
        RESERVE(reader->inlines, reader->capacity, reader->count + 1);
        reader->inlines[reader->count++] = (Inline){kind, role, {reader->at, end}};
    }
    reader->at = end;
}

static void locate_events(Reader *reader)
{
    const Inline *events = reader->events;
    const size_t count = reader->event_count;
    for (size_t i = find_start(reader), next = 0; i < count; i++) {
        const Inline *event = &events[i];
        const char *here = reader->text.data + reader->at;
        for (next = MAX(next, i); next < count && !has_range(&events[next]);)
            next++;
        const size_t limit = next < count ? MAX(events[next].range.start, reader->at) : reader->text.size;
        if (event->kind == PIECE_OPEN && (event->role == INLINE_CODE || (event->role == INLINE_LINK && *here == '<'))) {
            add_inline(reader, PIECE_LITERAL, INLINE_CODE,
                       reader->at + (*here == '<' ? strcspn(here, ">") + 1 : code_length(here)));
            while (i < count && events[i].kind != PIECE_CLOSE)
                i++;
        } else if (has_range(event)) {
            add_inline(reader, event->kind, event->role, event->range.end);
        } else {
            const size_t length = markup_length(event, (Span){here, limit - reader->at});
            add_inline(reader, event->kind, event->role, MIN(reader->at + length, limit));
        }
    }
}

static Span tag_name(const Reader *reader, const Inline *tag)
{
    const char *name = reader->text.data + tag->range.start;
    name += strspn(name, "</");
    return (Span){name, isalpha((uint8_t)*name) ? strcspn(name, " \t\r\n/>") : 0};
}

/* Whatever has no partner, such as <br>, is a point. */
static void match_pairs(Reader *reader)
{
    AUTO_FREE size_t *open = mem_alloc(reader->count + 1, sizeof *open);
    Inline *inlines = reader->inlines;
    for (size_t i = 0, depth = 0; i < reader->count; i++) {
        const Span name = inlines[i].role == INLINE_HTML ? tag_name(reader, &inlines[i]) : span_of("");
        PieceKind kind = inlines[i].kind;
        if (name.size && strncasecmp(name.data, "br", name.size + (name.size < 2)) != 0 &&
            strncasecmp(name.data, "img", 3) != 0)
            kind = name.data[-1] == '/' ? PIECE_CLOSE : PIECE_OPEN;
        if (kind != PIECE_OPEN && kind != PIECE_CLOSE)
            continue;
        inlines[i].kind = PIECE_POINT;
        if (kind == PIECE_OPEN)
            open[depth++] = i;
        while (kind == PIECE_CLOSE && !name.size && depth && inlines[open[depth - 1]].role == INLINE_HTML)
            depth--;
        Inline *first = kind == PIECE_CLOSE && depth ? &inlines[open[depth - 1]] : NULL;
        if (first && first->role == inlines[i].role && (!name.size || span_equal(name, tag_name(reader, first)))) {
            *first = (Inline){PIECE_OPEN, first->role, first->range, i};
            inlines[i] = (Inline){PIECE_CLOSE, first->role, inlines[i].range, open[--depth]};
        }
    }
}

static void finish_block(Reader *reader)
{
    locate_events(reader);
    const bool is_outermost = reader->depth == 2 && reader->type != MD_BLOCK_LI; /* the document is a block too */
    if (reader->count) {
        match_pairs(reader);
        reader->visit(reader->context,
                      &(MarkdownBlock){reader->inlines, reader->count, reader->type == MD_BLOCK_H, is_outermost});
    } else if (reader->html.end && is_outermost) {
        reader->visit(reader->context, &(MarkdownBlock){.is_outermost = true, .html = reader->html});
        reader->at = reader->html.end;
    }
    reader->html = (ByteRange){0};
    reader->event_count = reader->count = 0;
}

static int on_enter_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    (void)detail;
    Reader *reader = context;
    finish_block(reader); /* the text of a tight list's item is no block of its own */
    reader->type = type;
    if (++reader->depth > DOCUMENT_MAX_DEPTH)
        reader->excess = "lists and quotations are nested more than 256 deep";
    return reader->excess ? -1 : 0;
}

static int on_leave_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    (void)type, (void)detail;
    Reader *reader = context;
    finish_block(reader);
    reader->type = MD_BLOCK_LI;
    reader->depth--;
    return reader->excess ? -1 : 0;
}

static int add_event(Reader *reader, Inline event)
{
    RESERVE(reader->events, reader->event_capacity, reader->event_count + 1);
    reader->events[reader->event_count++] = event;
    reader->span_depth += (event.kind == PIECE_OPEN) - (event.kind == PIECE_CLOSE);
    if (reader->span_depth > DOCUMENT_MAX_DEPTH)
        reader->excess = "emphasis and pictures are nested more than 256 deep";
    if (reader->event_count > DOCUMENT_MAX_NODES)
        reader->excess = "a paragraph has more than 4 million parts";
    return reader->excess ? -1 : 0;
}

static InlineRole role_of(MD_SPANTYPE type)
{
    switch (type) {
    case MD_SPAN_EM:
        return INLINE_EMPHASIS;
    case MD_SPAN_STRONG:
        return INLINE_STRONG;
    case MD_SPAN_DEL:
        return INLINE_DELETED;
    case MD_SPAN_A:
        return INLINE_LINK;
    case MD_SPAN_IMG:
        return INLINE_IMAGE;
    default:
        return INLINE_CODE;
    }
}

static int on_enter_span(MD_SPANTYPE type, void *detail, void *context)
{
    (void)detail;
    return add_event(context, (Inline){PIECE_OPEN, role_of(type)});
}

static int on_leave_span(MD_SPANTYPE type, void *detail, void *context)
{
    (void)detail;
    return add_event(context, (Inline){PIECE_CLOSE, role_of(type)});
}

/* Offsets must not go back. */
static size_t source_offset(Reader *reader, size_t offset)
{
    while (reader->added_before < reader->added_count && reader->added[reader->added_before] < offset)
        reader->added_before++;
    return reader->skipped + offset - reader->added_before;
}

static int on_text(MD_TEXTTYPE type, const char *text, MD_SIZE size, void *context)
{
    Reader *reader = context;
    if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR)
        return add_event(reader, (Inline){PIECE_POINT, type == MD_TEXT_BR ? INLINE_HARD_BREAK : INLINE_SOFT_BREAK});
    const size_t offset = (uintptr_t)text - (uintptr_t)reader->shown.data;
    if (offset >= reader->shown.size || !size) /* white space of md4c's own */
        return 0;
    const size_t start = source_offset(reader, offset);
    reader->last_end = source_offset(reader, offset + size);
    if (reader->type == MD_BLOCK_HTML)
        reader->html = (ByteRange){reader->html.end ? reader->html.start : MAX(start, reader->at),
                                   MAX(reader->last_end, reader->at)};
    if (reader->type == MD_BLOCK_CODE || reader->type == MD_BLOCK_HTML)
        return 0;
    const InlineRole role = type == MD_TEXT_HTML ? INLINE_HTML : type == MD_TEXT_CODE ? INLINE_CODE : INLINE_TEXT;
    return add_event(reader, (Inline){role == INLINE_TEXT ? PIECE_TEXT : PIECE_POINT, role, {start, reader->last_end}});
}

/* The length of the YAML or TOML that site generators read at the start of a page, or 0. */
static size_t front_matter_length(Span text)
{
    const char *fence = span_starts_with(text, "+++") ? "+++" : "---";
    Span rest = text;
    if (!span_equal(span_trimmed(span_cut(&rest, "\n")), span_of(fence)))
        return 0;
    for (bool has_key = false; rest.size;) {
        const Span line = span_cut(&rest, "\n");
        if (span_starts_with(line, fence) || span_starts_with(line, "..."))
            return has_key ? text.size - rest.size : 0;
        has_key |= strcspn(line.data, ":=\n") < line.size;
    }
    return 0;
}

/* md4c 0.4 wants three dashes under each heading of a table, where GitHub takes one. */
static void show_text(Reader *reader, Span rest)
{
    while (rest.size) {
        const Span line = {rest.data, MIN(strcspn(rest.data, "\r\n") + 1, rest.size)};
        const bool is_rule = strspn(line.data, "|:- \t>") + 1 >= line.size && memchr(line.data, '|', line.size) &&
                             strncmp(line.data + strspn(line.data, " \t>"), "- ", 2) != 0;
        for (size_t i = 0; i < line.size && is_rule; i++) {
            for (int copies = 0; copies < 2 && line.data[i] == '-' && line.data[i + 1] != '-'; copies++) {
                RESERVE(reader->added, reader->added_capacity, reader->added_count + 1);
                reader->added[reader->added_count++] = reader->shown.size;
                buffer_append_byte(&reader->shown, '-');
            }
            buffer_append_byte(&reader->shown, line.data[i]);
        }
        buffer_append(&reader->shown, is_rule ? span_of("") : line);
        rest = span_after(rest, line.size);
    }
}

bool markdown_visit_blocks(Span text, BlockVisitor *visit, void *context, Error *err)
{
    if (!md4c_load(err))
        return false;
    Reader reader = {text, visit, context, .skipped = front_matter_length(text)};
    reader.at = reader.skipped;
    show_text(&reader, span_after(text, reader.skipped));
    const MD_PARSER parser = {0, FLAGS, on_enter_block, on_leave_block, on_enter_span, on_leave_span, on_text};
    const int status = md4c.md_parse(buffer_span(&reader.shown).data, (MD_SIZE)reader.shown.size, &parser, &reader);
    buffer_free(&reader.shown);
    free(reader.added);
    free(reader.events);
    free(reader.inlines);
    if (reader.excess)
        return fail(err, "line %" PRId64 ": past the limit: %s",
                    1 + text_count_lines((Span){text.data, reader.last_end}), reader.excess);
    return status == 0 || fail(err, "there is no memory to read it");
}

static int ignore_block(MD_BLOCKTYPE type, void *detail, void *context)
{
    (void)type, (void)detail, (void)context;
    return 0;
}

static int ignore_span(MD_SPANTYPE type, void *detail, void *context)
{
    (void)type, (void)detail, (void)context;
    return 0;
}

static int ignore_text(MD_TEXTTYPE type, const char *text, MD_SIZE size, void *context)
{
    (void)type, (void)text, (void)size, (void)context;
    return 0;
}

static int count_span(MD_SPANTYPE type, void *detail, void *counts)
{
    (void)detail;
    if (role_of(type) <= INLINE_DELETED)
        ((int *)counts)[role_of(type)]++;
    return 0;
}

void markdown_count_emphasis(Span text, int counts[INLINE_DELETED + 1])
{
    const MD_PARSER parser = {0, FLAGS, ignore_block, ignore_block, count_span, ignore_span, ignore_text};
    md4c.md_parse(text.data, (MD_SIZE)text.size, &parser, counts);
}
