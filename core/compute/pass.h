/* One forward pass over a batch and, in training, its backward pass: the tensors, their memory and the autograd tape.
 *
 * Ops run eagerly. When device memory runs out they still return, but launch nothing, and pass_finish reports it; so
 * model code checks for no errors. */
#pragma once

#include "core/base/stop.h"
#include "core/compute/arena.h"
#include "core/compute/kernels.h"

/* How packed rows divide into sentences. */
typedef struct Layout {
    int sentences, rows, longest;
    const int32_t *offsets;        /* host, [sentences + 1] */
    const int32_t *positions;      /* device, [rows] */
    const int32_t *host_positions; /* a host copy of positions */
    const uint32_t *row_keys;      /* device, [rows]: seeds the dropout of each row; in training only */
    const uint32_t *host_row_keys; /* a host copy of row_keys */
} Layout;

typedef struct Tensor {
    Matrix value;
    Matrix gradient;    /* absent until backward first writes to it */
    bool requires_grad; /* it depends on a trainable parameter */
    const Layout *layout;
    struct Tensor *older;
} Tensor;

typedef struct Pass Pass;

/* An op's backward function. `record` is what the op saved with pass_record. */
typedef void Backward(Pass *p, const void *record);

/* Called during the backward pass, when the parameters' gradient is final from `first` to the end of its block. This
 * lets the gradient all-reduce overlap the rest of that pass. */
typedef struct GradientHook {
    void (*ready)(void *context, const float *first);
    void *context;
} GradientHook;

struct Pass {
    Device *device;
    DataType precision; /* of the inputs to matrix products */
    bool training, dry_run, failed;
    bool interruptible; /* a stop request counts as a failure */
    size_t bytes;       /* of device memory, taken since the pass began */
    float loss_scale;   /* multiplies every gradient */
    uint64_t random_key;
    Arena host, memory;
    Tensor *newest;
    struct TapeEntry *tape;
    const float *gradient_end;  /* the highest address that the tape adds to, in the block of gradients */
    GradientHook gradient_hook; /* optional, for an update's last pass; pass_begin clears it */
    struct FreeBlock {
        void *memory;
        size_t bytes;
    } free_list[32]; /* recycled device memory, newest last */
    int free_count;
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

/* Releases every tensor. Dropout applies and ops are recorded only when `training`. */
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

/* Lets a matrix's memory be reused while it is still in the processor's cache. */
void pass_recycle(Pass *p, Matrix *matrix);
/* Recycles every tensor newer than `mark`, an earlier p->newest, except `kept`; unless backward will need them. */
void pass_keep_only(Pass *p, const Tensor *mark, const Tensor *kept);

/* For ops. In training, if `output` requires a gradient, copies the record onto the tape. `backward` runs if `output`
 * has a gradient by then, and the output's memory is recycled afterwards. */
void pass_record(Pass *p, Backward *backward, Tensor *output, const void *record, size_t size);
/* Call it before pass_record: the backward function will add to these floats of the parameters' gradient. */
void pass_will_add_to(Pass *p, const float *gradient, size_t count);
/* Allocates the gradient if the tensor has none. False if it is new, with arbitrary contents that the caller
 * overwrites. */
bool pass_claim_gradient(Pass *p, Tensor *tensor);
/* The tensor's gradient, ready to be added to. */
Matrix pass_gradient(Pass *p, Tensor *tensor);
/* `site` identifies the place in the model, so that each place has its own mask. */
Dropout pass_dropout(const Pass *p, float rate, int site, const Layout *layout);
