#include "cmd/serve/downloads.h"

#include "cmd/serve/guard.h"
#include "cmd/serve/response.h"
#include "core/base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/random.h>

typedef struct Download {
    struct Download *next;
    char *name, *disposition;
    const char *media_type;
    SharedReply contents;
    double expires;
    bool is_fetched;
} Download;

static size_t counted_size(const Download *download)
{
    return MAX(download->contents.bytes.size, SMALLEST_DOWNLOAD);
}

static void drop(Downloads *downloads, Download **link)
{
    Download *download = *link;
    *link = download->next;
    downloads->size -= counted_size(download);
    buffer_free(&download->contents.bytes);
    free(download->name);
    free(download->disposition);
    free(download);
}

bool downloads_make_room(Downloads *downloads, size_t size)
{
    for (Download **link = &downloads->oldest; *link && downloads->size + size > downloads->limit;) {
        if ((*link)->is_fetched && (*link)->contents.readers == 0)
            drop(downloads, link);
        else
            link = &(*link)->next;
    }
    return downloads->size + size <= downloads->limit;
}

void downloads_expire(Downloads *downloads)
{
    const double now = clock_seconds();
    for (Download **link = &downloads->oldest; *link && (*link)->expires <= now;) {
        if ((*link)->contents.readers == 0)
            drop(downloads, link);
        else
            link = &(*link)->next;
    }
}

/* By RFC 6266. A name that needs encoding follows a plain one, for clients such as curl that read no other. */
static char *disposition_of(const char *file_name, const char *extension)
{
    AUTO(buffer_free) Buffer encoded = {0};
    for (const unsigned char *byte = (const unsigned char *)file_name; *byte; byte++) {
        const bool is_plain = *byte < 0x80 && (isalnum(*byte) || strchr("-._", *byte));
        buffer_printf(&encoded, is_plain ? "%c" : "%%%02X", *byte < ' ' ? ' ' : *byte);
    }
    if (strcmp(file_name, buffer_span(&encoded).data) == 0)
        return mem_format("attachment; filename=\"%s\"", file_name);
    return mem_format("attachment; filename=\"translation.%s\"; filename*=UTF-8''%s", extension, encoded.data);
}

const char *downloads_add(Downloads *downloads, Buffer *contents, const char *media_type, const char *file_name,
                          const char *extension, Error *err)
{
    uint64_t secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret) {
        error_set_errno(err, "cannot draw a name for the file");
        return NULL;
    }
    Download **link = &downloads->oldest;
    while (*link)
        link = &(*link)->next;
    *link = mem_alloc(1, sizeof **link);
    **link = (Download){.name = mem_format("%016" PRIx64 "%016" PRIx64 ".%s", secret[0], secret[1], extension),
                        .disposition = disposition_of(file_name, extension),
                        .media_type = media_type,
                        .contents = {*contents},
                        .expires = clock_seconds() + downloads->lifetime};
    *contents = (Buffer){0};
    downloads->size += counted_size(*link);
    return (*link)->name;
}

bool downloads_send(Downloads *downloads, const char *name, HttpRequest *request)
{
    Download *download = downloads->oldest;
    while (download && !guard_same_secret(span_of(download->name), span_of(name)))
        download = download->next;
    if (!download || download->expires <= clock_seconds())
        return false;
    download->is_fetched |= strcmp(request->method, "GET") == 0;
    request->status = MHD_HTTP_OK;
    request->content_type = download->media_type;
    request->shared_reply = &download->contents;
    download->contents.readers++;
    response_add_header(request, "Content-Disposition", download->disposition);
    return true;
}

void downloads_free(Downloads *downloads)
{
    while (downloads->oldest)
        drop(downloads, &downloads->oldest);
}
