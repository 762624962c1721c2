#include "data/documents/html.h"

#include "core/base/span.h"
#include "data/documents/html_tree.h"
#include "data/documents/paragraph.h"
#include "data/text/languages.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

/* Within a sentence: elements whose text belongs to it, those that the model copies, and those that it does not see.
 * Any other element ends a paragraph. */
#define PHRASES                                                                                                        \
    "a abbr acronym b bdi bdo big cite data del dfn em font i ins label mark nobr output q rb ruby s small span "      \
    "strike strong sub sup time u "
#define LITERALS "code kbd samp tt var math "
#define POINTS "br wbr img input svg rt rp script meter progress "
/* The content of these stays as it is. */
#define KEPT LITERALS "pre listing xmp plaintext script style svg rt rp textarea iframe noembed noframes "
/* These have no room for a second language. */
#define MONOLINGUAL "head title nav option button "
/* The names of <meta> elements that hold prose. */
#define DESCRIPTIONS "description og:title og:description twitter:title twitter:description "

typedef struct Page {
    Document *document;
    Span text;
    bool is_xml;
    Span language;        /* that the page declares */
    int64_t lines_before; /* in its file, if it is a fragment */
    Paragraph paragraph;
} Page;

/* What an element inherits. */
typedef struct Context {
    bool is_kept, is_bilingual;
    bool is_copy; /* the original stands before it, and has the ids */
} Context;

static bool is(const XmlNode *node, const char *names)
{
    return html_is_listed(xml_local_name(node->name), names);
}

/* `names` is a list. */
static const XmlAttribute *attribute_of(const XmlNode *node, const char *names)
{
    for (int i = 0; i < node->attribute_count; i++)
        if (html_is_listed(node->attributes[i].name, names))
            return &node->attributes[i];
    return NULL;
}

/* Whether the attribute has one of `words` among its own. */
static bool has_word(const XmlNode *node, const char *name, const char *words)
{
    const XmlAttribute *attribute = attribute_of(node, name);
    for (Span rest = attribute ? attribute->value : span_of(""), word; text_next_word(&rest, &word);)
        if (html_is_listed(word, words))
            return true;
    return false;
}

static Span language_of(const XmlNode *node)
{
    const XmlAttribute *attribute = attribute_of(node, "lang xml:lang ");
    return attribute ? attribute->value : span_of("");
}

/* A quotation in a third language, which the model would garble. The page's own language is never that, since it is
 * often declared wrongly. */
static bool is_foreign(const Page *page, const XmlNode *node)
{
    const char *source = page->document->options.source_language;
    Span tag = language_of(node);
    if (!tag.size || !source || !language_code(span_of(source)) || is(node, "html body "))
        return false;
    Span own = page->language;
    const Span language = span_cut(&tag, "-");
    return !language_same(language, span_of(source)) && !language_same(language, span_cut(&own, "-"));
}

static bool keeps_content(const Page *page, const XmlNode *node)
{
    return is(node, KEPT) || has_word(node, "translate ", "no ") || has_word(node, "class ", "notranslate ") ||
           has_word(node, "epub:type role ", "pagebreak page-list doc-pagebreak doc-pagelist ") ||
           is_foreign(page, node);
}

static Context context_in(const Page *page, const XmlNode *node, Context outer)
{
    const bool is_wanted = has_word(node, "translate ", "yes ") && !is(node, "script style ");
    outer.is_kept = !is_wanted && (outer.is_kept || keeps_content(page, node));
    outer.is_bilingual &= !is(node, MONOLINGUAL);
    return outer;
}

static bool is_prose(const XmlNode *node, Span name)
{
    if (html_is_listed(name, "content "))
        return is(node, "meta ") && has_word(node, "name property ", DESCRIPTIONS);
    if (html_is_listed(name, "value "))
        return is(node, "input ") && has_word(node, "type ", "submit reset button ");
    return html_is_listed(name, "alt title placeholder label summary aria-label aria-description ") &&
           !is(node, "link style ");
}

static bool translate_attribute(const Page *page, const XmlNode *node, const XmlAttribute *attribute, Buffer *value)
{
    if (page->is_xml) /* Expat leaves out an entity that it does not know */
        html_decode(value, span_range(page->text, attribute->inner));
    AUTO(paragraph_free) Paragraph paragraph = {0};
    paragraph_add(&paragraph, (Piece){PIECE_TEXT, page->is_xml ? buffer_span(value) : attribute->value});
    buffer_truncate(value, 0);
    const bool changed =
        paragraph_translate(&paragraph, page->document, (Place){"line", page->lines_before + node->line});
    paragraph_write(&paragraph, xml_escape_attribute, value);
    return changed;
}

static const char *direction_of(const char *language)
{
    return language_is_right_to_left(span_of(language)) ? "rtl" : "ltr";
}

/* Gives the escaped value of an attribute that changes. */
static bool change_attribute(const Page *page, const XmlNode *node, const XmlAttribute *attribute, Buffer *value)
{
    const char *target = page->document->language;
    if (is_prose(node, attribute->name))
        return translate_attribute(page, node, attribute, value);
    if (html_is_listed(attribute->name, "lang xml:lang "))
        buffer_append(value, span_of(target));
    else if (html_is_listed(attribute->name, "dir ") && html_is_listed(attribute->value, "ltr rtl ") && target[0] &&
             !is(node, PHRASES))
        buffer_append(value, span_of(direction_of(target)));
    return value->size && !span_equal(buffer_span(value), attribute->value);
}

static void write_language(const Page *page, const char *language, Buffer *output)
{
    buffer_printf(output, " %slang=\"%s\"", page->is_xml ? "xml:" : "", language);
}

static void write_start_tag(const Page *page, const XmlNode *node, Context context, Buffer *output)
{
    Splice splice = {page->text, output, node->outer.start};
    const char *target = page->document->language;
    if (is(node, "html ") && target[0] && !context.is_kept) {
        splice_insert(&splice, node->outer.start + 1 + node->name.size);
        if (!attribute_of(node, "lang xml:lang "))
            write_language(page, target, output);
        if (!attribute_of(node, "dir ") && language_is_right_to_left(span_of(target)))
            buffer_append(output, span_of(" dir=\"rtl\""));
    }
    for (const XmlAttribute *attribute = node->attributes; attribute < node->attributes + node->attribute_count;
         attribute++) {
        AUTO(buffer_free) Buffer value = {0};
        const char *quote = attribute->inner.end == attribute->outer.end ? "\"" : "";
        if (context.is_copy && html_is_listed(attribute->name, "id xml:id name "))
            splice_replace(&splice, attribute->outer);
        else if (!context.is_kept && change_attribute(page, node, attribute, &value))
            buffer_printf(splice_replace(&splice, attribute->inner), "%s%s%s", quote, value.data, quote);
    }
    splice_insert(&splice, node->inner.start);
}

static Span end_tag(const Page *page, const XmlNode *node)
{
    return span_range(page->text, (ByteRange){node->inner.end, node->outer.end});
}

/* With its attributes translated, and its text as it is. */
static void copy_node(const Page *page, const XmlNode *node, Context context, Buffer *output)
{
    if (node->kind != XML_ELEMENT) {
        buffer_append(output, span_range(page->text, node->outer));
        return;
    }
    context = context_in(page, node, context);
    write_start_tag(page, node, context, output);
    Splice splice = {page->text, output, node->inner.start};
    for (const XmlNode *child = node->children; child; child = child->next)
        copy_node(page, child, context, splice_replace(&splice, child->outer));
    splice_insert(&splice, node->outer.end);
}

/* The beginning of the text in a node. */
static void append_start(const XmlNode *within, Buffer *text)
{
    for (const XmlNode *node = within; node && text->size < MAX_LITERAL; node = xml_walk(node, within))
        buffer_append(text, text_shorten(node->text, MAX_LITERAL));
}

/* The number of a note, a page or a line of verse, or the arrow back from a note, which is no part of the sentence
 * before it. */
static bool is_mark(const XmlNode *node, Span text, Span before)
{
    if (has_word(node, "epub:type role ", "noteref pagebreak doc-noteref doc-pagebreak ") ||
        span_starts_with(text, "↩"))
        return true;
    if (strspn(text.data, "0123456789*†‡§[](), ") < text.size || !strpbrk(text.data, "0123456789*†‡§"))
        return false;
    const char *end = before.data + before.size;
    const bool is_attached = before.size > 1 && end[-1] != ' ' && !strchr("($#", end[-1]);
    return is(node, "sup ") ||
           (is_attached &&
            (is(node, "a ") || (is(node, "span ") && !isdigit((uint8_t)end[-1]) && !isdigit((uint8_t)end[-2]))));
}

/* Soft hyphens would hide words from the model. */
static void add_text(Page *page, Span text)
{
    while (text.size)
        paragraph_add(&page->paragraph, (Piece){PIECE_TEXT, span_cut(&text, "\u00ad")});
}

static void add_entity(Page *page, const XmlNode *node)
{
    const Span source = span_range(page->text, node->outer);
    AUTO(buffer_free) Buffer text = {0};
    html_decode(&text, source);
    if (source.size > 2 && text.size > 1 && span_ends_with(buffer_span(&text), ";")) /* the file's own */
        paragraph_add(&page->paragraph, (Piece){PIECE_LITERAL, {source.data + 1, source.size - 2}, source});
    else
        add_text(page, buffer_span(&text));
}

static void add_node(Page *page, const XmlNode *node, Context outer);

static void add_element(Page *page, const XmlNode *node, Context outer)
{
    Paragraph *paragraph = &page->paragraph;
    const Context context = context_in(page, node, outer);
    AUTO(buffer_free) Buffer markup = {0}, text = {0};
    append_start(node, &text);
    const bool is_point =
        is(node, POINTS) || !node->children || is_mark(node, buffer_span(&text), buffer_span(&paragraph->text));
    if (!is_point && !context.is_kept) {
        write_start_tag(page, node, context, &markup);
        paragraph_add(paragraph, (Piece){PIECE_OPEN, .markup = buffer_span(&markup)});
        for (const XmlNode *child = node->children; child; child = child->next)
            add_node(page, child, context);
        paragraph_add(paragraph, (Piece){PIECE_CLOSE, .markup = end_tag(page, node)});
        return;
    }
    if (!is_point || !context.is_copy || is(node, "br ")) /* a picture or a note's mark is not wanted twice */
        copy_node(page, node, outer, &markup);
    /* The model reads one space where there is one on either side. */
    if (is_point && markup.size && span_ends_with(buffer_span(&paragraph->text), " ") && node->next &&
        node->next->text.size && isspace((uint8_t)node->next->text.data[0]))
        buffer_append_byte(&markup, ' ');
    paragraph_add(paragraph, (Piece){is_point ? PIECE_POINT : PIECE_LITERAL, buffer_span(&text), buffer_span(&markup)});
    if (is(node, "br "))
        add_text(page, span_of(" "));
}

static void add_node(Page *page, const XmlNode *node, Context outer)
{
    if (node->kind == XML_ELEMENT)
        add_element(page, node, outer);
    else if (node->kind == XML_TEXT)
        add_text(page, node->text);
    else if (node->kind == XML_ENTITY)
        add_entity(page, node);
    else
        paragraph_add(&page->paragraph, (Piece){PIECE_POINT, .markup = span_range(page->text, node->outer)});
}

static bool is_inline(const XmlNode *node)
{
    if (!node->name.size || is(node, POINTS "math "))
        return true;
    if (!is(node, PHRASES LITERALS) || has_word(node, "translate ", "yes "))
        return false;
    for (const XmlNode *child = node->children; child; child = child->next)
        if (!is_inline(child))
            return false;
    return true;
}

/* A line break ends a paragraph, as in an address, unless the sentence goes on after it in lower case. */
static bool continues_paragraph(const XmlNode *node)
{
    if (!is(node, "br "))
        return is_inline(node);
    AUTO(buffer_free) Buffer text = {0};
    for (node = node->next; node && !is(node, "br ") && !text_strip(buffer_span(&text)).size; node = node->next) {
        buffer_truncate(&text, 0);
        append_start(node, &text);
    }
    Span rest = text_strip(buffer_span(&text));
    return rest.size && is_lowercase(text_next_character(&rest));
}

/* The source, in its own language, and what separates it from the translation. */
static void write_original(const Page *page, const XmlNode *first, const XmlNode *last, Span source, Buffer *output)
{
    const char *given = page->document->options.source_language, *target = page->document->language;
    char language[sizeof page->document->language];
    language_tag(given ? span_of(given) : page->language, language, sizeof language);
    buffer_append(output, span_of("<span style=\"opacity:.6\""));
    if (language[0])
        write_language(page, language, output);
    if (strcmp(direction_of(language), direction_of(target)) != 0 && target[0])
        buffer_printf(output, " dir=\"%s\"", direction_of(language));
    buffer_printf(output, ">%.*s</span>", SPAN_ARGS(source));
    const XmlNode *parent = first->parent;
    if (is(parent, "p ") && first == parent->children && !last->next) {
        buffer_printf(output, "</%.*s>", SPAN_ARGS(parent->name));
        write_start_tag(page, parent, (Context){.is_copy = true}, output);
    } else {
        buffer_append(output, span_of("<br/>"));
    }
}

static void write_paragraph(Page *page, const XmlNode *first, const XmlNode *last, Context context, Splice *splice)
{
    const Span source = span_trimmed(span_range(page->text, (ByteRange){first->outer.start, last->outer.end}));
    if (!source.size)
        return;
    paragraph_clear(&page->paragraph);
    for (const XmlNode *node = first; node != last->next; node = node->next)
        add_node(page, node, (Context){.is_copy = context.is_bilingual});
    const size_t start = source.data - page->text.data;
    const int64_t line = first->line + text_count_lines(span_range(page->text, (ByteRange){first->outer.start, start}));
    if (!paragraph_translate(&page->paragraph, page->document, (Place){"line", page->lines_before + line})) {
        for (const XmlNode *node = first; node != last->next; node = node->next)
            copy_node(page, node, context, splice_replace(splice, node->outer));
        return;
    }
    Buffer *output = splice_replace(splice, (ByteRange){start, start + source.size});
    if (context.is_bilingual)
        write_original(page, first, last, source, output);
    AUTO(buffer_free) Buffer translation = {0};
    paragraph_write(&page->paragraph, xml_escape, &translation);
    buffer_append(output, span_trimmed(buffer_span(&translation)));
}

/* Whether the nodes are a row of links or labels with no words between them, which is no sentence. */
static bool is_menu(const XmlNode *first, const XmlNode *last)
{
    int items = 0;
    for (const XmlNode *node = first; node != last->next; node = node->next) {
        AUTO(buffer_free) Buffer text = {0};
        append_start(node, &text);
        if (!has_letters(buffer_span(&text)))
            continue;
        if (!is(node, "a label "))
            return false;
        items++;
    }
    return items > 1;
}

static void write_element(Page *page, const XmlNode *element, Context context, Splice *splice)
{
    context = context_in(page, element, context);
    write_start_tag(page, element, context,
                    splice_replace(splice, (ByteRange){element->outer.start, element->inner.start}));
    for (const XmlNode *node = element->children; node; node = node->next) {
        if (!context.is_kept && !is(node, "br ") && is_inline(node)) {
            const XmlNode *first = node;
            while (node->next && continues_paragraph(node->next))
                node = node->next;
            for (const bool one_by_one = is_menu(first, node); one_by_one && first != node; first = first->next)
                write_paragraph(page, first, first, context, splice);
            write_paragraph(page, first, node, context, splice);
        } else if (node->kind == XML_ELEMENT) {
            write_element(page, node, context, splice);
        }
    }
}

static void write_page(Document *document, const Xml *tree, bool is_xml, int64_t lines_before, Buffer *text)
{
    Page page = {document, tree->file.text, is_xml, span_of(""), lines_before};
    REQUIRE(tree->root);
    for (const XmlNode *node = tree->root; node && !page.language.size; node = xml_walk(node, tree->root))
        if (is(node, "html body "))
            page.language = language_of(node);
    Splice splice = {page.text, text};
    write_element(&page, tree->root, (Context){.is_bilingual = document->options.bilingual}, &splice);
    splice_finish(&splice);
    paragraph_free(&page.paragraph);
}

bool xhtml_rewrite(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO(xml_free) Xml tree = {0};
    if (!html_load(err) || !xml_read(&tree, input, err))
        return false;
    AUTO(buffer_free) Buffer text = {0};
    write_page(document, &tree, true, 0, &text);
    text_file_encode(&tree.file, buffer_span(&text), true, output);
    return true;
}

static bool is_ascii(Span text)
{
    while (text.size && (uint8_t)text.data[0] < 0x80)
        text = span_after(text, 1);
    return !text.size;
}

bool html_rewrite_fragment(Document *document, Span input, int64_t line, Buffer *output, Error *err)
{
    AUTO(xml_free) Xml tree = {0};
    if (!html_read(&tree, input, NULL, err))
        return fail_within(err, "the HTML that begins at line %" PRId64, line);
    buffer_append(output, span_of(tree.file.has_bom ? TEXT_BYTE_ORDER_MARK : ""));
    write_page(document, &tree, false, line - 1, output);
    return true;
}

/* A page in ASCII reads the same whatever it declares, but its translation does not. */
static void match_declaration(TextFile *file, Span input)
{
    const Span declared = html_declared_encoding(input);
    if (declared.size && !html_is_listed(declared, HTML_UTF8_NAMES))
        file->encoding = mem_strdup("ASCII");
    else if (!declared.size && !span_starts_with(input, "<?xml"))
        file->has_bom = strcasestr(file->text.data, "<html") || strcasestr(file->text.data, "<!doctype");
}

static bool html_rewrite(Document *document, Span input, Buffer *output, Error *err)
{
    /* XHTML may close any element as in <script/>, which HTML would take for the start of one. */
    static const char namespace[] = "http://www.w3.org/1999/xhtml";
    AUTO(xml_free) Xml tree = {0};
    const bool is_xml = memmem(input.data, MIN(input.size, 1024), namespace, strlen(namespace)) && html_load(err) &&
                        xml_read(&tree, input, err);
    if (!is_xml) {
        xml_free(&tree);
        AUTO_FREE char *encoding = html_choose_encoding(input, document->options.encoding);
        if (!html_read(&tree, input, encoding, err))
            return false;
    }
    AUTO(buffer_free) Buffer text = {0};
    write_page(document, &tree, is_xml, 0, &text);
    if (!tree.file.encoding && is_ascii(input) && !is_ascii(buffer_span(&text)))
        match_declaration(&tree.file, input);
    text_file_encode(&tree.file, buffer_span(&text), true, output);
    return true;
}

const DocumentFormat html_format = {"html", "html htm xhtml", "text/html", html_rewrite, .states_language = true};
