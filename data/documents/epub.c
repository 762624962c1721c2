#include "data/documents/epub.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/documents/archive.h"
#include "data/documents/html.h"
#include "data/documents/paragraph.h"
#include "data/documents/xml.h"
#include "data/text/languages.h"

#define CONTAINER "META-INF/container.xml"
#define ENCRYPTION "META-INF/encryption.xml"
#define DUBLIN_CORE "http://purl.org/dc/elements/1.1/"

static bool has_value(const XmlNode *node, const char *attribute, const char *values)
{
    return words_contain(values, xml_value(node, attribute));
}

/* Calibre and most shops write a description as HTML, escaped once more. */
static bool translate_content(Document *document, const XmlNode *node, Splice *splice, Error *err)
{
    const XmlNode *text = node->children;
    if (!text || text->next || text->kind != XML_TEXT)
        return true;
    if (!memmem(text->text.data, text->text.size, "</", 2)) {
        paragraph_replace_text(document, text->text, (Place){"line", node->line}, xml_escape_attribute, splice,
                               text->outer);
        return true;
    }
    AUTO(buffer_free) Buffer html = {0};
    if (!html_rewrite_fragment(document, text->text, text->line, &html, err))
        return false;
    if (!span_equal(buffer_span(&html), text->text))
        xml_escape(splice_replace(splice, text->outer), buffer_span(&html));
    return true;
}

static void set_direction(const Document *document, const XmlNode *spine, Splice *splice)
{
    const XmlAttribute *direction = xml_attribute(spine, "page-progression-direction");
    const bool is_right_to_left = language_is_right_to_left(span_of(document->language));
    if (direction && !span_equal(direction->value, span_of("default")))
        buffer_append(splice_replace(splice, direction->inner), span_of(is_right_to_left ? "rtl" : "ltr"));
    else if (!direction && is_right_to_left && span_starts_with(xml_value(spine->parent, "version"), "3"))
        buffer_append(splice_insert(splice, spine->outer.start + 1 + spine->name.size),
                      span_of(" page-progression-direction=\"rtl\""));
}

/* The package file, or the NCX, which is EPUB 2's table of contents. */
static bool rewrite_metadata(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO(xml_free) Xml xml = {0};
    if (!xml_read(&xml, input, err))
        return false;
    AUTO(buffer_free) Buffer text = {0};
    Splice splice = {xml.file.text, &text};
    const Span language = span_of(document->language);
    bool has_language = false; /* the first is the book's own */
    for (const XmlNode *node = xml.root; node; node = xml_walk(node, xml.root)) {
        const bool is_label = xml_is(node, "text") && node->parent && !xml_is(node->parent, "docAuthor") &&
                              !xml_is(node->parent->parent, "pageTarget");
        const bool is_prose = is_label || xml_is(node, "title") || xml_is(node, "description");
        const XmlAttribute *own = xml_attribute(node, "xml:lang"), *title = xml_attribute(node, "title");
        if (own && language.size && (is_prose || node == xml.root || xml_is(node, "navLabel")))
            buffer_append(splice_replace(&splice, own->inner), language);
        if (node == xml.root)
            continue;
        if (is_prose) {
            if (!translate_content(document, node, &splice, err))
                return false;
        } else if (xml_is(node, "reference") && title) {
            paragraph_replace_text(document, title->value, (Place){"line", node->line}, xml_escape_attribute, &splice,
                                   title->inner);
        } else if (xml_is(node, "spine") && language.size) {
            set_direction(document, node, &splice);
        } else if (xml_is(node, "language") && language.size && !has_language && node->children &&
                   node->children->kind == XML_TEXT && span_equal(xml_namespace(node), span_of(DUBLIN_CORE))) {
            buffer_append(splice_replace(&splice, node->children->outer), language);
            has_language = true;
        }
    }
    splice_finish(&splice);
    text_file_encode(&xml.file, buffer_span(&text), true, output);
    return true;
}

static bool read_xml(Archive *archive, const char *name, Xml *xml, Error *err)
{
    AUTO(buffer_free) Buffer bytes = {0};
    return archive_read(archive, name, &bytes, err) &&
           (xml_read(xml, buffer_span(&bytes), err) || fail_within(err, "%s", name));
}

/* Fonts may be obfuscated with the book's identifier, which stays the same. */
static bool check_not_encrypted(Archive *archive, Error *err)
{
    AUTO(xml_free) Xml xml = {0};
    if (archive_has(archive, ENCRYPTION) && !read_xml(archive, ENCRYPTION, &xml, err))
        return false;
    for (const XmlNode *node = xml.root; node; node = xml_walk(node, xml.root))
        if (xml_is(node, "EncryptionMethod") &&
            !has_value(node, "Algorithm", "http://www.idpf.org/2008/embedding http://ns.adobe.com/pdf/enc#RC "))
            return fail(err, "is encrypted (DRM), so its text cannot be read; get a copy without DRM");
    return true;
}

static bool rewrite_package(Archive *archive, const char *name, Document *document, Error *err)
{
    AUTO(xml_free) Xml package = {0};
    if (!read_xml(archive, name, &package, err) || !archive_rewrite(archive, name, rewrite_metadata, document, err))
        return false;
    const XmlNode *manifest = xml_child(package.root, "manifest");
    if (!manifest)
        return fail(err, "%s: is damaged: it has no manifest", name);
    for (const XmlNode *item = manifest->children; item; item = item->next) {
        Rewrite *rewrite = has_value(item, "media-type", "application/xhtml+xml ")      ? xhtml_rewrite
                           : has_value(item, "media-type", "text/html ")                ? html_format.rewrite
                           : has_value(item, "media-type", "application/x-dtbncx+xml ") ? rewrite_metadata
                                                                                        : NULL;
        const Span link = xml_value(item, "href");
        AUTO_FREE char *member =
            rewrite && !memmem(link.data, link.size, "://", 3) ? archive_resolve(name, link) : NULL;
        if (member && !archive_rewrite(archive, member, rewrite, document, err))
            return false;
    }
    return true;
}

static bool epub_rewrite(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO_PTR(archive_free) Archive *archive = archive_open(input, err);
    AUTO(xml_free) Xml container = {0};
    if (!archive || !check_not_encrypted(archive, err) || !read_xml(archive, CONTAINER, &container, err))
        return false;
    int packages = 0;
    for (const XmlNode *node = container.root; node; node = xml_walk(node, container.root)) {
        if (!xml_is(node, "rootfile") || !has_value(node, "media-type", "application/oebps-package+xml "))
            continue;
        AUTO_FREE char *name = archive_resolve("", xml_value(node, "full-path"));
        if (!rewrite_package(archive, name, document, err))
            return false;
        packages++;
    }
    return packages ? archive_write(archive, document, output, err)
                    : fail(err, CONTAINER ": is damaged: it names no package file");
}

const DocumentFormat epub_format = {
    "epub", "epub", "application/epub+zip", epub_rewrite, .is_archive = true, .states_language = true};
