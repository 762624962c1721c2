#include "data/documents/xml.h"

#include "core/base/span.h"
#include "data/documents/document.h"
#include "data/documents/library.h"

#include <expat.h>
#include <strings.h>

/* clang-format off */
#define FUNCTIONS(F)                                                                                                   \
    F(XML_ParserCreate) F(XML_ParserFree) F(XML_Parse) F(XML_StopParser) F(XML_SetUserData) F(XML_UseForeignDTD)       \
    F(XML_SetElementHandler) F(XML_SetCharacterDataHandler) F(XML_SetSkippedEntityHandler) F(XML_SetDefaultHandler)    \
    F(XML_SetCommentHandler) F(XML_SetProcessingInstructionHandler) F(XML_GetSpecifiedAttributeCount)                  \
    F(XML_GetCurrentByteIndex) F(XML_GetCurrentByteCount) F(XML_GetCurrentLineNumber) F(XML_GetErrorCode)              \
    F(XML_ErrorString)
/* clang-format on */
DEFINE_LIBRARY(expat, SONAME_EXPAT, FUNCTIONS)

#define SPACES " \t\r\n"

enum { MAX_ATTRIBUTES = 1024 };

typedef struct Reader {
    XML_Parser parser;
    Span input;
    XmlNode *parent, **link; /* the open element, and where the next node goes */
    size_t at;               /* the end of the last markup */
    Buffer text;             /* since then */
    int64_t text_line, node_count;
    int depth;
    const char *excess; /* the limit that was passed */
} Reader;

/* The node's strings follow its attributes, in one allocation. */
static XmlNode *add_node(Reader *reader, XmlKind kind, ByteRange range, int attribute_count, size_t string_bytes)
{
    XmlNode *node = mem_alloc(1, sizeof *node + attribute_count * sizeof(XmlAttribute) + string_bytes);
    *node = (XmlNode){kind,
                      attribute_count,
                      span_of(""),
                      span_of(""),
                      range,
                      range,
                      (int64_t)expat.XML_GetCurrentLineNumber(reader->parser),
                      reader->parent};
    *reader->link = node;
    reader->link = &node->next;
    reader->node_count += 1 + attribute_count;
    if (reader->node_count > DOCUMENT_MAX_NODES)
        reader->excess = "the file has more than 4 million elements and attributes";
    if (attribute_count > MAX_ATTRIBUTES)
        reader->excess = "an element has more than 1,024 attributes";
    if (reader->depth > DOCUMENT_MAX_DEPTH)
        reader->excess = "elements are nested more than 256 deep";
    if (reader->excess)
        expat.XML_StopParser(reader->parser, XML_FALSE);
    return node;
}

/* Ends the text that precedes the current markup, and returns the range of that markup. */
static ByteRange reach_markup(Reader *reader)
{
    const size_t size = expat.XML_GetCurrentByteCount(reader->parser);
    const size_t start = size ? (size_t)expat.XML_GetCurrentByteIndex(reader->parser) : reader->at;
    if (reader->text.size) {
        XmlNode *node = add_node(reader, XML_TEXT, (ByteRange){reader->at, start}, 0, reader->text.size);
        node->text = (Span){memcpy(node->attributes, reader->text.data, reader->text.size), reader->text.size};
        node->line = reader->text_line;
        buffer_truncate(&reader->text, 0);
    }
    reader->at = start + size;
    return (ByteRange){start, reader->at};
}

/* Expat gives no offsets for attributes, but it has checked the tag, and lists them in order. */
static void locate_attribute(const char *input, size_t at, XmlAttribute *attribute)
{
    const size_t name = at + strspn(input + at, SPACES), quote = name + strcspn(input + name, "\"'");
    attribute->name = (Span){input + name, strcspn(input + name, SPACES "=")};
    attribute->inner = (ByteRange){quote + 1, strchr(input + quote + 1, input[quote]) - input};
    attribute->outer = (ByteRange){at, attribute->inner.end + 1};
}

static void on_start(void *context, const char *name, const char **attributes)
{
    Reader *reader = context;
    const ByteRange tag = reach_markup(reader);
    const int count = expat.XML_GetSpecifiedAttributeCount(reader->parser) / 2;
    size_t string_bytes = 0;
    for (int i = 0; i < count; i++)
        string_bytes += strlen(attributes[2 * i + 1]) + 1;
    reader->depth++;
    XmlNode *node = add_node(reader, XML_ELEMENT, tag, count, string_bytes);
    node->name = (Span){reader->input.data + tag.start + 1, strlen(name)};
    node->inner.start = tag.end;
    char *strings = (char *)(node->attributes + count);
    size_t at = tag.start + 1 + node->name.size;
    for (int i = 0; i < count; at = node->attributes[i++].outer.end) {
        locate_attribute(reader->input.data, at, &node->attributes[i]);
        node->attributes[i].value = (Span){strings, strlen(attributes[2 * i + 1])};
        strings = stpcpy(strings, attributes[2 * i + 1]) + 1;
    }
    reader->parent = node;
    reader->link = &node->children;
}

static void on_end(void *context, const char *name)
{
    (void)name;
    Reader *reader = context;
    const ByteRange tag = reach_markup(reader);
    XmlNode *node = reader->parent;
    node->inner.end = tag.start;
    node->outer.end = tag.end;
    reader->parent = node->parent;
    reader->link = &node->next;
    reader->depth--;
}

static void on_text(void *context, const char *text, int size)
{
    Reader *reader = context;
    if (!reader->text.size)
        reader->text_line = (int64_t)expat.XML_GetCurrentLineNumber(reader->parser);
    buffer_append(&reader->text, (Span){text, size});
}

static void add_leaf(Reader *reader, XmlKind kind)
{
    if (reader->parent)
        add_node(reader, kind, reach_markup(reader), 0, 0);
}

static void on_entity(void *context, const char *name, int is_parameter)
{
    (void)name, (void)is_parameter;
    add_leaf(context, XML_ENTITY);
}

static void on_comment(void *context, const char *text)
{
    (void)text;
    add_leaf(context, XML_OTHER);
}

static void on_instruction(void *context, const char *target, const char *text)
{
    (void)target;
    on_comment(context, text);
}

/* Having this handler stops Expat from expanding the entities that the file declares. External ones come here. */
static void on_anything_else(void *context, const char *text, int size)
{
    if (size && text[0] == '&')
        add_leaf(context, XML_ENTITY);
}

char *xml_declared_encoding(Span bytes)
{
    Span rest = span_cut(&bytes, "?>");
    if (!span_starts_with(rest, "<?xml"))
        return NULL;
    span_cut(&rest, "encoding");
    AUTO_FREE char *tail = mem_format("%.*s", SPAN_ARGS(rest));
    const char *name = tail + strspn(tail, SPACES "=\"'");
    return *name && strncasecmp(name, "utf", 3) != 0 ? mem_format("%.*s", (int)strcspn(name, "\"'"), name) : NULL;
}

bool xml_read(Xml *xml, Span bytes, Error *err)
{
    *xml = (Xml){0};
    AUTO_FREE char *encoding = xml_declared_encoding(bytes);
    if (!expat_load(err) || !text_file_decode(&xml->file, bytes, encoding, err))
        return false;
    XML_Parser parser = expat.XML_ParserCreate("UTF-8");
    if (!parser)
        return fail(err, "there is no memory for an XML parser");
    Reader reader = {parser, xml->file.text, .link = &xml->root};
    expat.XML_SetUserData(parser, &reader);
    expat.XML_UseForeignDTD(parser, XML_TRUE); /* none is read, but an undeclared entity is then no error */
    expat.XML_SetElementHandler(parser, on_start, on_end);
    expat.XML_SetCharacterDataHandler(parser, on_text);
    expat.XML_SetSkippedEntityHandler(parser, on_entity);
    expat.XML_SetCommentHandler(parser, on_comment);
    expat.XML_SetProcessingInstructionHandler(parser, on_instruction);
    expat.XML_SetDefaultHandler(parser, on_anything_else);
    const bool ok = expat.XML_Parse(parser, reader.input.data, (int)reader.input.size, XML_TRUE) == XML_STATUS_OK;
    if (!ok)
        error_set(err, ERROR_FAILED, "line %lu: %s%s", (unsigned long)expat.XML_GetCurrentLineNumber(parser),
                  reader.excess ? "past the limit: " : "the XML is damaged: ",
                  reader.excess ? reader.excess : expat.XML_ErrorString(expat.XML_GetErrorCode(parser)));
    expat.XML_ParserFree(parser);
    buffer_free(&reader.text);
    return ok;
}

static void free_nodes(XmlNode *node)
{
    for (XmlNode *next; node; node = next) {
        next = node->next;
        free_nodes(node->children);
        free(node);
    }
}

void xml_free(Xml *xml)
{
    free_nodes(xml->root);
    text_file_free(&xml->file);
    xml->root = NULL;
}

Span xml_local_name(Span name)
{
    const char *colon = memchr(name.data, ':', name.size);
    return colon ? span_after(name, colon + 1 - name.data) : name;
}

bool xml_is(const XmlNode *node, const char *local_name)
{
    return node && span_equal(xml_local_name(node->name), span_of(local_name));
}

const XmlNode *xml_child(const XmlNode *node, const char *local_name)
{
    const XmlNode *child = node ? node->children : NULL;
    while (child && !xml_is(child, local_name))
        child = child->next;
    return child;
}

const XmlAttribute *xml_attribute(const XmlNode *node, const char *name)
{
    Span wanted = span_of(name);
    const bool any_prefix = span_drop_prefix(&wanted, "*:");
    for (int i = 0; node && i < node->attribute_count; i++)
        if (span_equal(any_prefix ? xml_local_name(node->attributes[i].name) : node->attributes[i].name, wanted))
            return &node->attributes[i];
    return NULL;
}

Span xml_value(const XmlNode *node, const char *name)
{
    const XmlAttribute *attribute = xml_attribute(node, name);
    return attribute ? attribute->value : span_of("");
}

Span xml_namespace(const XmlNode *node)
{
    const size_t skipped = node->name.size - xml_local_name(node->name).size;
    AUTO_FREE char *name = skipped ? mem_format("xmlns:%.*s", (int)skipped - 1, node->name.data) : mem_strdup("xmlns");
    while (node && !xml_attribute(node, name))
        node = node->parent;
    return xml_value(node, name);
}

const XmlNode *xml_walk(const XmlNode *node, const XmlNode *within)
{
    if (node->children)
        return node->children;
    while (node != within && !node->next)
        node = node->parent;
    return node == within ? NULL : node->next;
}

static void escape(Buffer *output, Span text, const char *special)
{
    for (const char *at = text.data; at < text.data + text.size; at++) {
        if (!*at || !strchr(special, *at))
            buffer_append_byte(output, *at);
        else if (*at == '\'')
            buffer_append(output, span_of("&#39;"));
        else
            buffer_printf(output, "&%s;", *at == '&' ? "amp" : *at == '<' ? "lt" : *at == '>' ? "gt" : "quot");
    }
}

void xml_escape(Buffer *output, Span text)
{
    escape(output, text, "&<>");
}

void xml_escape_attribute(Buffer *output, Span text)
{
    escape(output, text, "&<>\"'");
}
