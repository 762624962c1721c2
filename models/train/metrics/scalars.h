/* The training metrics: the scalars that a run reports, under the same names in every format. */
#pragma once

#include "models/formats/validation.h"

typedef enum Scalar {
    SCALAR_TRAIN_LOSS,
    SCALAR_TRAIN_PERPLEXITY,
    SCALAR_TRAIN_ACCURACY,
    SCALAR_LEARNING_RATE,
    SCALAR_SOURCE_SPEED,
    SCALAR_TARGET_SPEED,
    SCALAR_GPU_UTILIZATION,
    SCALAR_GPU_MEMORY,
    SCALAR_VALID_LOSS, /* this and the rest are a validation's */
    SCALAR_VALID_PERPLEXITY,
    SCALAR_VALID_ACCURACY,
    SCALAR_VALID_BLEU,
    SCALAR_COUNT
} Scalar;

typedef struct ScalarInfo {
    const char *name; /* never a suffix of another, since SageMaker's patterns are not anchored */
    const char *unit; /* CloudWatch's */
    const char *tag;  /* TensorBoard's: the one that OpenNMT-py uses where it has one, or NULL */
} ScalarInfo;

extern const ScalarInfo scalar_info[SCALAR_COUNT];

/* One report or one validation. A value that is not finite is absent. */
typedef struct MetricsRecord {
    int64_t step;
    bool is_validation;
    double values[SCALAR_COUNT];
} MetricsRecord;

MetricsRecord metrics_record_empty(int64_t step, bool is_validation);
MetricsRecord metrics_record_of_validation(const Validation *validation);
