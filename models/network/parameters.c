#include "models/network/parameters.h"

#include "core/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { ALIGNMENT = 256, NAME_SIZE = 128 };

typedef struct Entry {
    Parameter *parameter;
    int use;
    bool is_matrix, in_blocks;
    size_t offset; /* in floats */
} Entry;

static size_t parameter_size(const Parameter *parameter)
{
    return (size_t)parameter->rows * parameter->columns;
}

Parameter *parameters_add(Parameters *set, int rows, int columns, int use)
{
    Parameter *parameter = arena_take(&set->host, sizeof *parameter);
    *parameter = (Parameter){set->count, rows, columns};
    RESERVE(set->entries, set->entry_capacity, set->count + 1);
    set->entries[set->count++] = (Entry){parameter, use};
    return parameter;
}

size_t parameters_total(const Parameters *set)
{
    size_t total = 0;
    for (int i = 0; i < set->count; i++)
        total += parameter_size(set->entries[i].parameter);
    return total;
}

void parameters_multiply(Parameters *set, const Parameter *parameter)
{
    set->entries[parameter->index].use |= USE_WEIGHTS;
}

static void add_tensor(Parameters *set, TensorInfo info, Placement placement)
{
    RESERVE(set->tensors, set->tensor_capacity, set->tensor_count + 1);
    RESERVE(set->placements, set->placement_capacity, set->tensor_count + 1);
    set->tensors[set->tensor_count] = info;
    set->placements[set->tensor_count++] = placement;
}

void parameters_name(Parameters *set, const Parameter *parameter, int part, int parts, int rank, Initial initial,
                     const char *format, ...)
{
    char *name = arena_take(&set->host, NAME_SIZE);
    va_list args;
    va_start(args, format);
    int length = vsnprintf(name, NAME_SIZE, format, args);
    va_end(args);
    REQUIRE(length < NAME_SIZE && parameter->rows % parts == 0);

    set->entries[parameter->index].is_matrix = rank > 1;
    int rows = parameter->rows / parts;
    TensorInfo info = {name, rank, {rows, rank > 1 ? parameter->columns : 0}, .tied_to = -1};
    for (int i = set->tensor_count - 1; i >= 0; i--)
        if (set->placements[i].parameter == parameter && set->placements[i].first_row == part * rows)
            info.tied_to = i;
    add_tensor(set, info, (Placement){parameter, part * rows, initial});
}

void parameters_name_constant(Parameters *set, TensorInfo info)
{
    info.tied_to = -1;
    info.constant = true;
    add_tensor(set, info, (Placement){0});
}

static void *allocate(const Parameters *set, size_t bytes, const char *purpose, Error *err)
{
    void *memory = set->device->kernels->allocate(set->device, bytes);
    if (!memory)
        error_set(err, ERROR_FAILED, "out of memory: %.0f MB for %s%s", (double)bytes / 1e6, purpose,
                  set->device->is_gpu ? "; end what else nvidia-smi shows on the GPU, or use one with more memory"
                                      : "");
    return memory;
}

float *parameters_new_block(const Parameters *set, const char *purpose, Error *err)
{
    float *block = allocate(set, set->block_size * sizeof(float), purpose, err);
    if (block)
        set->device->kernels->zero(set->device, block, set->block_size * sizeof(float));
    return block;
}

static size_t weights_bytes(const Parameters *set, const Entry *entry)
{
    size_t bytes = entry->use & USE_WEIGHTS ? set->device->kernels->weights_size(&entry->parameter->weights) : 0;
    return ROUND_UP(bytes, ALIGNMENT);
}

size_t parameters_weight_bytes(const Parameters *set)
{
    size_t bytes = 0;
    for (int i = 0; i < set->count; i++)
        bytes += weights_bytes(set, &set->entries[i]);
    return bytes;
}

bool parameters_allocate(Parameters *set, Device *device, DataType precision, bool trainable, Error *err)
{
    REQUIRE(!trainable || precision != TYPE_INT8);
    set->device = device;
    size_t bytes = 0;
    for (Entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        Parameter *parameter = entry->parameter;
        parameter->weights = (Weights){NULL, parameter->rows, parameter->columns, precision, trainable};
        if (precision == TYPE_INT8 && entry->is_matrix)
            entry->use = USE_WEIGHTS;
        bytes += weights_bytes(set, entry);
        entry->in_blocks = trainable || entry->use & USE_VALUES;
        entry->offset = set->block_size;
        if (entry->in_blocks)
            set->block_size += ROUND_UP(parameter_size(parameter), ALIGNMENT / sizeof(float));
    }
    set->weights = allocate(set, bytes, "the model", err);
    set->values = set->weights ? parameters_new_block(set, "the model", err) : NULL;
    set->gradient = set->values && trainable ? parameters_new_block(set, "the model's gradient", err) : NULL;
    if (!set->values || (trainable && !set->gradient))
        return false;

    char *weights = set->weights;
    for (const Entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        entry->parameter->weights.data = weights;
        entry->parameter->gradient = trainable ? set->gradient + entry->offset : NULL;
        weights += weights_bytes(set, entry);
    }
    return true;
}

void parameters_borrow(Parameters *set, Device *device, char *memory, const uint64_t *offsets)
{
    REQUIRE(!device->is_gpu);
    set->device = device;
    for (int i = 0; i < set->count; i++) {
        Parameter *parameter = set->entries[i].parameter;
        void *data = memory + offsets[i];
        if (set->entries[i].is_matrix)
            parameter->weights = (Weights){data, parameter->rows, parameter->columns, TYPE_INT8};
        else
            parameter->values = data;
    }
}

void parameters_free(Parameters *set)
{
    if (set->device) {
        set->device->kernels->release(set->device, set->weights);
        set->device->kernels->release(set->device, set->values);
        set->device->kernels->release(set->device, set->gradient);
    }
    free(set->entries);
    free(set->tensors);
    free(set->placements);
    arena_free(&set->host);
    *set = (Parameters){0};
}

static size_t offset_in_parameter(const Placement *placement)
{
    return (size_t)placement->first_row * placement->parameter->columns;
}

typedef struct Filling {
    TensorPart part;
    TensorSource *source;
    void *context;
} Filling;

static bool upload_parameter(const Parameters *set, const Parameter *parameter, const Filling *filling, float *to,
                             Error *err)
{
    const bool staged = set->device->is_gpu;
    float *values = staged ? mem_try_alloc(parameter_size(parameter), sizeof *values, "a tensor", err) : to;
    bool ok = values != NULL;
    for (int i = 0; i < set->tensor_count && ok; i++)
        if (set->placements[i].parameter == parameter && set->tensors[i].tied_to < 0)
            ok = filling->source(filling->context, filling->part, i, values + offset_in_parameter(&set->placements[i]),
                                 err);
    if (ok && staged)
        set->device->kernels->upload(set->device, to, values, parameter_size(parameter) * sizeof *values);
    if (staged)
        free(values);
    return ok;
}

/* For a parameter that has no place in the blocks. */
static bool prepare_directly(const Parameters *set, const Parameter *parameter, const Filling *filling, Error *err)
{
    const Kernels *kernels = set->device->kernels;
    float *values = allocate(set, parameter_size(parameter) * sizeof *values, "a tensor", err);
    bool ok = values && upload_parameter(set, parameter, filling, values, err);
    if (ok)
        kernels->prepare_weights(set->device, &parameter->weights, values);
    ok = ok && kernels->wait(set->device, err);
    kernels->release(set->device, values);
    return ok;
}

bool parameters_fill(Parameters *set, float *block, TensorPart part, TensorSource *source, void *context, Error *err)
{
    Filling filling = {part, source, context};
    bool ok = true;
    /* The output layer comes last and is the largest: backwards, its buffers are gone before the rest takes up room. */
    for (int i = set->count - 1; i >= 0 && ok; i--) {
        const Entry *entry = &set->entries[i];
        ok = entry->in_blocks ? upload_parameter(set, entry->parameter, &filling, block + entry->offset, err)
                              : prepare_directly(set, entry->parameter, &filling, err);
    }
    return ok;
}

void parameters_use(Parameters *set, float *block)
{
    for (const Entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        if (!entry->in_blocks)
            continue;
        entry->parameter->values = block + entry->offset;
        if (entry->use & USE_WEIGHTS)
            set->device->kernels->prepare_weights(set->device, &entry->parameter->weights, entry->parameter->values);
    }
}

bool parameters_fetch(const Parameters *set, const float *block, int tensor, float *values, Error *err)
{
    const Placement *placement = &set->placements[tensor];
    const Entry *entry = &set->entries[placement->parameter->index];
    REQUIRE(entry->in_blocks);
    set->device->kernels->download(set->device, values, block + entry->offset + offset_in_parameter(placement),
                                   tensor_info_size(&set->tensors[tensor]) * sizeof *values);
    return set->device->kernels->wait(set->device, err);
}
