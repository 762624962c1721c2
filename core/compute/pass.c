#include "core/compute/pass.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#include <string.h>

typedef struct TapeEntry {
    Backward *backward;
    Tensor *output;
    const void *record;
    const float *gradient_end; /* for this entry and all older ones */
    struct TapeEntry *older;
} TapeEntry;

Pass pass_create(Device *device, DataType precision)
{
    return (Pass){.device = device, .precision = precision, .loss_scale = 1, .memory = {.device = device}};
}

void pass_free(Pass *p)
{
    arena_free(&p->host);
    arena_free(&p->memory);
}

void pass_begin(Pass *p, bool training, uint64_t random_key)
{
    arena_rewind(&p->host);
    arena_rewind(&p->memory);
    p->training = training;
    p->random_key = random_key;
    p->newest = NULL;
    p->tape = NULL;
    p->gradient_end = NULL;
    p->gradient_hook = (GradientHook){0};
    p->free_count = 0;
    p->dry_run = false;
    p->bytes = 0;
}

void pass_begin_dry_run(Pass *p, bool training)
{
    pass_begin(p, training, 0);
    p->dry_run = true;
}

void pass_backward(Pass *p)
{
    for (; p->tape && !p->failed; p->tape = p->tape->older) {
        Tensor *output = p->tape->output;
        if (p->gradient_hook.ready && p->tape->gradient_end)
            p->gradient_hook.ready(p->gradient_hook.context, p->tape->gradient_end);
        if (output->gradient.data)
            p->tape->backward(p, p->tape->record);
        pass_recycle(p, &output->value);
        pass_recycle(p, &output->gradient);
    }
}

static bool fail_pass(const Pass *p, Error *err)
{
    return fail(err, p->interruptible && stop_cause() ? "interrupted" : "out of memory; lower -batch_size");
}

bool pass_check(Pass *p, Error *err)
{
    return !pass_has_failed(p) || fail_pass(p, err);
}

bool pass_finish(Pass *p, Error *err)
{
    bool failed = p->failed;
    p->failed = false;
    return p->device->kernels->wait(p->device, err) && (!failed || fail_pass(p, err));
}

void *pass_host(Pass *p, size_t count, size_t size)
{
    return arena_take(&p->host, count * size);
}

static void remove_from_free_list(Pass *p, int index)
{
    p->free_count--;
    memmove(&p->free_list[index], &p->free_list[index + 1], (p->free_count - index) * sizeof *p->free_list);
}

void *pass_memory(Pass *p, size_t bytes)
{
    /* Layers repeat the same few sizes, so only an exact fit is worth looking for. */
    for (int i = p->free_count - 1; i >= 0; i--) {
        if (p->free_list[i].bytes == bytes) {
            void *memory = p->free_list[i].memory;
            remove_from_free_list(p, i);
            return memory;
        }
    }
    p->bytes += bytes;
    if (p->dry_run)
        return p; /* never read, but NULL would mean absent */
    void *memory = p->failed ? NULL : arena_take(&p->memory, bytes);
    p->failed |= !memory;
    return memory;
}

void *pass_upload(Pass *p, const void *host, size_t count, size_t size)
{
    void *memory = pass_memory(p, count * size);
    LAUNCH(p, upload, memory, host, count * size);
    return memory;
}

Matrix pass_matrix(Pass *p, int rows, int columns, DataType type)
{
    REQUIRE(rows > 0 && columns > 0);
    Matrix matrix = matrix_dense(NULL, rows, columns, type);
    matrix.data = pass_memory(p, matrix_bytes(matrix));
    return matrix;
}

Tensor *pass_tensor(Pass *p, int rows, int columns, DataType type, const Layout *layout)
{
    Tensor *tensor = pass_host(p, 1, sizeof *tensor);
    *tensor = (Tensor){.value = pass_matrix(p, rows, columns, type), .layout = layout, .older = p->newest};
    return p->newest = tensor;
}

void pass_recycle(Pass *p, Matrix *matrix)
{
    if (!matrix->data)
        return;
    if (p->free_count == COUNT_OF(p->free_list))
        remove_from_free_list(p, 0);
    p->free_list[p->free_count++] = (struct FreeBlock){matrix->data, matrix_bytes(*matrix)};
    matrix->data = NULL;
}

void pass_keep_only(Pass *p, const Tensor *mark, const Tensor *kept)
{
    const bool needed = p->training && kept->requires_grad;
    for (Tensor *tensor = p->newest; tensor != mark && !needed; tensor = tensor->older)
        if (tensor != kept)
            pass_recycle(p, &tensor->value);
}

void pass_record(Pass *p, Backward *backward, Tensor *output, const void *record, size_t size)
{
    if (!p->training || !output->requires_grad)
        return;
    TapeEntry *entry = pass_host(p, 1, sizeof *entry);
    *entry = (TapeEntry){backward, output, memcpy(pass_host(p, 1, size), record, size), p->gradient_end, p->tape};
    p->tape = entry;
}

void pass_will_add_to(Pass *p, const float *gradient, size_t count)
{
    if (gradient && (!p->gradient_end || gradient + count > p->gradient_end))
        p->gradient_end = gradient + count;
}

bool pass_claim_gradient(Pass *p, Tensor *tensor)
{
    if (tensor->gradient.data)
        return true;
    tensor->gradient = pass_matrix(p, tensor->value.rows, tensor->value.columns, tensor->value.type);
    return false;
}

Matrix pass_gradient(Pass *p, Tensor *tensor)
{
    if (!pass_claim_gradient(p, tensor))
        LAUNCH(p, zero, tensor->gradient.data, matrix_bytes(tensor->gradient));
    return tensor->gradient;
}

Dropout pass_dropout(const Pass *p, float rate, int site, const Layout *layout)
{
    if (!p->training || rate <= 0)
        return (Dropout){0};
    REQUIRE(rate < 1 && layout);
    return (Dropout){(uint32_t)(rate * 0x1p32), 1 / (1 - rate), (uint32_t)random_derive(p->random_key, site),
                     layout->row_keys};
}
