/* HTTP, through libmicrohttpd, on the caller's thread: connections, their limits, bodies and replies. */
#pragma once

#include "core/base/bytes.h"

#include <microhttpd.h>

typedef struct HttpLimits {
    int max_body, max_upload, max_connections;
    double idle_seconds; /* for a request to begin, for its body to arrive, and for its reply to be read */
} HttpLimits;

/* One request and its reply. */
typedef struct HttpRequest {
    const char *method, *path;
    Buffer body;
    bool is_upload; /* the handler's `begin` may set this, and then max_upload takes the place of max_body */
    bool is_too_large;
    bool over_limit;    /* its connection is over the limit */
    bool close_after;   /* its connection is closed after the reply */
    bool client_closed; /* its client hung up while it was suspended */
    void *context;      /* the handler's */

    unsigned status; /* 0 until there is a reply */
    const char *content_type;
    struct {
        const char *name; /* or NULL */
        char value[32];
    } extra_headers[2];
    Buffer reply;

    struct Peer *peer;
} HttpRequest;

typedef struct HttpHandler {
    void *context;
    /* When the headers are in. If it gives a reply, the body is thrown away. */
    void (*begin)(void *context, HttpRequest *request);
    /* When the body is in. If it gives no reply, the request is suspended until http_resume. */
    void (*respond)(void *context, HttpRequest *request);
    /* When the client of a suspended request has hung up. The request still has to be resumed. */
    void (*closed)(HttpRequest *request);
} HttpHandler;

typedef struct Http Http;

/* Serves a listening socket, which it takes over on success. */
Http *http_open(int listener, const HttpLimits *limits, const HttpHandler *handler, Error *err);
/* No request may be suspended. */
void http_close(Http *http);

enum { HTTP_WAKE_FDS = 2 };

/* Waits for the network, for one of the caller's descriptors to be readable, or for a fraction of a second. Then it
 * does what is due. */
void http_poll(Http *http, const int wake_fds[HTTP_WAKE_FDS]);
/* From now on, a client that is slow to send or to read is cut off some seconds after this, or after the last reply. */
void http_stop_listening(Http *http);
int http_connections(const Http *http);
/* The requests whose headers are in, and whose replies are not yet sent. */
int http_open_requests(const Http *http);
/* Those of them that are uploads, and have not been refused at their beginning. */
int http_open_uploads(const Http *http);

/* NULL where it is absent. */
const char *http_header(const HttpRequest *request, const char *name);
const char *http_parameter(const HttpRequest *request, const char *name);
/* Sends the reply that a suspended request now has. */
void http_resume(HttpRequest *request);
