/* Publishes a training run's figures as lines of text, as TensorBoard's events, or both. Only opening can fail. */
#pragma once

#include "models/train/metrics/emf.h"
#include "models/train/metrics/figures.h"

typedef enum MetricsFormat { METRICS_NONE, METRICS_SAGEMAKER, METRICS_EMF, METRICS_JSONL } MetricsFormat;

typedef struct RecorderConfig {
    int format;       /* MetricsFormat */
    const char *path; /* appended to; "-" is stdout */
    const char *run_name;
    const char *emf_namespace, *emf_log_group;
    bool tensorboard;
    const char *tensorboard_folder; /* each run gets a folder in it, and each start a file in that */
} RecorderConfig;

typedef struct Recorder Recorder;

/* Checks the paths. The config outlives the recorder. */
Recorder *recorder_open(const RecorderConfig *config, Error *err);
/* Call once, before the first write. `step` is the last one already made. */
void recorder_begin(Recorder *recorder, uint64_t run_id, int64_t step);
/* These two do nothing if `recorder` is NULL. */
void recorder_write(Recorder *recorder, Reading reading);
void recorder_close(Recorder *recorder);
