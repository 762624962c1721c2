/* Request admission: decides whether a translation request is accepted, or refused with 503 because the queue is full,
 * the expected wait is too long, or there are too many connections. It takes an admitted request through its child
 * processes, if it has markup, and its model's worker, and sends the reply. */
#pragma once

#include "cmd/serve/state.h"

typedef struct AdmittedRequest AdmittedRequest;

/* A route sets the members before `link`, and zeroes the rest. */
struct AdmittedRequest {
    HttpRequest *http;
    /* Gives `http` the reply of a request that has succeeded. */
    void (*respond)(Server *server, AdmittedRequest *admitted);
    /* For a file whose text decides the model, and otherwise NULL: sets that once the file is parsed. */
    unsigned (*choose_model)(Server *server, AdmittedRequest *admitted, Error *err);
    ServedModel *model;
    size_t download_size; /* the room that it will need among the downloads, or 0 */
    TranslateRequest request;

    LIST_ENTRY(AdmittedRequest) link;
    double arrived;
};

/* Takes over the request, whose reading ended with `status`: with any but 200, `err` has the reason. Either sets an
 * error response at once, or leaves the HTTP request suspended until it is translated. */
void admission_open(Server *server, AdmittedRequest *given, unsigned status, const Error *err);
/* Counts a request that cannot be translated, and responds with the error. */
void admission_refuse(Server *server, HttpRequest *http, unsigned status, const Error *err);
/* The client of a suspended request has closed its connection. */
void admission_abandon(HttpRequest *http);
/* For a server that has stopped listening: ends the work on files that nobody could fetch. Their clients get 503. */
void admission_cancel_downloads(Server *server);

/* Takes on the requests that the workers have finished. */
void admission_collect(Server *server);
/* Takes each document on whose child process has ended: to its model, or back to its client. */
void admission_collect_children(Server *server);
/* Starts the child processes that are due, as far as there is room. */
void admission_start_children(Server *server);
