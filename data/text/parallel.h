/* Reads parallel text: files that must match line for line. */
#pragma once

#include "data/text/lines.h"

/* The next line of each of several files that belong together. It is an error for only some of them to end,
 * which gives both counts and, for files, where they seem to slip. */
LineStatus lines_next_together(LineReader *const *readers, int count, Span *lines, Error *err);
/* The same for two files. With `allow_blank`, one may go on after the other's end if it has only blank lines left. */
LineStatus lines_next_pair(LineReader *const *readers, Span *lines, bool allow_blank, Error *err);
