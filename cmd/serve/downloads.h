/* Translated files that wait in memory to be fetched, each under a random name. Only the HTTP thread uses them. */
#pragma once

#include "cmd/serve/http.h"

/* What a file counts for at least, which bounds their number. */
enum { SMALLEST_DOWNLOAD = 64 << 10 };

/* Set the first two members, and zero the rest. */
typedef struct Downloads {
    size_t limit;    /* bytes */
    double lifetime; /* seconds */
    struct Download *oldest;
    size_t size;
} Downloads;

/* Whether so many more bytes fit. To that end it drops files that have been fetched, and no others. */
bool downloads_make_room(Downloads *downloads, size_t size);
/* Takes over `contents`, whatever the limit. `file_name` is what the client should save it as, and may be any bytes.
 * `extension` is ASCII letters. Returns the name for downloads_send, or NULL. */
const char *downloads_add(Downloads *downloads, Buffer *contents, const char *media_type, const char *file_name,
                          const char *extension, Error *err);
/* Makes the file the request's reply. False if there is none of that name. */
bool downloads_send(Downloads *downloads, const char *name, HttpRequest *request);
void downloads_expire(Downloads *downloads);
/* Once no reply is being sent. */
void downloads_free(Downloads *downloads);
