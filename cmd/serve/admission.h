/* Request admission: decides whether a translation request is accepted, or refused with 503 because the queue is full,
 * the expected wait is too long, or there are too many connections. It hands an admitted request to its model's worker,
 * and sends the reply when it comes back. */
#pragma once

#include "cmd/serve/state.h"

/* Either sets an error response at once, or leaves the HTTP request suspended while a worker translates it. */
void admission_open(Server *server, HttpRequest *http, RequestFormat format);
/* The client of a suspended request has closed its connection. */
void admission_abandon(HttpRequest *http);
/* Sends the replies of the requests that the workers have finished. */
void admission_collect(Server *server);

/* The model whose id the text is, or NULL. */
ServedModel *admission_find_model(Server *server, const char *id);
/* Takes each document on whose child process has ended: to its model, or back to its client. */
void admission_collect_children(Server *server);
