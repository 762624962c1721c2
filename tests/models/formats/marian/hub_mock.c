/* Plays a Hugging Face hub on a free loopback port, which it prints. /OWNER/MODEL/resolve/REVISION/NAME redirects, as
 * the real one does, to /files/MODEL/NAME, which is the file MODEL/NAME of the folder that the mock is given, and
 * which refuses HEAD as a signed URL may. Its digest is in MODEL/NAME.digest. Other files there change the answers:
 *
 *     token      what a request must show
 *     storage    what the redirect has before /files
 *     cut        no file is sent past this many bytes, and a request for the rest is refused
 *     piece      no answer has more than this many bytes of a file
 *     no-ranges  if it exists, a file is always sent from its start
 *     METHOD-NAME  lines of "STATUS HEADER", which answer such requests in turn and are used up; status 0 hangs up
 *
 * Each request for a file adds "METHOD MODEL/NAME FIRST-BYTE" to the file `log`, and "TOKEN" if it shows one. */
#include "tests/support/mock_server.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_SIZE = 4096, NAME_SIZE = 300 };

static bool read_word(const char *name, char word[NAME_SIZE])
{
    FILE *file = fopen(name, "r");
    const bool found = file && fscanf(file, "%99s", word) == 1;
    return file && fclose(file) == 0 && found;
}

/* Answers with the first line of the file METHOD-NAME, if there is one, and removes that line. */
static bool fail_as_told(int connection, const char *method, const char *name)
{
    char path[NAME_SIZE], lines[TEXT_SIZE] = "", *header;
    snprintf(path, sizeof path, "%s-%s", method, name);
    const int file = open(path, O_RDWR);
    if (file < 0)
        return false;
    const char *end = read(file, lines, sizeof lines - 1) > 0 ? strchr(lines, '\n') : NULL;
    const long status = strtol(lines, &header, 10);
    if (end && (ftruncate(file, 0) != 0 || pwrite(file, end + 1, strlen(end + 1), 0) < 0))
        abort();
    close(file);
    if (status)
        dprintf(connection, "HTTP/1.1 %ld Mock\r\nConnection: close\r\nContent-Length: 4\r\n%.*s\r\n\r\n%s", status,
                (int)(end - header - 1), header + 1, strcmp(method, "GET") == 0 ? "Oops" : "");
    return end != NULL;
}

static void redirect(int connection, const char *request, const char *model, const char *name)
{
    char path[NAME_SIZE], digest[NAME_SIZE], token[NAME_SIZE], header[TEXT_SIZE] = "";
    snprintf(path, sizeof path, "%s/%s.digest", model, name);
    if (read_word("token", token))
        snprintf(header, sizeof header, "\r\nAuthorization: Bearer %s\r\n", token);
    const int status = !strstr(request, header) ? 401 : read_word(path, digest) ? 302 : 404;
    dprintf(connection, "HTTP/1.1 %d Mock\r\nConnection: close\r\nContent-Length: 0\r\n", status);
    char storage[NAME_SIZE] = "";
    read_word("storage", storage);
    snprintf(path, sizeof path, "%s/%s", model, name);
    if (status == 302)
        dprintf(connection, "X-Repo-Commit: %040d\r\nX-Linked-Etag: \"%s\"\r\nLocation: %s/files/%s\r\n", 7, digest,
                storage, path);
    /* The hub gives the size of large files only. */
    struct stat file;
    if (status == 302 && !strstr(name, ".json") && stat(path, &file) == 0)
        dprintf(connection, "X-Linked-Size: %ld\r\n", file.st_size);
    dprintf(connection, "\r\n");
}

static long read_number(const char *name, long otherwise)
{
    char word[NAME_SIZE];
    return read_word(name, word) ? strtol(word, NULL, 10) : otherwise;
}

static void send_file(int connection, const char *request, const char *path)
{
    const char *range = access("no-ranges", F_OK) == 0 ? NULL : strstr(request, "\r\nRange: bytes=");
    const bool get = strncmp(request, "GET", 3) == 0;
    const int file = open(path, O_RDONLY), log = open("log", O_WRONLY | O_APPEND | O_CREAT, 0600);
    off_t first = range ? strtol(strchr(range, '=') + 1, NULL, 10) : 0, size = lseek(file, 0, SEEK_END);
    dprintf(log, "%s %s %ld%s\n", get ? "GET" : "HEAD", path, first, strstr(request, "Bearer") ? " TOKEN" : "");
    const off_t cut = read_number("cut", size), piece = read_number("piece", size);
    const off_t end = first + piece < cut ? first + piece : cut;
    const int status = !get || first >= cut ? 403 : range ? 206 : 200;
    /* The storage's own ETag is no digest of the file. */
    dprintf(connection, "HTTP/1.1 %d Mock\r\nConnection: close\r\nETag: \"%064d\"\r\nContent-Length: %ld\r\n", status,
            0, size - first);
    if (range)
        dprintf(connection, "Content-Range: bytes %ld-%ld/%ld\r\n", first, size - 1, size);
    dprintf(connection, "\r\n");
    while (get && first < end && sendfile(connection, file, &first, end - first) > 0)
        continue;
    close(file);
    close(log);
}

static void serve(int connection)
{
    char request[TEXT_SIZE] = "", model[NAME_SIZE / 3], name[NAME_SIZE / 3], method[8];
    for (ssize_t size = 0, got; !strstr(request, "\r\n\r\n"); size += got)
        if ((got = read(connection, request + size, sizeof request - 1 - size)) <= 0)
            return;
    if (sscanf(request, "%*s /files/%99s", name) == 1)
        send_file(connection, request, name);
    else if (sscanf(request, "%7s /%*[^/]/%99[^/]/resolve/%*[^/]/%99s", method, model, name) == 3 &&
             !fail_as_told(connection, method, name))
        redirect(connection, request, model, name);
}

int main(int argc, char **argv)
{
    return run_mock_server(argc, argv, "hub_mock FOLDER", serve);
}
