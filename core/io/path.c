#include "core/io/path.h"

#include "core/base/bytes.h"
#include "core/base/memory.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_has_content(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? !S_ISREG(status.st_mode) || status.st_size > 0 : path_exists(path);
}

bool path_exists_with(const char *path, const char *suffix)
{
    AUTO_FREE char *whole = mem_format("%s%s", path, suffix);
    return path_exists(whole);
}

bool path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

char *path_folder(const char *path)
{
    AUTO_FREE char *copy = mem_format("%sx", path); /* so that "runs/" lies in "runs" */
    return mem_strdup(dirname(copy));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void append_component(Buffer *path, const char *name)
{
    if (strcmp(name, "..") == 0) {
        const char *slash = path->size ? strrchr(path->data, '/') : NULL;
        buffer_truncate(path, slash ? slash - path->data : 0);
    } else if (strcmp(name, ".") != 0) {
        buffer_printf(path, "/%s", name);
    }
    char real[PATH_MAX];
    if (path->size && realpath(path->data, real)) {
        buffer_truncate(path, 0);
        buffer_append(path, span_of(strcmp(real, "/") == 0 ? "" : real));
    }
}

char *path_resolve(const char *path)
{
    char here[PATH_MAX];
    char *whole = mem_format("%s/%s", path[0] != '/' && realpath(".", here) ? here : "", path), *rest;
    Buffer resolved = {0};
    for (char *name = strtok_r(whole, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
        append_component(&resolved, name);
    free(whole);
    if (!resolved.size)
        buffer_append_byte(&resolved, '/');
    return resolved.data;
}

bool path_is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}
