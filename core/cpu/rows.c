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

/* Tokens repeat, so a task takes the ids of one remainder: each sum then has one writer and a fixed order. A frequent
 * token would make its task the longest by far, so the columns are divided too. */
enum { EMBED_GRAD_COLUMNS = 64 };

typedef struct EmbedGrad {
    EmbedArgs args;
    int remainders; /* a power of two */
} EmbedGrad;

static void embed_grad_task(const void *context, int task, int end, void *scratch)
{
    (void)end, (void)scratch;
    const EmbedGrad job = *(const EmbedGrad *)context;
    const int first = task / job.remainders * EMBED_GRAD_COLUMNS;
    const int last = MIN(first + EMBED_GRAD_COLUMNS, job.args.rows.columns);
    for (int r = 0; r < job.args.rows.rows; r++) {
        if ((job.args.ids[r] ^ task) & (job.remainders - 1))
            continue;
        Row word = row_of(job.args.table, job.args.ids[r]), from = row_of(job.args.rows, r);
        Mask mask = mask_of(&job.args.dropout, r);
        for (int i = first; i < last; i += LANES)
            row_put(word, i, mask_apply(mask, i, row_load(from, i)) * job.args.scale, true);
    }
}

static void embed_grad(Device *device, const EmbedArgs *args)
{
    const int across = DIVIDE_UP(args->rows.columns, EMBED_GRAD_COLUMNS);
    EmbedGrad job = {*args, 1};
    while (across * job.remainders < 2 * cpu_threads(device))
        job.remainders *= 2;
    cpu_parallel(device, across * job.remainders, 1, 0, embed_grad_task, &job);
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
