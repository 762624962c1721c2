#include "core/cloud/spot.h"

#include "core/base/bytes.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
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

typedef struct Watch {
    SpotProvider provider;
    char *base_url;
    pthread_t thread;
    int quit; /* readable once the program is ending */

    CURL *curl;
    CURLcode outcome; /* of the last request, as are the next two */
    long status;
    Buffer reply;
    char *token_header; /* AWS's; NULL until one is granted */
    bool rebalancing, warned;
} Watch;

typedef enum Answer { ANSWER_UNUSABLE, ANSWER_CALM, ANSWER_NOTICE } Answer;

static bool quits_within(const Watch *watch, int milliseconds)
{
    return poll(&(struct pollfd){.fd = watch->quit, .events = POLLIN}, 1, milliseconds) > 0;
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
static long ask(Watch *watch, const char *method, const char *path, const char *header)
{
    watch->status = NO_REPLY;
    buffer_truncate(&watch->reply, 0);
    if (quits_within(watch, 0))
        return NO_REPLY;
    CURL *curl = watch->curl;
    char *url = mem_format("%s%s", watch->base_url, path);
    struct curl_slist length = {"Content-Length: 0", NULL};
    struct curl_slist headers = {(char *)header, strcmp(method, "PUT") == 0 ? &length : NULL};
    libcurl.easy_setopt(curl, CURLOPT_URL, url);
    libcurl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, header ? &headers : NULL);
    libcurl.easy_setopt(curl, CURLOPT_PROXY, ""); /* whatever the environment says: a proxy would ask about itself */
    libcurl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MILLISECONDS);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect_reply);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, &watch->reply);
    watch->outcome = libcurl.easy_perform(curl);
    if (watch->outcome == CURLE_OK)
        libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &watch->status);
    libcurl.easy_reset(curl);
    free(url);
    return watch->status;
}

static void give_notice(const char *provider, double seconds)
{
    log_warning("%s is taking this machine back in %.0f s, so ferry is stopping.", provider, seconds);
    stop_request(STOP_SPOT_NOTICE, 0); /* first, or the deadline would pass for -max_time's */
    stop_set_deadline(clock_seconds() + seconds);
}

static Answer ask_gce(Watch *watch)
{
    if (ask(watch, "GET", "/computeMetadata/v1/instance/preempted", "Metadata-Flavor: Google") != HTTP_OK)
        return ANSWER_UNUSABLE;
    Span word = buffer_span(&watch->reply);
    word.size = strcspn(word.data, "\r\n");
    if (!span_equal(word, span_of("TRUE")))
        return span_equal(word, span_of("FALSE")) ? ANSWER_CALM : ANSWER_UNUSABLE;
    give_notice("Google Cloud", GCE_NOTICE_SECONDS);
    return ANSWER_NOTICE;
}

static void renew_aws_token(Watch *watch)
{
    free(watch->token_header);
    watch->token_header = NULL;
    if (ask(watch, "PUT", "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds: 21600") != HTTP_OK)
        return;
    const char *token = buffer_span(&watch->reply).data;
    watch->token_header = mem_format("X-aws-ec2-metadata-token: %.*s", (int)strcspn(token, "\r\n"), token);
}

/* The reply, if it is an object with a string under `key`; else NULL. */
static json_t *reply_with(const Watch *watch, const char *key)
{
    json_t *reply = watch->status == HTTP_OK ? json_loads(buffer_span(&watch->reply).data, 0, NULL) : NULL;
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

static void ask_aws_about_rebalance(Watch *watch)
{
    ask(watch, "GET", "/latest/meta-data/events/recommendations/rebalance", watch->token_header);
    json_t *recommendation = reply_with(watch, "noticeTime");
    if (recommendation && !watch->rebalancing) {
        log_info("AWS says that this machine is at raised risk, so ferry saves once and carries on.");
        stop_request_save();
    }
    if (recommendation || watch->status == HTTP_NOT_FOUND)
        watch->rebalancing = recommendation != NULL;
    json_decref(recommendation);
}

/* Where no token can be had, the service may still answer without one. */
static Answer ask_aws(Watch *watch)
{
    static const char path[] = "/latest/meta-data/spot/instance-action";
    if (!watch->token_header || ask(watch, "GET", path, watch->token_header) == HTTP_UNAUTHORIZED) {
        renew_aws_token(watch);
        ask(watch, "GET", path, watch->token_header);
    }
    if (watch->status == HTTP_NOT_FOUND) {
        ask_aws_about_rebalance(watch);
        return ANSWER_CALM;
    }
    json_t *notice = reply_with(watch, "action");
    if (!notice)
        return ANSWER_UNUSABLE;
    give_notice("AWS", aws_seconds_left(notice));
    json_decref(notice);
    return ANSWER_NOTICE;
}

static void warn_of_silence(const Watch *watch)
{
    char *cause = watch->status == NO_REPLY ? mem_strdup(libcurl.easy_strerror(watch->outcome))
                                            : mem_format("an unexpected reply, with status %ld", watch->status);
    bool lacks_token = watch->provider == SPOT_AWS && watch->status == HTTP_UNAUTHORIZED;
    log_warning("-spot_notice: %s: %s. ferry keeps asking, but a notice may go unseen.%s", watch->base_url, cause,
                lacks_token ? " In a container, the instance's metadata hop limit must be 2." : "");
    free(cause);
}

static void *keep_watch(void *context)
{
    Watch *watch = context;
    for (int pause = 0; !quits_within(watch, pause);) {
        Answer answer = watch->provider == SPOT_AWS ? ask_aws(watch) : ask_gce(watch);
        if (answer == ANSWER_NOTICE)
            break;
        if (answer == ANSWER_UNUSABLE && !watch->warned && !quits_within(watch, 0)) {
            watch->warned = true;
            warn_of_silence(watch);
        }
        bool throttled = watch->status == HTTP_TOO_MANY_REQUESTS;
        pause = throttled ? MIN(2 * MAX(pause, POLL_MILLISECONDS), SLOWEST_POLL_MILLISECONDS) : POLL_MILLISECONDS;
    }
    return NULL;
}

static Watch the_watch;

static void free_watch(Watch *watch)
{
    libcurl.easy_cleanup(watch->curl);
    libcurl.global_cleanup();
    if (watch->quit >= 0)
        close(watch->quit);
    buffer_free(&watch->reply);
    free(watch->token_header);
    free(watch->base_url);
}

/* The thread must be out of libcurl before the libraries under it take themselves down. */
static void end_watch(void)
{
    if (pthread_equal(pthread_self(), the_watch.thread) || eventfd_write(the_watch.quit, 1) != 0)
        return;
    pthread_join(the_watch.thread, NULL);
    free_watch(&the_watch);
}

bool spot_watch(SpotProvider provider, const char *base_url, Error *err)
{
    Watch *watch = &the_watch;
    REQUIRE(provider != SPOT_NONE && watch->provider == SPOT_NONE);
    if (!libcurl_load(err))
        return fail_within(err, "-spot_notice");
    if (libcurl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return fail(err, "-spot_notice: libcurl cannot start");
    size_t length = strlen(base_url);
    while (length > 0 && base_url[length - 1] == '/')
        length--;
    *watch = (Watch){provider, mem_format("%.*s", (int)length, base_url), .quit = eventfd(0, EFD_CLOEXEC),
                     .curl = libcurl.easy_init()};
    if (watch->quit < 0 || !watch->curl || thread_start(&watch->thread, keep_watch, watch) != 0) {
        free_watch(watch);
        return fail(err, "-spot_notice: cannot start the thread that watches for it");
    }
    atexit(end_watch);
    return true;
}
