/* The figures that a training run publishes, under the same names in every format. */
#pragma once

#include "models/formats/validation.h"

typedef enum Figure {
    FIGURE_TRAIN_LOSS,
    FIGURE_TRAIN_PERPLEXITY,
    FIGURE_TRAIN_ACCURACY,
    FIGURE_LEARNING_RATE,
    FIGURE_SOURCE_SPEED,
    FIGURE_TARGET_SPEED,
    FIGURE_GPU_UTILIZATION,
    FIGURE_GPU_MEMORY,
    FIGURE_VALID_LOSS, /* this and the rest are a validation's */
    FIGURE_VALID_PERPLEXITY,
    FIGURE_VALID_ACCURACY,
    FIGURE_VALID_BLEU,
    FIGURE_COUNT
} Figure;

typedef struct FigureInfo {
    const char *name; /* never the tail of another, since SageMaker's patterns are not anchored */
    const char *unit; /* CloudWatch's */
    const char *tag;  /* TensorBoard's: the one that OpenNMT-py uses where it has one, or NULL */
} FigureInfo;

extern const FigureInfo figure_info[FIGURE_COUNT];

/* One report or one validation. A value that is not finite is absent. */
typedef struct Reading {
    int64_t step;
    bool is_validation;
    double values[FIGURE_COUNT];
} Reading;

Reading reading_empty(int64_t step, bool is_validation);
Reading reading_of_validation(const Validation *validation);
