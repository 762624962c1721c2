#include "core/cloud/spot.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/base/stop.h"
#include "core/base/threads.h"
#include "core/cloud/libcurl.h"

#include <jansson.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 1000, SLOWEST_POLL_MILLISECONDS = 8000, TIMEOUT_MILLISECONDS = 1000, MAX_REPLY = 4096 };
enum { AWS_NOTICE_SECONDS = 120, GCE_NOTICE_SECONDS = 30 };
enum { NO_REPLY = 0, HTTP_OK = 200, HTTP_UNAUTHORIZED = 401, HTTP_NOT_FOUND = 404, HTTP_TOO_MANY_REQUESTS = 429 };

struct SpotPoller {
    SpotProvider provider;
    char *base_url;
    pthread_t thread;
    int quit; /* an eventfd, readable once the thread should end */

    CURL *curl;
    CURLcode outcome; /* of the last request, as are the next two */
    long status;
    Buffer reply;
    char *token_header; /* AWS's; NULL until one is granted */
    bool rebalancing, warned;
};

typedef enum PollResult { POLL_FAILED, POLL_NO_NOTICE, POLL_NOTICE } PollResult;

static bool quits_within(const SpotPoller *poller, int milliseconds)
{
    return poll(&(struct pollfd){.fd = poller->quit, .events = POLLIN}, 1, milliseconds) > 0;
}

static size_t collect_reply(char *bytes, size_t size, size_t count, void *context)
{
    Buffer *reply = context;
    if (size * count > MAX_REPLY - reply->size)
        return 0;
    buffer_append(reply, (Span){bytes, size * count});
    return size * count;
}

/* Returns the HTTP status. `header` may be NULL. */
static long request(SpotPoller *poller, const char *method, const char *path, const char *header)
{
    poller->status = NO_REPLY;
    buffer_truncate(&poller->reply, 0);
    if (quits_within(poller, 0))
        return NO_REPLY;
    CURL *curl = poller->curl;
    AUTO_FREE char *url = mem_format("%s%s", poller->base_url, path);
    struct curl_slist length = {"Content-Length: 0", NULL};
    struct curl_slist headers = {(char *)header, strcmp(method, "PUT") == 0 ? &length : NULL};
    libcurl.easy_setopt(curl, CURLOPT_URL, url);
    libcurl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, header ? &headers : NULL);
    libcurl.easy_setopt(curl, CURLOPT_PROXY, ""); /* whatever the environment says: a proxy would ask about itself */
    libcurl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MILLISECONDS);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect_reply);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, &poller->reply);
    poller->outcome = libcurl.easy_perform(curl);
    if (poller->outcome == CURLE_OK)
        libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &poller->status);
    libcurl.easy_reset(curl);
    return poller->status;
}

static void handle_notice(const char *provider, double seconds)
{
    log_warning("%s is taking this machine back in %.0f s, so ferry is stopping.", provider, seconds);
    stop_request(STOP_SPOT_NOTICE, 0); /* first, or the deadline would be reported as -max_time */
    stop_set_deadline(clock_seconds() + seconds);
}

static PollResult poll_gce(SpotPoller *poller)
{
    if (request(poller, "GET", "/computeMetadata/v1/instance/preempted", "Metadata-Flavor: Google") != HTTP_OK)
        return POLL_FAILED;
    Span word = buffer_span(&poller->reply);
    word.size = strcspn(word.data, "\r\n");
    if (!span_equal(word, span_of("TRUE")))
        return span_equal(word, span_of("FALSE")) ? POLL_NO_NOTICE : POLL_FAILED;
    handle_notice("Google Cloud", GCE_NOTICE_SECONDS);
    return POLL_NOTICE;
}

static void renew_aws_token(SpotPoller *poller)
{
    free(poller->token_header);
    poller->token_header = NULL;
    if (request(poller, "PUT", "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds: 21600") != HTTP_OK)
        return;
    const char *token = buffer_span(&poller->reply).data;
    poller->token_header = mem_format("X-aws-ec2-metadata-token: %.*s", (int)strcspn(token, "\r\n"), token);
}

/* The reply, if it is an object with a string under `key`; else NULL. */
static json_t *reply_with(const SpotPoller *poller, const char *key)
{
    json_t *reply = poller->status == HTTP_OK ? json_loads(buffer_span(&poller->reply).data, 0, NULL) : NULL;
    if (json_is_string(json_object_get(reply, key)))
        return reply;
    json_decref(reply);
    return NULL;
}

/* The notice is never longer than two minutes, whatever this machine's clock makes of its time. */
static double aws_seconds_left(const json_t *notice)
{
    const char *text = json_string_value(json_object_get(notice, "time"));
    struct tm when = {0};
    if (!text || !strptime(text, "%Y-%m-%dT%H:%M:%SZ", &when))
        return AWS_NOTICE_SECONDS;
    double seconds = difftime(timegm(&when), time(NULL));
    return MIN(MAX(seconds, 0), AWS_NOTICE_SECONDS);
}

static void poll_aws_rebalance(SpotPoller *poller)
{
    request(poller, "GET", "/latest/meta-data/events/recommendations/rebalance", poller->token_header);
    json_auto_t *recommendation = reply_with(poller, "noticeTime");
    if (recommendation && !poller->rebalancing) {
        log_info("AWS says that this machine is at raised risk, so ferry saves once and carries on.");
        stop_request_save();
    }
    if (recommendation || poller->status == HTTP_NOT_FOUND)
        poller->rebalancing = recommendation != NULL;
}

/* Where no token can be had, the service may still answer without one. */
static PollResult poll_aws(SpotPoller *poller)
{
    static const char path[] = "/latest/meta-data/spot/instance-action";
    if (!poller->token_header || request(poller, "GET", path, poller->token_header) == HTTP_UNAUTHORIZED) {
        renew_aws_token(poller);
        request(poller, "GET", path, poller->token_header);
    }
    if (poller->status == HTTP_NOT_FOUND) {
        poll_aws_rebalance(poller);
        return POLL_NO_NOTICE;
    }
    json_auto_t *notice = reply_with(poller, "action");
    if (!notice)
        return POLL_FAILED;
    handle_notice("AWS", aws_seconds_left(notice));
    return POLL_NOTICE;
}

static void warn_unreachable(const SpotPoller *poller)
{
    AUTO_FREE char *cause = poller->status == NO_REPLY
                                ? mem_strdup(libcurl.easy_strerror(poller->outcome))
                                : mem_format("an unexpected reply, with status %ld", poller->status);
    bool lacks_token = poller->provider == SPOT_AWS && poller->status == HTTP_UNAUTHORIZED;
    log_warning("-spot_notice: %s: %s. ferry keeps asking, but a notice may go unseen.%s", poller->base_url, cause,
                lacks_token ? " In a container, the instance's metadata hop limit must be 2." : "");
}

static void *poller_main(void *context)
{
    SpotPoller *poller = context;
    for (int delay = 0; !quits_within(poller, delay);) {
        PollResult result = poller->provider == SPOT_AWS ? poll_aws(poller) : poll_gce(poller);
        if (result == POLL_NOTICE)
            break;
        if (result == POLL_FAILED && !poller->warned && !quits_within(poller, 0)) {
            poller->warned = true;
            warn_unreachable(poller);
        }
        bool throttled = poller->status == HTTP_TOO_MANY_REQUESTS;
        delay = throttled ? MIN(2 * MAX(delay, POLL_MILLISECONDS), SLOWEST_POLL_MILLISECONDS) : POLL_MILLISECONDS;
    }
    return NULL;
}

static void poller_free(SpotPoller *poller)
{
    libcurl.easy_cleanup(poller->curl);
    if (poller->quit >= 0)
        close(poller->quit);
    buffer_free(&poller->reply);
    free(poller->token_header);
    free(poller->base_url);
    free(poller);
}

void spot_poller_stop(SpotPoller *poller)
{
    if (!poller || eventfd_write(poller->quit, 1) != 0)
        return;
    pthread_join(poller->thread, NULL);
    poller_free(poller);
}

SpotPoller *spot_poller_start(SpotProvider provider, const char *base_url, Error *err)
{
    REQUIRE(provider != SPOT_NONE);
    if (!libcurl_load(err)) {
        error_prefix(err, "-spot_notice");
        return NULL;
    }
    Span url = span_of(base_url);
    while (span_ends_with(url, "/"))
        url.size--;
    SpotPoller *poller = mem_alloc(1, sizeof *poller);
    *poller = (SpotPoller){provider, mem_format("%.*s", SPAN_ARGS(url)), .quit = eventfd(0, EFD_CLOEXEC),
                           .curl = libcurl.easy_init()};
    if (poller->quit >= 0 && poller->curl && thread_start(&poller->thread, poller_main, poller) == 0)
        return poller;
    poller_free(poller);
    error_set(err, ERROR_FAILED, "-spot_notice: cannot start the thread that polls for it");
    return NULL;
}
