#include "core/cloud/rclone.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/span.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGS = 48, STALL_SECONDS = 120, TERMINATION_SECONDS = 1, POLL_MILLISECONDS = 50 };

/* rclone's own retries and timeouts would outlast a spot notice. Its statistics show whether a copy is moving, and are
 * logged as errors so that no log level hides them. */
static const char *const common_args[] = {
    "rclone",        "--ask-password=false",    "--retries=1", "--low-level-retries=3", "--contimeout=15s",
    "--timeout=60s", "--stats-log-level=ERROR", "--stats=1s",  "--use-json-log",        "--drive-use-trash=false",
};

static const char *const removed_variables[] = {
    /* Each of rclone's flags has a variable. These would hide its log, mix text into its output, or skip a copy. */
    "RCLONE_LOG_FILE=", "RCLONE_SYSLOG=", "RCLONE_PROGRESS=", "RCLONE_DRY_RUN=", "RCLONE_INTERACTIVE=",
    "RCLONE_IGNORE_EXISTING=", "RCLONE_UPDATE=", "RCLONE_ERROR_ON_NO_TRANSFER=",
    /* With this set, rclone 1.60 cannot open any S3 remote. */
    "AWS_CA_BUNDLE="};

typedef struct Child {
    pid_t id;
    int input, output; /* files in memory, so neither side waits for the other */
    int log[2];
    Buffer line;
    json_int_t bytes;
    char last_message[512];
} Child;

static bool open_streams(Child *child, Span input, Error *err)
{
    child->input = memfd_create("input", MFD_CLOEXEC);
    child->output = memfd_create("output", MFD_CLOEXEC);
    return (child->input >= 0 && child->output >= 0 && pipe2(child->log, O_CLOEXEC) == 0 &&
            (!input.size || pwrite(child->input, input.data, input.size, 0) == (ssize_t)input.size)) ||
           fail_errno(err, "cannot start rclone");
}

/* The caller frees the array, but not its strings. */
static char **child_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **list = mem_alloc(count + 1, sizeof *list), **next = list;
    for (char **entry = environ; *entry; entry++) {
        bool is_removed = false;
        for (size_t i = 0; i < COUNT_OF(removed_variables); i++)
            is_removed |= span_starts_with(span_of(*entry), removed_variables[i]);
        if (!is_removed)
            *next++ = *entry;
    }
    return list;
}

/* rclone gets its own process group, so that it does not receive the Ctrl-C that triggers the last upload. */
static bool spawn(Child *child, const char *const *given, Error *err)
{
    const char *args[MAX_ARGS] = {0};
    memcpy(args, common_args, sizeof common_args);
    for (size_t count = COUNT_OF(common_args); *given; count++) {
        REQUIRE(count + 1 < MAX_ARGS);
        args[count] = *given++;
    }
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&streams);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    AUTO_FREE char **environment = child_environment();
    int cause = ENOMEM;
    if (posix_spawn_file_actions_adddup2(&streams, child->input, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&streams, child->output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&streams, child->log[1], STDERR_FILENO) == 0)
        cause = posix_spawnp(&child->id, args[0], &streams, &attributes, (char *const *)args, environment);
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    close(child->log[1]);
    child->log[1] = -1;
    if (cause == ENOENT)
        return fail(err,
                    "the rclone program is needed, and is not on the PATH; docs/install.md says how to install it");
    errno = cause;
    return cause == 0 || fail_errno(err, "cannot start rclone");
}

static void parse_log_line(Child *child, Transfer *transfer)
{
    json_auto_t *entry = json_loadb(child->line.data, child->line.size, 0, NULL);
    const json_t *bytes = json_object_get(json_object_get(entry, "stats"), "bytes");
    const char *message = json_string_value(json_object_get(entry, "msg"));
    if (!bytes)
        snprintf(child->last_message, sizeof child->last_message, "%s", message ? message : child->line.data);
    else if (json_integer_value(bytes) != child->bytes)
        transfer->progressed = clock_seconds();
    if (bytes)
        child->bytes = json_integer_value(bytes);
    buffer_truncate(&child->line, 0);
}

/* Waits a moment for more of the log. False at its end. */
static bool read_log(Child *child, Transfer *transfer)
{
    char text[4096];
    if (poll(&(struct pollfd){child->log[0], POLLIN}, 1, POLL_MILLISECONDS) <= 0)
        return true;
    ssize_t count = read(child->log[0], text, sizeof text);
    for (ssize_t i = 0; i < count; i++)
        if (text[i] != '\n')
            buffer_append_byte(&child->line, text[i]);
        else if (child->line.size)
            parse_log_line(child, transfer);
    return count > 0 || (count < 0 && errno == EINTR);
}

/* SIGTERM first, which lets rclone delete a partial upload. */
static void terminate(Child *child, Transfer *transfer)
{
    kill(-child->id, SIGTERM);
    const double deadline = clock_seconds() + TERMINATION_SECONDS;
    while (read_log(child, transfer) && clock_seconds() < deadline)
        continue;
    kill(-child->id, SIGKILL);
}

static bool supervise(Child *child, RcloneCall *call, Error *err)
{
    Transfer *transfer = call->transfer;
    const double started = clock_seconds();
    bool ok = true;
    while (ok && read_log(child, transfer)) {
        const double progressed = transfer->progressed;
        if (transfer->cancelled)
            ok = fail(err, "cancelled");
        else if (clock_seconds() - MAX(started, progressed) > STALL_SECONDS)
            ok = fail(err, "rclone made no progress in %d seconds", STALL_SECONDS);
    }
    if (!ok)
        terminate(child, transfer);
    int status;
    while (waitpid(child->id, &status, 0) < 0)
        if (errno != EINTR)
            return fail_errno(err, "cannot wait for rclone");
    if (!ok || !WIFEXITED(status))
        return ok && fail(err, "rclone was ended by signal %d", WTERMSIG(status));
    call->status = WEXITSTATUS(status);
    if (call->status == 0)
        transfer->progressed = clock_seconds();
    return call->status == 0 || fail(err, "rclone failed with status %d: %s", call->status, child->last_message);
}

static bool read_output(const Child *child, Buffer *output, Error *err)
{
    off_t size = lseek(child->output, 0, SEEK_END);
    return (size >= 0 && pread(child->output, buffer_extend(output, size), size, 0) == size) ||
           fail_errno(err, "cannot read rclone's output");
}

bool rclone_run(RcloneCall *call, Error *err)
{
    Child child = {.log = {-1, -1}};
    call->status = -1;
    if (call->transfer->cancelled)
        return fail(err, "cancelled");
    bool ok = open_streams(&child, call->input, err) && spawn(&child, call->args, err) &&
              supervise(&child, call, err) && (!call->output || read_output(&child, call->output, err));
    const int descriptors[] = {child.input, child.output, child.log[0], child.log[1]};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    buffer_free(&child.line);
    return ok;
}
