/* An append-only file written by a background thread, so that slow, full or vanished storage does not block the work.
 * After a failure it warns, keeps the records in memory, and retries with each new one. */
#pragma once

#include "core/base/bytes.h"

typedef struct Journal Journal;

/* "-" is stdout. The file and its folders are made when the first record comes. With `lines`, a last line that a
 * killed writer left unfinished is ended first. */
Journal *journal_open(const char *path, bool lines, Error *err);
/* Never waits for the file. Safe from any thread. Once a few MB are waiting, further records are dropped, whole. */
void journal_append(Journal *journal, Span record);
/* The same, but waits up to a second for the record to be written, unless earlier ones are still waiting. */
void journal_append_promptly(Journal *journal, Span record);
/* Waits a few seconds at most, and warns if anything is lost. `journal` may be NULL. */
void journal_close(Journal *journal);
