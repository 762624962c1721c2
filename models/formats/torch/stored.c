#include "models/formats/torch/stored.h"

#include "core/base/memory.h"
#include "core/compute/half.h"

static const size_t element_sizes[] = {
    [ELEMENT_U8] = 1, [ELEMENT_F16] = 2, [ELEMENT_BF16] = 2, [ELEMENT_F32] = 4, [ELEMENT_F64] = 8};

bool stored_is_sound(const StoredTensor *tensor)
{
    if (tensor->type == ELEMENT_OTHER)
        return false;
    uint64_t capacity = tensor->storage.size / element_sizes[tensor->type], count = 1, last = tensor->first;
    for (int i = 0; i < tensor->rank; i++) {
        uint64_t extent;
        if (tensor->shape[i] == 0 || __builtin_mul_overflow(count, tensor->shape[i], &count) ||
            __builtin_mul_overflow(tensor->shape[i] - 1, tensor->strides[i], &extent) ||
            __builtin_add_overflow(last, extent, &last))
            return false;
    }
    return count <= capacity && last < capacity;
}

uint64_t stored_count(const StoredTensor *tensor)
{
    uint64_t count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count *= tensor->shape[i];
    return count;
}

void stored_set_dense_strides(StoredTensor *tensor)
{
    uint64_t stride = 1;
    for (int i = tensor->rank; i-- > 0; stride *= tensor->shape[i])
        tensor->strides[i] = stride;
}

bool stored_has_shape(const StoredTensor *tensor, int rank, const int *shape)
{
    bool same = tensor->type != ELEMENT_U8 && tensor->rank == rank;
    for (int i = 0; i < rank && same; i++)
        same = tensor->shape[i] == (uint64_t)shape[i];
    return same;
}

bool storage_read(const Storage *storage, void *bytes, Error *err)
{
    if (storage->zip)
        return zip_read(storage->zip, storage->entry, bytes, err);
    return input_read(storage->file, storage->offset, bytes, storage->size, err);
}

static float element_at(const void *elements, ElementType type, uint64_t index)
{
    switch (type) {
    case ELEMENT_F16:
        return float_from_half(((const uint16_t *)elements)[index]);
    case ELEMENT_BF16:
        return float_from_bf16(((const uint16_t *)elements)[index]);
    case ELEMENT_F32:
        return ((const float *)elements)[index];
    case ELEMENT_F64:
        return (float)((const double *)elements)[index];
    default:
        return ((const uint8_t *)elements)[index];
    }
}

static void gather(const StoredTensor *tensor, const void *elements, float *values)
{
    uint64_t shape[MAX_RANK] = {1, 1, 1}, strides[MAX_RANK] = {0};
    memcpy(shape + MAX_RANK - tensor->rank, tensor->shape, tensor->rank * sizeof *shape);
    memcpy(strides + MAX_RANK - tensor->rank, tensor->strides, tensor->rank * sizeof *strides);
    for (uint64_t i = 0; i < shape[0]; i++)
        for (uint64_t j = 0; j < shape[1]; j++) {
            uint64_t row = tensor->first + i * strides[0] + j * strides[1];
            for (uint64_t k = 0; k < shape[2]; k++)
                *values++ = element_at(elements, tensor->type, row + k * strides[2]);
        }
}

static bool is_whole_storage_of_floats(const StoredTensor *tensor)
{
    StoredTensor dense = *tensor;
    stored_set_dense_strides(&dense);
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->shape[i] > 1 && tensor->strides[i] != dense.strides[i])
            return false;
    return tensor->type == ELEMENT_F32 && tensor->storage.size == stored_count(tensor) * sizeof(float);
}

bool stored_read(const StoredTensor *tensor, float *values, Error *err)
{
    if (is_whole_storage_of_floats(tensor))
        return storage_read(&tensor->storage, values, err);
    AUTO_FREE void *elements = mem_try_alloc(tensor->storage.size, 1, "a checkpoint's tensor", err);
    if (!elements || !storage_read(&tensor->storage, elements, err))
        return false;
    gather(tensor, elements, values);
    return true;
}

bool stored_compare(const StoredTensor *a, const StoredTensor *b, bool *equal, Error *err)
{
    const uint64_t count = stored_count(a);
    *equal = count == stored_count(b);
    if (!*equal)
        return true;
    AUTO_FREE float *values = mem_try_alloc(count, 2 * sizeof *values, "comparing two tensors", err);
    if (!values || !stored_read(a, values, err) || !stored_read(b, values + count, err))
        return false;
    *equal = memcmp((const char *)values, (const char *)(values + count), count * sizeof *values) == 0;
    return true;
}

StoredTensor *tensor_table_add(TensorTable *table, Span name)
{
    if (!table->names)
        table->names = vocab_create();
    if (vocab_add(table->names, name) != table->count)
        return NULL;
    RESERVE(table->items, table->capacity, (size_t)table->count + 1);
    return &table->items[table->count++];
}

const StoredTensor *tensor_table_find(const TensorTable *table, const char *name)
{
    const int32_t index = table->names ? vocab_find(table->names, span_of(name)) : NO_ID;
    return index == NO_ID ? NULL : &table->items[index];
}

void tensor_table_free(TensorTable *table)
{
    vocab_free(table->names);
    free(table->items);
}

bool hash_file_end(const InputFile *file, uint64_t *hash, Error *err)
{
    char end[1 << 14];
    size_t size = MIN(file->size, sizeof end);
    if (!input_read(file, file->size - size, end, size, err))
        return false;
    *hash = span_hash((Span){end, size}, *hash + file->size);
    return true;
}
