/* Reads XML with Expat into a tree that knows where each node lies in the text. No DTD or external entity is ever
 * loaded, and no entity in text is expanded but XML's own five. */
#pragma once

#include "data/documents/splice.h"
#include "data/documents/text_file.h"

typedef enum XmlKind {
    XML_ELEMENT,
    XML_TEXT,   /* with its character references and CDATA sections */
    XML_ENTITY, /* a reference such as &nbsp; */
    XML_OTHER,  /* a comment or a processing instruction */
} XmlKind;

typedef struct XmlAttribute {
    Span name, value;       /* the name has its prefix, and the value is decoded */
    ByteRange outer, inner; /* with the space before its name; between the quotes */
} XmlAttribute;

typedef struct XmlNode {
    XmlKind kind;
    int attribute_count;
    Span name; /* of an element, with its prefix */
    Span text; /* of XML_TEXT, decoded */
    /* With and without an element's tags. For <a/>, `inner` is empty and at the end of `outer`. */
    ByteRange outer, inner;
    int64_t line;
    struct XmlNode *parent, *children, *next;
    XmlAttribute attributes[];
} XmlNode;

typedef struct Xml {
    TextFile file; /* ranges are offsets into its text. Write the result through text_file_encode, with references. */
    XmlNode *root;
} Xml;

/* The encoding is the one that the bytes declare. Free `xml` either way. */
bool xml_read(Xml *xml, Span bytes, Error *err);
void xml_free(Xml *xml);
/* NULL unless the declaration is in ASCII and names a legacy encoding. To be freed. */
char *xml_declared_encoding(Span bytes);

/* Without its prefix. */
Span xml_local_name(Span name);
/* Whether it is an element with this local name. `node` may be NULL, here and in the next three. */
bool xml_is(const XmlNode *node, const char *local_name);
/* The first such child, or NULL. */
const XmlNode *xml_child(const XmlNode *node, const char *local_name);
/* By its whole name, such as "xml:lang", or by "*:" and its local name. NULL if there is none. */
const XmlAttribute *xml_attribute(const XmlNode *node, const char *name);
/* Its value, or an empty span. */
Span xml_value(const XmlNode *node, const char *name);
/* The URI of an element's namespace, or an empty span. */
Span xml_namespace(const XmlNode *node);
/* The next node in the order of the text, among the descendants of `within`, or NULL. */
const XmlNode *xml_walk(const XmlNode *node, const XmlNode *within);

/* Append text as an element's content, and as an attribute's value in either kind of quotes. Both serve HTML too. */
void xml_escape(Buffer *output, Span text);
void xml_escape_attribute(Buffer *output, Span text);
