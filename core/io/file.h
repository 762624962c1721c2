/* Files that are whole or absent, and checked reads. */
#pragma once

#include "core/base/bytes.h"
#include "core/io/path.h"

/* Written once, front to back, under a temporary name. An older file of the same name is untouched until the commit.
 * On a mount without rename, the commit copies the finished file to its name. */
typedef struct OutputFile OutputFile;

/* "-" is stdout. That, devices and pipes are written directly. */
OutputFile *output_open(const char *path, Error *err);
/* For a format whose checksums tell a part from the whole. Once a mount has shown that it has no rename, a new file
 * there is written under its own name, which saves the copy. */
OutputFile *output_open_checksummed(const char *path, Error *err);
bool output_is_direct(const char *path);
/* Whether two outputs name one file, which need not exist yet, or are both standard output. */
bool outputs_collide(const char *a, const char *b);
bool output_write(OutputFile *file, Span bytes, Error *err);
/* Hands what is buffered to the system, for a reader at the other end of a pipe. */
bool output_flush(OutputFile *file, Error *err);
/* Bytes written so far. */
uint64_t output_size(const OutputFile *file);
/* Syncs and closes without naming the file yet, so that several files can all be safe before any replaces another. */
bool output_seal(OutputFile *file, Error *err);
/* Seals if need be, and gives the file its name. Frees `file`. On failure nothing is left behind, unless a copy has
 * already destroyed an older file: then the error names the whole new one. */
bool output_commit(OutputFile *file, Error *err);
/* Frees `file`, which may be NULL, and removes what it wrote. */
void output_abandon(OutputFile *file);
/* Commits if `written`, and otherwise abandons and returns false. */
bool output_end(OutputFile *file, bool written, Error *err);
/* Removes every uncommitted file. Safe in a signal handler; it also runs at exit. */
void output_remove_unfinished(void);

bool file_write_whole(const char *path, Span bytes, Error *err);

/* Read, never mapped: on a mounted drive an I/O error in a mapping is a SIGBUS. Opening and reading wait up to a
 * minute for a mount's passing error, such as EIO or ENOTCONN, to end; after a stop request, for a second. */
typedef struct InputFile {
    int descriptor;
    char *path;
    uint64_t size;
} InputFile;

/* For a regular file. */
bool input_open(InputFile *file, const char *path, Error *err);
/* Reads exactly `size` bytes. Safe from several threads. */
bool input_read(const InputFile *file, uint64_t offset, void *bytes, size_t size, Error *err);
/* Harmless on a zeroed or closed file. */
void input_close(InputFile *file);

/* Appends a regular file's contents, if there are at most `limit` bytes. */
bool file_read_whole(const char *path, size_t limit, Buffer *contents, Error *err);
/* Mixes a regular file's contents into `hash`. Checkpoints and drafts record the result, so it may not change. */
bool file_hash(const char *path, uint64_t *hash, Error *err);

/* For checking before slow work starts. Both accept "-". */
bool path_check_readable(const char *path, Error *err);
bool path_check_writable(const char *path, Error *err);
/* Passes a file that does not exist. Every output_open makes this check. */
bool path_check_not_read_only(const char *path, Error *err);
/* Creates the folders above `path`. */
bool path_make_folders(const char *path, Error *err);
