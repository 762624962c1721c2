/* A model's parameters: how an architecture declares them, and the flat blocks that hold them.
 *
 * A parameter is what ops use. Checkpoints know it as one or more named tensors, each a run of its rows: that is how
 * the query, key and value projections are three tensors in a file and one product here. */
#pragma once

#include "core/compute/ops/ops.h"
#include "models/formats/checkpoint/checkpoint.h"

enum { USE_VALUES = 1, USE_WEIGHTS = 2 }; /* read as it is, multiplied, or both */

/* What PyTorch starts a tensor with. */
typedef struct Initial {
    enum { INITIAL_CONSTANT, INITIAL_UNIFORM, INITIAL_NORMAL } kind;
    float value; /* the constant, or the bound */
} Initial;

/* Where a named tensor lives. A position table has no parameter. */
typedef struct Placement {
    const Parameter *parameter;
    int first_row;
    Initial initial;
} Placement;

typedef struct Parameters {
    Arena host; /* the parameters themselves, and the names */
    struct Entry *entries;
    TensorInfo *tensors;
    Placement *placements; /* one for each tensor */
    int count, tensor_count;
    size_t entry_capacity, tensor_capacity, placement_capacity;

    Device *device;
    size_t block_size; /* floats in `values`, in `gradient` and in every other block of this layout */
    float *values, *gradient;
    void *weights;
} Parameters;

/* Declaring. A vector has one column. */
Parameter *parameters_add(Parameters *set, int rows, int columns, int use);
/* Names the `part`-th of `parts` equal runs of rows. Naming the same rows again ties the two names. */
void parameters_name(Parameters *set, const Parameter *parameter, int part, int parts, int rank, Initial initial,
                     const char *format, ...) PRINTF_LIKE(7);
void parameters_name_constant(Parameters *set, TensorInfo info);
/* Lets an existing parameter be multiplied too. */
void parameters_multiply(Parameters *set, const Parameter *parameter);

/* How many numbers are learned. */
size_t parameters_total(const Parameters *set);
/* The size of the prepared weights. */
size_t parameters_weight_bytes(const Parameters *set);

/* A model that only translates keeps no float32 copy of what it only multiplies, nor in int8 of any matrix. */
bool parameters_allocate(Parameters *set, Device *device, DataType precision, bool trainable, Error *err);
/* Instead: an int8 model whose parameter i is ready at memory + offsets[i], on a CPU. It never writes there. */
void parameters_borrow(Parameters *set, Device *device, char *memory, const uint64_t *offsets);
void parameters_free(Parameters *set);

/* Another zeroed block, such as Adam's, for the device to release. */
float *parameters_new_block(const Parameters *set, const char *purpose, Error *err);

/* Fills a block from `source`, tensor by tensor. After filling or changing the values, call parameters_use. */
bool parameters_fill(Parameters *set, float *block, TensorPart part, TensorSource *source, void *context, Error *err);
/* Makes ops read this block: the values, or their moving average. */
void parameters_use(Parameters *set, float *block);
/* Copies one named tensor out of a block. */
bool parameters_fetch(const Parameters *set, const float *block, int tensor, float *values, Error *err);
