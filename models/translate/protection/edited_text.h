/* Writes a copy of a text with some ranges replaced, and maps offsets between the two. */
#pragma once

#include "tokenizers/ranges.h"

/* Zero it once, and reuse it. */
typedef struct EditedText {
    Span original;
    Buffer text;
    size_t done; /* of the original: the end of the last replacement */
    struct Replacement *replacements;
    int count;
    size_t capacity;
} EditedText;

/* The original must last until edited_text_finish. */
void edited_text_start(EditedText *edited, Span original);
/* Ranges come in order, and may be empty. Returns where the new text lies. */
ByteRange edited_text_replace(EditedText *edited, ByteRange range, Span text);
Span edited_text_finish(EditedText *edited);
void edited_text_free(EditedText *edited);

/* From the copy to the original, and back. An offset inside a replacement goes to its start. */
size_t edited_text_original_offset(const EditedText *edited, size_t offset);
size_t edited_text_new_offset(const EditedText *edited, size_t offset);
