#include "cmd/serve/server.h"

#include "cmd/serve/admission.h"
#include "cmd/serve/routes.h"
#include "cmd/signals.h"
#include "core/base/log.h"
#include "core/base/memory.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { WAKE, SIGNALS };

/* SIGCHLD and the signals that stop every command arrive here through a descriptor, so that no worker is interrupted.
 */
static int capture_signals(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        struct sigaction present;
        if (sigaction(stopping[i], NULL, &present) == 0 && present.sa_handler != SIG_IGN)
            sigaddset(&set, stopping[i]);
    }
    sigaddset(&set, SIGCHLD);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, a child would leave no status */
    signal(SIGPIPE, SIG_IGN);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void begin_stopping(Server *server)
{
    server->is_stopping = true;
    http_stop_listening(server->http);
}

static void read_signals(Server *server, int descriptor)
{
    for (struct signalfd_siginfo info; read(descriptor, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGCHLD) {
            admission_collect_children(server);
            continue;
        }
        if (server->is_stopping && info.ssi_signo == SIGINT)
            signals_exit(SIGINT);
        if (!server->is_stopping)
            log_info("Stopping. Requests still to answer: %d.", http_open_requests(server->http));
        begin_stopping(server);
    }
}

static bool check_start(Server *server, Error *err)
{
    bool is_ready = true;
    for (int i = 0; i < server->model_count; i++) {
        const WorkerState state = model_worker_state(server->models[i].worker);
        if (state.start_error) {
            *err = *state.start_error;
            return false;
        }
        is_ready &= !state.is_starting;
    }
    server->is_ready = is_ready;
    if (is_ready)
        log_info("Ready: the page and LibreTranslate's API are at http://%s/, and OpenNMT-py's API under %s/",
                 server->listener.authority, server->config->url_root);
    return true;
}

static bool answer_until_stopped(Server *server, const int wake_fds[HTTP_WAKE_FDS], Error *err)
{
    bool ok = true;
    while (!server->is_stopping || http_open_requests(server->http) > 0) {
        http_poll(server->http, wake_fds);
        read_signals(server, wake_fds[SIGNALS]);
        eventfd_t wakeups;
        if (eventfd_read(wake_fds[WAKE], &wakeups) == 0)
            admission_collect(server);
        if (server->is_stopping)
            admission_cancel_downloads(server);
        admission_start_children(server);
        downloads_expire(&server->downloads);
        if (ok && !server->is_ready && !check_start(server, err)) {
            ok = false;
            begin_stopping(server);
        }
        if (server->is_ready && cloudwatch_is_due(server->cloudwatch)) {
            const Snapshot snapshot = server_snapshot(server);
            cloudwatch_write(server->cloudwatch, &snapshot);
        }
    }
    return ok;
}

static bool start_workers(Server *server, int wake_fd, Error *err)
{
    server->models = mem_alloc(server->catalog->count, sizeof *server->models);
    for (int i = 0; i < server->catalog->count; i++) {
        const ModelEntry *entry = &server->catalog->items[i];
        server->models[i] =
            (ServedModel){entry, model_worker_start(entry, wake_fd, err), {server->config->load_window}};
        if (!server->models[i].worker)
            return false;
        server->model_count++;
    }
    return true;
}

static bool start_listening(Server *server, Error *err)
{
    const ServerConfig *config = server->config;
    const HttpHandler handler = routes_handler(server);
    if (!listener_open(&server->listener, config->address, config->port, err))
        return false;
    server->http = http_open(server->listener.descriptor, &config->http, &handler, err);
    if (!server->http)
        return false;
    server->guard->is_loopback = server->listener.is_loopback;
    log_info("Listening on %s.", server->listener.authority);
    if (!server->guard->is_loopback && server->guard->token.size == 0)
        log_warning("Anyone who can reach this port may use the server; -token_file would ask them for a token.");
    return true;
}

bool server_run(Server *server, Error *err)
{
    const int wake_fds[HTTP_WAKE_FDS] = {
        [WAKE] = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), [SIGNALS] = capture_signals()};
    server->downloads = (Downloads){(size_t)server->config->max_downloads, server->config->download_lifetime};
    const bool ok = ((wake_fds[WAKE] >= 0 && wake_fds[SIGNALS] >= 0) || fail_errno(err, "cannot start the server")) &&
                    start_listening(server, err) && start_workers(server, wake_fds[WAKE], err) &&
                    answer_until_stopped(server, wake_fds, err);
    http_close(server->http);
    downloads_free(&server->downloads);
    for (int i = 0; i < server->model_count; i++)
        model_worker_stop(server->models[i].worker);
    free(server->models);
    for (int i = 0; i < HTTP_WAKE_FDS; i++)
        if (wake_fds[i] >= 0)
            close(wake_fds[i]);
    return ok;
}
