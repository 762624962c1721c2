/* An output file whose writing can be resumed after a stop. Until it is complete, its text is saved in the folder
 * OUTPUT.unfinished as the files piece.0, piece.1 and so on, each with the caller's state. A piece is written once,
 * since some mounts cannot append, and upload only closed files. */
#pragma once

#include "core/base/bytes.h"

#define PIECE_SIGNATURE "ferry piece\n"

typedef struct ResumableFile ResumableFile;

/* With `resume`, continues after the last valid piece. Without, older pieces stay until the first save or the commit.
 * Writes nothing. */
ResumableFile *resumable_file_open(const char *output, bool resume, Error *err);
/* Leaves the pieces where they are. */
void resumable_file_close(ResumableFile *file);

const char *resumable_file_folder(const ResumableFile *file);
/* Whether a save would destroy pieces that were not resumed from. */
bool resumable_file_is_occupied(const ResumableFile *file);
/* The state that was saved with the last piece; empty if there is none. It lasts until the next save. */
Span resumable_file_state(const ResumableFile *file);

void resumable_file_append(ResumableFile *file, Span text);
size_t resumable_file_unsaved_bytes(const ResumableFile *file);
/* Writes the unsaved text and `state` as a new piece. After a failure the text is kept for the next try. */
bool resumable_file_save(ResumableFile *file, Span state, Error *err);
/* Writes the output file, and then removes the pieces. */
bool resumable_file_commit(ResumableFile *file, Error *err);
