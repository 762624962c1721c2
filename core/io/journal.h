/* An append-only file written by a background thread, so that slow, full or vanished storage does not block the work.
 * After a failure it warns, keeps the records in memory, and retries with each new one. */
#pragma once

#include "core/base/bytes.h"

typedef struct Journal Journal;

/* "-" is stdout. The file and its folders are made when the first record comes. With `lines`, a last line that a
 * killed writer left unfinished is ended first. */
Journal *journal_open(const char *path, bool lines, Error *err);
/* Safe from any thread. Once a few MB are queued, further records are dropped, whole. With `wait`, it waits up to a
 * second for the record to be written, unless earlier ones are still queued. */
void journal_append(Journal *journal, Span record, bool wait);
/* Waits a few seconds at most, and warns if anything is lost. `journal` may be NULL. */
void journal_close(Journal *journal);
