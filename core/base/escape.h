/* Makes text safe for a terminal or a log, whoever wrote it. */
#pragma once

#include <stddef.h>

/* No byte of text takes more than this many once it is escaped. */
enum { ESCAPE_GROWTH = 4 };

/* Copies `size` bytes of `text` to `out`, with an escape such as \x1b or \u202e for each control character, line
 * separator, bidirectional override and byte that is not UTF-8. The ASCII controls in `kept` are copied as they are.
 * The result is terminated, and is cut between characters where `capacity` is too small. Returns its length.
 * Backslashes stay, so escaping twice changes nothing more. */
size_t escape_text(char *out, size_t capacity, const char *text, size_t size, const char *kept);
