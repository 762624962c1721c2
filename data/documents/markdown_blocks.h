/* Finds the blocks of prose in Markdown with md4c, and where their inline markup lies. */
#pragma once

#include "data/documents/paragraph.h"

typedef enum InlineRole {
    INLINE_TEXT, /* with its backslashes and entities */
    INLINE_EMPHASIS,
    INLINE_STRONG,
    INLINE_DELETED,
    INLINE_LINK,
    INLINE_IMAGE,
    INLINE_CODE, /* or an address in angle brackets */
    INLINE_HTML,
    INLINE_SOFT_BREAK, /* both with the indentation and quotation marks of the next line */
    INLINE_HARD_BREAK,
} InlineRole;

typedef struct Inline {
    PieceKind kind;
    InlineRole role;
    ByteRange range;
    size_t partner; /* of PIECE_OPEN and PIECE_CLOSE: the index of the other */
} Inline;

/* A paragraph, a heading, a table's cell, or HTML outside lists and quotations. Its inlines follow each other without
 * gaps, and its pairs nest. */
typedef struct MarkdownBlock {
    const Inline *inlines;
    size_t count;
    bool is_heading;
    bool is_outermost; /* it is in no list, quotation or table */
    ByteRange html;    /* not empty for a block of HTML, which has no inlines */
} MarkdownBlock;

typedef void BlockVisitor(void *context, const MarkdownBlock *block);

/* `text` has a NUL after it. Ranges are offsets into it. */
bool markdown_visit_blocks(Span text, BlockVisitor *visit, void *context, Error *err);
/* Adds the number of each kind of emphasis in `text` to `counts`, by role. Only a visitor may call it. */
void markdown_count_emphasis(Span text, int counts[INLINE_DELETED + 1]);
