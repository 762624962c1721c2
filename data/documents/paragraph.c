#include "data/documents/paragraph.h"

#include "core/base/span.h"
#include "tokenizers/ranges.h"
#include "tokenizers/text.h"

/* Tags form a tree, in the order of the source. Tag 0 is the whole paragraph, so as a link 0 means none. */
typedef struct Tag {
    PieceKind kind; /* PIECE_OPEN for a pair */
    ByteRange markup[2];
    int64_t id[2];
    size_t parent, end;              /* `end` is the index after its last descendant */
    ByteRange source, words, target; /* `words` is `source` without the spaces at its ends */
    int span;                        /* its index among the unit's spans, or -1 if it needs no alignment */
} Tag;

static void add_text(Paragraph *paragraph, Span text)
{
    Buffer *all = &paragraph->text;
    for (size_t i = 0; i < text.size; i++) {
        if ((uint8_t)text.data[i] > ' ')
            buffer_append_byte(all, text.data[i]);
        else if (paragraph->keep_spaces || !span_ends_with(buffer_span(all), " "))
            buffer_append_byte(all, ' ');
    }
}

static void set_markup(Paragraph *paragraph, Tag *tag, int side, Piece piece)
{
    tag->markup[side] = (ByteRange){paragraph->markup.size, paragraph->markup.size + piece.markup.size};
    tag->id[side] = piece.id;
    buffer_append(&paragraph->markup, piece.markup);
}

static Tag *add_tag(Paragraph *paragraph, Piece piece)
{
    RESERVE(paragraph->tags, paragraph->tag_capacity, paragraph->tag_count + 1);
    Tag *tag = &paragraph->tags[paragraph->tag_count++];
    *tag = (Tag){piece.kind, .id[1] = piece.id, .parent = paragraph->innermost, .end = paragraph->tag_count,
                 .source = {paragraph->text.size, paragraph->text.size}};
    set_markup(paragraph, tag, 0, piece);
    return tag;
}

static Tag *close_pair(Paragraph *paragraph)
{
    Tag *tag = &paragraph->tags[paragraph->innermost];
    tag->source.end = paragraph->text.size;
    tag->end = paragraph->tag_count;
    paragraph->innermost = tag->parent;
    return tag;
}

static void add_root(Paragraph *paragraph)
{
    if (!paragraph->tag_count)
        add_tag(paragraph, (Piece){PIECE_OPEN});
}

void paragraph_add(Paragraph *paragraph, Piece piece)
{
    add_root(paragraph);
    if (piece.kind == PIECE_TEXT) {
        add_text(paragraph, piece.text);
    } else if (piece.kind == PIECE_LITERAL && piece.text.size && text_strip(piece.text).size) {
        Tag *tag = add_tag(paragraph, piece);
        add_text(paragraph, text_strip(piece.text));
        tag->source.end = paragraph->text.size;
    } else if (piece.kind == PIECE_OPEN && paragraph->depth < DOCUMENT_MAX_DEPTH) {
        paragraph->innermost = add_tag(paragraph, piece) - paragraph->tags;
        paragraph->depth++;
    } else if (piece.kind == PIECE_CLOSE && paragraph->depth && !paragraph->ignored) {
        set_markup(paragraph, close_pair(paragraph), 1, piece);
        paragraph->depth--;
    } else {
        paragraph->ignored += (piece.kind == PIECE_OPEN) - (piece.kind == PIECE_CLOSE && paragraph->ignored);
        piece.kind = PIECE_POINT;
        add_tag(paragraph, piece);
    }
}

static size_t clamp(size_t offset, ByteRange range)
{
    return MIN(MAX(offset, range.start), range.end);
}

/* A blank range gives its start. */
static ByteRange strip_range(Span text, ByteRange range)
{
    const Span words = text_strip(span_range(text, range));
    const size_t start = words.size ? (size_t)(words.data - text.data) : range.start;
    return (ByteRange){start, start + words.size};
}

/* Whether the tag's place follows from its parent's: it covers the same words, or lies before or after them all. */
static bool follows_parent(const Tag *tag, const Tag *parent)
{
    return ranges_equal(tag->words, parent->words) || tag->source.end <= parent->words.start ||
           tag->source.start >= parent->words.end;
}

/* An offset in the parent's margins keeps its distance from the words, as far as there is room. */
static size_t follow(size_t offset, const Tag *parent, Span target, ByteRange words)
{
    size_t moved = offset <= parent->words.start ? words.start - MIN(words.start, parent->words.start - offset)
                                                 : words.end + (offset - MIN(offset, parent->words.end));
    while (moved < target.size && text_is_continuation(target.data[moved]))
        moved++;
    return clamp(moved, parent->target);
}

/* The size of a Roman numeral that is all of a heading or begins it, and that a model would take for a word; or 0. */
static size_t numeral_size(Span text)
{
    size_t size = 0;
    while (size < text.size && strchr("IVX", text.data[size]))
        size++;
    const Span rest = span_after(text, size);
    return !rest.size || span_equal(rest, span_of(".")) || span_starts_with(rest, ". ") ? size : 0;
}

/* Sets the tags' words and spans. `ranges` has room for two for each tag. */
static TextUnit make_unit(Paragraph *paragraph, ByteRange *ranges)
{
    const Span text = buffer_span(&paragraph->text);
    Tag *tags = paragraph->tags;
    const ByteRange all = tags->words = strip_range(text, tags->source);
    ByteRange *literals = ranges + paragraph->tag_count;
    TextUnit unit = {span_range(text, all), ranges, .protected_spans = literals};
    for (Tag *tag = tags + 1; tag < tags + paragraph->tag_count; tag++) {
        tag->words = strip_range(text, tag->source);
        const ByteRange range = {tag->words.start - all.start, tag->words.end - all.start};
        tag->span = follows_parent(tag, &tags[tag->parent]) ? -1 : unit.span_count++;
        if (tag->span >= 0)
            ranges[tag->span] = range;
        if (tag->kind == PIECE_LITERAL)
            literals[unit.protected_count++] = range;
    }
    const size_t numeral = numeral_size(unit.text);
    if (numeral && (!unit.protected_count || literals->start >= numeral)) {
        memmove(literals + 1, literals, unit.protected_count++ * sizeof *literals);
        *literals = (ByteRange){0, numeral};
    }
    return unit;
}

static bool is_space_at(Span text, size_t offset)
{
    return offset >= text.size || text.data[offset] == ' ';
}

/* A point stays on its side of a space, as a note's mark must. A drop capital stays one letter. */
static ByteRange refine(const Paragraph *paragraph, const Tag *tag, ByteRange found)
{
    const Span source = buffer_span(&paragraph->text), target = buffer_span(&paragraph->translation);
    const bool space_before = is_space_at(source, tag->words.start - 1);
    if (range_is_empty(tag->words)) {
        size_t at = found.start;
        if (!space_before && at && is_space_at(target, at - 1))
            at--;
        else if (space_before && at < target.size && is_space_at(target, at))
            at++;
        return (ByteRange){at, at};
    }
    Span rest = span_range(source, tag->words);
    text_next_character(&rest);
    const char next = source.data[tag->words.end];
    const bool is_initial =
        !rest.size && tag->words.start == paragraph->tags->words.start && (next | 0x20) >= 'a' && (next | 0x20) <= 'z';
    if (!is_initial || tag->kind == PIECE_LITERAL)
        return found;
    const ByteRange words = strip_range(target, paragraph->tags->target);
    rest = span_range(target, words);
    return (ByteRange){words.start, words.start + text_next_character_bytes(&rest).size};
}

static int compare_targets(const void *a, const void *b)
{
    const Tag *x = *(Tag *const *)a, *y = *(Tag *const *)b;
    if (x->target.start != y->target.start)
        return x->target.start < y->target.start ? -1 : 1;
    if (range_is_empty(x->target) != range_is_empty(y->target))
        return range_is_empty(x->target) ? -1 : 1;
    return x < y ? -1 : 1;
}

/* Places the children of `parent` within it, and lists them in their new order. `spans` is NULL if nothing moves. */
static size_t place_children(Paragraph *paragraph, const Tag *parent, const ByteRange *spans, Tag **children)
{
    const Span text = buffer_span(&paragraph->translation);
    const ByteRange words = strip_range(text, parent->target);
    const size_t margin = paragraph->tags->words.start;
    size_t count = 0, last_point = 0;
    for (Tag *tag = (Tag *)parent + 1; tag < paragraph->tags + parent->end; tag = paragraph->tags + tag->end) {
        children[count++] = tag;
        if (!spans) {
            tag->target = tag->source;
        } else if (tag->span < 0) {
            tag->target = (ByteRange){follow(tag->source.start, parent, text, words),
                                      follow(tag->source.end, parent, text, words)};
        } else {
            const ByteRange found =
                refine(paragraph, tag, (ByteRange){margin + spans[tag->span].start, margin + spans[tag->span].end});
            tag->target = (ByteRange){clamp(found.start, words), clamp(found.end, words)};
        }
        if (range_is_empty(tag->source))
            tag->target.start = tag->target.end = last_point = MAX(last_point, tag->target.start);
    }
    qsort((void *)children, count, sizeof(Tag *), compare_targets);
    return count;
}

static void emit(Paragraph *paragraph, Piece piece)
{
    RESERVE(paragraph->pieces, paragraph->capacity, paragraph->count + 1);
    paragraph->pieces[paragraph->count++] = piece;
}

static void emit_text(Paragraph *paragraph, ByteRange range)
{
    if (!range_is_empty(range))
        emit(paragraph, (Piece){PIECE_TEXT, span_range(buffer_span(&paragraph->translation), range)});
}

static void emit_markup(Paragraph *paragraph, PieceKind kind, const Tag *tag, Span text)
{
    const int side = kind == PIECE_CLOSE;
    emit(paragraph, (Piece){kind, text, span_range(buffer_span(&paragraph->markup), tag->markup[side]), tag->id[side]});
}

/* The markup takes the place of the model's copy. Should there be no copy, no word of the translation is lost. */
static void emit_literal(Paragraph *paragraph, const Tag *tag)
{
    const Span text = span_range(buffer_span(&paragraph->text), tag->source);
    const Span found = span_range(buffer_span(&paragraph->translation), tag->target);
    const char *copy = memmem(found.data, found.size, text.data, text.size);
    const size_t start = tag->target.start + (copy ? copy - found.data : 0);
    emit_text(paragraph, (ByteRange){tag->target.start, start});
    emit_markup(paragraph, PIECE_LITERAL, tag, text);
    emit_text(paragraph, (ByteRange){start + (copy ? text.size : 0), tag->target.end});
}

/* Whatever the spans are, the result is well formed: where two overlap, the first keeps the text. */
static void emit_content(Paragraph *paragraph, const Tag *parent, const ByteRange *spans, Tag **children)
{
    const size_t count = place_children(paragraph, parent, spans, children);
    size_t at = parent->target.start;
    for (size_t i = 0; i < count; i++) {
        Tag *tag = children[i];
        tag->target = (ByteRange){MAX(tag->target.start, at), MAX(tag->target.end, at)};
        emit_text(paragraph, (ByteRange){at, tag->target.start});
        at = tag->target.end;
        if (tag->kind == PIECE_LITERAL)
            emit_literal(paragraph, tag);
        else
            emit_markup(paragraph, tag->kind, tag, span_of(""));
        if (tag->kind == PIECE_OPEN) {
            emit_content(paragraph, tag, spans, children + count);
            emit_markup(paragraph, PIECE_CLOSE, tag, span_of(""));
        }
    }
    emit_text(paragraph, (ByteRange){at, parent->target.end});
}

bool paragraph_translate(Paragraph *paragraph, Document *document, Place place)
{
    add_root(paragraph);
    while (close_pair(paragraph) != paragraph->tags)
        continue;
    paragraph->depth = paragraph->ignored = 0;
    AUTO_FREE ByteRange *ranges = mem_alloc(2 * paragraph->tag_count, sizeof *ranges);
    const TextUnit unit = make_unit(paragraph, ranges);
    TextUnit translation;
    const bool changed = document_translate(document, &unit, place, &translation);

    Tag *root = paragraph->tags;
    buffer_truncate(&paragraph->translation, 0);
    Splice splice = {buffer_span(&paragraph->text), &paragraph->translation};
    buffer_append(splice_replace(&splice, root->words), translation.text);
    splice_finish(&splice);
    root->target = (ByteRange){0, paragraph->translation.size};
    paragraph->count = 0;
    RESERVE(paragraph->pieces, paragraph->capacity, 1); /* so that it is never NULL */
    AUTO_FREE Tag **children = (Tag **)mem_alloc(paragraph->tag_count, sizeof(Tag *));
    emit_content(paragraph, root, changed ? translation.spans : NULL, children);
    return changed;
}

void paragraph_write(const Paragraph *paragraph, Escape *escape, Buffer *output)
{
    for (size_t i = 0; i < paragraph->count; i++) {
        const Piece *piece = &paragraph->pieces[i];
        if (piece->kind == PIECE_TEXT)
            escape(output, piece->text);
        else
            buffer_append(output, piece->markup);
    }
}

void paragraph_replace_text(Document *document, Span text, Place place, Escape *escape, Splice *splice, ByteRange range)
{
    AUTO(paragraph_free) Paragraph paragraph = {0};
    paragraph_add(&paragraph, (Piece){PIECE_TEXT, text});
    if (paragraph_translate(&paragraph, document, place))
        paragraph_write(&paragraph, escape, splice_replace(splice, range));
}

void paragraph_clear(Paragraph *paragraph)
{
    buffer_truncate(&paragraph->text, 0);
    buffer_truncate(&paragraph->markup, 0);
    paragraph->count = paragraph->tag_count = paragraph->innermost = 0;
    paragraph->depth = paragraph->ignored = 0;
}

void paragraph_free(Paragraph *paragraph)
{
    buffer_free(&paragraph->text);
    buffer_free(&paragraph->markup);
    buffer_free(&paragraph->translation);
    free(paragraph->pieces);
    free(paragraph->tags);
    *paragraph = (Paragraph){0};
}
