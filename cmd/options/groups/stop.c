#include "cmd/options/groups/stop.h"

#include "core/base/clock.h"
#include "core/base/stop.h"
#include "core/cloud/spot.h"

#include <stdlib.h>

const Option stop_options[] = {
    {"max_time", FIELD(StopOptions, max_time), NULL,
     "save and exit with status 75 before this much time is up, as in 11h30m"},
    {"spot_notice", FIELD(StopOptions, spot_notice), "none",
     "save and exit with status 75 when this provider is about to take the machine back", .choices = "none aws gce"},
    {"spot_url", FIELD(StopOptions, spot_url), "http://169.254.169.254", "the metadata service that -spot_notice asks"},
    {0},
};

bool duration_parse(const char *option, const char *text, double *seconds, Error *err)
{
    static const char units[] = "dhms";
    static const double unit_seconds[] = {86400, 3600, 60, 1};
    *seconds = 0;
    if (!text || strcmp(text, "0") == 0)
        return true;
    for (const char *at = text, *allowed = units; *at;) {
        char *end;
        double count = strtod(at, &end);
        const char *unit = end > at && end == at + strspn(at, "0123456789.") && *end ? strchr(allowed, *end) : NULL;
        if (!unit)
            return fail_usage(err, "-%s takes a time with its units, such as 90s, 10m or 11h30m, not '%s'", option,
                              text);
        *seconds += count * unit_seconds[unit - units];
        allowed = unit + 1;
        at = end + 1;
    }
    return true;
}

static SpotPoller *spot_poller;

static void stop_spot_poller(void)
{
    spot_poller_stop(spot_poller);
    spot_poller = NULL;
}

bool stop_options_check(const StopOptions *options, Error *err)
{
    const char *url = options->spot_url ? options->spot_url : "";
    const bool is_http = strncmp(url, "http://", strlen("http://")) == 0 && url[strlen("http://")];
    return duration_parse("max_time", options->max_time, &(double){0}, err) &&
           (options->spot_notice == SPOT_NONE || is_http ||
            fail_usage(err, "-spot_url takes an address that begins with http://, not '%s'", url));
}

bool stop_options_apply(const StopOptions *options, Error *err)
{
    double seconds;
    if (!stop_options_check(options, err) || !duration_parse("max_time", options->max_time, &seconds, err))
        return false;
    if (seconds > 0)
        stop_set_deadline(clock_seconds() + seconds);
    if (options->spot_notice == SPOT_NONE)
        return true;
    spot_poller = spot_poller_start(options->spot_notice, options->spot_url, err);
    atexit(stop_spot_poller);
    return spot_poller != NULL;
}
