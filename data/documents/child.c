#include "data/documents/child.h"

#include "core/base/caller.h"
#include "core/base/log.h"
#include "core/base/span.h"
#include "core/io/file.h"
#include "data/documents/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FILE_NAME "the document's copy in memory"
/* The child's only argument. A library may outlive the installation that it came with, and then meets another. */
#define PROTOCOL "1"

/* A unit between the processes. Its ranges follow, and then its text, padded so that the next record is aligned. */
typedef struct Record {
    size_t index, text_size, span_count, protected_count;
} Record;

/* Begins the file. The words follow, each ended by a NUL, and then the document, padded as a record is. */
typedef struct Request {
    size_t is_writing, bilingual, max_unpacked, words_size, document_size;
} Request;
enum { WORD_FORMAT, WORD_SOURCE, WORD_TARGET, WORD_ENCODING, WORD_COUNT };

/* Ends the answer, after its body and its warnings. The exit status cannot serve: a parent that ignores SIGCHLD, or
 * waits for any child, never gets it. The body is records, the translated file or an error's message. */
typedef struct Answer {
    size_t status, body_size, warnings_size;
} Answer;

#define BYTES_OF(value) ((Span){(const char *)&(value), sizeof(value)})

static Span padding_after(size_t size)
{
    static const char zeros[_Alignof(Record)];
    return (Span){zeros, -size % sizeof zeros};
}

static void append_record(Buffer *records, int index, TextUnit unit)
{
    const Record record = {index, unit.text.size, unit.span_count, unit.protected_count};
    buffer_append(records, BYTES_OF(record));
    buffer_append(records, (Span){(const char *)unit.spans, record.span_count * sizeof(ByteRange)});
    buffer_append(records, (Span){(const char *)unit.protected_spans, record.protected_count * sizeof(ByteRange)});
    buffer_append(records, unit.text);
    buffer_append(records, padding_after(unit.text.size));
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
    cursor_take(cursor, padding_after(record->text_size).size);
    return cursor->failed ? -1 : (int)record->index;
}

static bool put(int file, Span bytes, Error *err)
{
    return descriptor_write(file, &bytes, FILE_NAME, err);
}

/* Leaves the descriptor at the end. */
static bool read_from(int file, off_t offset, Buffer *bytes, Error *err)
{
    const off_t end = lseek(file, 0, SEEK_END);
    if (end < offset)
        return fail_errno(err, FILE_NAME);
    char *room = buffer_try_extend(bytes, end - offset, FILE_NAME, err);
    return room && input_read(&(InputFile){file, FILE_NAME, end}, offset, room, end - offset, err);
}

/* The file is the child's standard input, in both directions. Its signals are blocked, so that a Ctrl-C, which a
 * terminal sends to it too, is left to the parent. */
static bool start_child(ChildDocument *document, Error *err)
{
    char *const words[] = {"ferry", DOCUMENT_CHILD_COMMAND, PROTOCOL, NULL};
    document->answer_offset = lseek(document->file, 0, SEEK_END);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int cause = ENOMEM;
    if (posix_spawn_file_actions_adddup2(&files, document->file, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO) == 0)
        cause = posix_spawn(&document->child, document->program, &files, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (cause == 0)
        return true;
    document->child = 0;
    errno = cause;
    return fail_errno(err, "cannot start %s, which parses documents", document->program);
}

static bool put_request(int file, const DocumentFormat *format, Span bytes, const DocumentOptions *options, Error *err)
{
    const char *const words[WORD_COUNT] = {format->name, options->source_language, options->target_language,
                                           options->encoding};
    AUTO(buffer_free) Buffer joined = {0};
    for (int i = 0; i < WORD_COUNT; i++) {
        buffer_append(&joined, span_of(words[i] ? words[i] : ""));
        buffer_append_byte(&joined, '\0');
    }
    /* Of a document that is too large, the child needs only enough to refuse it. */
    bytes.size = MIN(bytes.size, document_max_size(format) + 1);
    const Request request = {false, options->bilingual, options->max_unpacked, joined.size, bytes.size};
    return put(file, BYTES_OF(request), err) && put(file, buffer_span(&joined), err) && put(file, bytes, err) &&
           put(file, padding_after(joined.size + bytes.size), err);
}

ChildDocument *child_document_open(const char *program, const DocumentFormat *format, Span bytes,
                                   const DocumentOptions *options, Error *err)
{
    ChildDocument *document = mem_alloc(1, sizeof *document);
    *document = (ChildDocument){mem_strdup(program), memfd_create("document", MFD_CLOEXEC)};
    if ((document->file >= 0 || fail_errno(err, FILE_NAME)) &&
        put_request(document->file, format, bytes, options, err) && start_child(document, err)) {
        document->request_size = document->answer_offset;
        return document;
    }
    child_document_free(document);
    return NULL;
}

/* Something else in the process may have waited for the child, and then its number is no longer ours. */
static bool is_running(ChildDocument *document, int *status)
{
    if (document->child && waitpid(document->child, status, WNOHANG) != 0)
        document->child = 0;
    return document->child != 0;
}

void child_document_free(ChildDocument *document)
{
    if (!document)
        return;
    if (is_running(document, NULL) && kill(document->child, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(document->child, NULL, 0));
    if (document->file >= 0)
        close(document->file);
    buffer_free(&document->parsed);
    buffer_free(&document->translations);
    buffer_free(&document->output);
    free(document->units);
    free(document->program);
    free(document);
}

void child_document_set_translation(ChildDocument *document, int index, Span text, const ByteRange *spans)
{
    append_record(&document->translations, index, (TextUnit){text, spans, document->units[index].span_count});
}

bool child_document_write(ChildDocument *document, Error *err)
{
    const int file = document->file;
    const size_t is_writing = document->is_writing = true;
    if (pwrite(file, &is_writing, sizeof is_writing, offsetof(Request, is_writing)) < 0 ||
        ftruncate(file, document->request_size) != 0 || lseek(file, 0, SEEK_END) < 0)
        return fail_errno(err, FILE_NAME);
    return put(file, buffer_span(&document->translations), err) && start_child(document, err);
}

static void list_units(ChildDocument *document)
{
    Cursor cursor = {buffer_span(&document->parsed)};
    size_t capacity = 0;
    for (TextUnit unit; next_record(&cursor, &unit) >= 0;) {
        RESERVE(document->units, capacity, (size_t)document->count + 1);
        document->units[document->count++] = unit;
    }
}

ChildStatus child_document_poll(ChildDocument *document, Error *err)
{
    int status = 0;
    if (is_running(document, &status))
        return CHILD_RUNNING;
    Buffer *body = document->is_writing ? &document->output : &document->parsed;
    if (!read_from(document->file, document->answer_offset, body, err))
        return CHILD_FAILED;
    Answer answer = {0};
    if (body->size >= sizeof answer)
        memcpy(&answer, body->data + body->size - sizeof answer, sizeof answer);
    if (!answer.status || answer.body_size + answer.warnings_size + sizeof answer != body->size) {
        error_set(err, ERROR_FAILED, "its parser, %s, has failed: %s", document->program,
                  WIFSIGNALED(status) ? sigdescr_np(WTERMSIG(status)) : "it gave no answer");
        return CHILD_FAILED;
    }
    for (Span rest = {body->data + answer.body_size, answer.warnings_size}; rest.size;) {
        const Span line = span_cut(&rest, "\n");
        log_warning("%.*s", SPAN_ARGS(line));
    }
    buffer_truncate(body, answer.body_size);
    if (answer.status != CHILD_SUCCEEDED)
        error_set(err, ERROR_FAILED, "%s", body->data);
    else if (!document->is_writing)
        list_units(document);
    return (ChildStatus)answer.status;
}

typedef struct Task {
    const DocumentFormat *const *other_formats;
    Buffer request, body, warnings;
    bool ok;
    Error error;
} Task;

static const DocumentFormat *find_format(const DocumentFormat *const *formats, const char *name)
{
    while (*formats && !(name && strcmp((*formats)->name, name) == 0))
        formats++;
    return *formats;
}

static bool rewrite(Task *task, Error *err)
{
    Cursor cursor = {buffer_span(&task->request)};
    const Request *request = (const void *)cursor_take(&cursor, sizeof *request).data;
    REQUIRE(!cursor.failed);
    const char *word = cursor_take(&cursor, request->words_size).data, *words[WORD_COUNT];
    const Span input = cursor_take(&cursor, request->document_size);
    cursor_take(&cursor, padding_after(request->words_size + input.size).size);
    REQUIRE(!cursor.failed);
    for (int i = 0; i < WORD_COUNT; word += strlen(word) + 1)
        words[i++] = *word ? word : NULL;
    const DocumentOptions options = {words[WORD_SOURCE], words[WORD_TARGET], words[WORD_ENCODING], request->bilingual,
                                     request->max_unpacked};
    const DocumentFormat *format = find_format(document_formats, words[WORD_FORMAT]);
    format = format ? format : find_format(task->other_formats, words[WORD_FORMAT]);
    if (!format)
        return fail(err, "its format is unknown");
    AUTO_PTR(document_free) Document *document = document_open(format, input, &options, err);
    if (!document)
        return false;
    if (!request->is_writing) {
        document_warn_of_language(document);
        for (int32_t i = 0; i < document_unit_count(document); i++)
            append_record(&task->body, i, document_unit(document, i));
        return true;
    }
    TextUnit unit;
    for (int index; (index = next_record(&cursor, &unit)) >= 0;)
        document_set_translation(document, index, unit.text, unit.spans);
    return document_write(document, &task->body, err);
}

static void run_task(void *argument)
{
    Task *task = argument;
    task->ok = rewrite(task, &task->error);
}

static void keep_warning(void *task, int level, const char *message)
{
    (void)level;
    buffer_printf(&((Task *)task)->warnings, "%s\n", message);
}

bool child_document_main(int count, char *const *words, const DocumentFormat *const *other_formats, Error *err)
{
    if (count != 1 || strcmp(words[0], PROTOCOL) != 0)
        return fail_usage(err, DOCUMENT_CHILD_COMMAND
                          " is for this version's library and server to call; use `ferry translate`");
    Task task = {other_formats};
    char fault[FAULT_SIZE];
    bool ok = read_from(STDIN_FILENO, 0, &task.request, err);
    if (ok) {
        const bool ran = caller_run(&(Caller){keep_warning, &task}, run_task, &task, fault);
        const ChildStatus status = !ran ? CHILD_FAILED : task.ok ? CHILD_SUCCEEDED : CHILD_REFUSED;
        const Span body = task.ok ? buffer_span(&task.body) : span_of(ran ? task.error.message : fault);
        const Answer answer = {status, body.size, task.warnings.size};
        ok = put(STDIN_FILENO, body, err) && put(STDIN_FILENO, buffer_span(&task.warnings), err) &&
             put(STDIN_FILENO, BYTES_OF(answer), err);
    }
    buffer_free(&task.request);
    buffer_free(&task.body);
    buffer_free(&task.warnings);
    return ok;
}
