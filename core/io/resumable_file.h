/* An output file whose writing can be resumed after a stop. Until it is complete, its text is saved in the folder
 * OUTPUT.unfinished as the files piece.0, piece.1 and so on, each with the caller's state. A piece is written once,
 * since some mounts cannot append, and upload only closed files. */
#pragma once

#include "core/base/bytes.h"

#define PIECE_SIGNATURE "ferry piece\n"

typedef struct PieceChain {
    int count;
    uint64_t hash; /* of the last piece */
} PieceChain;

typedef struct ResumableFile {
    char *output, *folder;
    bool occupied; /* a save would destroy pieces that were not resumed from */
    PieceChain saved;
    Buffer state;   /* as saved with the last piece; empty if there is none */
    Buffer unsaved; /* the caller appends its text here */
} ResumableFile;

/* With `resume`, continues after the last valid piece. Without, older pieces stay until the first save or the commit.
 * Writes nothing. */
ResumableFile *resumable_file_open(const char *output, bool resume, Error *err);
/* Leaves the pieces where they are. */
void resumable_file_close(ResumableFile *file);

/* Writes the unsaved text and `state` as a new piece. After a failure the text is kept for the next try. */
bool resumable_file_save(ResumableFile *file, Span state, Error *err);
/* Writes the output file, and then removes the pieces. */
bool resumable_file_commit(ResumableFile *file, Error *err);

/* For a caller that makes the output file itself, from the saved text. The first appends that. */
bool resumable_file_read(const ResumableFile *file, Buffer *text, Error *err);
void resumable_file_remove_pieces(const ResumableFile *file);
