/* A run's training curves, read back from its log or its metrics file. */
#pragma once

#include "core/base/bytes.h"
#include "models/train/metrics/scalars.h"

/* Steps that were repeated after a restart appear once, as they were last made. */
typedef struct Curves {
    MetricsRecord *records; /* by step, a report before a validation */
    size_t count, capacity;
    int64_t *restarts; /* the steps that the run was resumed from, in order */
    size_t restart_count, restart_capacity;
} Curves;

/* Fails if the file has no record. The log may be OpenNMT-py's too. Free the curves even after a failure. */
bool curves_read(Curves *curves, const char *path, Error *err);
void curves_free(Curves *curves);
