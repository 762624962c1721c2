/* A run's history, read back from its log or from its metrics in any of the three formats. */
#pragma once

#include "core/base/bytes.h"
#include "models/train/metrics/figures.h"

/* What a restart made again is there once: the work that was lost is left out. */
typedef struct Curves {
    Reading *readings; /* by step, a report before a validation */
    size_t count, capacity;
    int64_t *restarts; /* the steps that the run was resumed from, in order */
    size_t restart_count, restart_capacity;
} Curves;

/* Fails if the file has no reading. The log may be OpenNMT-py's too. Free the curves even after a failure. */
bool curves_read(Curves *curves, const char *path, Error *err);
void curves_free(Curves *curves);
