#include "models/train/muon.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct Muon {
    Device *device;
    DataType type;
    MuonMatrix *by_offset, *by_shape; /* the hidden matrices, in two orders */
    int count;
};

static size_t size_of(const MuonMatrix *matrix)
{
    return (size_t)matrix->rows * matrix->columns;
}

/* A named tensor, so the query, key and value projections are three. Position tables are not multiplied. */
static bool is_hidden(const TensorInfo *tensor)
{
    return tensor_is_parameter(tensor) && tensor->parameter->trainable && tensor->parameter->weights.data &&
           (tensor->component == COMPONENT_ENCODER || tensor->component == COMPONENT_DECODER);
}

static int compare_offsets(const void *a, const void *b)
{
    const size_t left = ((const MuonMatrix *)a)->offset, right = ((const MuonMatrix *)b)->offset;
    return (left > right) - (left < right);
}

static int compare_shapes(const void *a, const void *b)
{
    const MuonMatrix *left = a, *right = b;
    if (size_of(left) != size_of(right))
        return size_of(left) > size_of(right) ? -1 : 1;
    return left->rows != right->rows ? left->rows - right->rows : compare_offsets(a, b);
}

Muon *muon_create(const Parameters *set, DataType precision)
{
    Muon *muon = mem_alloc(1, sizeof *muon);
    *muon = (Muon){set->device, precision == TYPE_BF16 ? TYPE_BF16 : TYPE_F32,
                   mem_alloc(set->tensor_count, sizeof(MuonMatrix)), mem_alloc(set->tensor_count, sizeof(MuonMatrix))};
    for (const TensorInfo *tensor = set->tensors; tensor < set->tensors + set->tensor_count; tensor++) {
        if (!is_hidden(tensor))
            continue;
        const float *gradient = tensor->parameter->gradient + (size_t)tensor->first_row * tensor->shape[1];
        muon->by_offset[muon->count++] = (MuonMatrix){gradient - set->gradient, tensor->shape[0], tensor->shape[1]};
    }
    memcpy(muon->by_shape, muon->by_offset, muon->count * sizeof(MuonMatrix));
    qsort(muon->by_offset, muon->count, sizeof(MuonMatrix), compare_offsets);
    qsort(muon->by_shape, muon->count, sizeof(MuonMatrix), compare_shapes);
    return muon;
}

void muon_free(Muon *muon)
{
    if (!muon)
        return;
    free(muon->by_offset);
    free(muon->by_shape);
    free(muon);
}

static void update_by_adam(Device *device, UpdateArgs adam, size_t first, size_t end)
{
    adam.count = end - first;
    adam.values += first;
    adam.gradient += first;
    adam.first_moment += first;
    adam.second_moment += first;
    if (adam.count)
        device->kernels->update(device, &adam);
}

void muon_update(Muon *muon, const UpdateArgs *adam, float weight_decay)
{
    Device *device = muon->device;
    device->kernels->muon(device, &(MuonArgs){*adam, muon->by_shape, muon->count, muon->type, weight_decay});
    size_t done = 0;
    for (const MuonMatrix *matrix = muon->by_offset; matrix < muon->by_offset + muon->count; matrix++) {
        update_by_adam(device, *adam, done, matrix->offset);
        done = matrix->offset + size_of(matrix);
    }
    update_by_adam(device, *adam, done, adam->count);
}
