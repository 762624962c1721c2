/* Reads HTML with Gumbo, into the same tree as XML. Gumbo says where each element begins and ends. Unlike the tree that
 * a browser builds, this one follows the text: it has no element without a tag, and nothing is moved. A tag that opens
 * or closes nothing is an XML_OTHER with that name. The root has no name, and holds the whole text. */
#pragma once

#include "data/documents/xml.h"

/* `encoding`, which may be NULL, is as for text_file_decode. Free `html` with xml_free either way. */
bool html_read(Xml *html, Span bytes, const char *encoding, Error *err);
/* The names that browsers take for UTF-8. A page in whose bytes such a name can be read is not in UTF-16. */
#define HTML_UTF8_NAMES "utf-8 utf8 utf-16 unicode "
/* What the page's <meta> says, or an empty span. */
Span html_declared_encoding(Span bytes);
/* The encoding that browsers take that to mean, or else `otherwise`. NULL is UTF-8. To be freed. */
char *html_choose_encoding(Span bytes, const char *otherwise);

/* Call this before html_decode, unless html_read has been called. */
bool html_load(Error *err);
/* Appends text without tags, with its character references decoded. */
void html_decode(Buffer *text, Span source);
/* Whether `name` is, in any case, in a list of words between spaces. */
bool html_is_listed(Span name, const char *list);
