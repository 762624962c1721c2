/* CloudWatch's Embedded Metric Format: a log line of JSON from which CloudWatch takes metrics. */
#pragma once

#include "core/base/bytes.h"

enum { EMF_MAX_METRICS = 100 };

/* Where CloudWatch stores the metrics. Each value of the dimension is a series of its own, and is billed as one. */
typedef struct EmfSource {
    const char *space; /* the namespace */
    const char *dimension, *dimension_value;
    const char *log_group; /* which the CloudWatch agent needs; may be NULL */
} EmfSource;

typedef struct EmfValue {
    const char *name;
    const char *unit; /* one of CloudWatch's; NULL for a property, which is logged but makes no metric */
    double value;     /* left out unless finite */
} EmfValue;

/* Whether CloudWatch takes this as a namespace, or as a dimension's value or the name of a log group. */
bool emf_check_namespace(const char *name, Error *err);
bool emf_check_name(const char *name, Error *err);

/* Appends one line, or nothing if no metric is finite. The source's names have passed the checks above. */
void emf_append(Buffer *line, const EmfSource *source, int64_t epoch_milliseconds, const EmfValue *values, int count);
