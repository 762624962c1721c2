/* Plays the metadata services of AWS and Google Cloud on a free loopback port, which it prints. Files in the folder
 * that it is given say what to answer:
 *
 *     token     what a PUT is granted and what a GET must show; without it, no token is granted or needed
 *     silent    if it exists, requests get no reply
 *     any other is the reply to a GET whose path ends in its name
 *
 * Each request adds "METHOD NAME STATUS" to the file `log`. */
#include "tests/support/mock_server.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { TEXT_SIZE = 8192 };

static bool read_file(const char *name, char *text)
{
    FILE *file = fopen(name, "r");
    text[file ? fread(text, 1, TEXT_SIZE - 1, file) : 0] = '\0';
    return file && fclose(file) == 0;
}

static bool read_request(int connection, char *request)
{
    for (size_t size = 0; !strstr(request, "\r\n\r\n");) {
        ssize_t got = read(connection, request + size, TEXT_SIZE - 1 - size);
        if (got <= 0)
            return false;
        size += got;
    }
    return true;
}

static bool shows_token(const char *request)
{
    char token[TEXT_SIZE], header[2 * TEXT_SIZE];
    if (!read_file("token", token))
        return true;
    snprintf(header, sizeof header, "\r\nX-aws-ec2-metadata-token: %s\r\n", token);
    return strstr(request, header) != NULL;
}

/* The status. It fills `body`, which starts empty. */
static int answer(const char *request, const char *method, const char *path, char *body)
{
    if (strcmp(method, "PUT") == 0) {
        if (strcmp(path, "/latest/api/token") != 0 || !strstr(request, "\r\nX-aws-ec2-metadata-token-ttl-seconds: "))
            return 400;
        return read_file("token", body) ? 200 : 403;
    }
    if (strcmp(path, "/computeMetadata/v1/instance/preempted") == 0) {
        if (!strstr(request, "\r\nMetadata-Flavor: Google\r\n"))
            return 403;
    } else if (strcmp(path, "/latest/meta-data/spot/instance-action") != 0 &&
               strcmp(path, "/latest/meta-data/events/recommendations/rebalance") != 0) {
        return 400;
    } else if (!shows_token(request)) {
        return 401;
    }
    return read_file(strrchr(path, '/') + 1, body) ? 200 : 404;
}

static void serve(int connection)
{
    char request[TEXT_SIZE] = "", body[TEXT_SIZE] = "", method[16], path[256];
    if (!read_request(connection, request) || sscanf(request, "%15s %255s", method, path) != 2 || !strchr(path, '/'))
        return;
    int status = access("silent", F_OK) == 0 ? 0 : answer(request, method, path, body);
    FILE *log = fopen("log", "a");
    if (log) {
        fprintf(log, "%s %s %d\n", method, strrchr(path, '/') + 1, status);
        fclose(log);
    }
    if (status)
        dprintf(connection, "HTTP/1.1 %d Mock\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s", status,
                strlen(body), body);
    while (read(connection, request, sizeof request) > 0) /* until the client hangs up */
        continue;
}

int main(int argc, char **argv)
{
    return run_mock_server(argc, argv, "metadata_mock FOLDER", serve);
}
