#include "core/cloud/remote.h"

#include "core/base/environment.h"
#include "core/base/memory.h"
#include "core/io/mount.h"
#include "core/io/path.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define S3_SCHEME "s3://"

enum { MAX_ARGS = 16 };

struct Remote {
    char *root, *display_name; /* for rclone and for messages; both end with a slash or a colon */
    char *flags[6];            /* in place of a configuration file; they end with NULL */
    bool free_space_unknown;
    Transfer *transfer;
};

/* One rclone command on one path of the remote. */
typedef struct RemoteCommand {
    const char *purpose, *verb, *name;
    const char *flags[4];
    const char *from, *to; /* local */
    RcloneCall call;
} RemoteCommand;

bool remote_is_address(const char *text)
{
    return text[strcspn(text, ":/")] == ':';
}

/* The environment variables of the AWS tools apply too. rclone's own take precedence. */
static void configure_s3(Remote *remote)
{
    const char *endpoint =
        getenv_or("RCLONE_S3_ENDPOINT", getenv_or("AWS_ENDPOINT_URL_S3", getenv_or("AWS_ENDPOINT_URL", "")));
    const char *region = getenv_or("RCLONE_S3_REGION", getenv_or("AWS_REGION", getenv_or("AWS_DEFAULT_REGION", "")));
    char **next = remote->flags;
    *next++ = mem_format("--s3-env-auth=%s", getenv_or("RCLONE_S3_ENV_AUTH", "true"));
    *next++ = mem_format("--s3-provider=%s", getenv_or("RCLONE_S3_PROVIDER", endpoint[0] ? "Other" : "AWS"));
    *next++ = mem_format("--s3-endpoint=%s", endpoint);
    *next++ = mem_format("--s3-region=%s", region);
    const char *certificates = getenv_or("AWS_CA_BUNDLE", NULL);
    if (certificates && !getenv_or("RCLONE_CA_CERT", NULL))
        *next = mem_format("--ca-cert=%s", certificates);
}

/* A connection string has its parameters, which may be quoted, between a comma and the colon. */
static char *without_parameters(const char *address)
{
    const char *comma = address + 1 + strcspn(address + 1, ",:/"), *end = comma;
    if (*comma != ',' || !remote_is_address(address))
        return mem_strdup(address);
    for (char quote = 0; *end && (quote || *end != ':'); end++)
        if (*end == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *end))
            quote = *end;
    return mem_format("%.*s%s", (int)(comma - address), address, end);
}

Remote *remote_open(const char *address, Transfer *transfer, Error *err)
{
    const bool is_s3 = strncmp(address, S3_SCHEME, strlen(S3_SCHEME)) == 0;
    if (!address[0] || (is_s3 && strcspn(address + strlen(S3_SCHEME), "/") == 0)) {
        error_set(err, ERROR_USAGE, "'%s' names no bucket; write s3://BUCKET/PATH", address);
        return NULL;
    }
    AUTO_FREE char *folder = mem_format("%s%s", address, strchr(":/", address[strlen(address) - 1]) ? "" : "/");
    Remote *remote = mem_alloc(1, sizeof *remote);
    remote->transfer = transfer;
    remote->display_name = without_parameters(folder);
    remote->root = is_s3 ? mem_format(":s3:%s", folder + strlen(S3_SCHEME)) : mem_strdup(folder);
    if (is_s3)
        configure_s3(remote);
    RcloneCall probe = {(const char *[]){"version", NULL}, .transfer = transfer};
    if (rclone_run(&probe, err))
        return remote;
    error_prefix(err, "%s", remote->display_name);
    remote_close(remote);
    return NULL;
}

void remote_close(Remote *remote)
{
    if (!remote)
        return;
    for (int i = 0; remote->flags[i]; i++)
        free(remote->flags[i]);
    free(remote->root);
    free(remote->display_name);
    free(remote);
}

const char *remote_folder(const Remote *remote)
{
    return remote->display_name;
}

void file_list_add(FileList *list, const char *name, uint64_t size, double modified)
{
    RESERVE(list->entries, list->capacity, list->count + 1);
    list->entries[list->count++] = (FileEntry){mem_strdup(name), size, modified};
}

const FileEntry *file_list_find(const FileList *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->entries[i].name, name) == 0)
            return &list->entries[i];
    return NULL;
}

void file_list_free(FileList *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->entries[i].name);
    free(list->entries);
    *list = (FileList){0};
}

static bool run_command(const Remote *remote, RemoteCommand *command, Error *err)
{
    const char *args[MAX_ARGS] = {command->verb}, **next = args + 1;
    for (int i = 0; remote->flags[i]; i++)
        *next++ = remote->flags[i];
    for (size_t i = 0; i < COUNT_OF(command->flags) && command->flags[i]; i++)
        *next++ = command->flags[i];
    /* Made absolute, a local path cannot be taken for a remote's. */
    AUTO_FREE char *address = mem_format("%s%s", remote->root, command->name);
    AUTO_FREE char *local =
        command->from || command->to ? path_resolve(command->from ? command->from : command->to) : NULL;
    *next++ = "--";
    *next++ = command->from ? local : address;
    *next = command->from ? address : local;

    RcloneCall call = command->call;
    call.args = args;
    call.transfer = remote->transfer;
    const bool ok = rclone_run(&call, err);
    command->call.status = call.status;
    return ok || fail_within(err, "%s%s: cannot %s", remote->display_name, command->name, command->purpose);
}

/* As in 2026-01-31T12:00:00.123+01:00. */
static double parse_time(const char *text)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
    if (!rest || !strptime(rest + strspn(rest, ".0123456789"), "%z", &fields))
        return 0;
    long offset = fields.tm_gmtoff;
    return (double)(timegm(&fields) - offset);
}

static bool parse_listing(Span text, FileList *list)
{
    json_auto_t *items = json_loadb(text.data, text.size, 0, NULL);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *name, *modified;
        json_int_t size;
        json_t *item = json_array_get(items, i);
        if (json_unpack(item, "{s:s, s:I, s:s}", "Name", &name, "Size", &size, "ModTime", &modified) != 0)
            return false;
        file_list_add(list, name, MAX(size, 0), parse_time(modified));
    }
    return json_is_array(items);
}

bool remote_list(Remote *remote, const char *subfolder, FileList *list, Error *err)
{
    AUTO(buffer_free) Buffer text = {0};
    /* The last two flags each save a request for every object on S3. */
    RemoteCommand command = {
        "list", "lsjson", subfolder, {"--files-only", "--no-mimetype", "--use-server-modtime"}, .call.output = &text};
    bool ok =
        run_command(remote, &command, err) &&
        (parse_listing(buffer_span(&text), list) ||
         fail(err, "%s%s: cannot list: rclone's output is not the expected JSON", remote->display_name, subfolder));
    list->absent = command.call.status == RCLONE_NO_FOLDER;
    return ok || list->absent;
}

bool remote_make_folder(Remote *remote, Error *err)
{
    return run_command(remote, &(RemoteCommand){"create the folder", "mkdir", ""}, err);
}

uint64_t remote_free_bytes(Remote *remote)
{
    AUTO(buffer_free) Buffer text = {0};
    Error ignored;
    json_auto_t *answer = NULL;
    if (!remote->free_space_unknown &&
        run_command(remote, &(RemoteCommand){"ask", "about", "", {"--json"}, .call.output = &text}, &ignored))
        answer = json_loadb(text.data, text.size, 0, NULL);
    const json_t *bytes = json_object_get(answer, "free");
    remote->free_space_unknown = !json_is_integer(bytes);
    return remote->free_space_unknown ? UNKNOWN_SPACE : (uint64_t)MAX(json_integer_value(bytes), 0);
}

/* A role that may write objects often may not look at buckets. */
#define NO_BUCKET_CHECK "--s3-no-check-bucket"

bool remote_upload(Remote *remote, const char *path, const char *name, UploadMode when, Error *err)
{
    const char *rule = when == UPLOAD_ALWAYS ? "--ignore-times" : "--checksum";
    return run_command(remote, &(RemoteCommand){"upload", "copyto", name, {rule, NO_BUCKET_CHECK}, .from = path}, err);
}

bool remote_download(Remote *remote, const char *name, const char *path, Error *err)
{
    /* In a bucket, rclone takes a missing file for an empty folder, and copies that. */
    return run_command(remote, &(RemoteCommand){"fetch", "copyto", name, {"--ignore-times"}, .to = path}, err) &&
           (path_exists(path) || fail(err, "%s%s: cannot fetch: there is no such file", remote->display_name, name));
}

bool remote_download_folder(Remote *remote, const char *subfolder, const char *path, Error *err)
{
    return run_command(remote, &(RemoteCommand){"fetch", "copy", subfolder, {"--max-depth=1"}, .to = path}, err);
}

bool remote_read(Remote *remote, const char *name, uint64_t limit, Buffer *bytes, Error *err)
{
    char count[32];
    snprintf(count, sizeof count, "--count=%" PRIu64, limit);
    return run_command(remote, &(RemoteCommand){"read", "cat", name, {count}, .call.output = bytes}, err);
}

bool remote_write(Remote *remote, const char *name, Span bytes, Error *err)
{
    return run_command(remote, &(RemoteCommand){"upload", "rcat", name, {NO_BUCKET_CHECK}, .call.input = bytes}, err);
}

bool remote_delete(Remote *remote, const char *name, Error *err)
{
    if (run_command(remote, &(RemoteCommand){"remove", "deletefile", name}, err))
        return true;
    /* The exit status for a missing file differs between versions: 1.60 has 1, as for any other error. */
    AUTO(file_list_free) FileList list = {0};
    return remote_list(remote, "", &list, &(Error){0}) && !file_list_find(&list, name);
}
