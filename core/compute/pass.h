/* One run of ops over a batch: its tensors, their memory and, in training, the tape that leads back through them.
 *
 * Ops run at once. When device memory runs out they go on, but launch nothing, and pass_finish reports it; so model
 * code checks for no errors. */
#pragma once

#include "core/base/stop.h"
#include "core/compute/arena.h"
#include "core/compute/kernels.h"
#include "core/distributed/all_reduce.h"

/* How packed rows divide into sentences. */
typedef struct Layout {
    int sentences, rows, longest;
    const int32_t *offsets;        /* host, [sentences + 1] */
    const int32_t *positions;      /* device, [rows] */
    const uint32_t *row_keys;      /* device, [rows]: what dropout knows a row by. In training only, as is: */
    const uint32_t *host_row_keys; /* the same on the host */
} Layout;

typedef struct Tensor {
    Matrix value;
    Matrix gradient; /* absent until backward first writes to it */
    const Layout *layout;
    struct Tensor *older;
} Tensor;

typedef struct Pass Pass;

/* An op's derivative. `record` is the op's own note of what it did. */
typedef void Backward(Pass *p, const void *record);

struct Pass {
    Device *device;
    DataType precision; /* of what gets multiplied */
    bool training, dry_run, failed;
    bool interruptible; /* a stop request counts as a failure */
    size_t bytes;       /* of device memory, taken since the pass began */
    float loss_scale;   /* every gradient comes out times this */
    uint64_t random_key;
    Arena host, memory;
    Tensor *newest;
    struct TapeEntry *tape;
    const float *gradient_end; /* of the parameters that the tape adds to: their gradients lie in one block */
    AllReduce *all_reduce;     /* optional, for an update's last pass: hears how much of that block is final */
    struct Spare {
        void *memory;
        size_t bytes;
    } spares[32]; /* memory that is free again, newest last */
    int spare_count;
};

/* Whether the work since the last pass_finish is lost. */
static inline bool pass_has_failed(Pass *p)
{
    p->failed |= p->interruptible && stop_cause();
    return p->failed;
}

#define LAUNCH(p, kernel, ...)                                                                                         \
    ((p)->dry_run || pass_has_failed(p) ? (void)0 : (p)->device->kernels->kernel((p)->device, __VA_ARGS__))

Pass pass_create(Device *device, DataType precision);
void pass_free(Pass *p);

/* Forgets every tensor. Dropout acts and ops are recorded only when `training`. */
void pass_begin(Pass *p, bool training, uint64_t random_key);
/* The same, for a pass that launches nothing and only counts its `bytes`. */
void pass_begin_dry_run(Pass *p, bool training);
/* Runs the tape in reverse, adding to the parameters' gradients. */
void pass_backward(Pass *p);
/* Reports a failure so far, without waiting. */
bool pass_check(Pass *p, Error *err);
/* Waits for the device, and reports whatever failed since the last call. */
bool pass_finish(Pass *p, Error *err);

/* These last until the next pass_begin. */
void *pass_host(Pass *p, size_t count, size_t size); /* zeroed */
void *pass_memory(Pass *p, size_t bytes);
void *pass_upload(Pass *p, const void *host, size_t count, size_t size);
Matrix pass_matrix(Pass *p, int rows, int columns, DataType type);
Tensor *pass_tensor(Pass *p, int rows, int columns, DataType type, const Layout *layout);

/* Lets a matrix's memory be used again while it is still in the cache. */
void pass_recycle(Pass *p, Matrix *matrix);
/* Outside training, recycles every tensor newer than `mark`, an earlier p->newest, except `kept`. */
void pass_keep_only(Pass *p, const Tensor *mark, const Tensor *kept);

/* For ops. In training, copies the record onto the tape. `backward` runs if `output` has a gradient by then, and the
 * output's memory is recycled afterwards. */
void pass_record(Pass *p, Backward *backward, Tensor *output, const void *record, size_t size);
/* Before that: the derivative will add to these floats of the parameters' gradient. */
void pass_will_add_to(Pass *p, const float *gradient, size_t count);
/* Makes sure that the tensor has a gradient. False if it is new, with arbitrary contents that the caller overwrites. */
bool pass_claim_gradient(Pass *p, Tensor *tensor);
/* The tensor's gradient, ready to be added to. */
Matrix pass_gradient(Pass *p, Tensor *tensor);
/* `site` tells apart the places in a model that drop. */
Dropout pass_dropout(const Pass *p, float rate, int site, const Layout *layout);
