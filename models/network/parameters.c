#include "models/network/parameters.h"

#include "core/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

enum { ALIGNMENT = 256, ALIGNED_FLOATS = ALIGNMENT / sizeof(float), NAME_SIZE = 128 };

typedef struct Entry {
    Parameter *parameter;
    int use;
    Component last_component; /* a tied parameter is in several */
    bool mapped, has_values;
    size_t offset; /* in floats: in each block, or else in the frozen values */
} Entry;

size_t tensor_info_size(const TensorInfo *tensor)
{
    size_t size = 1;
    for (int i = 0; i < tensor->rank; i++)
        size *= tensor->shape[i];
    return size;
}

static size_t parameter_size(const Parameter *parameter)
{
    return (size_t)parameter->rows * parameter->columns;
}

Parameter *parameters_add(Parameters *set, int rows, int columns, int use)
{
    Parameter *parameter = arena_take(&set->host, sizeof *parameter);
    *parameter = (Parameter){set->count, rows, columns, .weights = {NULL, rows, columns}, .trainable = true};
    RESERVE(set->entries, set->entry_capacity, set->count + 1);
    set->entries[set->count++] = (Entry){parameter, use};
    return parameter;
}

void parameters_multiply(Parameters *set, const Parameter *parameter)
{
    set->entries[parameter->index].use |= USE_WEIGHTS;
}

void parameters_name(Parameters *set, Parameter *parameter, int part, int parts, int rank, Initial initial,
                     const char *format, ...)
{
    char *name = arena_take(&set->host, NAME_SIZE);
    va_list args;
    va_start(args, format);
    int length = vsnprintf(name, NAME_SIZE, format, args);
    va_end(args);
    REQUIRE(length < NAME_SIZE && parameter->rows % parts == 0);

    parameter->quantizable = rank > 1;
    set->entries[parameter->index].last_component = set->declaring;
    const int rows = parameter->rows / parts, columns = rank > 1 ? parameter->columns : 0;
    TensorInfo tensor = {name, rank, {rows, columns}, -1, set->declaring, parameter, part * rows, initial};
    for (int i = set->tensor_count - 1; i >= 0; i--)
        if (set->tensors[i].parameter == parameter && set->tensors[i].first_row == tensor.first_row)
            tensor.tied_to = i;
    RESERVE(set->tensors, set->tensor_capacity, set->tensor_count + 1);
    set->tensors[set->tensor_count++] = tensor;
}

void parameters_name_positions(Parameters *set, const char *name, int positions, int width)
{
    RESERVE(set->tensors, set->tensor_capacity, set->tensor_count + 1);
    set->tensors[set->tensor_count++] = (TensorInfo){name, 3, {positions, 1, width}, -1, set->declaring};
}

int parameters_find(const Parameters *set, Span name)
{
    for (int i = 0; i < set->tensor_count; i++)
        if (span_equal(span_of(set->tensors[i].name), name))
            return i;
    return -1;
}

size_t parameters_total(const Parameters *set, bool only_in_blocks)
{
    size_t total = 0;
    for (const Entry *entry = set->entries; entry < set->entries + set->count; entry++)
        total += parameter_in_blocks(entry->parameter) || !only_in_blocks ? parameter_size(entry->parameter) : 0;
    return total;
}

void parameters_freeze(Parameters *set, Component component)
{
    for (const TensorInfo *tensor = set->tensors; tensor < set->tensors + set->tensor_count; tensor++)
        if (tensor->parameter && tensor->component == component)
            tensor->parameter->trainable = false;
}

void parameters_set_type(Parameters *set, DataType type)
{
    for (int i = 0; i < set->count; i++)
        set->entries[i].parameter->weights.type = type;
}

void parameters_map(Parameters *set, Parameter *parameter, const void *data)
{
    set->entries[parameter->index].mapped = true;
    if (parameter->quantizable)
        parameter->weights.data = (void *)data;
    else
        parameter->values = (float *)data;
}

/* An embedding table in int8 is looked up in its prepared weights. */
static bool is_quantized(const Entry *entry)
{
    return entry->parameter->quantizable && entry->parameter->weights.type == TYPE_INT8;
}

/* The memory that the set gives to the parameter's prepared weights. */
static size_t own_weight_bytes(const Parameters *set, const Entry *entry)
{
    const bool needed = !entry->mapped && (entry->use & USE_WEIGHTS || is_quantized(entry));
    return needed ? ROUND_UP(set->device->kernels->weights_size(&entry->parameter->weights), ALIGNMENT) : 0;
}

size_t parameters_weight_bytes(const Parameters *set)
{
    size_t bytes = 0;
    for (const Entry *entry = set->entries; entry < set->entries + set->count; entry++)
        bytes += entry->use & USE_WEIGHTS ? set->device->kernels->weights_size(&entry->parameter->weights) : 0;
    return bytes;
}

static void *allocate(const Parameters *set, size_t bytes, const char *purpose, Error *err)
{
    void *memory = set->device->kernels->allocate(set->device, MAX(bytes, ALIGNMENT));
    if (!memory)
        error_set(err, ERROR_FAILED, "out of memory: %.0f MB for %s%s", (double)bytes / 1e6, purpose,
                  set->device->is_gpu ? "; end what else nvidia-smi shows on the GPU, or use one with more memory"
                                      : "");
    return memory;
}

static float *allocate_zeros(const Parameters *set, size_t count, const char *purpose, Error *err)
{
    float *zeros = allocate(set, count * sizeof *zeros, purpose, err);
    if (zeros && count)
        set->device->kernels->zero(set->device, zeros, count * sizeof *zeros);
    return zeros;
}

float *parameters_new_block(const Parameters *set, const char *purpose, Error *err)
{
    return allocate_zeros(set, set->block_size, purpose, err);
}

/* Where backpropagation ends: the earliest component with a trainable parameter, or COMPONENT_COUNT. */
static Component first_trained(const Parameters *set)
{
    for (const TensorInfo *tensor = set->tensors; tensor < set->tensors + set->tensor_count; tensor++)
        if (tensor->parameter && tensor->parameter->trainable)
            return tensor->component;
    return COMPONENT_COUNT;
}

/* The padding that replaces `skipped` floats of frozen parameters at `offset` in the blocks. A CPU sums the gradient's
 * norm by chunks. Dropping only whole chunks of zeros keeps its rounding the same as with those gradients zeroed. */
static size_t padding_for(size_t offset, size_t skipped)
{
    const size_t rest_of_chunk = ROUND_UP(offset, SUM_CHUNK) - offset;
    return skipped < rest_of_chunk ? skipped : rest_of_chunk + (skipped - rest_of_chunk) % SUM_CHUNK;
}

/* Sets the offsets and the sizes of the blocks, and returns the bytes of the prepared weights. */
static size_t plan_storage(Parameters *set)
{
    const Component first = first_trained(set);
    size_t weight_bytes = 0, skipped = 0;
    for (Entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        Parameter *parameter = entry->parameter;
        const size_t size = ROUND_UP(parameter_size(parameter), ALIGNED_FLOATS);
        parameter->weights.trainable = entry->last_component >= first; /* gradients flow back through it */
        REQUIRE(!parameter->weights.trainable || !(is_quantized(entry) || entry->mapped));
        weight_bytes += own_weight_bytes(set, entry);
        /* Training also needs the values of frozen weights, to save them. */
        entry->has_values =
            !entry->mapped && !is_quantized(entry) && (entry->use & USE_VALUES || first < COMPONENT_COUNT);
        if (parameter_in_blocks(parameter)) {
            entry->offset = set->block_size + padding_for(set->block_size, skipped);
            set->block_size = entry->offset + size;
            skipped = 0;
        } else {
            entry->offset = set->frozen_size;
            set->frozen_size += entry->has_values ? size : 0;
            skipped += size;
        }
    }
    return weight_bytes;
}

bool parameters_allocate(Parameters *set, Device *device, Error *err)
{
    set->device = device;
    set->weights = allocate(set, plan_storage(set), "the model", err);
    set->frozen_values = set->weights ? allocate_zeros(set, set->frozen_size, "the model", err) : NULL;
    set->values = set->frozen_values ? parameters_new_block(set, "the model", err) : NULL;
    set->gradient = set->values ? parameters_new_block(set, "the model's gradient", err) : NULL;
    if (!set->gradient)
        return false;

    char *weights = set->weights;
    for (const Entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        Parameter *parameter = entry->parameter;
        if (entry->has_values)
            parameter->values = (parameter_in_blocks(parameter) ? set->values : set->frozen_values) + entry->offset;
        if (parameter->trainable)
            parameter->gradient = set->gradient + entry->offset;
        if (own_weight_bytes(set, entry))
            parameter->weights.data = weights;
        weights += own_weight_bytes(set, entry);
    }
    return true;
}

void parameters_free(Parameters *set)
{
    void *const owned[] = {set->weights, set->frozen_values, set->values, set->gradient};
    for (size_t i = 0; set->device && i < COUNT_OF(owned); i++)
        set->device->kernels->release(set->device, owned[i]);
    if (set->mapping.data)
        munmap((void *)set->mapping.data, set->mapping.size);
    free(set->entries);
    free(set->tensors);
    arena_free(&set->host);
    *set = (Parameters){0};
}

static size_t offset_in_parameter(const TensorInfo *tensor)
{
    return (size_t)tensor->first_row * tensor->parameter->columns;
}

/* Reads the tensors of a parameter into device memory. */
static bool read_parameter(const Parameters *set, const Parameter *parameter, float *to, TensorReader *reader,
                           void *context, Error *err)
{
    AUTO_FREE float *staging = NULL;
    if (!set->device->uses_host_memory &&
        !(staging = mem_try_alloc(parameter_size(parameter), sizeof *to, "a tensor", err)))
        return false;
    float *values = staging ? staging : to;
    for (const TensorInfo *tensor = set->tensors; tensor < set->tensors + set->tensor_count; tensor++)
        if (tensor->parameter == parameter && tensor->tied_to < 0 &&
            !reader(context, tensor, values + offset_in_parameter(tensor), err))
            return false;
    if (staging)
        set->device->kernels->upload(set->device, to, staging, parameter_size(parameter) * sizeof *to);
    return true;
}

/* For a parameter that keeps only its prepared weights. */
static bool read_weights(const Parameters *set, const Parameter *parameter, TensorReader *reader, void *context,
                         Error *err)
{
    const Kernels *kernels = set->device->kernels;
    float *values = allocate(set, parameter_size(parameter) * sizeof *values, "a tensor", err);
    bool ok = values && read_parameter(set, parameter, values, reader, context, err);
    if (ok)
        kernels->prepare_weights(set->device, &parameter->weights, values);
    ok = ok && kernels->wait(set->device, err);
    kernels->release(set->device, values);
    return ok;
}

bool parameters_load(Parameters *set, TensorReader *reader, void *context, Error *err)
{
    bool ok = true;
    /* The output layer is the last and the largest. Reading it first keeps its buffers out of the peak memory. */
    for (int i = set->count - 1; i >= 0 && ok; i--) {
        const Parameter *parameter = set->entries[i].parameter;
        if (set->entries[i].has_values)
            ok = read_parameter(set, parameter, parameter->values, reader, context, err);
        else if (!set->entries[i].mapped)
            ok = read_weights(set, parameter, reader, context, err);
    }
    if (ok)
        parameters_prepare(set);
    return ok;
}

bool parameters_fill(Parameters *set, float *block, TensorReader *reader, void *context, Error *err)
{
    for (const Entry *entry = set->entries; entry < set->entries + set->count; entry++)
        if (parameter_in_blocks(entry->parameter) &&
            !read_parameter(set, entry->parameter, block + entry->offset, reader, context, err))
            return false;
    return true;
}

static void prepare(const void *entries, int index, Device *device)
{
    const Entry *entry = (const Entry *)entries + index;
    if (entry->has_values && entry->use & USE_WEIGHTS)
        device->kernels->prepare_weights(device, &entry->parameter->weights, entry->parameter->values);
}

void parameters_prepare(Parameters *set)
{
    for (int i = 0; i < set->count; i++)
        prepare(set->entries, i, set->device);
}

static size_t size_in_blocks(const void *entries, int index)
{
    const Parameter *parameter = ((const Entry *)entries)[index].parameter;
    return parameter_in_blocks(parameter) ? parameter_size(parameter) : 0;
}

void parameters_use(Parameters *set, float *block)
{
    for (const Entry *entry = set->entries; entry < set->entries + set->count; entry++)
        if (parameter_in_blocks(entry->parameter))
            entry->parameter->values = block + entry->offset;
    device_for_tensors(set->device, (TensorLoop){set->entries, set->count, size_in_blocks, prepare});
}

bool parameters_fetch(const Parameters *set, const float *block, const TensorInfo *tensor, float *values, Error *err)
{
    const Entry *entry = &set->entries[tensor->parameter->index];
    REQUIRE(entry->has_values);
    const float *from = (parameter_in_blocks(tensor->parameter) ? block : set->frozen_values) + entry->offset;
    set->device->kernels->download(set->device, values, from + offset_in_parameter(tensor),
                                   tensor_info_size(tensor) * sizeof *values);
    return set->device->kernels->wait(set->device, err);
}
