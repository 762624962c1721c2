/* Compact Language Detector 2, a C++ library that is loaded when it is first needed. */
#pragma once

#include "core/base/bytes.h"

/* It ignores a longer list of hints. */
enum { CLD2_MOST_HINTS = 4, CLD2_RESULTS = 3 };

typedef struct Cld2Result {
    const char *codes[CLD2_RESULTS]; /* the commonest first, and NULL after the last */
    int percents[CLD2_RESULTS];      /* of the text */
    int text_bytes;                  /* of words, without markup, digits and punctuation */
    bool is_reliable;
} Cld2Result;

/* `text` is UTF-8, and the byte after it can be read. `hints` are the likely languages, as in "en,de", or NULL. */
bool cld2_detect(Span text, bool is_html, const char *hints, Cld2Result *result, Error *err);
