/* Words as a reader selects them: runs of letters and digits, without the punctuation beside them. Any other character
 * is a word by itself, and so is each letter of a script that has no spaces. The text is valid UTF-8, and offsets lie
 * between characters. */
#pragma once

#include "tokenizers/encode.h"

bool is_word_boundary(Span text, size_t at);
/* The word that has the character at `at`. */
ByteRange word_around(Span text, size_t at);

/* From the range's first letter or digit to its last. It is empty, at the range's start, if there is none. */
ByteRange trim_to_words(Span text, ByteRange range);
/* The same for characters that are not white space. */
ByteRange trim_spaces(Span text, ByteRange range);

/* Where the punctuation that ends at `end` starts, and where that which starts at `start` ends. */
size_t punctuation_start(Span text, size_t end);
size_t punctuation_end(Span text, size_t start);
