/* A model's parameters: how a network declares them, and where each is stored.
 *
 * A parameter is what ops use. Files know it as one or more named tensors, each a range of its rows: so the query, key
 * and value projections are three tensors in a file and one matrix product here.
 *
 * Each parameter has its own type and trainable flag. Trainable ones lie in flat float32 blocks of one layout: values,
 * gradient, and the optimiser's state. Any other has no gradient, and is either in the set's memory or mapped; but a
 * frozen one that has a moving average stays in the blocks, with a gradient of zero, so that its average is kept. */
#pragma once

#include "core/base/bytes.h"
#include "core/compute/ops/ops.h"

enum { USE_VALUES = 1, USE_WEIGHTS = 2 }; /* read as it is, multiplied, or both */

/* The parts of a network, in the order of the forward pass. */
typedef enum Component {
    COMPONENT_SOURCE_EMBEDDINGS,
    COMPONENT_ENCODER,
    COMPONENT_TARGET_EMBEDDINGS,
    COMPONENT_DECODER,
    COMPONENT_OUTPUT,
    COMPONENT_COUNT
} Component;

/* PyTorch's default initialisation for a tensor. */
typedef struct Initial {
    enum { INITIAL_CONSTANT, INITIAL_UNIFORM, INITIAL_NORMAL } kind;
    float value; /* the constant, or the bound */
} Initial;

/* Names are those of OpenNMT-py 3.x, with the output layer as "generator.weight" and "generator.bias". */
typedef struct TensorInfo {
    const char *name;
    int rank;
    int shape[3];
    int tied_to; /* the index of the first tensor with the same values, or -1 if this is it */
    Component component;
    Parameter *parameter; /* NULL for a position table, which is computed */
    int first_row;        /* in the parameter */
    Initial initial;
} TensorInfo;

size_t tensor_info_size(const TensorInfo *tensor);

/* Whether PyTorch lists it among the parameters, where tied tensors count once. */
static inline bool tensor_is_parameter(const TensorInfo *tensor)
{
    return tensor->parameter && tensor->tied_to < 0;
}

static inline bool parameter_in_blocks(const Parameter *parameter)
{
    return parameter->trainable || parameter->averaged;
}

typedef struct Parameters {
    Arena host; /* the parameters themselves, and the names */
    struct Entry *entries;
    TensorInfo *tensors; /* in the order of declaration, which is OpenNMT-py 3.5's */
    int count, tensor_count;
    size_t entry_capacity, tensor_capacity;
    Component declaring; /* the component of the tensors that are named next */

    Device *device;
    size_t block_size; /* floats in `values`, in `gradient` and in every other block of this layout */
    float *values, *gradient;
    size_t frozen_size;
    float *frozen_values; /* of the parameters outside the blocks, where they need float32 values */
    void *weights;        /* matrices, prepared for multiplying */
    Span mapping;         /* holds the mapped parameters, and is unmapped with the set */
} Parameters;

/* Declares a trainable parameter. A vector has one column. */
Parameter *parameters_add(Parameters *set, int rows, int columns, int use);
/* Names the `part`-th of `parts` equal ranges of rows. Naming the same rows again ties the two names. */
void parameters_name(Parameters *set, Parameter *parameter, int part, int parts, int rank, Initial initial,
                     const char *format, ...) PRINTF_LIKE(7);
void parameters_name_positions(Parameters *set, const char *name, int positions, int width);
/* Lets an existing parameter be multiplied too. */
void parameters_multiply(Parameters *set, const Parameter *parameter);

/* The index of the tensor with this name, or -1. */
int parameters_find(const Parameters *set, Span name);
/* The number of values in all parameters, or in those in the blocks. */
size_t parameters_total(const Parameters *set, bool only_in_blocks);
/* The size of the weights that a forward pass multiplies by. */
size_t parameters_weight_bytes(const Parameters *set);

/* These three choose the storage, and come before parameters_allocate. Freezing a tied tensor freezes its group. */
void parameters_freeze(Parameters *set, Component component);
void parameters_set_type(Parameters *set, DataType type);
/* The parameter is ready at `data` in set->mapping, on a CPU: in int8 if it is quantizable, or else in float32. */
void parameters_map(Parameters *set, Parameter *parameter, const void *data);

/* A set with nothing to train keeps no float32 copy of what it only multiplies, nor of any matrix in int8. */
bool parameters_allocate(Parameters *set, Device *device, Error *err);
void parameters_free(Parameters *set);

/* Another zeroed block, such as Adam's, for the device to release. */
float *parameters_new_block(const Parameters *set, const char *purpose, Error *err);

/* Gives a tensor's values, as dense float32. It is asked only where tensor_is_parameter holds. */
typedef bool TensorReader(void *context, const TensorInfo *tensor, float *values, Error *err);

/* Reads all parameters that are not mapped, and prepares them for the ops. */
bool parameters_load(Parameters *set, TensorReader *reader, void *context, Error *err);
/* Reads the contents of another block. */
bool parameters_fill(Parameters *set, float *block, TensorReader *reader, void *context, Error *err);
/* Prepares all weights again, after `values` and `frozen_values` were written directly. */
void parameters_prepare(Parameters *set);
/* Makes ops read the parameters from this block: the values after an update, or their moving average. */
void parameters_use(Parameters *set, float *block);
/* Copies a tensor to the host: out of the block, or from its own values if it is not in the blocks. */
bool parameters_fetch(const Parameters *set, const float *block, const TensorInfo *tensor, float *values, Error *err);
