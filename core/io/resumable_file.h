/* An output file that takes long to make. Until it is complete, what is done lies in the folder OUTPUT.unfinished, as
 * pieces that are each written once, since some mounts cannot append and upload only what is closed. */
#pragma once

#include "core/base/bytes.h"

#define PIECE_SIGNATURE "ferry piece\n"

typedef struct ResumableFile ResumableFile;

/* With `resume`, goes on after the last sound piece there. Without, older pieces stay until the first save or the
 * commit. Writes nothing. */
ResumableFile *resumable_file_open(const char *output, bool resume, Error *err);
/* Leaves the pieces where they are. */
void resumable_file_close(ResumableFile *draft);

const char *resumable_file_folder(const ResumableFile *draft);
/* Whether a save would destroy pieces that were not resumed from. */
bool resumable_file_is_occupied(const ResumableFile *draft);
/* What was saved with the last piece; empty if there is none. It lasts until the next save. */
Span resumable_file_state(const ResumableFile *draft);

void resumable_file_append(ResumableFile *draft, Span text);
size_t resumable_file_unsaved_bytes(const ResumableFile *draft);
/* Makes a piece of the unsaved text, which after a failure is still there for the next try. */
bool resumable_file_save(ResumableFile *draft, Span bookmark, Error *err);
/* Writes the output file, and then removes the pieces. */
bool resumable_file_commit(ResumableFile *draft, Error *err);
