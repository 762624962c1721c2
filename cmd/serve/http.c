#include "cmd/serve/http.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* Connections over the limit are accepted briefly, so that they can get a 503 or a health check. */
enum { OVER_LIMIT_CONNECTIONS = 256, OVER_LIMIT_SECONDS = 1 };
/* Once the server has stopped listening, how long a client may keep it from exiting. */
enum { DRAIN_SECONDS = 8 };
enum { OTHER_FILES = 64, HEADER_BYTES = 32 << 10, TICK_MILLISECONDS = 250 };
/* A refused body is read to its end, since a client that is cut off while writing never sees why. */
enum { LARGEST_DISCARDED = 64 << 20 };
/* Parsing a larger body takes milliseconds. Those are handled one for each poll, so that other requests get in between.
 */
enum { LARGEST_UNDEFERRED = 32 << 10 };
/* An upload or a reply has the idle time again for each run of this many bytes. A longer reply is sent in blocks. */
enum { TRANSFER_STEP = 1 << 20, REPLY_BLOCK = 64 << 10 };

/* A connection. */
typedef struct Peer {
    LIST_ENTRY(Peer) link;
    STAILQ_ENTRY(Peer) deferred_link;
    Http *http;
    struct MHD_Connection *connection;
    int descriptor;
    double deadline;
    bool over_limit, is_suspended;
    bool was_deferred, is_uploading; /* its present request */
    size_t received;                 /* of its body */
    HttpRequest request;
} Peer;

struct Http {
    HttpLimits limits;
    HttpHandler handler;
    struct MHD_Daemon *daemon;
    LIST_HEAD(, Peer) peers;
    STAILQ_HEAD(, Peer) deferred;
    int peer_count, over_limit_count, request_count;
    bool has_resumed;
    double drain_deadline; /* for every connection that waits on its client; infinite while listening */
    struct pollfd *watched;
    size_t watched_capacity;
};

/* Unlike a timeout that every byte resets, a deadline also ends a client that sends very slowly. */
static void renew_deadline(Peer *peer)
{
    const double seconds = peer->http->limits.idle_seconds;
    peer->deadline = clock_seconds() + (peer->over_limit ? MIN(seconds, OVER_LIMIT_SECONDS) : seconds);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode event)
{
    Http *http = context;
    Peer *peer = *own;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *own = peer = mem_alloc(1, sizeof *peer);
        peer->http = http;
        peer->connection = connection;
        peer->descriptor = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        peer->over_limit = http->peer_count - http->over_limit_count >= http->limits.max_connections;
        renew_deadline(peer);
        LIST_INSERT_HEAD(&http->peers, peer, link);
        http->peer_count++;
        http->over_limit_count += peer->over_limit;
    } else if (peer) {
        LIST_REMOVE(peer, link);
        http->peer_count--;
        http->over_limit_count -= peer->over_limit;
        free(peer);
    }
}

static bool ends_step(size_t offset, size_t size)
{
    return offset % TRANSFER_STEP + size >= TRANSFER_STEP;
}

static const Buffer *reply_of(const HttpRequest *request)
{
    return request->shared_reply ? &request->shared_reply->bytes : &request->reply;
}

static ssize_t copy_block(void *context, uint64_t offset, char *block, size_t room)
{
    const HttpRequest *request = context;
    const size_t size = MIN(room, reply_of(request)->size - offset);
    memcpy(block, reply_of(request)->data + offset, size);
    if (ends_step(offset, size))
        renew_deadline(request->peer);
    return (ssize_t)size;
}

static struct MHD_Response *create_response(HttpRequest *request)
{
    const Buffer *reply = reply_of(request);
    return reply->size > TRANSFER_STEP
               ? MHD_create_response_from_callback(reply->size, REPLY_BLOCK, copy_block, request, NULL)
               : MHD_create_response_from_buffer(reply->size, reply->data, MHD_RESPMEM_MUST_COPY);
}

static enum MHD_Result send_reply(HttpRequest *request)
{
    static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                                 "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
    const char *const headers[][2] = {
        {request->content_type ? "Content-Type" : NULL, request->content_type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", policy},
        {request->over_limit || request->close_after ? "Connection" : NULL, "close"},
    };
    struct MHD_Response *response = create_response(request);
    bool ok = response != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(headers); i++)
        ok = !headers[i][0] || MHD_add_response_header(response, headers[i][0], headers[i][1]) == MHD_YES;
    const Span own = buffer_span(&request->reply_headers);
    for (const char *name = own.data, *value; ok && name < own.data + own.size; name = strchr(value, '\0') + 1) {
        value = strchr(name, '\0') + 1;
        ok = MHD_add_response_header(response, name, value) == MHD_YES;
    }
    ok = ok && MHD_queue_response(request->peer->connection, request->status, response) == MHD_YES;
    if (response)
        MHD_destroy_response(response);
    renew_deadline(request->peer);
    return ok ? MHD_YES : MHD_NO;
}

static size_t body_limit(const HttpRequest *request)
{
    const HttpLimits *limits = &request->peer->http->limits;
    return (size_t)(request->is_upload ? limits->max_upload : limits->max_body);
}

static enum MHD_Result begin_request(Peer *peer, const char *path, const char *method)
{
    Http *http = peer->http;
    HttpRequest *request = &peer->request;
    *request = (HttpRequest){.method = method, .path = path, .over_limit = peer->over_limit, .peer = peer};
    peer->was_deferred = false;
    peer->received = 0;
    http->request_count++;
    renew_deadline(peer);
    const char *declared = http_header(request, "Content-Length");
    const unsigned long long size = declared ? strtoull(declared, NULL, 10) : 0;
    http->handler.begin(http->handler.context, request);
    request->is_too_large = size > body_limit(request);
    peer->is_uploading = request->is_upload && !request->status && !request->is_too_large;
    const char *type = http_header(request, "Content-Type");
    if (peer->is_uploading && type && strcasestr(type, MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA))
        form_begin(&request->form, peer->connection, (size_t)http->limits.max_body);
    if (!request->status && request->is_too_large)
        http->handler.respond(http->handler.context, request);
    const bool expects_continue = http_header(request, "Expect") != NULL;
    return request->status && (expects_continue || size > LARGEST_DISCARDED) ? send_reply(request) : MHD_YES;
}

static enum MHD_Result defer(Peer *peer)
{
    peer->was_deferred = true;
    peer->deadline = INFINITY;
    STAILQ_INSERT_TAIL(&peer->http->deferred, peer, deferred_link);
    MHD_suspend_connection(peer->connection);
    return MHD_YES;
}

static void resume(Peer *peer)
{
    Http *http = peer->http;
    http->has_resumed = true;
    http->drain_deadline = MAX(http->drain_deadline, clock_seconds() + DRAIN_SECONDS);
    renew_deadline(peer);
    MHD_resume_connection(peer->connection);
}

/* Uploads that await a key are limited by their bytes and not their number, so that a stranger's idle connections keep
 * nobody out. */
static bool keyless_uploads_fit(const Http *http)
{
    size_t bytes = 0;
    const Peer *peer;
    LIST_FOREACH (peer, &http->peers, link)
        if (peer->is_uploading && peer->request.awaits_key)
            bytes += MIN(peer->received, (size_t)http->limits.max_upload);
    return bytes <= (size_t)http->limits.max_files * (size_t)http->limits.max_upload;
}

static void drop_upload(HttpRequest *request)
{
    request->lacks_room = true;
    request->peer->is_uploading = false;
    buffer_free(&request->body);
    form_free(&request->form);
}

static void receive(HttpRequest *request, Span bytes)
{
    Peer *peer = request->peer;
    const bool is_new_step = ends_step(peer->received, bytes.size);
    peer->received += bytes.size;
    request->is_too_large |= peer->received > body_limit(request);
    if (request->is_upload && is_new_step && !request->is_too_large)
        renew_deadline(peer);
    if (request->status || request->is_too_large || request->lacks_room)
        return;
    if (is_new_step && peer->is_uploading && request->awaits_key && !keyless_uploads_fit(peer->http))
        drop_upload(request);
    else if (request->form.processor)
        form_add(&request->form, bytes);
    else
        buffer_append(&request->body, bytes);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *size, void **own)
{
    (void)version;
    Http *http = context;
    HttpRequest *request = *own;
    if (!request) {
        Peer *peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        *own = &peer->request;
        return begin_request(peer, path, method);
    }
    if (*size > 0) {
        receive(request, (Span){bytes, *size});
        *size = 0;
        return MHD_YES;
    }
    if (!request->status && request->body.size > LARGEST_UNDEFERRED && !request->peer->was_deferred)
        return defer(request->peer);
    if (!request->status)
        http->handler.respond(http->handler.context, request);
    buffer_free(&request->body);
    if (request->status)
        return send_reply(request);
    request->peer->is_suspended = true;
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void on_completion(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_RequestTerminationCode reason)
{
    (void)connection, (void)reason;
    Http *http = context;
    HttpRequest *request = *own;
    if (!request)
        return;
    buffer_free(&request->body);
    buffer_free(&request->reply);
    buffer_free(&request->reply_headers);
    if (request->shared_reply)
        request->shared_reply->readers--;
    form_free(&request->form);
    renew_deadline(request->peer);
    http->request_count--;
    request->peer->is_uploading = false;
    *own = NULL;
}

/* Where it can, it also leaves room for the file that each request with markup keeps open. */
static bool allow_files(int connections, Error *err)
{
    const rlim_t needed = (rlim_t)connections + OVER_LIMIT_CONNECTIONS + OTHER_FILES;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed + connections)
        return true;
    limit.rlim_cur = MAX(needed, MIN(needed + connections, limit.rlim_max));
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           fail_usage(err,
                      "-max_connections %d needs %ju open files, and ulimit allows %ju; lower the one or raise "
                      "the other",
                      connections, (uintmax_t)needed, (uintmax_t)limit.rlim_max);
}

Http *http_open(int listener, const HttpLimits *limits, const HttpHandler *handler, Error *err)
{
    if (!allow_files(limits->max_connections, err))
        return NULL;
    Http *http = mem_alloc(1, sizeof *http);
    *http = (Http){*limits, *handler, .drain_deadline = INFINITY};
    STAILQ_INIT(&http->deferred);
    /* clang-format off */
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)limits->max_connections + OVER_LIMIT_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, http,
        MHD_OPTION_END);
    /* clang-format on */
    if (http->daemon)
        return http;
    error_set_errno(err, "libmicrohttpd did not start");
    free(http);
    return NULL;
}

void http_close(Http *http)
{
    if (!http)
        return;
    /* libmicrohttpd must not be stopped with a suspended connection, so let it see those that were just resumed. */
    MHD_run(http->daemon);
    MHD_stop_daemon(http->daemon);
    free(http->watched);
    free(http);
}

static bool is_watched(const Peer *peer)
{
    return peer->is_suspended && !peer->request.client_closed;
}

/* The library does not watch a suspended connection, so only this sees its client leave. */
static void await_events(Http *http, const int wake_fds[HTTP_WAKE_FDS])
{
    RESERVE(http->watched, http->watched_capacity, (size_t)http->peer_count + HTTP_WAKE_FDS + 1);
    struct pollfd *next = http->watched;
    Peer *peer;
    LIST_FOREACH (peer, &http->peers, link)
        if (is_watched(peer))
            *next++ = (struct pollfd){peer->descriptor, POLLRDHUP};
    for (int i = 0; i < HTTP_WAKE_FDS; i++)
        *next++ = (struct pollfd){wake_fds[i], POLLIN};
    *next++ = (struct pollfd){MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN};

    MHD_UNSIGNED_LONG_LONG timeout = TICK_MILLISECONDS;
    MHD_get_timeout(http->daemon, &timeout);
    poll(http->watched, (nfds_t)(next - http->watched), http->has_resumed ? 0 : (int)MIN(timeout, TICK_MILLISECONDS));
    http->has_resumed = false;

    next = http->watched;
    LIST_FOREACH (peer, &http->peers, link) {
        if (is_watched(peer) && next++->revents) {
            peer->request.client_closed = true;
            http->handler.closed(&peer->request);
        }
    }
}

void http_poll(Http *http, const int wake_fds[HTTP_WAKE_FDS])
{
    Peer *peer = STAILQ_FIRST(&http->deferred);
    if (peer) {
        STAILQ_REMOVE_HEAD(&http->deferred, deferred_link);
        resume(peer);
    }
    await_events(http, wake_fds);
    MHD_run(http->daemon);
    const double now = clock_seconds();
    LIST_FOREACH (peer, &http->peers, link)
        if (!peer->is_suspended && now > MIN(peer->deadline, http->drain_deadline))
            shutdown(peer->descriptor, SHUT_RDWR);
}

void http_stop_listening(Http *http)
{
    http->drain_deadline = MIN(http->drain_deadline, clock_seconds() + DRAIN_SECONDS);
    const MHD_socket descriptor = MHD_quiesce_daemon(http->daemon);
    if (descriptor != MHD_INVALID_SOCKET)
        close(descriptor);
}

int http_connections(const Http *http)
{
    return http->peer_count;
}

int http_open_requests(const Http *http)
{
    return http->request_count;
}

int http_open_uploads(const Http *http)
{
    int count = 0;
    const Peer *peer;
    LIST_FOREACH (peer, &http->peers, link)
        count += peer->is_uploading && !peer->request.awaits_key;
    return count;
}

const char *http_header(const HttpRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->peer->connection, MHD_HEADER_KIND, name);
}

const char *http_parameter(const HttpRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->peer->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool http_read_form(HttpRequest *request, Span body, Error *err)
{
    return form_end(&request->form, request->peer->connection, body, err);
}

void http_resume(HttpRequest *request)
{
    Peer *peer = request->peer;
    REQUIRE(peer->is_suspended && request->status);
    peer->is_suspended = false;
    resume(peer);
}
