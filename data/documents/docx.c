#include "data/documents/docx.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/documents/archive.h"
#include "data/documents/docx_atoms.h"
#include "data/text/languages.h"
#include "tokenizers/text.h"

#define NAMESPACES                                                                                                     \
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main http://purl.oclc.org/ooxml/wordprocessingml/main "
/* Styles that are known not to number their paragraphs. */
#define BODY_STYLES "Normal NormalWeb BodyText FirstParagraph Standard TextBody "
/* The schema fixes the order of properties. These come after w:rtl or w:lang in a run's, and w:bidi in a paragraph's.
 */
#define AFTER_LANG "eastAsianLayout specVanish oMath rPrChange "
#define AFTER_RTL "cs em lang " AFTER_LANG
#define AFTER_BIDI                                                                                                     \
    "adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc textDirection "          \
    "textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange "

enum { MAX_GROWTH = 32, GROWTH_ALLOWANCE = 1 << 20 };

typedef struct Part {
    Document *document;
    Span text;
    Span prefix;                    /* of Word's namespace, with its colon */
    const char *language_attribute; /* w:lang has one for each kind of script */
    bool is_right_to_left;
    int64_t paragraph_count;
} Part;

typedef struct Block {
    Part *part;
    Place place;
    Atoms atoms;
    size_t *lengths; /* for each style; zero between uses */
    Paragraph paragraph;
} Block;

static void copy_node(Part *part, const XmlNode *node, Buffer *output);

/* A run's properties are repeated for each piece that it is cut into, so a file can be made to grow without bound. */
static bool is_too_large(const Part *part, const Buffer *output)
{
    return output->size > MIN(MAX_GROWTH * part->text.size + GROWTH_ALLOWANCE, DOCUMENT_MAX_UNPACKED);
}

static size_t next_sibling(const Block *block, size_t index)
{
    const Atom *atom = &block->atoms.items[index];
    return atom->kind == PIECE_OPEN ? atom->partner + 1 : atom->end;
}

/* An atom with the style that most of the text has, outside the containers; or the first atom, if no text is. The
 * spaces between stretches get this style, so a lined one comes last. */
static size_t find_usual(Block *block, size_t first, size_t end)
{
    const Atom *atoms = block->atoms.items;
    size_t usual = first, longest = 0;
    for (size_t i = first; i < end; i = next_sibling(block, i))
        if (atoms[i].kind == PIECE_TEXT &&
            (block->lengths[atoms[i].style] += atoms[i].text.size * (atoms[i].is_lined ? 1 : DOCUMENT_MAX_PART)) >
                longest) {
            longest = block->lengths[atoms[i].style];
            usual = i;
        }
    for (size_t i = first; i < end; i = next_sibling(block, i))
        block->lengths[atoms[i].style] = 0;
    return usual;
}

static void add_leaf(Block *block, size_t index)
{
    const Atom *atom = &block->atoms.items[index];
    AUTO(buffer_free) Buffer text = {0};
    for (size_t i = index; i < atom->end && text.size < MAX_LITERAL && atom->kind == PIECE_LITERAL; i++)
        if (block->atoms.items[i].text.size)
            buffer_append(&text, text_shorten(block->atoms.items[i].text, MAX_LITERAL));
    if (xml_is(atom->node, "br") && !span_ends_with(buffer_span(&block->paragraph.text), " "))
        paragraph_add(&block->paragraph, (Piece){PIECE_TEXT, span_of(" ")});
    paragraph_add(&block->paragraph, (Piece){atom->kind, atom->kind == PIECE_TEXT ? atom->text : buffer_span(&text),
                                             .id = (int64_t)index});
}

/* A piece's id is its atom. Text in the usual style needs no tags, and a stretch in any other is one pair, whose id is
 * its first atom. Such a pair ends at every other piece, since bookmarks in different pairs could change their order.
 */
static void add_pieces(Block *block, size_t first, size_t end)
{
    const Atom *atoms = block->atoms.items;
    const size_t usual = find_usual(block, first, end);
    for (size_t i = first; i < end;) {
        const Atom *atom = &atoms[i];
        const bool is_styled = atom->kind == PIECE_TEXT && atom->style != atoms[usual].style;
        if (atom->kind == PIECE_OPEN || is_styled)
            paragraph_add(&block->paragraph, (Piece){PIECE_OPEN, .id = (int64_t)i});
        if (atom->kind == PIECE_OPEN) {
            add_pieces(block, atom->end, atom->partner);
            paragraph_add(&block->paragraph, (Piece){PIECE_CLOSE, .id = (int64_t)atom->partner});
            i = atom->partner + 1;
            continue;
        }
        do {
            add_leaf(block, i);
            i = atoms[i].end;
        } while (is_styled && i < end && atoms[i].kind == PIECE_TEXT && atoms[i].style == atom->style);
        if (is_styled)
            paragraph_add(&block->paragraph, (Piece){PIECE_CLOSE, .id = atom - atoms});
    }
}

/* Copies `node` and its later siblings, up to the first of `followers`, which it returns. */
static const XmlNode *copy_properties(const Part *part, const XmlNode *node, const char *followers, const char *omitted,
                                      Buffer *output)
{
    for (; node && !docx_is(part->prefix, node, followers); node = node->next)
        if (node->kind == XML_ELEMENT && !docx_is(part->prefix, node, omitted))
            buffer_append(output, span_range(part->text, node->outer));
    return node;
}

/* Those of a run of translated text, which gets the target's language and direction. */
static void write_run_properties(const Part *part, const XmlNode *properties, Buffer *output)
{
    const char *language = part->document->language, *omitted = language[0] ? "rtl lang " : "";
    buffer_printf(output, "<%.*srPr>", SPAN_ARGS(part->prefix));
    const XmlNode *rest = copy_properties(part, properties ? properties->children : NULL, AFTER_RTL, omitted, output);
    if (part->is_right_to_left)
        buffer_printf(output, "<%.*srtl/>", SPAN_ARGS(part->prefix));
    rest = copy_properties(part, rest, AFTER_LANG, omitted, output);
    if (language[0] && part->prefix.size)
        buffer_printf(output, "<%.*slang %.*s%s=\"%s\"/>", SPAN_ARGS(part->prefix), SPAN_ARGS(part->prefix),
                      part->language_attribute + strlen("*:"), language);
    copy_properties(part, rest, "", omitted, output);
    buffer_printf(output, "</%.*srPr>", SPAN_ARGS(part->prefix));
}

static void write_paragraph_properties(const Part *part, const XmlNode *properties, Buffer *output)
{
    const char *omitted = part->document->language[0] ? "bidi " : "";
    if (!properties && !part->is_right_to_left)
        return;
    buffer_printf(output, "<%.*spPr>", SPAN_ARGS(part->prefix));
    const XmlNode *rest = copy_properties(part, properties ? properties->children : NULL, AFTER_BIDI, omitted, output);
    if (part->is_right_to_left)
        buffer_printf(output, "<%.*sbidi/>", SPAN_ARGS(part->prefix));
    copy_properties(part, rest, "", omitted, output);
    buffer_printf(output, "</%.*spPr>", SPAN_ARGS(part->prefix));
}

static bool is_prose(const XmlNode *node, const XmlAttribute *attribute)
{
    const Span element = xml_local_name(node->name), name = xml_local_name(attribute->name), value = attribute->value;
    const bool is_file_name = !memchr(value.data, ' ', value.size) && memchr(value.data, '.', value.size);
    if (is_file_name || memchr(value.data, '\\', value.size))
        return false;
    return (words_contain("docPr cNvPr", element) && words_contain("descr title", name)) ||
           (words_contain("tblCaption tblDescription", element) && span_equal(name, span_of("val"))) ||
           (words_contain("shape hyperlink", element) && words_contain("alt tooltip", name));
}

static void write_start_tag(Part *part, const XmlNode *node, Buffer *output)
{
    const Document *document = part->document;
    const bool sets_language =
        docx_is(part->prefix, node, "lang ") && document->language[0] && !document->options.bilingual;
    Splice splice = {part->text, output, node->outer.start};
    for (const XmlAttribute *attribute = node->attributes; attribute < node->attributes + node->attribute_count;
         attribute++) {
        if (sets_language && attribute == xml_attribute(node, part->language_attribute))
            buffer_append(splice_replace(&splice, attribute->inner), span_of(document->language));
        else if (is_prose(node, attribute))
            paragraph_replace_text(part->document, attribute->value, (Place){0}, xml_escape_attribute, &splice,
                                   attribute->inner);
    }
    splice_insert(&splice, node->inner.start);
}

static void copy_range(const Part *part, size_t start, size_t end, Buffer *output)
{
    buffer_append(output, span_range(part->text, (ByteRange){start, end}));
}

/* In the style of an atom of text, which may be NULL. */
static void write_text(const Part *part, const Atom *like, Span text, Buffer *output)
{
    if (is_too_large(part, output))
        return;
    if (like)
        copy_range(part, like->run->outer.start, like->run->inner.start, output);
    else
        buffer_printf(output, "<%.*sr>", SPAN_ARGS(part->prefix));
    write_run_properties(part, like ? like->properties : NULL, output);
    buffer_printf(output, "<%.*st xml:space=\"preserve\">", SPAN_ARGS(part->prefix));
    xml_escape(output, text);
    buffer_printf(output, "</%.*st></%.*sr>", SPAN_ARGS(part->prefix), SPAN_ARGS(part->prefix));
}

/* With -bilingual, the source has the pictures, notes, bookmarks and all else that has an id or must occur once. */
static bool is_repeated(const Part *part, const Atom *atom, bool with_fields)
{
    const bool is_of_field = docx_is(part->prefix, atom->node, "fldChar instrText fldSimple ");
    return is_of_field ? with_fields
                       : docx_is(part->prefix, atom->node, "t noBreakHyphen tab ptab cr sym hyperlink ") ||
                             xml_is(atom->node, "oMath") ||
                             (docx_is(part->prefix, atom->node, "br ") && !atom->node->attribute_count);
}

/* Writes an atom as it was, with those that make one piece with it. */
static void write_markup(Block *block, size_t index, Buffer *output)
{
    Part *part = block->part;
    const Atom *first = &block->atoms.items[index];
    /* A second SEQ field would count each figure twice. */
    const bool with_fields = first->kind != PIECE_POINT && !docx_is_field(&block->atoms, index, "SEQ ");
    for (const Atom *atom = first; atom < block->atoms.items + first->end && !is_too_large(part, output); atom++) {
        const XmlNode *node = atom->node, *properties = atom->properties;
        if (part->document->options.bilingual && !is_repeated(part, atom, with_fields))
            continue;
        if (atom->is_start_tag) {
            write_start_tag(part, node, output);
            copy_range(part, node->inner.start, docx_first_content(part->prefix, node)->outer.start, output);
        } else if (atom->is_end_tag) {
            copy_range(part, docx_content_of(node)->inner.end, node->outer.end, output);
        } else if (atom->run) {
            copy_range(part, atom->run->outer.start, atom->run->inner.start, output);
            if (properties)
                copy_node(part, properties, output);
            copy_node(part, node, output);
            copy_range(part, atom->run->inner.end, atom->run->outer.end, output);
        } else {
            copy_node(part, node, output);
        }
    }
}

/* NULL if all the text is in containers. */
static const Atom *usual_text(Block *block, size_t first, size_t end)
{
    const Atom *usual = &block->atoms.items[find_usual(block, first, end)];
    return usual->kind == PIECE_TEXT ? usual : NULL;
}

static void write_pieces(Block *block, size_t first, size_t end, Buffer *output)
{
    const Atom *atoms = block->atoms.items;
    const Atom *styles[DOCUMENT_MAX_DEPTH + 1] = {usual_text(block, first, end)}; /* for text at each depth */
    int depth = 0;
    for (const Piece *piece = block->paragraph.pieces; piece < block->paragraph.pieces + block->paragraph.count;
         piece++) {
        const Atom *atom = &atoms[piece->id];
        if (piece->kind == PIECE_TEXT)
            write_text(block->part, styles[depth], piece->text, output);
        else if (atom->kind != PIECE_TEXT)
            write_markup(block, piece->id, output);
        if (piece->kind == PIECE_OPEN)
            styles[++depth] = atom->kind == PIECE_TEXT ? atom : usual_text(block, atom->end, atom->partner);
        depth -= piece->kind == PIECE_CLOSE;
    }
}

/* Translates each stretch between boundaries. Without `output`, only finds out whether any of them changes. */
static bool translate_atoms(Block *block, Buffer *output)
{
    bool changed = false;
    for (size_t first = 0, end; first < block->atoms.count && (output || !changed); first = end) {
        for (end = first; end < block->atoms.count && !block->atoms.items[end].is_boundary;)
            end = block->atoms.items[end].end;
        if (end == first) {
            end = block->atoms.items[first].end;
            if (output)
                write_markup(block, first, output);
            continue;
        }
        paragraph_clear(&block->paragraph);
        add_pieces(block, first, end);
        changed |= paragraph_translate(&block->paragraph, block->part->document, block->place);
        if (output)
            write_pieces(block, first, end, output);
    }
    return changed;
}

static void copy_content(Part *part, const XmlNode *node, Buffer *output)
{
    write_start_tag(part, node, output);
    Splice splice = {part->text, output, node->inner.start};
    for (const XmlNode *child = node->children; child; child = child->next)
        if (child->kind == XML_ELEMENT)
            copy_node(part, child, splice_replace(&splice, child->outer));
    splice_insert(&splice, node->inner.end);
}

/* The translation gets a paragraph of its own, unless that might get a number, a page or a revision of its own too. */
static void write_separator(const Part *part, const XmlNode *node, Buffer *output)
{
    const XmlNode *properties = xml_child(node, "pPr"), *mark = xml_child(properties, "rPr");
    bool is_plain = !xml_child(properties, "pStyle") || docx_has_value(properties, "pStyle", BODY_STYLES);
    for (const XmlNode *child = properties; child; child = xml_walk(child, properties))
        is_plain &= !docx_is(part->prefix, child, "numPr sectPr framePr pageBreakBefore pPrChange ") &&
                    !(child->parent == mark && xml_attribute(child, "*:id"));
    if (!is_plain) {
        buffer_printf(output, "<%.*sr><%.*sbr/></%.*sr>", SPAN_ARGS(part->prefix), SPAN_ARGS(part->prefix),
                      SPAN_ARGS(part->prefix));
        return;
    }
    buffer_printf(output, "</%.*s><%.*s", SPAN_ARGS(node->name), SPAN_ARGS(node->name));
    for (int i = 0; i < node->attribute_count; i++)
        if (span_starts_with(node->attributes[i].name, "xmlns"))
            copy_range(part, node->attributes[i].outer.start, node->attributes[i].outer.end, output);
    buffer_append_byte(output, '>');
    write_paragraph_properties(part, properties, output);
}

static void write_paragraph(Part *part, const XmlNode *node, Buffer *output)
{
    Block block = {part,
                   {"paragraph", ++part->paragraph_count},
                   docx_read_atoms(part->text, part->prefix, node),
                   .paragraph.keep_spaces = true};
    block.lengths = mem_alloc(block.atoms.style_count + 1, sizeof(size_t));
    const bool changed = translate_atoms(&block, NULL);
    if (changed && !part->document->options.bilingual) {
        write_start_tag(part, node, output);
        write_paragraph_properties(part, xml_child(node, "pPr"), output);
    } else {
        copy_content(part, node, output);
        if (changed)
            write_separator(part, node, output);
    }
    if (changed)
        translate_atoms(&block, output);
    paragraph_free(&block.paragraph);
    free(block.lengths);
    free(block.atoms.items);
}

/* With the paragraphs in it translated, such as those of a text box. */
static void copy_node(Part *part, const XmlNode *node, Buffer *output)
{
    if (docx_is(part->prefix, node, "p ") && !docx_has_value(xml_child(node, "pPr"), "pStyle", DOCX_CODE_STYLES))
        write_paragraph(part, node, output);
    else
        copy_content(part, node, output);
    copy_range(part, node->inner.end, node->outer.end, output);
}

static bool rewrite_part(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO(xml_free) Xml xml = {0};
    if (!xml_read(&xml, input, err))
        return false;
    const XmlNode *root = xml.root;
    const Span language = span_of(document->language);
    const char *code = language_code(language);
    Part part = {document,
                 xml.file.text,
                 {root->name.data, root->name.size - xml_local_name(root->name).size},
                 "*:val",
                 language_is_right_to_left(language)};
    if (part.is_right_to_left || (code && words_contain("ja ko zh", span_of(code))))
        part.language_attribute = part.is_right_to_left ? "*:bidi" : "*:eastAsia";
    AUTO(buffer_free) Buffer text = {0};
    Splice splice = {part.text, &text};
    if (xml_is(root, "coreProperties")) {
        for (const XmlNode *node = root->children; node; node = node->next) {
            const XmlNode *value = node->children && !node->children->next ? node->children : NULL;
            if (value && words_contain("title subject description", xml_local_name(node->name)))
                paragraph_replace_text(document, value->text, (Place){0}, xml_escape_attribute, &splice, value->outer);
            else if (value && xml_is(node, "language") && language.size)
                buffer_append(splice_replace(&splice, value->outer), language);
        }
    } else if (words_contain(NAMESPACES, xml_namespace(root))) {
        copy_node(&part, root, splice_replace(&splice, root->outer));
    } else {
        return fail(err, "is not a part of a Word document");
    }
    if (is_too_large(&part, &text))
        return fail(err, "past the limit: its translation is over %d times as large, or over %d MB", MAX_GROWTH,
                    DOCUMENT_MAX_UNPACKED >> 20);
    splice_finish(&splice);
    text_file_encode(&xml.file, buffer_span(&text), true, output);
    return true;
}

/* Rewrites the parts that `source` has relationships to, and for the main one, its own. "" is the whole package. */
static bool follow_relationships(Archive *archive, const char *source, Document *document, Error *err)
{
    const char *slash = strrchr(source, '/'), *name = slash ? slash + 1 : source;
    AUTO_FREE char *path = mem_format("%.*s_rels/%s.rels", (int)(name - source), source, name);
    AUTO(buffer_free) Buffer bytes = {0};
    AUTO(xml_free) Xml xml = {0};
    bool has_main = source[0];
    if (archive_has(archive, path)) {
        if (!archive_read(archive, path, &bytes, err))
            return false;
        if (!xml_read(&xml, buffer_span(&bytes), err))
            return fail_within(err, "%s", path);
    }
    for (const XmlNode *node = xml.root ? xml.root->children : NULL; node; node = node->next) {
        Span rest = xml_value(node, "Type"), type = rest;
        while (rest.size)
            type = span_cut(&rest, "/");
        const bool is_main = !has_main && span_equal(type, span_of("officeDocument"));
        if (!is_main && !words_contain("header footer footnotes endnotes comments styles core-properties", type))
            continue;
        AUTO_FREE char *target = archive_resolve(source, xml_value(node, "Target"));
        if ((is_main || archive_has(archive, target)) && !archive_rewrite(archive, target, rewrite_part, document, err))
            return false;
        if (is_main && target[0] && !follow_relationships(archive, target, document, err))
            return false;
        has_main |= is_main;
    }
    return has_main || fail(err, "is a zip archive, but not a Word document");
}

static bool rewrite(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO_PTR(archive_free) Archive *archive = archive_open(input, err);
    return archive && follow_relationships(archive, "", document, err) && archive_write(archive, document, output, err);
}

const DocumentFormat docx_format = {
    "docx",  "docx docm dotx",   "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    rewrite, .is_archive = true, .states_language = true};
