/* One run of a case on one device. A case runs twice on the same numbers: on the device under test, and in float32 on
 * the CPU. What the two runs keep is then compared. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/random.h"
#include "core/compute/pass.h"

typedef struct Shape {
    int rows, width, heads, outputs, words;
    int margin; /* unused columns after each row, which no kernel may change */
} Shape;

typedef struct Trial {
    Pass pass;
    DataType narrow; /* the precision */
    Shape shape;
    Random random;
    double slack; /* how many roundings a result may have gathered, in units of one kernel's */
    Arena host;
    struct Kept *kept, **end;
    bool failed;
    Error error;
} Trial;

typedef struct Case {
    const char *name; /* the kernel's, and after a comma how it is used */
    void (*run)(Trial *t, int variant);
    int variant;
} Case;

/* Both end with {0}. */
extern const Case kernel_cases[], step_cases[];

/* Inputs last as long as the trial. These have values within `bound`, a power of two, that every type holds exactly:
 * so only a kernel's own rounding can part the two runs. */
Matrix trial_matrix(Trial *t, int rows, int columns, DataType type, float bound);
float *trial_vector(Trial *t, int count, float bound);
Weights trial_weights(Trial *t, int outputs, int inputs);
/* In [0, 1), and all but surely distinct. */
float *trial_fractions(Trial *t, int count);
int32_t *trial_ids(Trial *t, int count, int bound);
int32_t *trial_permutation(Trial *t, int count);
Dropout trial_dropout(Trial *t, int rows);

/* These take device memory as it is after the launches so far. */
void trial_keep(Trial *t, const char *name, Matrix matrix);
void trial_keep_vector(Trial *t, const char *name, const float *values, int count);
void trial_keep_ids(Trial *t, const char *name, const int32_t *ids, int count);
void trial_keep_total(Trial *t, const char *name, const double *total);

/* Runs the case on both devices. If they disagree, appends a line to `report`. Fails if a device does. */
bool trial_compare(const Case *c, Shape shape, Device *device, DataType precision, Device *cpu, Buffer *report,
                   Error *err);
