/* Invisible characters, and the plain forms of typographic ones. Text is valid UTF-8. */
#pragma once

#include "core/base/bytes.h"

/* `text` without its soft hyphens, zero-width spaces, word joiners and direction marks: `text` itself if it has none,
 * and otherwise a copy that replaces `scratch`. ZWJ and ZWNJ are part of spelling and stay. So does a zero-width space
 * in Thai, Lao, Khmer or Burmese, where it separates words. */
Span plain_visible_text(Span text, Buffer *scratch);

/* Appends the plain form of a character, or returns false if it has none. That is ASCII punctuation for typographic and
 * CJK punctuation, much as Moses's normalize-punctuation.perl writes it; the usual letters for ligatures, full-width
 * and other compatibility forms; and nothing for controls and invisible characters. A long dash gets spaces. */
bool plain_append(Buffer *plain, int32_t character);

/* Whether it is a letter of Thai, Lao, Khmer or Burmese, which put no spaces between words. */
bool is_southeast_asian(int32_t character);
