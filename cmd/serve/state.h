/* The server's configuration and state, which its event loop, its routes and request admission share. Only the thread
 * that answers HTTP uses them. */
#pragma once

#include "cmd/serve/cloudwatch.h"
#include "cmd/serve/downloads.h"
#include "cmd/serve/guard.h"
#include "cmd/serve/listener.h"
#include "cmd/serve/pair_table.h"

typedef struct ServerConfig {
    const char *address, *url_root, *public_url;
    int port;
    HttpLimits http;
    int max_sentences, max_queue, max_downloads;
    double max_wait, load_window, download_lifetime; /* seconds */
} ServerConfig;

typedef struct Server {
    const ServerConfig *config;
    const Catalog *catalog;
    const PairTable *pairs;
    Guard *guard;
    CloudWatch *cloudwatch;

    Listener listener;
    Http *http;
    ServedModel *models; /* in the catalog's order */
    int model_count;
    LIST_HEAD(, AdmittedRequest) admissions;
    Downloads downloads;
    Statistics statistics;
    bool is_ready, is_stopping;
} Server;

static inline Snapshot server_snapshot(const Server *server)
{
    return snapshot_take(&server->statistics, server->models, server->model_count, http_connections(server->http));
}
