#include "data/documents/docx_atoms.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <strings.h>

/* Elements of a paragraph that hold runs. */
#define CONTAINERS "hyperlink ins moveTo smartTag customXml sdt fldSimple dir bdo "
/* What Word works out again, and what would hide a word from the model. */
#define DROPPED "proofErr lastRenderedPageBreak softHyphen "
/* Properties of a run that make no difference to the eye. */
#define INVISIBLE "lang noProof webHidden "

enum { MAX_INSTRUCTION = 32 };

typedef struct Reader {
    Atoms *list;
    Span text, prefix;
    Vocab *styles;
    size_t fields[DOCUMENT_MAX_DEPTH][2]; /* that have begun: the first atom, and the first of the result */
    int field_count;
} Reader;

bool docx_is(Span prefix, const XmlNode *node, const char *names)
{
    const Span local = node ? xml_local_name(node->name) : span_of("");
    return local.size && span_equal((Span){node->name.data, node->name.size - local.size}, prefix) &&
           words_contain(names, local);
}

bool docx_has_value(const XmlNode *properties, const char *name, const char *values)
{
    return words_contain(values, xml_value(xml_child(properties, name), "*:val"));
}

static bool is_field_mark(const Atom *atom, const char *type)
{
    return xml_is(atom->node, "fldChar") && span_equal(xml_value(atom->node, "*:fldCharType"), span_of(type));
}

const XmlNode *docx_content_of(const XmlNode *container)
{
    const XmlNode *content = xml_child(container, "sdtContent");
    return content ? content : container;
}

const XmlNode *docx_first_content(Span prefix, const XmlNode *container)
{
    const XmlNode *first = docx_content_of(container)->children;
    while (first && (first->kind != XML_ELEMENT || docx_is(prefix, first, "pPr smartTagPr customXmlPr fldData ")))
        first = first->next;
    return first;
}

static size_t add_atom(Atoms *list, Atom atom)
{
    RESERVE(list->items, list->capacity, list->count + 1);
    atom.end = list->count + 1;
    list->items[list->count] = atom;
    return list->count++;
}

static int32_t find_style(Reader *reader, const XmlNode *properties)
{
    AUTO(buffer_free) Buffer key = {0};
    buffer_append_byte(&key, '>');
    for (const XmlNode *node = properties ? properties->children : NULL; node; node = node->next) {
        const bool is_hint = xml_is(node, "rFonts") && node->attribute_count == 1 && xml_attribute(node, "*:hint");
        if (node->kind == XML_ELEMENT && !is_hint && !docx_is(reader->prefix, node, INVISIBLE))
            buffer_append(&key, span_range(reader->text, node->outer));
    }
    return vocab_add(reader->styles, buffer_span(&key));
}

/* Word may cut an instruction into runs too. */
bool docx_is_field(const Atoms *list, size_t first, const char *keyword)
{
    AUTO(buffer_free) Buffer text = {0};
    buffer_append(&text, xml_value(list->items[first].node, "*:instr"));
    for (size_t i = first + 1; i < list->count && text.size < MAX_INSTRUCTION; i++) {
        const XmlNode *node = list->items[i].node;
        if (!xml_is(node, "instrText"))
            break;
        buffer_append(&text, node->children ? node->children->text : span_of(""));
    }
    return strncasecmp(text.data + strspn(text.data, " "), keyword, strlen(keyword)) == 0;
}

/* A link's text is translated. Word writes the text of any other field again, so that is only copied. The marks of a
 * field that goes on outside their container stay boundaries. */
static void match_field(Reader *reader, size_t index, int outer_fields)
{
    Atom *atoms = reader->list->items;
    if (is_field_mark(&atoms[index], "begin") && reader->field_count < DOCUMENT_MAX_DEPTH) {
        reader->fields[reader->field_count][0] = index;
        reader->fields[reader->field_count++][1] = 0;
    } else if (is_field_mark(&atoms[index], "separate") && reader->field_count > outer_fields) {
        reader->fields[reader->field_count - 1][1] = index + 1;
    } else if (is_field_mark(&atoms[index], "end") && reader->field_count > outer_fields) {
        const size_t first = reader->fields[--reader->field_count][0], result = reader->fields[reader->field_count][1];
        const bool is_link = result && docx_is_field(reader->list, first, "HYPERLINK ");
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
    const bool is_hidden = xml_child(properties, "vanish") && !docx_has_value(properties, "vanish", "0 false off ");
    const bool is_mark = docx_has_value(properties, "vertAlign", "superscript ") && !letters_at(text, 0).size;
    const bool is_number =
        docx_has_value(properties, "vertAlign", "superscript ") && is_digit(character_at(text, 0).code);
    if (is_hidden || (text_strip(text).size == text.size && (is_mark || is_number)))
        return PIECE_POINT;
    return docx_has_value(properties, "rStyle", DOCX_CODE_STYLES) ? PIECE_LITERAL : PIECE_TEXT;
}

static void add_run(Reader *reader, const XmlNode *run, int outer_fields)
{
    const XmlNode *properties = xml_child(run, "rPr");
    const int32_t style = find_style(reader, properties);
    bool is_lined = false;
    for (const XmlNode *node = properties ? properties->children : NULL; node; node = node->next)
        is_lined |= docx_is(reader->prefix, node, "u strike dstrike highlight ") &&
                    !words_contain("none 0 false off", xml_value(node, "*:val"));
    for (const XmlNode *node = run->children; node; node = node->next) {
        if (node->kind != XML_ELEMENT || docx_is(reader->prefix, node, "rPr " DROPPED) ||
            (docx_is(reader->prefix, node, "t ") && !node->children))
            continue;
        Atom atom = {PIECE_POINT,   docx_is(reader->prefix, node, "tab ptab br cr fldChar instrText "),
                     node,          run,
                     properties,    .is_lined = is_lined,
                     .style = style};
        if (docx_is(reader->prefix, node, "t ") && !node->children->next && node->children->kind == XML_TEXT)
            atom.text = node->children->text;
        else if (docx_is(reader->prefix, node, "noBreakHyphen "))
            atom.text = span_of("-");
        if (atom.text.size)
            atom.kind = kind_of_text(properties, atom.text);
        match_field(reader, add_atom(reader->list, atom), outer_fields);
    }
}

static void add_children(Reader *reader, const XmlNode *parent)
{
    const int outer_fields = reader->field_count;
    for (const XmlNode *node = docx_first_content(reader->prefix, parent); node; node = node->next) {
        if (docx_is(reader->prefix, node, "r ")) {
            add_run(reader, node, outer_fields);
        } else if (docx_is(reader->prefix, node, CONTAINERS) && docx_first_content(reader->prefix, node)) {
            const size_t first = add_atom(reader->list, (Atom){PIECE_OPEN, .node = node, .is_start_tag = true});
            add_children(reader, node);
            const size_t last = add_atom(reader->list, (Atom){PIECE_CLOSE, .node = node, .is_end_tag = true});
            reader->list->items[first].partner = last;
            if (docx_is(reader->prefix, node, "fldSimple ") && !docx_is_field(reader->list, first, "HYPERLINK ")) {
                reader->list->items[first].kind = PIECE_LITERAL;
                reader->list->items[first].end = last + 1;
            }
        } else if (xml_is(node, "oMath")) {
            add_atom(reader->list, (Atom){PIECE_LITERAL, .node = node, .text = span_of("x")});
        } else if (node->kind == XML_ELEMENT && !docx_is(reader->prefix, node, DROPPED)) {
            add_atom(reader->list, (Atom){PIECE_POINT, xml_is(node, "oMathPara"), node});
        }
    }
    reader->field_count = outer_fields;
}

/* A line break is a boundary, as in an address, unless the sentence goes on after it in lower case. The tags of a
 * container that holds a boundary become boundaries too. */
static void mark_boundaries(Atoms *list)
{
    AUTO_FREE size_t *open = mem_alloc(list->count + 1, sizeof *open);
    Atom *atoms = list->items;
    for (size_t i = 0, depth = 0; i < list->count; i = atoms[i].end) {
        if (xml_is(atoms[i].node, "br") && !atoms[i].node->attribute_count && i + 1 < list->count)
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

Atoms docx_read_atoms(Span text, Span prefix, const XmlNode *paragraph)
{
    Atoms list = {0};
    AUTO_PTR(vocab_free) Vocab *styles = vocab_create();
    Reader reader = {&list, text, prefix, styles};
    add_children(&reader, paragraph);
    mark_boundaries(&list);
    list.style_count = vocab_size(styles);
    return list;
}
