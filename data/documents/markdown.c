#include "data/documents/markdown.h"

#include "core/base/span.h"
#include "data/documents/html.h"
#include "data/documents/html_tree.h"
#include "data/documents/markdown_blocks.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <ctype.h>

#define DIGITS "0123456789"

enum { MAX_EXTENSION = 256, MAX_ITEM_DIGITS = 9, NO_INLINE = -1 };

typedef struct Page {
    Document *document;
    Span text;
    const char *newline;
    Splice splice;
    Vocab *fragments; /* that links lead to */
    size_t counted;   /* `line` is that of this offset */
    int64_t line;
    const Inline *inlines; /* of the current block */
    Error *err;
    bool failed;
} Page;

/* Inlines that are translated together. `range` may leave out some of the first and the last. */
typedef struct Passage {
    size_t first, end;
    ByteRange range;
    bool is_alt_text;
} Passage;

/* What common dialects add to CommonMark, which takes it for text. */
static const struct {
    const char *start, *end;
    PieceKind kind;
} extensions[] = {
    {"[^", "]", PIECE_POINT},   {"{%", "%}", PIECE_POINT},   {"{{", "}}", PIECE_LITERAL}, {"[[", "]]", PIECE_LITERAL},
    {"[@", "]", PIECE_LITERAL}, {"$$", "$$", PIECE_LITERAL}, {"$", "$", PIECE_LITERAL},
};

/* Of a name such as :tada:, which GitHub shows as an emoji; or 0. */
static size_t emoji_length(Span rest)
{
    const size_t name = rest.data[0] == ':' ? strspn(rest.data + 1, "abcdefghijklmnopqrstuvwxyz_+" DIGITS) : 0;
    return name > 1 && name + 1 < rest.size && !isdigit((uint8_t)rest.data[1]) && rest.data[name + 1] == ':' &&
                   !isalnum((uint8_t)rest.data[name + 2])
               ? name + 2
               : 0;
}

static size_t address_length(Span rest)
{
    size_t length = 0;
    while (length < rest.size && !strchr(" \t<", rest.data[length]))
        length++;
    const char *punctuation = memchr(rest.data, '(', length) ? ".,:;!?\"'" : ".,:;!?\"')";
    while (strchr(punctuation, rest.data[length - 1]))
        length--;
    return length;
}

/* The length of the extension or bare address that begins `rest`, or 0. */
static size_t extension_length(Span rest, PieceKind *kind)
{
    *kind = PIECE_LITERAL;
    if (span_starts_with(rest, "http://") || span_starts_with(rest, "https://") || span_starts_with(rest, "www."))
        return address_length(rest);
    if (rest.data[0] == ':')
        return emoji_length(rest);
    rest.size = MIN(rest.size, MAX_EXTENSION);
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        Span inner = rest;
        if (!span_drop_prefix(&inner, extensions[i].start))
            continue;
        const char *end = memmem(inner.data, inner.size, extensions[i].end, strlen(extensions[i].end));
        const bool is_price = end && *end == '$' &&
                              (end == inner.data || *inner.data == ' ' || end[-1] == ' ' || isdigit((uint8_t)end[1]));
        *kind = extensions[i].kind;
        return end && !is_price ? end + strlen(extensions[i].end) - rest.data : 0;
    }
    return 0;
}

static size_t entity_length(Span rest)
{
    size_t length = 1;
    while (rest.data[0] == '&' && length < rest.size &&
           (isalnum((uint8_t)rest.data[length]) || rest.data[length] == '#'))
        length++;
    return length > 2 && length < rest.size && rest.data[length] == ';' ? length + 1 : 0;
}

static void add_text(const Page *page, Paragraph *paragraph, Span rest)
{
    AUTO(buffer_free) Buffer text = {0};
    for (size_t length; rest.size; rest = span_after(rest, length)) {
        PieceKind kind;
        if ((length = extension_length(rest, &kind))) {
            const Span markup = {rest.data, length};
            paragraph_add(paragraph, (Piece){PIECE_TEXT, buffer_span(&text)});
            buffer_truncate(&text, 0);
            if (kind != PIECE_POINT || !page->document->options.bilingual)
                paragraph_add(paragraph, (Piece){kind, text_shorten(markup, MAX_LITERAL), markup, NO_INLINE});
        } else if ((length = entity_length(rest))) {
            html_decode(&text, (Span){rest.data, length});
        } else {
            length = rest.data[0] == '\\' && rest.size > 1 && ispunct((uint8_t)rest.data[1]) ? 2 : 1;
            buffer_append_byte(&text, rest.data[length - 1]);
        }
    }
    paragraph_add(paragraph, (Piece){PIECE_TEXT, buffer_span(&text)});
}

/* From the start of an inline to the end of its partner, or between the two. */
static Span outer_text(const Page *page, const Inline *open)
{
    return span_range(page->text, (ByteRange){open->range.start, page->inlines[open->partner].range.end});
}

static ByteRange inner_range(const Page *page, const Inline *open)
{
    return (ByteRange){open->range.end, page->inlines[open->partner].range.start};
}

/* Where a link's text is its label too, as in [text] and [text][], the label has to be written out. */
static void write_link_end(const Page *page, const Inline *close, Buffer *output)
{
    const Span end = span_range(page->text, close->range);
    if (span_equal(end, span_of("]")) || span_equal(end, span_of("][]")))
        buffer_printf(output, "][%.*s]",
                      SPAN_ARGS(span_range(page->text, inner_range(page, &page->inlines[close->partner]))));
    else
        buffer_append(output, end);
}

static bool translate_passage(Page *page, Passage passage, Paragraph *paragraph, Buffer *output);

static void write_image(Page *page, size_t index, Buffer *output)
{
    const Inline *open = &page->inlines[index];
    AUTO(paragraph_free) Paragraph paragraph = {0};
    AUTO(buffer_free) Buffer text = {0};
    if (translate_passage(page, (Passage){index + 1, open->partner, inner_range(page, open), true}, &paragraph,
                          &text)) {
        buffer_printf(output, "![%s", text.data);
        write_link_end(page, &page->inlines[open->partner], output);
    } else {
        buffer_append(output, outer_text(page, open));
    }
}

static bool keeps_content(Span tag)
{
    return html_is_listed((Span){tag.data + 1, strcspn(tag.data + 1, " \t\r\n>")},
                          "code kbd samp tt var script style ") ||
           memmem(tag.data, tag.size, "translate=\"no\"", strlen("translate=\"no\"")) ||
           memmem(tag.data, tag.size, "notranslate", strlen("notranslate"));
}

/* Adds a pair whose content is no part of the sentence, or returns false. */
static bool add_whole_pair(Page *page, Passage passage, size_t index, Paragraph *paragraph)
{
    const Inline *open = &page->inlines[index];
    const bool is_note = open->role == INLINE_LINK && page->text.data[open->range.end] == '^';
    AUTO(buffer_free) Buffer markup = {0};
    if (open->role == INLINE_HTML && keeps_content(span_range(page->text, open->range))) {
        const Span text = text_shorten(span_range(page->text, inner_range(page, open)), MAX_LITERAL);
        paragraph_add(paragraph, (Piece){PIECE_LITERAL, text, outer_text(page, open), NO_INLINE});
        return true;
    }
    if (open->role != INLINE_IMAGE && !is_note)
        return false;
    if (is_note || passage.is_alt_text)
        buffer_append(&markup, outer_text(page, open));
    else
        write_image(page, index, &markup);
    if (span_ends_with(buffer_span(&paragraph->text), " ") &&
        page->text.data[page->inlines[open->partner].range.end] == ' ')
        buffer_append_byte(&markup, ' ');   /* the paragraph keeps only one of the spaces around it */
    if (!page->document->options.bilingual) /* a picture or a note's mark is not wanted twice */
        paragraph_add(paragraph, (Piece){PIECE_POINT, .markup = buffer_span(&markup), .id = NO_INLINE});
    return true;
}

static void add_inlines(Page *page, Passage passage, Paragraph *paragraph)
{
    for (size_t i = passage.first; i < passage.end; i++) {
        const Inline *item = &page->inlines[i];
        const Span source = span_range(page->text, (ByteRange){MAX(item->range.start, passage.range.start),
                                                               MIN(item->range.end, passage.range.end)});
        AUTO(buffer_free) Buffer markup = {0};
        if (item->kind == PIECE_CLOSE && item->role == INLINE_LINK)
            write_link_end(page, item, &markup);
        else
            buffer_append(&markup, source);
        Span text = source;
        while (item->kind == PIECE_LITERAL && (span_drop_prefix(&text, "`") || span_drop_suffix(&text, "`")))
            continue;
        if (item->kind == PIECE_TEXT)
            add_text(page, paragraph, source);
        else if (item->kind == PIECE_OPEN && add_whole_pair(page, passage, i, paragraph))
            i = item->partner;
        else if (item->role != INLINE_SOFT_BREAK)
            paragraph_add(paragraph,
                          (Piece){item->kind, text_shorten(text, MAX_LITERAL), buffer_span(&markup), (int64_t)i});
        if (item->role >= INLINE_SOFT_BREAK || (item->role == INLINE_HTML && span_starts_with(source, "<br")))
            paragraph_add(paragraph, (Piece){PIECE_TEXT, span_of(" ")});
    }
}

/* `line` is what precedes it on its line, and `next` is NUL at the end of a piece. */
static bool needs_backslash(char byte, Span line, char next)
{
    const char last = (char)(line.size ? line.data[line.size - 1] : ' ');
    switch (byte) {
    case '_':
        return !isalnum((uint8_t)last) || !isalnum((uint8_t)next);
    case '<':
    case '$':
        return next != ' ';
    case '&':
        return !next || next == '#' || isalpha((uint8_t)next);
    case '#':
        return last == ' ' || last == '{';
    case '(':
        return last == ']';
    case '.':
    case ')':
        return line.size && line.size <= MAX_ITEM_DIGITS && (!next || next == ' ') &&
               strspn(line.data, DIGITS) == line.size;
    default:
        return strchr(line.size ? "\\*`[]~|" : "\\*`[]~|>-+=:", byte) != NULL;
    }
}

static void write_escaped(Buffer *output, size_t line_start, Span text)
{
    for (size_t i = 0; i < text.size; i++) {
        const Span line = span_after(buffer_span(output), line_start);
        if (needs_backslash(text.data[i], line, (char)(i + 1 < text.size ? text.data[i + 1] : 0)))
            buffer_append_byte(output, '\\');
        if (line.size || text.data[i] != ' ')
            buffer_append_byte(output, text.data[i]);
    }
}

/* Keeps markup from merging with what precedes it. */
static void write_markup(Buffer *output, Span markup)
{
    const Span before = buffer_span(output);
    if (span_starts_with(markup, "[") && span_ends_with(before, "!")) {
        buffer_truncate(output, output->size - 1);
        buffer_append(output, span_of("\\!"));
    } else if (span_starts_with(markup, "`") && span_ends_with(before, "`")) {
        buffer_append_byte(output, ' ');
    }
    buffer_append(output, markup);
}

typedef enum Spelling {
    SPELLING_MARKDOWN,
    SPELLING_HTML,  /* for emphasis */
    SPELLING_TRIAL, /* to be parsed without the page, so its links need no definitions */
} Spelling;

/* Takes the kinds of emphasis that it writes off `counts`. */
static void write_pieces(const Page *page, const Paragraph *paragraph, Spelling spelling, int *counts, Buffer *output)
{
    static const char *const tags[] = {[INLINE_EMPHASIS] = "em", [INLINE_STRONG] = "strong", [INLINE_DELETED] = "del"};
    size_t line_start = 0;
    for (const Piece *piece = paragraph->pieces; piece < paragraph->pieces + paragraph->count; piece++) {
        const Piece *next = piece + 1 < paragraph->pieces + paragraph->count ? piece + 1 : NULL;
        const InlineRole role =
            piece->kind == PIECE_TEXT || piece->id == NO_INLINE ? INLINE_TEXT : page->inlines[piece->id].role;
        const bool is_emphasis = role != INLINE_TEXT && role <= INLINE_DELETED && piece->kind != PIECE_POINT;
        const bool has_words_next = next && next->kind == PIECE_TEXT && text_strip(next->text).size;
        if (is_emphasis && piece->kind == PIECE_OPEN)
            counts[role]--;
        if (piece->kind == PIECE_TEXT) {
            write_escaped(output, line_start, piece->text);
        } else if (is_emphasis && spelling == SPELLING_HTML) {
            buffer_printf(output, "<%s%s>", piece->kind == PIECE_CLOSE ? "/" : "", tags[role]);
        } else if (role == INLINE_LINK && piece->kind == PIECE_CLOSE && spelling == SPELLING_TRIAL) {
            buffer_append(output, span_of("]()"));
        } else if (role == INLINE_HARD_BREAK && (output->size == line_start || !has_words_next)) {
            buffer_append(output, span_of("<br>")); /* an empty line would end the paragraph */
        } else {
            /* At the start of a line, a comment or a tag such as <div> would begin a block of HTML. */
            if (role == INLINE_HTML && piece->kind == PIECE_POINT && output->size == line_start && piece->id &&
                !span_starts_with(piece->markup, "<br"))
                buffer_append(output, span_of("&#8203;"));
            write_markup(output, piece->markup);
            line_start = role == INLINE_HARD_BREAK ? output->size : line_start;
        }
    }
}

/* Whether asterisks mean emphasis depends on what stands beside them. Where they no longer would, HTML is used. */
static bool translate_passage(Page *page, Passage passage, Paragraph *paragraph, Buffer *output)
{
    add_inlines(page, passage, paragraph);
    if (!paragraph_translate(paragraph, page->document, (Place){"line", page->line}))
        return false;
    int counts[INLINE_DELETED + 1] = {0};
    const int none[INLINE_DELETED + 1] = {0};
    write_pieces(page, paragraph, SPELLING_TRIAL, counts, output);
    if (memcmp(counts, none, sizeof none) != 0)
        markdown_count_emphasis(buffer_span(output), counts);
    buffer_truncate(output, 0);
    write_pieces(page, paragraph, memcmp(counts, none, sizeof none) == 0 ? SPELLING_MARKDOWN : SPELLING_HTML, counts,
                 output);
    return true;
}

/* Links to a heading go by its words, in GitHub's spelling. One that is linked to keeps its old name as an anchor. */
static void write_anchor(const Page *page, Span heading, Buffer *output)
{
    AUTO(buffer_free) Buffer lower = {0}, name = {0};
    text_append_lower(&lower, text_strip(heading));
    for (Span rest = buffer_span(&lower); rest.size;) {
        const Span bytes = text_next_character_bytes(&rest);
        const int32_t code = character_at(bytes, 0).code;
        if (is_alphanumeric(code) || code == '_' || code == '-' || code == ' ')
            buffer_append(&name, code == ' ' ? span_of("-") : bytes);
    }
    if (name.size && vocab_find(page->fragments, buffer_span(&name)) != NO_ID)
        buffer_printf(output, "<a id=\"%s\"></a>", name.data);
}

/* Leaves out a footnote's label, as in "[^1]: ", and a heading's attributes, as in " {#name}". */
static ByteRange trim_passage(const Page *page, const MarkdownBlock *block, size_t first, size_t end)
{
    const Inline *last = &block->inlines[end - 1];
    ByteRange range = {block->inlines[first].range.start, last->range.end};
    const Span start = span_range(page->text, block->inlines[first].range), tail = span_range(page->text, last->range);
    const char *colon = span_starts_with(start, "[^") ? memmem(start.data, start.size, "]: ", 3) : NULL;
    const char *brace = block->is_heading && last->kind == PIECE_TEXT && span_ends_with(tail, "}")
                            ? memmem(tail.data, tail.size, " {#", 3)
                            : NULL;
    if (colon)
        range.start = colon + 3 - page->text.data;
    if (brace)
        range.end = MAX(range.start, (size_t)(brace - page->text.data));
    return range;
}

static void count_lines_to(Page *page, size_t offset)
{
    page->line += text_count_lines(span_range(page->text, (ByteRange){page->counted, offset}));
    page->counted = offset;
}

static void write_passage(Page *page, const MarkdownBlock *block, size_t first, size_t end)
{
    const Passage passage = {first, end, trim_passage(page, block, first, end)};
    const bool is_bilingual = page->document->options.bilingual;
    count_lines_to(page, passage.range.start);
    AUTO(paragraph_free) Paragraph paragraph = {0};
    AUTO(buffer_free) Buffer text = {0};
    const bool changed = translate_passage(page, passage, &paragraph, &text);
    for (size_t i = first; i < end && (!changed || is_bilingual); i++) {
        const Inline *item = &block->inlines[i];
        if (item->kind == PIECE_OPEN && item->role == INLINE_IMAGE)
            write_image(
                page, i,
                splice_replace(&page->splice, (ByteRange){item->range.start, block->inlines[item->partner].range.end}));
        if (item->kind == PIECE_OPEN &&
            (item->role == INLINE_IMAGE ||
             (item->role == INLINE_HTML && keeps_content(span_range(page->text, item->range)))))
            i = item->partner;
    }
    if (!changed)
        return;
    Buffer *output =
        is_bilingual ? splice_insert(&page->splice, passage.range.end) : splice_replace(&page->splice, passage.range);
    if (is_bilingual && block->is_outermost && !block->is_heading && end - first == block->count &&
        passage.range.start == block->inlines->range.start)
        buffer_printf(output, "%s%s", page->newline, page->newline);
    else if (is_bilingual)
        buffer_append(output, span_of(block->is_heading ? " / " : " <br>"));
    buffer_append(output, span_trimmed(buffer_span(&text)));
    if (block->is_heading && passage.range.end == block->inlines[end - 1].range.end)
        write_anchor(page, buffer_span(&paragraph.text), output);
}

/* A line that some dialect gives a meaning to, such as "[!NOTE]", "::: warning" or the "$$" around a formula. */
static bool is_directive(const Page *page, const Inline *first)
{
    const Span rest = span_after(page->text, first->range.start);
    return first->kind == PIECE_TEXT &&
           (span_starts_with(rest, ":::") || span_starts_with(rest, "!!! ") || span_starts_with(rest, "$$\n") ||
            span_starts_with(rest, "$$\r") || (span_starts_with(rest, "[!") && isalpha((uint8_t)rest.data[2])));
}

/* A hard break ends a passage, as in an address, unless the sentence goes on after it in lower case. */
static bool ends_passage(const Page *page, const Inline *item)
{
    const Span next = span_after(page->text, item->range.end);
    return is_directive(page, item + 1) || span_starts_with(next, "[^") || span_starts_with(next, ": ") ||
           (item->role == INLINE_HARD_BREAK && !is_lowercase(character_at(next, 0).code));
}

/* The block has to begin as it did, or its text would be read as Markdown: with the same element, and for most
 * elements with nothing else on that line. */
static void write_html(Page *page, ByteRange range)
{
    const Span source = span_range(page->text, range);
    count_lines_to(page, range.start);
    AUTO(buffer_free) Buffer html = {0};
    page->failed = page->failed || !html_rewrite_fragment(page->document, source, page->line, &html, page->err);
    const size_t name = strcspn(source.data, " \t\r\n>"), tag = strcspn(source.data, "\r\n>") + 1;
    if (page->failed || html.size <= name || strncmp(html.data, source.data, name + 1) != 0)
        return;
    const bool stands_alone = tag < source.size && source.data[tag - 1] == '>' &&
                              strchr("\r\n", source.data[tag + strspn(source.data + tag, " \t")]);
    Splice splice = {buffer_span(&html), splice_replace(&page->splice, range)};
    const size_t end = MIN(strcspn(html.data, ">") + 1, html.size), spaces = strspn(html.data + end, " \t");
    if (stands_alone && !strchr("\r\n", html.data[end + spaces]))
        buffer_append(splice_replace(&splice, (ByteRange){end, end + spaces}), span_of(page->newline));
    splice_finish(&splice);
}

static void write_block(void *context, const MarkdownBlock *block)
{
    Page *page = context;
    if (block->html.end)
        write_html(page, block->html);
    const Inline *inlines = page->inlines = block->inlines;
    bool in_formula = false;
    for (size_t first = 0, end; first < block->count; first = end + 1) {
        const bool is_kept = is_directive(page, &inlines[first]);
        for (end = first; end < block->count; end = (inlines[end].kind == PIECE_OPEN ? inlines[end].partner : end) + 1)
            if (inlines[end].role >= INLINE_SOFT_BREAK &&
                (end + 1 == block->count || is_kept || ends_passage(page, &inlines[end])))
                break;
        const Span line = span_after(page->text, inlines[first].range.start);
        in_formula ^= is_kept && span_starts_with(line, "$$");
        if (end > first && !is_kept && !in_formula)
            write_passage(page, block, first, end);
    }
}

static void find_fragments(Span text, Vocab *fragments)
{
    for (const char *at = text.data; (at = strchr(at, '#')); at++)
        if (at > text.data && strchr("( \"", at[-1]))
            vocab_add(fragments, (Span){at + 1, strcspn(at + 1, "#) \"\r\n")});
}

static bool rewrite(Document *document, Span input, Buffer *output, Error *err)
{
    AUTO(text_file_free) TextFile file = {0};
    if (!text_file_decode(&file, input, document->options.encoding, err) || !html_load(err))
        return false;
    AUTO(buffer_free) Buffer text = {0};
    AUTO_PTR(vocab_free) Vocab *fragments = vocab_create();
    find_fragments(file.text, fragments);
    Page page = {document, file.text, file.newline, {file.text, &text}, fragments, .line = 1, .err = err};
    if (!markdown_visit_blocks(file.text, write_block, &page, err) || page.failed)
        return false;
    splice_finish(&page.splice);
    text_file_encode(&file, buffer_span(&text), false, output);
    return true;
}

const DocumentFormat markdown_format = {"markdown", "md markdown mdown", "text/markdown", rewrite};
