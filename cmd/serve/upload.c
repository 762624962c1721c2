#include "cmd/serve/upload.h"

#include "cmd/serve/upload_formats.h"
#include "core/io/file.h"

#include <errno.h>
#include <microhttpd.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child reads the document from standard input, and the translations from TRANSLATIONS_FD. On standard output it
 * gives its result or, with the status EXIT_REFUSED, what is wrong with the document. */
enum { TRANSLATIONS_FD = 3, EXIT_REFUSED = 3, MAX_MARKUP = 32 << 20 };
enum { WORD_TASK, WORD_FORMAT, WORD_SOURCE, WORD_TARGET, WORD_ENCODING, WORD_BILINGUAL, WORD_COUNT };

/* A unit between the processes. Its ranges follow, and then its text, padded so that the next record is aligned. */
typedef struct Record {
    size_t index, text_size, span_count, protected_count;
} Record;

static size_t padding_after(size_t size)
{
    return -size % _Alignof(Record);
}

static void append_record(Buffer *records, int index, TextUnit unit)
{
    const Record record = {index, unit.text.size, unit.span_count, unit.protected_count};
    buffer_append(records, (Span){(const char *)&record, sizeof record});
    buffer_append(records, (Span){(const char *)unit.spans, record.span_count * sizeof(ByteRange)});
    buffer_append(records, (Span){(const char *)unit.protected_spans, record.protected_count * sizeof(ByteRange)});
    buffer_append(records, unit.text);
    buffer_append(records, (Span){(char[sizeof record]){0}, padding_after(unit.text.size)});
}

/* Returns the unit's index, or -1 at the end. */
static int next_record(Cursor *cursor, TextUnit *unit)
{
    const Record *record = (const void *)cursor_take(cursor, sizeof *record).data;
    if (cursor->failed)
        return -1;
    unit->span_count = (int)record->span_count;
    unit->spans = (const void *)cursor_take(cursor, record->span_count * sizeof(ByteRange)).data;
    unit->protected_count = (int)record->protected_count;
    unit->protected_spans = (const void *)cursor_take(cursor, record->protected_count * sizeof(ByteRange)).data;
    unit->text = cursor_take(cursor, record->text_size);
    cursor_take(cursor, padding_after(record->text_size));
    return cursor->failed ? -1 : (int)record->index;
}

static bool create_file(int *descriptor, Span bytes, Error *err)
{
    *descriptor = memfd_create("document", MFD_CLOEXEC);
    return *descriptor >= 0 ? descriptor_write(*descriptor, &bytes, "a file in memory", err)
                            : fail_errno(err, "cannot make a file in memory");
}

static void close_file(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static bool read_file(int descriptor, Buffer *bytes, Error *err)
{
    AUTO_FREE char *path = mem_format("/proc/self/fd/%d", descriptor);
    return file_read_whole(path, SIZE_MAX, bytes, err);
}

static char *word_of(const char *option)
{
    return (char *)(option ? option : "");
}

/* The child inherits the server's blocked signals, so a Ctrl-C lets it finish too. */
bool upload_start(Upload *upload, Error *err)
{
    upload->is_due = false;
    const DocumentOptions *options = &upload->options;
    char *const words[] = {"ferry",
                           UPLOAD_COMMAND,
                           upload->is_writing ? "write" : "parse",
                           word_of(upload->format->name),
                           word_of(options->source_language),
                           word_of(options->target_language),
                           word_of(options->encoding),
                           options->bilingual ? "bilingual" : "",
                           NULL};
    AUTO(close_file) int input = -1, translations = -1;
    if (!create_file(&input, buffer_span(&upload->input), err) ||
        !create_file(&translations, buffer_span(&upload->translations), err) ||
        !create_file(&upload->output, span_of(""), err))
        return false;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int cause = ENOMEM;
    if (posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&files, upload->output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&files, translations, TRANSLATIONS_FD) == 0)
        cause = posix_spawn(&upload->child, "/proc/self/exe", &files, NULL, words, environ);
    posix_spawn_file_actions_destroy(&files);
    if (cause == 0)
        return true;
    upload->child = 0;
    errno = cause;
    return fail_errno(err, "cannot start a process for the document");
}

Upload *upload_create(const DocumentFormat *format, Buffer *bytes, const DocumentOptions *options)
{
    Upload *upload = mem_alloc(1, sizeof *upload);
    *upload = (Upload){format, *options, *bytes, .output = -1, .is_due = true};
    *bytes = (Buffer){0};
    return upload;
}

void upload_free(Upload *upload)
{
    if (!upload)
        return;
    REQUIRE(!upload->child);
    buffer_free(&upload->input);
    close_file(&upload->output);
    buffer_free(&upload->parsed);
    buffer_free(&upload->translations);
    free(upload->units);
    free(upload);
}

void upload_set_translation(Upload *upload, int index, Span text, const ByteRange *spans)
{
    append_record(&upload->translations, index, (TextUnit){text, spans, upload->units[index].span_count});
}

void upload_end_translating(Upload *upload)
{
    upload->is_due = upload->is_writing = true;
}

static void list_units(Upload *upload)
{
    Cursor cursor = {buffer_span(&upload->parsed)};
    size_t capacity = 0;
    for (TextUnit unit; next_record(&cursor, &unit) >= 0;) {
        RESERVE(upload->units, capacity, (size_t)upload->count + 1);
        upload->units[upload->count++] = unit;
    }
}

unsigned upload_poll(Upload *upload, Buffer *file, Error *err)
{
    int status;
    if (!upload->child || waitpid(upload->child, &status, WNOHANG) != upload->child)
        return 0;
    upload->child = 0;
    Buffer *answer = upload->is_writing ? file : &upload->parsed;
    const bool is_refused = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_REFUSED;
    const bool ok = status == 0 || is_refused
                        ? read_file(upload->output, answer, err)
                        : fail(err, "the document: its parser has failed (%s)",
                               WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the server's log says why");
    close_file(&upload->output);
    if (!ok)
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    if (is_refused) {
        error_set(err, ERROR_FAILED, "the document: %s", buffer_span(answer).data);
        return MHD_HTTP_BAD_REQUEST;
    }
    if (!upload->is_writing)
        list_units(upload);
    return MHD_HTTP_OK;
}

void upload_cancel(const Upload *upload)
{
    if (upload->child)
        kill(upload->child, SIGKILL);
}

static bool do_task(char *const *words, Span input, Span translations, Buffer *answer, Error *err)
{
    const DocumentOptions options = {
        words[WORD_SOURCE][0] ? words[WORD_SOURCE] : NULL, words[WORD_TARGET][0] ? words[WORD_TARGET] : NULL,
        words[WORD_ENCODING][0] ? words[WORD_ENCODING] : NULL, words[WORD_BILINGUAL][0] != 0, MAX_MARKUP};
    const bool is_fragments = strcmp(words[WORD_FORMAT], fragments_format.name) == 0;
    const DocumentFormat *format = is_fragments ? &fragments_format : upload_format_find(words[WORD_FORMAT], err);
    if (!format)
        return false;
    AUTO_PTR(document_free) Document *document = document_open(format, input, &options, err);
    if (!document)
        return false;
    if (strcmp(words[WORD_TASK], "parse") == 0) {
        for (int32_t i = 0; i < document_unit_count(document); i++)
            append_record(answer, i, document_unit(document, i));
        return true;
    }
    Cursor cursor = {translations};
    TextUnit unit;
    for (int index; (index = next_record(&cursor, &unit)) >= 0;)
        document_set_translation(document, index, unit.text, unit.spans);
    return document_write(document, answer, err);
}

bool upload_run_child(int count, char *const *words, Error *err)
{
    AUTO(buffer_free) Buffer input = {0}, translations = {0}, answer = {0};
    if (count != WORD_COUNT)
        return fail_usage(err, UPLOAD_COMMAND " is for `ferry serve` to call; use `ferry translate`");
    if (!read_file(STDIN_FILENO, &input, err) || !read_file(TRANSLATIONS_FD, &translations, err))
        return false;
    const bool ok = do_task(words, buffer_span(&input), buffer_span(&translations), &answer, err);
    Span rest = ok ? buffer_span(&answer) : span_of(err->message);
    if (!descriptor_write(STDOUT_FILENO, &rest, "standard output", err))
        return false;
    if (!ok)
        _exit(EXIT_REFUSED); /* past main, which would log the message, and with it some of the document */
    return true;
}
