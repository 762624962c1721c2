#include "data/documents/docx.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/documents/archive.h"
#include "data/documents/paragraph.h"
#include "data/documents/xml.h"
#include "data/text/languages.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <strings.h>

#define NAMESPACES                                                                                                     \
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main http://purl.oclc.org/ooxml/wordprocessingml/main "
/* Elements of a paragraph that hold runs. */
#define CONTAINERS "hyperlink ins moveTo smartTag customXml sdt fldSimple dir bdo "
/* What Word works out again, and what would hide a word from the model. */
#define DROPPED "proofErr lastRenderedPageBreak softHyphen "
/* Properties of a run that make no difference to the eye. */
#define INVISIBLE "lang noProof webHidden "
/* Those of pandoc, LibreOffice and Word. */
#define CODE_STYLES                                                                                                    \
    "VerbatimChar SourceCode PreformattedText SourceText Teletype HTMLCode HTMLPreformatted HTMLKeyboard "             \
    "HTMLTypewriter MacroText "
/* Styles that are known not to number their paragraphs. */
#define BODY_STYLES "Normal NormalWeb BodyText FirstParagraph Standard TextBody "
/* The schema fixes the order of properties. These come after w:rtl or w:lang in a run's, and w:bidi in a paragraph's.
 */
#define AFTER_LANG "eastAsianLayout specVanish oMath rPrChange "
#define AFTER_RTL "cs em lang " AFTER_LANG
#define AFTER_BIDI                                                                                                     \
    "adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc textDirection "          \
    "textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange "

enum { MAX_INSTRUCTION = 32, MAX_GROWTH = 32, GROWTH_ALLOWANCE = 1 << 20 };

typedef struct Part {
    Document *document;
    Span text;
    Span prefix;                    /* of Word's namespace, with its colon */
    const char *language_attribute; /* w:lang has one for each kind of script */
    bool is_right_to_left;
    int64_t paragraph_count;
} Part;

/* A paragraph is flattened to a list of these: one for each child of a run, and for each tag of a container. */
typedef struct Atom {
    PieceKind kind;
    bool is_boundary;                       /* a sentence does not go on across it, as with a tab */
    const XmlNode *node, *run, *properties; /* the last are the run's */
    bool is_start_tag, is_end_tag;          /* of a container */
    Span text;
    size_t end;     /* the atoms before this one's `end` make one piece with it, as those of a field do */
    size_t partner; /* of a PIECE_OPEN */
    bool is_lined;  /* its style shows on spaces too, as underlining does */
    int32_t style;  /* of text: the same for all runs that look alike */
} Atom;

typedef struct Block {
    Part *part;
    Place place;
    Atom *atoms;
    size_t count, capacity;
    size_t fields[DOCUMENT_MAX_DEPTH][2]; /* that have begun: the first atom, and the first of the result */
    int field_count;
    Vocab *styles;
    size_t *lengths; /* for each style; zero between uses */
    Paragraph paragraph;
} Block;

static void copy_node(Part *part, const XmlNode *node, Buffer *output);

/* Whether it is one of Word's elements in the list. Formulas and drawings use the same local names. */
static bool is(const Part *part, const XmlNode *node, const char *names)
{
    const Span local = node ? xml_local_name(node->name) : span_of("");
    return local.size && span_equal((Span){node->name.data, node->name.size - local.size}, part->prefix) &&
           words_contain(names, local);
}

/* A run's properties are repeated for each piece that it is cut into, so a file can be made to grow without bound. */
static bool is_too_large(const Part *part, const Buffer *output)
{
    return output->size > MIN(MAX_GROWTH * part->text.size + GROWTH_ALLOWANCE, DOCUMENT_MAX_UNPACKED);
}

static bool has_value(const XmlNode *properties, const char *name, const char *values)
{
    return words_contain(values, xml_value(xml_child(properties, name), "*:val"));
}

static bool is_field_mark(const Atom *atom, const char *type)
{
    return xml_is(atom->node, "fldChar") && span_equal(xml_value(atom->node, "*:fldCharType"), span_of(type));
}

static const XmlNode *content_of(const XmlNode *container)
{
    const XmlNode *content = xml_child(container, "sdtContent");
    return content ? content : container;
}

/* A container's own properties go with its start tag. */
static const XmlNode *first_content(const Part *part, const XmlNode *container)
{
    const XmlNode *first = content_of(container)->children;
    while (first && (first->kind != XML_ELEMENT || is(part, first, "pPr smartTagPr customXmlPr fldData ")))
        first = first->next;
    return first;
}

static size_t add_atom(Block *block, Atom atom)
{
    RESERVE(block->atoms, block->capacity, block->count + 1);
    atom.end = block->count + 1;
    block->atoms[block->count] = atom;
    return block->count++;
}

static int32_t find_style(Block *block, const XmlNode *properties)
{
    AUTO(buffer_free) Buffer key = {0};
    buffer_append_byte(&key, '>');
    for (const XmlNode *node = properties ? properties->children : NULL; node; node = node->next) {
        const bool is_hint = xml_is(node, "rFonts") && node->attribute_count == 1 && xml_attribute(node, "*:hint");
        if (node->kind == XML_ELEMENT && !is_hint && !is(block->part, node, INVISIBLE))
            buffer_append(&key, span_range(block->part->text, node->outer));
    }
    const int32_t style = vocab_find(block->styles, buffer_span(&key));
    return style == NO_ID ? vocab_add(block->styles, buffer_span(&key)) : style;
}

/* Whether the field that begins with this atom has this keyword. Word may cut an instruction into runs too. */
static bool is_field(const Block *block, size_t first, const char *keyword)
{
    AUTO(buffer_free) Buffer text = {0};
    buffer_append(&text, xml_value(block->atoms[first].node, "*:instr"));
    for (size_t i = first + 1; i < block->count && text.size < MAX_INSTRUCTION; i++) {
        const XmlNode *node = block->atoms[i].node;
        if (!xml_is(node, "instrText"))
            break;
        buffer_append(&text, node->children ? node->children->text : span_of(""));
    }
    return strncasecmp(text.data + strspn(text.data, " "), keyword, strlen(keyword)) == 0;
}

/* A link's text is translated. Word writes the text of any other field again, so that is only copied. The marks of a
 * field that goes on outside their container stay boundaries. */
static void match_field(Block *block, size_t index, int outer_fields)
{
    Atom *atoms = block->atoms;
    if (is_field_mark(&atoms[index], "begin") && block->field_count < DOCUMENT_MAX_DEPTH) {
        block->fields[block->field_count][0] = index;
        block->fields[block->field_count++][1] = 0;
    } else if (is_field_mark(&atoms[index], "separate") && block->field_count > outer_fields) {
        block->fields[block->field_count - 1][1] = index + 1;
    } else if (is_field_mark(&atoms[index], "end") && block->field_count > outer_fields) {
        const size_t first = block->fields[--block->field_count][0], result = block->fields[block->field_count][1];
        const bool is_link = result && is_field(block, first, "HYPERLINK ");
        atoms[first].kind = is_link ? PIECE_OPEN : PIECE_LITERAL;
        atoms[first].end = is_link ? result : index + 1;
        atoms[first].partner = index;
        atoms[index].kind = PIECE_CLOSE;
        atoms[first].is_boundary = atoms[index].is_boundary = false;
    }
}

/* Hidden text and the number of a note that was typed by hand are no part of the sentence. */
static PieceKind kind_of_text(const XmlNode *properties, Span text)
{
    const bool is_hidden = xml_child(properties, "vanish") && !has_value(properties, "vanish", "0 false off ");
    const bool is_mark = has_value(properties, "vertAlign", "superscript ") && !letters_at(text, 0).size;
    const bool is_number = has_value(properties, "vertAlign", "superscript ") && is_digit(character_at(text, 0).code);
    if (is_hidden || (text_strip(text).size == text.size && (is_mark || is_number)))
        return PIECE_POINT;
    return has_value(properties, "rStyle", CODE_STYLES) ? PIECE_LITERAL : PIECE_TEXT;
}

static void add_run(Block *block, const XmlNode *run, int outer_fields)
{
    const Part *part = block->part;
    const XmlNode *properties = xml_child(run, "rPr");
    const int32_t style = find_style(block, properties);
    bool is_lined = false;
    for (const XmlNode *node = properties ? properties->children : NULL; node; node = node->next)
        is_lined |= is(part, node, "u strike dstrike highlight ") &&
                    !words_contain("none 0 false off", xml_value(node, "*:val"));
    for (const XmlNode *node = run->children; node; node = node->next) {
        if (node->kind != XML_ELEMENT || is(part, node, "rPr " DROPPED) || (is(part, node, "t ") && !node->children))
            continue;
        Atom atom = {PIECE_POINT,   is(part, node, "tab ptab br cr fldChar instrText "),
                     node,          run,
                     properties,    .is_lined = is_lined,
                     .style = style};
        if (is(part, node, "t ") && !node->children->next && node->children->kind == XML_TEXT)
            atom.text = node->children->text;
        else if (is(part, node, "noBreakHyphen "))
            atom.text = span_of("-");
        if (atom.text.size)
            atom.kind = kind_of_text(properties, atom.text);
        match_field(block, add_atom(block, atom), outer_fields);
    }
}

static void add_children(Block *block, const XmlNode *parent)
{
    const Part *part = block->part;
    const int outer_fields = block->field_count;
    for (const XmlNode *node = first_content(part, parent); node; node = node->next) {
        if (is(part, node, "r ")) {
            add_run(block, node, outer_fields);
        } else if (is(part, node, CONTAINERS) && first_content(part, node)) {
            const size_t first = add_atom(block, (Atom){PIECE_OPEN, .node = node, .is_start_tag = true});
            add_children(block, node);
            const size_t last = add_atom(block, (Atom){PIECE_CLOSE, .node = node, .is_end_tag = true});
            block->atoms[first].partner = last;
            if (is(part, node, "fldSimple ") && !is_field(block, first, "HYPERLINK ")) {
                block->atoms[first].kind = PIECE_LITERAL;
                block->atoms[first].end = last + 1;
            }
        } else if (xml_is(node, "oMath")) {
            add_atom(block, (Atom){PIECE_LITERAL, .node = node, .text = span_of("x")});
        } else if (node->kind == XML_ELEMENT && !is(part, node, DROPPED)) {
            add_atom(block, (Atom){PIECE_POINT, xml_is(node, "oMathPara"), node});
        }
    }
    block->field_count = outer_fields;
}

/* A line break is a boundary, as in an address, unless the sentence goes on after it in lower case. The tags of a
 * container that holds a boundary become boundaries too. */
static void mark_boundaries(Block *block)
{
    AUTO_FREE size_t *open = mem_alloc(block->count + 1, sizeof *open);
    Atom *atoms = block->atoms;
    for (size_t i = 0, depth = 0; i < block->count; i = atoms[i].end) {
        if (xml_is(atoms[i].node, "br") && !atoms[i].node->attribute_count && i + 1 < block->count)
            atoms[i].is_boundary = !atoms[i + 1].text.size || !is_lowercase(visible_at(atoms[i + 1].text, 0).code);
        if (atoms[i].is_boundary)
            for (; depth; depth--)
                atoms[open[depth - 1]].is_boundary = atoms[atoms[open[depth - 1]].partner].is_boundary = true;
        else if (atoms[i].kind == PIECE_OPEN)
            open[depth++] = i;
        else if (atoms[i].kind == PIECE_CLOSE && depth)
            depth--;
    }
}

static size_t next_sibling(const Block *block, size_t index)
{
    const Atom *atom = &block->atoms[index];
    return atom->kind == PIECE_OPEN ? atom->partner + 1 : atom->end;
}

/* An atom with the style that most of the text has, outside the containers; or the first atom, if no text is. The
 * spaces between stretches get this style, so a lined one comes last. */
static size_t find_usual(Block *block, size_t first, size_t end)
{
    const Atom *atoms = block->atoms;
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
    const Atom *atom = &block->atoms[index];
    AUTO(buffer_free) Buffer text = {0};
    for (size_t i = index; i < atom->end && text.size < MAX_LITERAL && atom->kind == PIECE_LITERAL; i++)
        if (block->atoms[i].text.size)
            buffer_append(&text, text_shorten(block->atoms[i].text, MAX_LITERAL));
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
    const Atom *atoms = block->atoms;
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
    for (; node && !is(part, node, followers); node = node->next)
        if (node->kind == XML_ELEMENT && !is(part, node, omitted))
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
    const bool sets_language = is(part, node, "lang ") && document->language[0] && !document->options.bilingual;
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
    const bool is_of_field = is(part, atom->node, "fldChar instrText fldSimple ");
    return is_of_field
               ? with_fields
               : is(part, atom->node, "t noBreakHyphen tab ptab cr sym hyperlink ") || xml_is(atom->node, "oMath") ||
                     (is(part, atom->node, "br ") && !atom->node->attribute_count);
}

/* Writes an atom as it was, with those that make one piece with it. */
static void write_markup(Block *block, size_t index, Buffer *output)
{
    Part *part = block->part;
    const Atom *first = &block->atoms[index];
    /* A second SEQ field would count each figure twice. */
    const bool with_fields = first->kind != PIECE_POINT && !is_field(block, index, "SEQ ");
    for (const Atom *atom = first; atom < block->atoms + first->end && !is_too_large(part, output); atom++) {
        const XmlNode *node = atom->node, *properties = atom->properties;
        if (part->document->options.bilingual && !is_repeated(part, atom, with_fields))
            continue;
        if (atom->is_start_tag) {
            write_start_tag(part, node, output);
            copy_range(part, node->inner.start, first_content(part, node)->outer.start, output);
        } else if (atom->is_end_tag) {
            copy_range(part, content_of(node)->inner.end, node->outer.end, output);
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
    const Atom *usual = &block->atoms[find_usual(block, first, end)];
    return usual->kind == PIECE_TEXT ? usual : NULL;
}

static void write_pieces(Block *block, size_t first, size_t end, Buffer *output)
{
    const Atom *atoms = block->atoms;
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
    for (size_t first = 0, end; first < block->count && (output || !changed); first = end) {
        for (end = first; end < block->count && !block->atoms[end].is_boundary;)
            end = block->atoms[end].end;
        if (end == first) {
            end = block->atoms[first].end;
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
    bool is_plain = !xml_child(properties, "pStyle") || has_value(properties, "pStyle", BODY_STYLES);
    for (const XmlNode *child = properties; child; child = xml_walk(child, properties))
        is_plain &= !is(part, child, "numPr sectPr framePr pageBreakBefore pPrChange ") &&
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
    AUTO_FREE Block *block = mem_alloc(1, sizeof *block);
    *block =
        (Block){part, {"paragraph", ++part->paragraph_count}, .styles = vocab_create(), .paragraph.keep_spaces = true};
    add_children(block, node);
    mark_boundaries(block);
    block->lengths = mem_alloc(vocab_size(block->styles) + 1, sizeof(size_t));
    const bool changed = translate_atoms(block, NULL);
    if (changed && !part->document->options.bilingual) {
        write_start_tag(part, node, output);
        write_paragraph_properties(part, xml_child(node, "pPr"), output);
    } else {
        copy_content(part, node, output);
        if (changed)
            write_separator(part, node, output);
    }
    if (changed)
        translate_atoms(block, output);
    paragraph_free(&block->paragraph);
    vocab_free(block->styles);
    free(block->lengths);
    free(block->atoms);
}

/* With the paragraphs in it translated, such as those of a text box. */
static void copy_node(Part *part, const XmlNode *node, Buffer *output)
{
    if (is(part, node, "p ") && !has_value(xml_child(node, "pPr"), "pStyle", CODE_STYLES))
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
