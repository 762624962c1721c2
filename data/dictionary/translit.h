/* Transliterates Cyrillic into Latin letters, as English newspapers spell names. */
#pragma once

#include "core/base/bytes.h"

/* `word` is plain. `language` is a two-letter code, since Ukrainian, Bulgarian and others read some letters their own
 * way. Letters that are not Cyrillic stay. */
void translit_append(Buffer *latin, Span word, const char *language);
