/* A case of the device self-check. It runs twice on the same numbers: on the device under test, and in float32 on the
 * CPU. The results that the two runs record are then compared. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/random.h"
#include "core/compute/pass.h"

typedef struct Shape {
    int rows, width, heads, outputs, vocab_size;
    int margin; /* unused columns after each row, which no kernel may change */
} Shape;

typedef struct CaseRun {
    Pass pass;
    DataType precision;
    Shape shape;
    Random random;
    double tolerance_scale; /* multiplies the tolerance, for a result of many kernels */
    Arena host;
    struct Result *results, **end;
    bool failed;
    Error error;
} CaseRun;

typedef struct Case {
    const char *name; /* the kernel's, and after a comma how it is used */
    void (*run)(CaseRun *t, int variant);
    int variant;
} Case;

/* Both end with {0}. */
extern const Case kernel_cases[], step_cases[];

/* Inputs last as long as the run. These have values within `bound`, a power of two, that every type holds exactly, so
 * only a kernel's own rounding can make the two runs differ. */
Matrix case_matrix(CaseRun *t, int rows, int columns, DataType type, float bound);
float *case_vector(CaseRun *t, int count, float bound);
Weights case_weights(CaseRun *t, int outputs, int inputs);
/* In [0, 1), and almost surely distinct. */
float *case_fractions(CaseRun *t, int count);
int32_t *case_ids(CaseRun *t, int count, int bound);
int32_t *case_permutation(CaseRun *t, int count);
Dropout case_dropout(CaseRun *t, int rows);

/* These record device memory as it is after the launches so far. */
void case_record(CaseRun *t, const char *name, Matrix matrix);
void case_record_vector(CaseRun *t, const char *name, const float *values, int count);
void case_record_ids(CaseRun *t, const char *name, const int32_t *ids, int count);
void case_record_total(CaseRun *t, const char *name, const double *total);

typedef struct Check {
    Device *device, *cpu;
    DataType precision;
    Buffer *report; /* a line for each fault */
    int faults;
} Check;

/* Runs the case on both devices, and adds a fault if they disagree. Fails if a device does. */
bool case_compare(Check *check, const Case *c, Shape shape, Error *err);
