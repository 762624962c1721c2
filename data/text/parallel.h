/* Reads parallel text: files that must match line for line. */
#pragma once

#include "data/text/lines.h"

/* Reads the next line of each file. If only some of them end, the error gives both line counts and, unless they are
 * pipes, the line where they seem to diverge. */
LineStatus lines_next_together(LineReader *const *readers, int count, Span *lines, Error *err);
/* The same for two files. With `allow_blank`, one may go on after the other's end if it has only blank lines left. */
LineStatus lines_next_pair(LineReader *const *readers, Span *lines, bool allow_blank, Error *err);
