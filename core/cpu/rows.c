/* Embedding lookup and its gradient, gathering and scattering of rows, and elementwise products. */
#include "core/compute/int8.h"
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

static void embed_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const EmbedArgs args = *(const EmbedArgs *)context;
    for (int r = first; r < end; r++) {
        const bool quantized = args.table.type == TYPE_INT8;
        Row to = row_of(args.rows, r), word = quantized ? to : row_of(args.table, args.ids[r]);
        if (quantized)
            int8_read_row(args.table.data, args.table.columns, args.ids[r], to.data);
        Mask mask = mask_of(&args.dropout, r);
        for (int i = 0; i < to.size; i += LANES) {
            Vec v = row_load(word, i) * args.scale;
            if (args.position_table.data)
                v += row_load(row_of(args.position_table, args.positions[r]), i);
            row_store(to, i, mask_apply(mask, i, v));
        }
    }
}

static void embed(Device *device, const EmbedArgs *args)
{
    cpu_parallel_rows(device, args->rows.rows, args->rows.columns, embed_rows, args);
}

/* Tokens repeat, so threads divide the columns: each sum then has one writer and a fixed order. */
static void embed_grad_columns(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const EmbedArgs args = *(const EmbedArgs *)context;
    for (int r = 0; r < args.rows.rows; r++) {
        Row word = row_of(args.table, args.ids[r]), from = row_of(args.rows, r);
        Mask mask = mask_of(&args.dropout, r);
        for (int i = first; i < end; i += LANES)
            row_put(word, i, mask_apply(mask, i, row_load(from, i)) * args.scale, true);
    }
}

static void embed_grad(Device *device, const EmbedArgs *args)
{
    cpu_parallel(device, args->rows.columns, 64, 0, embed_grad_columns, args);
}

static void move_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const MoveArgs args = *(const MoveArgs *)context;
    const float scale = args.scale != 0 ? args.scale : 1;
    for (int r = first; r < end; r++) {
        Row from = row_of(args.from, args.from_rows ? args.from_rows[r] : r);
        Row to = cache_row_of(args.to, args.to_rows ? args.to_rows[r] : r);
        Mask mask = mask_of(&args.dropout, r);
        for (int i = 0; i < to.size; i += LANES)
            row_put(to, i, mask_apply(mask, i, row_load(from, i) * scale), args.accumulate);
    }
}

static void move(Device *device, const MoveArgs *args)
{
    cpu_parallel_rows(device, args->count, args->to.columns, move_rows, args);
}

static void multiply_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const MultiplyArgs args = *(const MultiplyArgs *)context;
    for (int r = first; r < end; r++) {
        Row left = row_of(args.left, r), right = row_of(args.right, r), to = row_of(args.output, r);
        for (int i = 0; i < to.size; i += LANES)
            row_put(to, i, row_load(left, i) * row_load(right, i), args.accumulate);
    }
}

static void multiply(Device *device, const MultiplyArgs *args)
{
    cpu_parallel_rows(device, args->output.rows, args->output.columns, multiply_rows, args);
}

void ISA_NAME(fill_rows)(Kernels *kernels)
{
    kernels->embed = embed;
    kernels->embed_grad = embed_grad;
    kernels->move = move;
    kernels->multiply = multiply;
}
