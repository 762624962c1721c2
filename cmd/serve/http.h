/* HTTP, through libmicrohttpd, on the caller's thread: connections, their limits, bodies and replies. */
#pragma once

#include "cmd/serve/form.h"

typedef struct HttpLimits {
    int max_body, max_upload, max_files, max_connections;
    double idle_seconds; /* for a request to begin, for its body to arrive, and for its reply to be read */
} HttpLimits;

/* A body that several replies may send. It must last while it has readers. */
typedef struct SharedReply {
    Buffer bytes;
    int readers; /* a request stops being one when it ends */
} SharedReply;

/* One request and its reply. */
typedef struct HttpRequest {
    const char *method, *path;
    Buffer body;
    Form form;       /* an upload that is a multipart form goes here as it arrives, and not into `body` */
    bool is_upload;  /* the handler's `begin` may set this, and then max_upload takes the place of max_body */
    bool awaits_key; /* the handler's: it has shown no token, but its body may hold one */
    bool is_too_large;
    bool lacks_room;    /* it is an upload that awaits a key, and those have sent max_files times max_upload */
    bool over_limit;    /* its connection is over the limit */
    bool close_after;   /* its connection is closed after the reply */
    bool client_closed; /* its client hung up while it was suspended */
    void *context;      /* the handler's */

    unsigned status; /* 0 until there is a reply */
    const char *content_type;
    Buffer reply_headers; /* names and values in turn, each followed by a NUL */
    Buffer reply;
    SharedReply *shared_reply; /* NULL, or in place of `reply`; whoever sets it adds a reader */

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
/* Those of them that are uploads, await no key, and have not been refused at their beginning. */
int http_open_uploads(const Http *http);

/* NULL where it is absent. */
const char *http_header(const HttpRequest *request, const char *name);
const char *http_parameter(const HttpRequest *request, const char *name);
/* Completes the request's form, as form_end does. */
bool http_read_form(HttpRequest *request, Span body, Error *err);
/* Sends the reply that a suspended request now has. */
void http_resume(HttpRequest *request);
