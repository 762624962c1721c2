/* The options of `train` that say where its metrics are written. */
#pragma once

#include "cmd/options/option.h"
#include "models/train/metrics/writer.h"

/* A table over MetricsConfig. */
extern const Option metrics_options[];

/* Completes and checks the config, and opens its writer. */
MetricsWriter *metrics_options_open(MetricsConfig *config, const Arguments *arguments, const char *save_model,
                                    Error *err);
