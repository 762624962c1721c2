/* An output file that takes long to make. Until it is complete, what is done lies in the folder OUTPUT.unfinished, as
 * pieces that are each written once, since some mounts cannot append and upload only what is closed. */
#pragma once

#include "core/base/bytes.h"

#define PIECE_SIGNATURE "ferry piece\n"

typedef struct Draft Draft;

/* With `resume`, goes on after the last sound piece there. Without, older pieces stay until the first save or the
 * commit. Writes nothing. */
Draft *draft_open(const char *output, bool resume, Error *err);
/* Leaves the pieces where they are. */
void draft_close(Draft *draft);

const char *draft_folder(const Draft *draft);
/* Whether a save would destroy pieces that were not resumed from. */
bool draft_is_occupied(const Draft *draft);
/* What was saved with the last piece; empty if there is none. It lasts until the next save. */
Span draft_bookmark(const Draft *draft);

void draft_append(Draft *draft, Span text);
size_t draft_unsaved_bytes(const Draft *draft);
/* Makes a piece of the unsaved text, which after a failure is still there for the next try. */
bool draft_save(Draft *draft, Span bookmark, Error *err);
/* Writes the output file, and then removes the pieces. */
bool draft_commit(Draft *draft, Error *err);
