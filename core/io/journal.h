/* Records appended to a file by a thread of its own, so that a slow, full or vanished store holds up no work. After a
 * failure it warns, keeps the records, and tries again with each new one. */
#pragma once

#include "core/base/bytes.h"

typedef struct Journal Journal;

/* "-" is stdout. The file and its folders are made when the first record comes. With `lines`, a last line that a
 * killed writer left unfinished is ended first. */
Journal *journal_open(const char *path, bool lines, Error *err);
/* Never waits for the file. Safe from any thread. Once a few MB are waiting, further records are dropped, whole. */
void journal_append(Journal *journal, Span record);
/* The same, but gives the file a second to take the record, unless earlier ones are still waiting. */
void journal_append_promptly(Journal *journal, Span record);
/* Waits a few seconds at most, and warns if anything is lost. `journal` may be NULL. */
void journal_close(Journal *journal);
