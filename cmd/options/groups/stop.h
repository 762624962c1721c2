/* -max_time and -spot_notice, which make train and translate save and stop before the machine goes away. */
#pragma once

#include "cmd/options/option.h"

typedef struct StopOptions {
    const char *max_time;
    int spot_notice; /* SpotProvider, so 0 when off */
    const char *spot_url;
} StopOptions;

extern const Option stop_options[];

bool stop_options_check(const StopOptions *options, Error *err);
/* Checks them, and starts the clock and the watch for a spot notice. Call it first: the limit covers loading too. */
bool stop_options_apply(const StopOptions *options, Error *err);

/* Reads the value of `option`, such as 90s, 10m or 11h30m. Only 0 may go without a unit. */
bool duration_parse(const char *option, const char *text, double *seconds, Error *err);
