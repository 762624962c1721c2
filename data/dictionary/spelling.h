/* Word boundaries, scripts, capitalisation, and the normalised forms that the dictionary compares. All text is valid
 * UTF-8. */
#pragma once

#include "core/base/span.h"

/* Files do not hold these values. Scripts that need no telling apart share SCRIPT_OTHER. */
typedef enum WritingScript {
    SCRIPT_NONE,
    SCRIPT_LATIN,
    SCRIPT_GREEK,
    SCRIPT_CYRILLIC,
    SCRIPT_ARMENIAN,
    SCRIPT_HEBREW,
    SCRIPT_ARABIC,
    SCRIPT_INDIC,
    SCRIPT_OTHER,
    SCRIPT_COUNT
} WritingScript;

typedef enum Capitals { CAPITALS_NONE, CAPITALS_FIRST, CAPITALS_ALL } Capitals;

/* Takes the next word off `rest`, or returns false. A word is letters and digits, with any single hyphens, apostrophes
 * and dots between them. Tags such as <unk> and <i>, entities such as &quot; and web addresses hold no words. */
bool spelling_next_word(Span *rest, Span *word);

/* Appends `text` in NFC, without soft hyphens and without stress marks on Cyrillic vowels. */
void spelling_append_plain(Buffer *plain, Span text);
/* `text` itself where it is plain already, and otherwise that form, which replaces `scratch`. */
Span spelling_plain(Span text, Buffer *scratch);
/* Appends plain text without the differences that writers ignore: case, ё, and the kind of hyphen or apostrophe. */
void spelling_append_folded(Buffer *folded, Span plain);

/* The script of the first letter that is not Latin, since OCR mixes Latin look-alikes into other scripts. */
WritingScript spelling_script(Span word);

/* One capital alone counts as CAPITALS_FIRST. */
Capitals spelling_capitals(Span text);
/* Anywhere, as in "iPhone". */
bool spelling_has_capital(Span text);
/* Appends `text` with at least these capitals. */
void spelling_append_capitalized(Buffer *out, Span text, Capitals capitals);
