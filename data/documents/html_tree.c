#include "data/documents/html_tree.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/documents/document.h"
#include "data/documents/library.h"

#include <ctype.h>
#include <gumbo.h>
#include <inttypes.h>
#include <setjmp.h>
#include <strings.h>
#include <sys/queue.h>
#include <time.h>

#define FUNCTIONS(F) F(gumbo_parse_with_options)
DEFINE_LIBRARY(gumbo, SONAME_GUMBO, FUNCTIONS)

/* The content of these has no tags. */
#define RAW_ELEMENTS "script style title textarea xmp iframe noembed noframes plaintext "

enum { MAX_PARSER_BYTES = 1 << 30, DECLARATION_BYTES = 4096, MAX_NAME = 32 };

/* Gumbo has no limits of its own, and its time grows with the square of the nesting. So it gets an allocator that ends
 * the parse once it takes too much memory, or many times the processor time that its allocations account for. */
typedef struct Block {
    LIST_ENTRY(Block) link;
    size_t size;
    max_align_t bytes[];
} Block;

typedef struct Budget {
    LIST_HEAD(, Block) blocks;
    size_t bytes, allocations;
    double deadline; /* in the thread's processor time; 0 until it is first looked at */
    jmp_buf exit;
} Budget;

static bool is_overdue(Budget *budget, size_t size)
{
    if (budget->deadline > 0)
        budget->deadline += 1.5e-6 + 1e-7 * (double)size;
    if (++budget->allocations % 1024)
        return false;
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (budget->deadline == 0)
        budget->deadline = now + 0.5;
    return now > budget->deadline;
}

static void *allocate(void *context, size_t size)
{
    Budget *budget = context;
    budget->bytes += sizeof(Block) + size;
    Block *block = budget->bytes > MAX_PARSER_BYTES || is_overdue(budget, size) ? NULL : malloc(sizeof *block + size);
    if (!block)
        longjmp(budget->exit, 1);
    block->size = size;
    LIST_INSERT_HEAD(&budget->blocks, block, link);
    return block->bytes;
}

static void release(void *context, void *bytes)
{
    if (!bytes)
        return;
    Block *block = (Block *)((char *)bytes - offsetof(Block, bytes));
    ((Budget *)context)->bytes -= sizeof *block + block->size;
    LIST_REMOVE(block, link);
    free(block);
}

static void budget_free(Budget *budget)
{
    for (Block *block = LIST_FIRST(&budget->blocks), *next; block; block = next) {
        next = LIST_NEXT(block, link);
        free(block);
    }
}

/* NULL if it goes over the budget. The result lasts as long as that. */
static const GumboOutput *parse(Budget *budget, Span text, GumboTag context)
{
    const GumboOptions options = {allocate, release, budget, .tab_stop = 8, .fragment_context = context};
    if (setjmp(budget->exit))
        return NULL;
    return gumbo.gumbo_parse_with_options(&options, text.data, text.size);
}

bool html_load(Error *err)
{
    return gumbo_load(err);
}

void html_decode(Buffer *text, Span source)
{
    AUTO(budget_free) Budget budget = {0};
    const GumboOutput *output = memchr(source.data, '&', source.size) ? parse(&budget, source, GUMBO_TAG_TITLE) : NULL;
    const GumboVector *children = output ? &output->root->v.element.children : NULL;
    const GumboNode *node = children && children->length == 1 ? children->data[0] : NULL;
    buffer_append(text, node && node->type != GUMBO_NODE_ELEMENT ? span_of(node->v.text.text) : source);
}

bool html_is_listed(Span name, const char *list)
{
    char lower[MAX_NAME];
    for (size_t i = 0; i < MIN(name.size, MAX_NAME); i++)
        lower[i] = (char)tolower((uint8_t)name.data[i]);
    return name.size <= MAX_NAME && words_contain(list, (Span){lower, name.size});
}

/* A start tag or a comment. */
typedef struct Markup {
    ByteRange range;
    const GumboElement *element; /* NULL for a comment */
} Markup;

typedef struct Builder {
    Span text;
    const char *shown; /* to Gumbo, with the same offsets */
    Markup *markup;    /* in the order of the text */
    size_t count, capacity, next;
    size_t at;
    int64_t line, node_count;
    Buffer decoded;
} Builder;

static bool too_deep(int64_t line, Error *err)
{
    return fail(err, "line %" PRId64 ": past the limit: elements are nested more than %d deep", line,
                DOCUMENT_MAX_DEPTH);
}

static bool collect(Builder *builder, const GumboVector *nodes, int depth, Error *err)
{
    for (unsigned i = 0; i < nodes->length; i++) {
        const GumboNode *node = nodes->data[i];
        const bool is_element = node->type == GUMBO_NODE_ELEMENT || node->type == GUMBO_NODE_TEMPLATE;
        const GumboElement *element = is_element ? &node->v.element : NULL;
        const GumboStringPiece source = element ? element->original_tag : node->v.text.original_text;
        const bool is_written = element ? !(node->parse_flags & GUMBO_INSERTION_BY_PARSER) && source.length > 2 &&
                                              source.data[0] == '<' && isalpha((uint8_t)source.data[1])
                                        : node->type == GUMBO_NODE_COMMENT && source.length;
        if (is_written) {
            const size_t start = source.data - builder->shown;
            RESERVE(builder->markup, builder->capacity, builder->count + 1);
            builder->markup[builder->count++] =
                (Markup){{start, MIN(start + source.length, builder->text.size)}, element};
        }
        if (element && depth >= DOCUMENT_MAX_DEPTH)
            return too_deep(element->start_pos.line, err);
        if (element && !collect(builder, &element->children, depth + 1, err))
            return false;
    }
    return true;
}

static int compare_markup(const void *a, const void *b)
{
    const size_t x = ((const Markup *)a)->range.start, y = ((const Markup *)b)->range.start;
    return (x > y) - (x < y);
}

static void advance(Builder *builder, size_t end)
{
    builder->line += text_count_lines(span_range(builder->text, (ByteRange){builder->at, end}));
    builder->at = end;
}

/* Takes the text up to `end`. `extra` bytes follow the node. */
static XmlNode *take_node(Builder *builder, XmlKind kind, size_t end, size_t extra)
{
    XmlNode *node = mem_alloc(1, sizeof *node + extra);
    *node = (XmlNode){kind, 0, span_of(""), span_of(""), {builder->at, end}, {end, end}, builder->line};
    builder->node_count++;
    advance(builder, end);
    return node;
}

/* Of the start or end tag at `offset`. */
static Span tag_name(const Builder *builder, size_t offset)
{
    const char *name = builder->text.data + offset + 1;
    name += *name == '/';
    return (Span){name, strcspn(name, " \t\r\n\f/>")};
}

static size_t tag_end(const Builder *builder, size_t limit)
{
    const char *end = memchr(builder->text.data + builder->at, '>', limit - builder->at);
    return end ? (size_t)(end + 1 - builder->text.data) : limit;
}

static bool is_tag_at(const Builder *builder, size_t offset)
{
    const char *at = builder->text.data + offset;
    return *at == '<' && (isalpha((uint8_t)at[1]) || at[1] == '/' || at[1] == '!' || at[1] == '?');
}

static XmlNode *take_text(Builder *builder, size_t end)
{
    buffer_truncate(&builder->decoded, 0);
    html_decode(&builder->decoded, span_range(builder->text, (ByteRange){builder->at, end}));
    const size_t size = builder->decoded.size;
    XmlNode *node = take_node(builder, XML_TEXT, end, size);
    node->text = (Span){memcpy(node->attributes, builder->decoded.data, size), size};
    return node;
}

/* Text, or a tag that Gumbo has ignored. */
static XmlNode *take_leaf(Builder *builder, size_t limit)
{
    size_t end = builder->at;
    while (end < limit && !is_tag_at(builder, end))
        end++;
    if (end > builder->at)
        return take_text(builder, end);
    XmlNode *node = take_node(builder, XML_OTHER, tag_end(builder, limit), 0);
    node->name = tag_name(builder, node->outer.start);
    return node;
}

/* Gumbo's places are wrong after a repeated attribute, and it gives <html> the attributes of a later one. */
static bool locate_attribute(const Builder *builder, const GumboAttribute *from, ByteRange room, XmlAttribute *to)
{
    const GumboStringPiece name = from->original_name, value = from->original_value;
    if (!name.length || !value.length || value.data <= name.data)
        return false;
    const char *text = builder->text.data;
    const size_t start = name.data - builder->shown, value_start = value.data - builder->shown,
                 end = value_start + value.length;
    const size_t quoted = value.length > 1 && strchr("\"'", value.data[0]) && text[end - 1] == value.data[0];
    if (start < room.start || end >= room.end)
        return false;
    *to = (XmlAttribute){
        {text + start, name.length}, span_of(from->value), {start, end}, {value_start + quoted, end - quoted}};
    while (to->outer.start > room.start && isspace((uint8_t)text[to->outer.start - 1]))
        to->outer.start--;
    return true;
}

static XmlNode *take_start_tag(Builder *builder, const Markup *tag)
{
    const GumboVector *list = &tag->element->attributes;
    size_t extra = list->length * sizeof(XmlAttribute);
    for (unsigned i = 0; i < list->length; i++)
        extra += strlen(((const GumboAttribute *)list->data[i])->value) + 1;
    XmlNode *node = take_node(builder, XML_ELEMENT, tag->range.end, extra);
    node->name = tag_name(builder, tag->range.start);
    char *strings = (char *)(node->attributes + list->length);
    ByteRange room = {tag->range.start + 1 + node->name.size, tag->range.end};
    for (unsigned i = 0; i < list->length; i++) {
        XmlAttribute *attribute = &node->attributes[node->attribute_count];
        if (!locate_attribute(builder, list->data[i], room, attribute))
            continue;
        attribute->value.data = memcpy(strings, attribute->value.data, attribute->value.size);
        strings += attribute->value.size + 1;
        room.start = attribute->outer.end;
        node->attribute_count++;
    }
    return node;
}

static void take_end_tag(Builder *builder, XmlNode *node, size_t limit)
{
    node->inner.end = builder->at;
    if (builder->at < limit && span_starts_with(span_after(builder->text, builder->at), "</")) {
        const Span name = tag_name(builder, builder->at);
        if (name.size == node->name.size && strncasecmp(name.data, node->name.data, name.size) == 0)
            advance(builder, tag_end(builder, limit));
    }
    node->outer.end = builder->at;
}

/* Takes nodes up to `limit`. */
static bool take_children(Builder *builder, XmlNode *parent, size_t limit, int depth, Error *err)
{
    if (depth > DOCUMENT_MAX_DEPTH)
        return too_deep(builder->line, err);
    for (XmlNode **link = &parent->children; builder->at < limit; link = &(*link)->next) {
        if (builder->node_count > DOCUMENT_MAX_NODES)
            return fail(err, "past the limit: the file has more than 4 million elements");
        while (builder->next < builder->count && builder->markup[builder->next].range.start < builder->at)
            builder->next++;
        const Markup *next = builder->next < builder->count ? &builder->markup[builder->next] : NULL;
        if (!next || next->range.start > builder->at) {
            const size_t end = next ? MIN(next->range.start, limit) : limit;
            *link = html_is_listed(parent->name, RAW_ELEMENTS) ? take_text(builder, end) : take_leaf(builder, end);
        } else if (!next->element) {
            *link = take_node(builder, XML_OTHER, next->range.end, 0);
        } else {
            *link = take_start_tag(builder, next);
            const bool is_empty =
                html_is_listed((*link)->name, "svg math ") && builder->text.data[builder->at - 2] == '/';
            const size_t end = is_empty ? 0 : MIN(next->element->end_pos.offset, limit);
            if (!take_children(builder, *link, end, depth + 1, err))
                return false;
            take_end_tag(builder, *link, end < next->range.end ? 0 : limit);
        }
        (*link)->parent = parent;
    }
    return true;
}

Span html_declared_encoding(Span bytes)
{
    AUTO_FREE char *start = mem_format("%.*s", (int)MIN(bytes.size, DECLARATION_BYTES), bytes.data);
    for (const char *meta = start; (meta = strcasestr(meta, "<meta")); meta++) {
        const char *name = strcasestr(meta, "charset");
        if (!name || name > meta + strcspn(meta, ">"))
            continue;
        name += strlen("charset");
        name += strspn(name, " =\"'");
        return (Span){bytes.data + (name - start), strcspn(name, " \t\r\n\"';/>")};
    }
    return span_of("");
}

char *html_choose_encoding(Span bytes, const char *otherwise)
{
    const Span name = html_declared_encoding(bytes);
    if (html_is_listed(name, "iso-8859-1 latin1 us-ascii ascii "))
        return mem_strdup("WINDOWS-1252");
    if (html_is_listed(name, "gb2312 gbk "))
        return mem_strdup("GB18030");
    if (name.size && !html_is_listed(name, HTML_UTF8_NAMES))
        return mem_format("%.*s", SPAN_ARGS(name));
    return otherwise ? mem_strdup(otherwise) : NULL;
}

static bool is_named(const char *text, const char *name)
{
    return strncasecmp(text, name, strlen(name)) == 0 && strchr(" \t\r\n\f/>", text[strlen(name)]);
}

/* Gumbo 0.10 aborts on some misplaced SVG and MathML. Their content stays as it is anyway, so Gumbo reads a copy in
 * which they are empty elements of an unknown kind. */
static void hide_foreign(char *text, const char *name)
{
    char *content = NULL; /* of the outermost that is open */
    int depth = 0;
    for (char *at = text; (at = strchr(at, '<')); at++) {
        if (is_named(at + 1, name)) {
            at[2] = '-';
            char *end = at + 1 + strcspn(at + 1, "<>");
            if (*end == '>' && end[-1] != '/' && depth++ == 0)
                content = end + 1;
        } else if (at[1] == '/' && is_named(at + 2, name)) {
            at[3] = '-';
            if (depth && --depth == 0)
                memset(content, ' ', at - content);
        } else if (at[1] == '/' && is_named(at + 2, "script")) {
            depth = 0; /* it was in a string */
        }
    }
}

bool html_read(Xml *html, Span bytes, const char *encoding, Error *err)
{
    *html = (Xml){0};
    if (!html_load(err) || !text_file_decode(&html->file, bytes, encoding, err))
        return false;
    AUTO_FREE char *shown = mem_strdup(html->file.text.data);
    hide_foreign(shown, "svg");
    hide_foreign(shown, "math");
    Builder builder = {html->file.text, shown, .line = 1};
    AUTO(budget_free) Budget budget = {0};
    const GumboOutput *output = parse(&budget, span_of(shown), GUMBO_TAG_LAST);
    if (!output)
        return fail(err, "past the limit: it has too many elements, or they are nested too deep");
    html->root = take_node(&builder, XML_ELEMENT, 0, 0);
    html->root->outer.end = html->root->inner.end = builder.text.size;
    bool ok = collect(&builder, &output->document->v.document.children, 0, err);
    if (builder.count)
        qsort(builder.markup, builder.count, sizeof *builder.markup, compare_markup);
    ok = ok && take_children(&builder, html->root, builder.text.size, 0, err);
    free(builder.markup);
    buffer_free(&builder.decoded);
    return ok;
}
