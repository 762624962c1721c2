#include "core/io/resumable_file.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "core/io/sections.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_PREFIX "piece."

/* A piece is these sections and then their hash. The hash is seeded with that of the previous piece, so one left by
 * another run is never taken for the next. */
enum { STATE, TEXT, SECTION_COUNT, HASH_SIZE = 8 };
static const Format format = {PIECE_SIGNATURE, "piece of unfinished output", 1, (const char *const[]){"MARK", "TEXT"},
                              SECTION_COUNT};

static char *piece_path(const ResumableFile *file, int number)
{
    return mem_format("%s/" PIECE_PREFIX "%d", file->folder, number);
}

static bool has_piece(const ResumableFile *file, int number)
{
    AUTO_FREE char *path = piece_path(file, number);
    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG);
}

typedef enum PieceStatus { PIECE_FAILED, PIECE_DAMAGED, PIECE_READ } PieceStatus;

/* Reads the piece that follows `chain`, and adds it to that. The sections point into `bytes`. */
static PieceStatus read_piece(const ResumableFile *file, PieceChain *chain, Buffer *bytes, Span *sections, Error *err)
{
    AUTO_FREE char *path = piece_path(file, chain->count);
    buffer_truncate(bytes, 0);
    if (!file_read_whole(path, UINT32_MAX, bytes, err))
        return PIECE_FAILED;
    Cursor cursor = {buffer_span(bytes)};
    Span body = cursor_take(&cursor, bytes->size - MIN(bytes->size, HASH_SIZE));
    uint64_t hash = cursor_uint(&cursor, HASH_SIZE);
    if (cursor.failed || hash != span_hash(body, chain->hash)) {
        error_set(err, ERROR_FAILED, "%s: is damaged, or is another run's", path);
        return PIECE_DAMAGED;
    }
    if (!sections_read(body, &format, sections, err)) {
        error_prefix(err, "%s", path);
        return PIECE_FAILED;
    }
    *chain = (PieceChain){chain->count + 1, hash};
    return PIECE_READ;
}

static void set_resume_state(ResumableFile *file, Span state)
{
    buffer_truncate(&file->state, 0);
    buffer_append(&file->state, state);
}

static bool find_end(ResumableFile *file, Error *err)
{
    AUTO(buffer_free) Buffer bytes = {0};
    Span sections[SECTION_COUNT];
    PieceStatus status = PIECE_READ;
    while (has_piece(file, file->saved.count) &&
           (status = read_piece(file, &file->saved, &bytes, sections, err)) == PIECE_READ)
        set_resume_state(file, sections[STATE]);
    if (status == PIECE_DAMAGED)
        log_warning("%s; going on from the end of the piece before it.", err->message);
    return status != PIECE_FAILED;
}

ResumableFile *resumable_file_open(const char *output, bool resume, Error *err)
{
    ResumableFile *file = mem_alloc(1, sizeof *file);
    struct stat info;
    AUTO_FREE char *target =
        lstat(output, &info) == 0 && S_ISLNK(info.st_mode) ? path_resolve(output) : mem_strdup(output);
    file->output = mem_strdup(output);
    file->folder = mem_format("%s.unfinished", target);
    file->occupied = !resume && has_piece(file, 0);
    if (!resume || find_end(file, err))
        return file;
    resumable_file_close(file);
    return NULL;
}

void resumable_file_close(ResumableFile *file)
{
    if (!file)
        return;
    buffer_free(&file->state);
    buffer_free(&file->unsaved);
    free(file->output);
    free(file->folder);
    free(file);
}

/* Also removes their temporary files, which a kill leaves behind. */
void resumable_file_remove_pieces(const ResumableFile *file)
{
    DIR *folder = opendir(file->folder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, PIECE_PREFIX, strlen(PIECE_PREFIX)) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    if (rmdir(file->folder) != 0 && errno != ENOENT)
        log_warning("%s: cannot remove: %s", file->folder, strerror(errno));
}

bool resumable_file_save(ResumableFile *file, Span state, Error *err)
{
    if (file->occupied)
        resumable_file_remove_pieces(file);
    file->occupied = false;

    AUTO(buffer_free) Buffer bytes = {0};
    sections_begin(&bytes, &format);
    sections_add(&bytes, &format, STATE, state);
    sections_add(&bytes, &format, TEXT, buffer_span(&file->unsaved));
    uint64_t hash = span_hash(buffer_span(&bytes), file->saved.hash);
    buffer_append_uint(&bytes, hash, HASH_SIZE);

    AUTO_FREE char *path = piece_path(file, file->saved.count);
    OutputFile *output = path_make_folders(path, err) ? output_open_checksummed(path, err) : NULL;
    if (!output_end(output, output && output_write(output, buffer_span(&bytes), err), err))
        return false;
    file->saved = (PieceChain){file->saved.count + 1, hash};
    buffer_truncate(&file->unsaved, 0);
    set_resume_state(file, state);
    return true;
}

/* To `output`, or if that is NULL to `text`. */
static bool copy_pieces(const ResumableFile *file, OutputFile *output, Buffer *text, Error *err)
{
    AUTO(buffer_free) Buffer bytes = {0};
    Span sections[SECTION_COUNT];
    PieceChain chain = {0};
    bool ok = true;
    while (ok && chain.count < file->saved.count) {
        ok = read_piece(file, &chain, &bytes, sections, err) == PIECE_READ;
        if (ok && output)
            ok = output_write(output, sections[TEXT], err);
        else if (ok)
            buffer_append(text, sections[TEXT]);
    }
    return ok && (chain.hash == file->saved.hash ||
                  fail(err, "%s: another run has been writing here; give each its own output", file->folder));
}

bool resumable_file_read(const ResumableFile *file, Buffer *text, Error *err)
{
    return copy_pieces(file, NULL, text, err);
}

bool resumable_file_commit(ResumableFile *file, Error *err)
{
    OutputFile *output = output_open(file->output, err);
    bool written =
        output && copy_pieces(file, output, NULL, err) && output_write(output, buffer_span(&file->unsaved), err);
    if (!output_end(output, written, err))
        return false;
    resumable_file_remove_pieces(file);
    return true;
}
