/* Checks kernels against references in double precision, on every device and in every type that it takes.
 *
 * A trial is one random test case. It draws its sizes and arrays, calls rig_upload, launches kernels and calls
 * rig_download. If that returns true, it goes on to do the same work on the arrays' host values. The rig then compares
 * every array, inputs too, and the guards round its rows. It runs the trial again with more threads and with the rows
 * split over several calls, and expects the same bits. Device memory is touched only through the kernel table.
 *
 * FERRY_TEST_GPU=N puts GPU N of the module in $FERRY_MODULES in the CPU's place. A GPU must repeat its bits when a
 * call is repeated; split rows need only be within the tolerance. FERRY_TEST_STRIDE=N runs every N-th trial. */
#pragma once

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/compute/kernels.h"
#include "tests/support/support.h"

#include <math.h>

typedef enum Element { ELEMENT_F32, ELEMENT_BF16, ELEMENT_F16, ELEMENT_INT32, ELEMENT_F64 } Element;

typedef struct Array {
    Matrix matrix;    /* on the device; all zero for an array that is absent */
    double *values;   /* on the host, dense: what is uploaded, and later what is expected */
    double tolerance; /* times 1 + |value|, beyond the type's rounding. 0 for equality, INFINITY for no check */
    Element element;
    size_t margin, count; /* guard elements at each end, and all elements */
    size_t lead;          /* bytes allocated before `memory`, which bring its end to that of a GPU's allocation */
    char *memory;
    char *image; /* a host copy of the memory */
} Array;

typedef struct Rig {
    Device *device;
    DataType type; /* to multiply in */
    int number;    /* of the trial */
    Random random, cuts;
    bool checking, in_ranges;
    bool aligned; /* rows start on 16 bytes, as a GPU's vector loads need */
    uint64_t digest;
    Array arrays[24];
    int array_count;
    void *weights;
} Rig;

typedef void Trial(Rig *rig);

/* A cmocka test that runs a trial: TRIALS(trial, count), and then any other field of Trials. */
#define TRIALS(trial, ...)                                                                                             \
    {                                                                                                                  \
#trial, run_trials_test, NULL, NULL, &(Trials)                                                                 \
        {                                                                                                              \
            trial, __VA_ARGS__                                                                                         \
        }                                                                                                              \
    }
typedef struct Trials {
    Trial *trial;
    int count;
    bool float32_only;     /* for a slow trial that the rig's type has no part in */
    bool through_openblas; /* on the CPU only, and without splitting the rows */
} Trials;
void run_trials_test(void **state);

#define RUN(rig, kernel, ...) (rig)->device->kernels->kernel((rig)->device, __VA_ARGS__)
#define AT(array, row, column) (array)->values[(size_t)(row) * (array)->matrix.columns + (column)]
#define FOR_EACH(array, row, column)                                                                                   \
    for (int(row) = 0; (row) < (array)->matrix.rows; (row)++)                                                          \
        for (int(column) = 0; (column) < (array)->matrix.columns; (column)++)

int draw_below(Rig *rig, int bound);
bool draw_flag(Rig *rig);
/* From 1 to `most`, and often at or beside a power of two. */
int draw_size(Rig *rig, int most);
/* The same for a number of columns, which in an aligned trial is mostly a multiple of 8. */
int draw_width(Rig *rig, int most);
/* Float32 or the rig's type. */
DataType draw_type(Rig *rig);

/* These are filled with values from -1 to 1. A matrix may have gaps between its rows. */
Array *new_matrix(Rig *rig, int rows, int columns, DataType type);
Array *new_floats(Rig *rig, int rows, int columns);
Array *new_totals(Rig *rig);
/* Filled with values below `bound`. */
Array *new_ints(Rig *rig, int rows, int columns, int bound);
/* `count` different values below `bound`. */
Array *new_indices(Rig *rig, int count, int bound);
/* An optional array that is left out. */
Array *absent(Rig *rig);
void scale_values(Array *array, double factor);
/* The address of a row on the device, or NULL for an absent array. */
void *row_address(const Array *array, int row);

void rig_upload(Rig *rig);
/* After rig_upload, and once in a trial. */
Weights rig_weights(Rig *rig, const Array *values, bool trainable);
bool rig_download(Rig *rig);
/* What the device held at rig_download. */
double result_at(const Array *array, int row, int column);
double rounded(double value, DataType type);

typedef struct RowRange {
    int first, count;
} RowRange;

/* Steps a zeroed range through `rows`: all at once in most runs, and in one a few at a time. */
bool next_range(Rig *rig, int rows, RowRange *range);
Matrix rows_in(const Array *array, RowRange range);

typedef struct TestDropout {
    Dropout dropout;
    Array *row_keys;
} TestDropout;

/* Off in half of the trials. */
TestDropout draw_dropout(Rig *rig, int rows);
Dropout dropout_from(TestDropout drops, int first_row);
/* 0 or the scale. */
double drop_factor(TestDropout drops, int row, int feature);

void log_softmax(double *values, int count);
