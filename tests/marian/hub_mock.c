/* Plays a Hugging Face hub on a free loopback port, which it prints. /OWNER/MODEL/resolve/REVISION/NAME redirects, as
 * the real one does, to /files/MODEL/NAME, which is the file MODEL/NAME of the folder that the mock is given. Its
 * digest is in MODEL/NAME.digest. Other files there change the answers:
 *
 *     token      what a request must show
 *     cut        no file is sent past this many bytes
 *     no-ranges  if it exists, a file is always sent from its start
 *
 * Each request for a file adds "METHOD MODEL/NAME FIRST-BYTE" to the file `log`. */
#include "tests/support/mock_server.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { TEXT_SIZE = 4096, NAME_SIZE = 300 };

static bool read_word(const char *name, char word[NAME_SIZE])
{
    FILE *file = fopen(name, "r");
    const bool found = file && fscanf(file, "%99s", word) == 1;
    return file && fclose(file) == 0 && found;
}

static void redirect(int connection, const char *request, const char *model, const char *name)
{
    char path[NAME_SIZE], digest[NAME_SIZE], token[NAME_SIZE], header[TEXT_SIZE] = "";
    snprintf(path, sizeof path, "%s/%s.digest", model, name);
    if (read_word("token", token))
        snprintf(header, sizeof header, "\r\nAuthorization: Bearer %s\r\n", token);
    const int status = !strstr(request, header) ? 401 : read_word(path, digest) ? 302 : 404;
    dprintf(connection, "HTTP/1.1 %d Mock\r\nConnection: close\r\nContent-Length: 0\r\n", status);
    if (status == 302)
        dprintf(connection, "X-Repo-Commit: %040d\r\nX-Linked-Etag: \"%s\"\r\nLocation: /files/%s/%s\r\n", 7, digest,
                model, name);
    dprintf(connection, "\r\n");
}

static void send_file(int connection, const char *request, const char *path)
{
    const char *range = access("no-ranges", F_OK) == 0 ? NULL : strstr(request, "\r\nRange: bytes=");
    const bool get = strncmp(request, "GET", 3) == 0;
    const int file = open(path, O_RDONLY), log = open("log", O_WRONLY | O_APPEND | O_CREAT, 0600);
    off_t first = range ? strtol(strchr(range, '=') + 1, NULL, 10) : 0, size = lseek(file, 0, SEEK_END);
    dprintf(log, "%s %s %ld\n", get ? "GET" : "HEAD", path, first);
    /* The storage's own ETag is no digest of the file. */
    dprintf(connection, "HTTP/1.1 %d Mock\r\nConnection: close\r\nETag: \"%064d\"\r\nContent-Length: %ld\r\n",
            range ? 206 : 200, 0, size - first);
    if (range)
        dprintf(connection, "Content-Range: bytes %ld-%ld/%ld\r\n", first, size - 1, size);
    dprintf(connection, "\r\n");
    char cut[NAME_SIZE];
    const off_t end = read_word("cut", cut) ? strtol(cut, NULL, 10) : size;
    while (get && first < end && sendfile(connection, file, &first, end - first) > 0)
        continue;
    close(file);
    close(log);
}

static void serve(int connection)
{
    char request[TEXT_SIZE] = "", model[NAME_SIZE / 3], name[NAME_SIZE / 3];
    for (ssize_t size = 0, got; !strstr(request, "\r\n\r\n"); size += got)
        if ((got = read(connection, request + size, sizeof request - 1 - size)) <= 0)
            return;
    if (sscanf(request, "%*s /files/%99s", name) == 1)
        send_file(connection, request, name);
    else if (sscanf(request, "%*s /%*[^/]/%99[^/]/resolve/%*[^/]/%99s", model, name) == 2)
        redirect(connection, request, model, name);
}

int main(int argc, char **argv)
{
    return run_mock_server(argc, argv, "hub_mock FOLDER", serve);
}
