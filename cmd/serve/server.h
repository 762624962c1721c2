/* A running server. One thread answers every request, and hands the translating to an engine for each model, so
 * nothing that it does takes long. */
#pragma once

#include "cmd/serve/cloudwatch.h"
#include "cmd/serve/guard.h"

typedef struct ServerConfig {
    const char *address, *url_root;
    int port;
    HttpLimits http;
    int max_sentences, max_queue;
    double max_wait, load_window; /* seconds */
} ServerConfig;

/* A request for translation that an engine has. */
typedef struct AdmittedRequest {
    LIST_ENTRY(AdmittedRequest) link;
    HttpRequest *http;
    const ServedModel *model;
    double arrived;
    TranslateRequest request;
} AdmittedRequest;

typedef struct Server {
    const ServerConfig *config;
    const Catalog *catalog;
    Guard *guard;
    CloudWatch *cloudwatch;

    Http *http;
    ServedModel *models; /* in the catalog's order */
    int model_count;
    LIST_HEAD(, AdmittedRequest) admissions;
    Statistics statistics;
    bool is_ready, is_stopping;
} Server;

/* Set the first four members, and zero the rest. Returns after a signal, once what was accepted has been answered. */
bool server_run(Server *server, Error *err);
Snapshot server_snapshot(Server *server);
