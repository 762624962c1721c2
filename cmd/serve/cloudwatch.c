#include "cmd/serve/cloudwatch.h"

#include "cmd/options/arguments.h"
#include "cmd/options/groups/stop.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/compute/nvml.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netdb.h>
#include <poll.h>
#include <unistd.h>

#define OWN(member) FIELD(CloudWatchOptions, member)

const Option cloudwatch_options[] = {
    {"metrics_format", OWN(format), "none", "also write the figures of /metrics as lines for CloudWatch",
     .choices = "none emf"},
    {"metrics_file", OWN(path), "-", "append those lines to this file", .path = APPENDS_LOG},
    {"metrics_agent", OWN(agent), NULL, "send them instead to the CloudWatch agent's UDP port, as 127.0.0.1:25888"},
    {"metrics_every", OWN(every), "10s", "how often a line is written"},
    {"metrics_service", OWN(source.dimension_value), "ferry", "the Service dimension; the same on every replica"},
    {"metrics_namespace", OWN(source.space), "ferry", "the CloudWatch namespace"},
    {"metrics_log_group", OWN(source.log_group), "ferry", "the log group that the agent files the lines in"},
    {0},
};

static bool connect_to_agent(CloudWatch *watch, const char *agent, Error *err)
{
    const char *colon = strrchr(agent, ':');
    if (!colon)
        return fail_usage(err, "-metrics_agent takes HOST:PORT, such as 127.0.0.1:25888, not '%s'", agent);
    AUTO_FREE char *host = mem_format("%.*s", (int)(colon - agent), agent);
    struct addrinfo *found;
    const int status = getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found);
    if (status != 0)
        return fail_usage(err, "-metrics_agent %s: %s", agent, gai_strerror(status));
    watch->descriptor = socket(found->ai_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const bool ok = (watch->descriptor >= 0 && connect(watch->descriptor, found->ai_addr, found->ai_addrlen) == 0) ||
                    fail_errno(err, "-metrics_agent %s", agent);
    freeaddrinfo(found);
    return ok;
}

static bool check_names(const EmfSource *source, Error *err)
{
    return (emf_check_namespace(source->space ? source->space : "", err) || fail_within(err, "-metrics_namespace")) &&
           (emf_check_name(source->dimension_value ? source->dimension_value : "", err) ||
            fail_within(err, "-metrics_service")) &&
           (!source->log_group || emf_check_name(source->log_group, err) || fail_within(err, "-metrics_log_group"));
}

bool cloudwatch_open(CloudWatch *watch, const CloudWatchOptions *options, const Arguments *arguments, Error *err)
{
    *watch = (CloudWatch){-1, options->source, .last_time = clock_seconds()};
    watch->source.dimension = "Service";
    if (!options->format) {
        for (const Option *option = cloudwatch_options + 1; option->name; option++)
            if (option_given(arguments, option->name))
                return fail_usage(err, "-%s needs -metrics_format emf", option->name);
        return true;
    }
    if (!check_names(&options->source, err) || !duration_parse("metrics_every", options->every, &watch->every, err))
        return false;
    if (watch->every <= 0)
        return fail_usage(err, "-metrics_every must be more than 0");
    if (options->agent && option_given(arguments, "metrics_file"))
        return fail_usage(err, "-metrics_agent and -metrics_file exclude each other");
    if (options->agent)
        return connect_to_agent(watch, options->agent, err);
    if (!options->path)
        return fail_usage(err, "-metrics_file is empty; give a file, or - for standard output");
    watch->descriptor = strcmp(options->path, "-") == 0
                            ? dup(STDOUT_FILENO)
                            : open(options->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return watch->descriptor >= 0 || fail_errno(err, "%s", options->path);
}

bool cloudwatch_is_due(const CloudWatch *watch)
{
    return watch->descriptor >= 0 && clock_seconds() >= watch->last_time + watch->every;
}

static double mean_since(const Histogram *now, const Histogram *before)
{
    return now->count > before->count ? (now->sum - before->sum) / (double)(now->count - before->count) : NAN;
}

static double growth(const int64_t *now, const int64_t *before, int count)
{
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += now[i] - before[i];
    return (double)sum;
}

/* Counts and means are those since the last line. Of several GPUs, the first stands for all. */
static void append_line(Buffer *line, const CloudWatch *watch, const Snapshot *snapshot)
{
    const Statistics *now = &snapshot->statistics, *before = &watch->last.statistics;
    const Activity *activity = &snapshot->activity, *earlier = &watch->last.activity;
    const GpuUsage gpu = snapshot->gpus ? gpu_usage(__builtin_ctzll(snapshot->gpus)) : (GpuUsage){0};
    const EmfValue values[] = {
        {"Load", "None", snapshot->load},
        {"QueuedSentences", "Count", (double)activity->waiting},
        {"RunningSentences", "Count", (double)activity->running},
        {"OpenRequests", "Count", now->open_requests},
        {"Requests", "Count", growth(now->outcomes, before->outcomes, OUTCOME_COUNT)},
        {"Failures", "Count", growth(now->outcomes + OUTCOME_FAILED, before->outcomes + OUTCOME_FAILED, 1)},
        {"Refusals", "Count", growth(now->refusals, before->refusals, REFUSAL_COUNT)},
        {"SourceTokens", "Count", growth(&activity->source_tokens, &earlier->source_tokens, 1)},
        {"TargetTokens", "Count", growth(&activity->target_tokens, &earlier->target_tokens, 1)},
        {"WaitTime", "Seconds", mean_since(&now->waiting, &before->waiting)},
        {"Latency", "Seconds", mean_since(&now->latency, &before->latency)},
        {"GpuUtilization", "Percent", gpu.has_utilization ? (double)gpu.utilization : NAN},
        {"GpuMemoryUsed", "Bytes", gpu.total ? (double)gpu.used : NAN},
    };
    const struct timespec time = seconds_from_now(0);
    emf_append(line, &watch->source, (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000, values, COUNT_OF(values));
}

void cloudwatch_write(CloudWatch *watch, const Snapshot *snapshot)
{
    AUTO(buffer_free) Buffer line = {0};
    append_line(&line, watch, snapshot);
    errno = EAGAIN;
    const bool ok = poll(&(struct pollfd){watch->descriptor, POLLOUT}, 1, 0) == 1 &&
                    write(watch->descriptor, line.data, line.size) == (ssize_t)line.size;
    /* Once only: with no agent listening, every second datagram seems to arrive. */
    if (!ok && !watch->has_warned)
        log_warning("A line of metrics was not written, and later ones may not be: %s", strerror(errno));
    watch->has_warned |= !ok;
    watch->last_time = clock_seconds();
    if (ok)
        watch->last = *snapshot;
}

void cloudwatch_close(CloudWatch *watch)
{
    if (watch->descriptor >= 0)
        close(watch->descriptor);
}
