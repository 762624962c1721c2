/* Snapshots as lines of CloudWatch's Embedded Metric Format, to a file or to the CloudWatch agent. A line that cannot
 * be written at once is dropped, since requests would wait for it. */
#pragma once

#include "cmd/serve/statistics.h"
#include "models/train/metrics/emf.h"

typedef struct CloudWatchOptions {
    int format; /* 0 for none */
    const char *path, *agent, *every;
    EmfSource source;
} CloudWatchOptions;

extern const Option cloudwatch_options[];

typedef struct CloudWatch {
    int descriptor; /* negative when there is nothing to write */
    EmfSource source;
    double every, last_time;
    Snapshot last;
    bool has_warned;
} CloudWatch;

bool cloudwatch_open(CloudWatch *watch, const CloudWatchOptions *options, const Arguments *arguments, Error *err);
bool cloudwatch_is_due(const CloudWatch *watch);
void cloudwatch_write(CloudWatch *watch, const Snapshot *snapshot);
void cloudwatch_close(CloudWatch *watch);
