/* Writes a run's metrics to -metrics_file, to TensorBoard's event files, or to both. Only opening can fail. */
#pragma once

#include "models/train/metrics/emf.h"
#include "models/train/metrics/scalars.h"

typedef enum MetricsFormat { METRICS_NONE, METRICS_SAGEMAKER, METRICS_EMF, METRICS_JSONL } MetricsFormat;

typedef struct MetricsConfig {
    int format;       /* MetricsFormat */
    const char *path; /* appended to; "-" is stdout */
    const char *run_name;
    const char *emf_namespace, *emf_log_group;
    bool tensorboard;
    const char *tensorboard_folder; /* each run gets a folder in it, and each start a file in that */
} MetricsConfig;

typedef struct MetricsWriter MetricsWriter;

/* Checks the paths. The config outlives the writer. */
MetricsWriter *metrics_open(const MetricsConfig *config, Error *err);
/* Call once, before the first write. `step` is the last one already made. */
void metrics_begin(MetricsWriter *writer, uint64_t run_id, int64_t step);
/* These two do nothing if `writer` is NULL. */
void metrics_write(MetricsWriter *writer, MetricsRecord record);
void metrics_close(MetricsWriter *writer);
