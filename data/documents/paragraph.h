/* Text with inline markup, as a list of pieces. Translating it lifts the markup out, so that the model reads whole
 * sentences, and puts it back around the words that it covered. */
#pragma once

#include "data/documents/document.h"
#include "data/documents/splice.h"

enum { MAX_LITERAL = 80 }; /* bytes of a literal that formats show to the model */

typedef enum PieceKind {
    PIECE_TEXT,
    PIECE_OPEN,    /* begins a pair of tags, or a run of one style */
    PIECE_CLOSE,   /* ends the innermost pair */
    PIECE_POINT,   /* markup without text, such as a picture, a bookmark or the end of a cue */
    PIECE_LITERAL, /* code or a placeholder: the model reads its text and copies it, and its markup is written */
} PieceKind;

typedef struct Piece {
    PieceKind kind;
    Span text;   /* UTF-8, with no escapes; of PIECE_TEXT and PIECE_LITERAL */
    Span markup; /* as the file has it; of all but PIECE_TEXT */
    int64_t id;  /* the format's own */
} Piece;

/* Zero is empty. */
typedef struct Paragraph {
    bool keep_spaces; /* runs of spaces stay. Either way, line breaks and tabs in text become spaces. */
    Buffer text;      /* what has been added, as the model reads it, with its margins */
    Piece *pieces;    /* the result of paragraph_translate, until the paragraph changes */
    size_t count;

    struct Tag *tags;
    size_t tag_count, tag_capacity, capacity;
    size_t innermost;   /* the open pair, or 0 */
    int depth, ignored; /* pairs that are open; those among them that are past the limit on nesting */
    Buffer markup, translation;
} Paragraph;

/* Copies the piece. A pair that is never closed ends with the paragraph, with no markup. A PIECE_CLOSE that closes
 * nothing becomes a point, and so do a blank literal and the tags of pairs that are nested past DOCUMENT_MAX_DEPTH. */
void paragraph_add(Paragraph *paragraph, Piece piece);

/* Sets `pieces` to the translation. It has every piece of markup once, pairs nest as they did, and the points within
 * one pair, or outside all, keep their order. Markup and spaces at the ends stay there. Returns false if the text stays
 * as it is (see document_translate): `pieces` are then the source's, and it is better to copy the original bytes. */
bool paragraph_translate(Paragraph *paragraph, Document *document, Place place);

/* Appends text so that it stays text in some format. */
typedef void Escape(Buffer *output, Span text);
/* Appends the pieces: text through `escape`, and markup as it is. */
void paragraph_write(const Paragraph *paragraph, Escape *escape, Buffer *output);

/* For a text without markup, such as an attribute's value. Replaces `range` with its translation, if that differs. */
void paragraph_replace_text(Document *document, Span text, Place place, Escape *escape, Splice *splice,
                            ByteRange range);

/* Empties it for the next one, and keeps its memory and keep_spaces. */
void paragraph_clear(Paragraph *paragraph);
void paragraph_free(Paragraph *paragraph);
