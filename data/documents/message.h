/* Translates a program's message, and keeps what the program reads in it: placeholders, tags, line breaks and the mark
 * before a keyboard accelerator. */
#pragma once

#include "data/documents/document.h"

/* What its format flags say. Without any, whatever looks like a placeholder is still copied. */
typedef struct MessageSyntax {
    bool is_printf;           /* a percent sign is written %% */
    bool can_number;          /* arguments may change their order, as in %2$s */
    bool doubles_braces;      /* as in Python and C# */
    bool doubles_quotes;      /* as in Java */
    bool has_variables;       /* $name */
    bool has_tildes;          /* ~a */
    const char *accelerators; /* the marks that its catalogue uses */
} MessageSyntax;

typedef enum MessageResult {
    MESSAGE_SAME,
    MESSAGE_TRANSLATED,
    MESSAGE_REORDERED, /* unusable: arguments that cannot be numbered have changed their order */
} MessageResult;

/* Appends the translation, or the same text. */
MessageResult message_translate(Document *document, const char *source, const MessageSyntax *syntax, Place place,
                                Buffer *output);
/* Whether `mark`, which is & or _, stands before a word in a way that only an accelerator does. `text` is valid UTF-8,
 * with a NUL after it. */
bool message_shows_accelerator(Span text, char mark);
