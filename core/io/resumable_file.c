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

/* A piece is these sections and then their hash. The hash is seeded with that of the piece before, so a piece that
 * another run left never passes for the next one. */
enum { BOOKMARK, TEXT, SECTION_COUNT, HASH_SIZE = 8 };
static const Format format = {PIECE_SIGNATURE, "piece of unfinished output", 1, (const char *const[]){"MARK", "TEXT"},
                              SECTION_COUNT};

typedef struct Chain {
    int count;
    uint64_t hash; /* of the last piece */
} Chain;

struct ResumableFile {
    char *output, *folder;
    bool occupied;
    Chain saved;
    Buffer bookmark, unsaved;
};

static char *piece_path(const ResumableFile *draft, int number)
{
    return mem_format("%s/" PIECE_PREFIX "%d", draft->folder, number);
}

static bool has_piece(const ResumableFile *draft, int number)
{
    char *path = piece_path(draft, number);
    bool absent = access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG);
    free(path);
    return !absent;
}

typedef enum PieceStatus { PIECE_FAILED, PIECE_DAMAGED, PIECE_READ } PieceStatus;

/* Reads the piece that follows `chain`, and adds it to that. The sections point into `bytes`. */
static PieceStatus read_piece(const ResumableFile *draft, Chain *chain, Buffer *bytes, Span *sections, Error *err)
{
    char *path = piece_path(draft, chain->count);
    PieceStatus status = PIECE_FAILED;
    buffer_truncate(bytes, 0);
    if (file_read_whole(path, UINT32_MAX, bytes, err)) {
        Cursor cursor = {buffer_span(bytes)};
        Span body = cursor_take(&cursor, bytes->size - MIN(bytes->size, HASH_SIZE));
        uint64_t hash = cursor_uint(&cursor, HASH_SIZE);
        if (cursor.failed || hash != span_hash(body, chain->hash)) {
            error_set(err, ERROR_FAILED, "%s: is damaged, or is another run's", path);
            status = PIECE_DAMAGED;
        } else if (sections_read(body, &format, sections, err)) {
            *chain = (Chain){chain->count + 1, hash};
            status = PIECE_READ;
        } else {
            error_prefix(err, "%s", path);
        }
    }
    free(path);
    return status;
}

static void set_resume_state(ResumableFile *draft, Span bookmark)
{
    buffer_truncate(&draft->bookmark, 0);
    buffer_append(&draft->bookmark, bookmark);
}

static bool find_end(ResumableFile *draft, Error *err)
{
    Buffer bytes = {0};
    Span sections[SECTION_COUNT];
    PieceStatus status = PIECE_READ;
    while (has_piece(draft, draft->saved.count) &&
           (status = read_piece(draft, &draft->saved, &bytes, sections, err)) == PIECE_READ)
        set_resume_state(draft, sections[BOOKMARK]);
    if (status == PIECE_DAMAGED)
        log_warning("%s; going on from the end of the piece before it.", err->message);
    buffer_free(&bytes);
    return status != PIECE_FAILED;
}

ResumableFile *resumable_file_open(const char *output, bool resume, Error *err)
{
    ResumableFile *draft = mem_alloc(1, sizeof *draft);
    struct stat info;
    char *target = lstat(output, &info) == 0 && S_ISLNK(info.st_mode) ? path_resolve(output) : mem_strdup(output);
    draft->output = mem_strdup(output);
    draft->folder = mem_format("%s.unfinished", target);
    free(target);
    draft->occupied = !resume && has_piece(draft, 0);
    if (!resume || find_end(draft, err))
        return draft;
    resumable_file_close(draft);
    return NULL;
}

void resumable_file_close(ResumableFile *draft)
{
    if (!draft)
        return;
    buffer_free(&draft->bookmark);
    buffer_free(&draft->unsaved);
    free(draft->output);
    free(draft->folder);
    free(draft);
}

const char *resumable_file_folder(const ResumableFile *draft)
{
    return draft->folder;
}

bool resumable_file_is_occupied(const ResumableFile *draft)
{
    return draft->occupied;
}

Span resumable_file_state(const ResumableFile *draft)
{
    return buffer_span(&draft->bookmark);
}

void resumable_file_append(ResumableFile *draft, Span text)
{
    buffer_append(&draft->unsaved, text);
}

size_t resumable_file_unsaved_bytes(const ResumableFile *draft)
{
    return draft->unsaved.size;
}

/* Their temporary files too, which a kill leaves. */
static void remove_pieces(const ResumableFile *draft)
{
    DIR *folder = opendir(draft->folder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, PIECE_PREFIX, strlen(PIECE_PREFIX)) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    if (rmdir(draft->folder) != 0 && errno != ENOENT)
        log_warning("%s: cannot remove: %s", draft->folder, strerror(errno));
}

bool resumable_file_save(ResumableFile *draft, Span bookmark, Error *err)
{
    if (draft->occupied)
        remove_pieces(draft);
    draft->occupied = false;

    Buffer bytes = {0};
    sections_begin(&bytes, &format);
    sections_add(&bytes, &format, BOOKMARK, bookmark);
    sections_add(&bytes, &format, TEXT, buffer_span(&draft->unsaved));
    uint64_t hash = span_hash(buffer_span(&bytes), draft->saved.hash);
    buffer_append_uint(&bytes, hash, HASH_SIZE);

    char *path = piece_path(draft, draft->saved.count);
    OutputFile *file = path_make_folders(path, err) ? output_open_checksummed(path, err) : NULL;
    bool ok = output_end(file, file && output_write(file, buffer_span(&bytes), err), err);
    free(path);
    buffer_free(&bytes);
    if (!ok)
        return false;
    draft->saved = (Chain){draft->saved.count + 1, hash};
    buffer_truncate(&draft->unsaved, 0);
    set_resume_state(draft, bookmark);
    return true;
}

static bool copy_pieces(const ResumableFile *draft, OutputFile *file, Error *err)
{
    Buffer bytes = {0};
    Span sections[SECTION_COUNT];
    Chain chain = {0};
    bool ok = true;
    while (ok && chain.count < draft->saved.count)
        ok = read_piece(draft, &chain, &bytes, sections, err) == PIECE_READ && output_write(file, sections[TEXT], err);
    buffer_free(&bytes);
    return ok && (chain.hash == draft->saved.hash ||
                  fail(err, "%s: another run has been writing here; give each its own output", draft->folder));
}

bool resumable_file_commit(ResumableFile *draft, Error *err)
{
    OutputFile *file = output_open(draft->output, err);
    bool written = file && copy_pieces(draft, file, err) && output_write(file, buffer_span(&draft->unsaved), err);
    if (!output_end(file, written, err))
        return false;
    remove_pieces(draft);
    return true;
}
