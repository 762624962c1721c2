/* Atomic file output, so that a file is either complete or absent, and file input that survives a mount's outage. */
#pragma once

#include "core/base/bytes.h"
#include "core/io/path.h"

/* Written once, front to back, under a temporary name. An older file of the same name is untouched until the commit.
 * On a mount without rename, the commit copies the finished file to its name. */
typedef struct OutputFile OutputFile;

/* "-" is stdout. That, devices and pipes are written directly. */
OutputFile *output_open(const char *path, Error *err);
/* For a format whose checksums detect a partial file. Once a mount has refused a rename, a new file there is written
 * directly under its final name, which saves the copy. */
OutputFile *output_open_checksummed(const char *path, Error *err);
bool output_is_direct(const char *path);
/* Whether two outputs name one file, which need not exist yet, or are both standard output. */
bool outputs_collide(const char *a, const char *b);
bool output_write(OutputFile *file, Span bytes, Error *err);
/* Hands what is buffered to the system, for a reader at the other end of a pipe. */
bool output_flush(OutputFile *file, Error *err);
/* Bytes written so far. */
uint64_t output_size(const OutputFile *file);
/* Syncs and closes without renaming yet, so that several files can all be durable before any replaces an older one. */
bool output_seal(OutputFile *file, Error *err);
/* Seals the file if necessary, renames it into place, and frees `file`. On failure nothing is left behind, unless a
 * copy has already destroyed an older file: then the error names the complete temporary file. */
bool output_commit(OutputFile *file, Error *err);
/* Frees `file`, which may be NULL, and removes what it wrote. */
void output_abandon(OutputFile *file);
/* Commits if `written`, and otherwise abandons and returns false. */
bool output_end(OutputFile *file, bool written, Error *err);
/* Removes every uncommitted file, for a program that is about to exit. Safe in a signal handler. */
void output_remove_unfinished(void);

bool file_write_whole(const char *path, Span bytes, Error *err);
/* Writes all of `rest`, which after a failure is what remains unwritten. `name` is for the error. */
bool descriptor_write(int descriptor, Span *rest, const char *name, Error *err);

/* Read with pread, never mapped: on a mounted drive an I/O error in a mapping is a SIGBUS. Opening and reading retry a
 * mount's transient error, such as EIO or ENOTCONN, for up to a minute; after a stop request, for a second. */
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
/* Mixes a regular file's contents into `hash`. Checkpoints and unfinished translations store the result, so the
 * function must never change. */
bool file_hash(const char *path, uint64_t *hash, Error *err);

/* For checking before slow work starts. Both accept "-". */
bool path_check_readable(const char *path, Error *err);
bool path_check_writable(const char *path, Error *err);
/* Succeeds for a file that does not exist. Every output_open makes this check. */
bool path_check_not_read_only(const char *path, Error *err);
/* Creates the folders above `path`. */
bool path_make_folders(const char *path, Error *err);
