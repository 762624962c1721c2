/* The ops that only move values. Each is one or more moves, and a move's derivative is the same move backwards. */
#include "core/compute/ops/ops.h"

typedef struct Corner {
    Tensor *tensor;
    int row, column;
} Corner;

typedef struct Move {
    Corner from, to;
    int rows, columns;
    const int32_t *from_rows;
    Dropout dropout;
    float scale;
    bool accumulate;
} Move;

typedef struct MoveRecord {
    const Move *moves;
    int count;
} MoveRecord;

static Matrix window(Matrix matrix, Corner corner, int columns)
{
    return matrix_columns(matrix_rows(matrix, corner.row, matrix.rows - corner.row), corner.column, columns);
}

static void moves_backward(Pass *p, const void *record)
{
    const MoveRecord *r = record;
    for (const Move *move = r->moves; move < r->moves + r->count; move++) {
        if (!move->from.tensor->requires_grad)
            continue;
        Matrix from = window(move->to.tensor->gradient, move->to, move->columns);
        Matrix to = window(pass_gradient(p, move->from.tensor), move->from, move->columns);
        LAUNCH(p, move,
               &(MoveArgs){from, to, move->rows, NULL, move->from_rows, move->dropout, .accumulate = true,
                           .scale = move->scale});
    }
}

/* The moves fill one tensor, and last as long as the pass. */
static Tensor *run_moves(Pass *p, const Move *moves, int count)
{
    for (const Move *move = moves; move < moves + count; move++) {
        Matrix from = window(move->from.tensor->value, move->from, move->columns);
        Matrix to = window(move->to.tensor->value, move->to, move->columns);
        REQUIRE(move->rows <= to.rows && (move->from_rows || move->rows <= from.rows));
        LAUNCH(p, move,
               &(MoveArgs){from, to, move->rows, move->from_rows, NULL, move->dropout, move->accumulate, move->scale});
        move->to.tensor->requires_grad |= move->from.tensor->requires_grad;
    }
    pass_record(p, moves_backward, moves->to.tensor, &(MoveRecord){moves, count}, sizeof(MoveRecord));
    return moves->to.tensor;
}

/* `move` says where from; this adds where to. */
static Tensor *copy_rows(Pass *p, Move move, const Layout *layout)
{
    Matrix from = move.from.tensor->value;
    move.columns = from.columns;
    move.to.tensor = pass_tensor(p, move.rows, from.columns, from.type, layout);
    Move *lasting = pass_host(p, 1, sizeof move);
    *lasting = move;
    return run_moves(p, lasting, 1);
}

Tensor *op_zeros(Pass *p, int rows, int columns, const Layout *layout)
{
    Tensor *zeros = pass_tensor(p, rows, columns, TYPE_F32, layout);
    LAUNCH(p, zero, zeros->value.data, matrix_bytes(zeros->value));
    return zeros;
}

Tensor *op_dropout(Pass *p, Tensor *x, float rate, int site)
{
    Dropout dropout = pass_dropout(p, rate, site, x->layout);
    return dropout.threshold ? copy_rows(p, (Move){{x}, .rows = x->value.rows, .dropout = dropout}, x->layout) : x;
}

Tensor *op_scale(Pass *p, Tensor *x, float factor)
{
    REQUIRE(factor != 0);
    return copy_rows(p, (Move){{x}, .rows = x->value.rows, .scale = factor}, x->layout);
}

Tensor *op_gather(Pass *p, Tensor *x, const int32_t *rows, int count, const Layout *layout)
{
    return copy_rows(p, (Move){{x}, .rows = count, .from_rows = rows}, layout);
}

Tensor *op_slice(Pass *p, Tensor *x, int first, int count, const Layout *layout)
{
    return count == x->value.rows ? x : copy_rows(p, (Move){{x, first}, .rows = count}, layout);
}

Tensor *op_stack(Pass *p, Tensor *const *parts, int count, const Layout *layout)
{
    if (count == 1)
        return parts[0];
    const Matrix first = parts[0]->value;
    Tensor *stack = pass_tensor(p, layout->rows, first.columns, first.type, layout);
    Move *moves = pass_host(p, count, sizeof *moves);
    int row = 0;
    for (int i = 0; i < count; row += parts[i++]->value.rows) {
        REQUIRE(parts[i]->value.columns == first.columns);
        moves[i] = (Move){{parts[i]}, {stack, row}, parts[i]->value.rows, first.columns};
    }
    REQUIRE(row == layout->rows);
    return run_moves(p, moves, count);
}

Tensor *op_join(Pass *p, Tensor *left, Tensor *right)
{
    const int rows = left->value.rows, middle = left->value.columns;
    REQUIRE(right->value.rows == rows);
    Tensor *joined = pass_tensor(p, rows, middle + right->value.columns, TYPE_F32, left->layout);
    Move *moves = pass_host(p, 2, sizeof *moves);
    moves[0] = (Move){{left}, {joined}, rows, middle};
    moves[1] = (Move){{right}, {joined, 0, middle}, rows, right->value.columns};
    return run_moves(p, moves, 2);
}

Tensor *op_add(Pass *p, Tensor *left, Tensor *right)
{
    const Matrix shape = left->value;
    REQUIRE(right->value.rows == shape.rows && right->value.columns == shape.columns);
    Tensor *sum = pass_tensor(p, shape.rows, shape.columns, shape.type, left->layout);
    Move *moves = pass_host(p, 2, sizeof *moves);
    moves[0] = (Move){{left}, {sum}, shape.rows, shape.columns};
    moves[1] = (Move){{right}, {sum}, shape.rows, shape.columns, .accumulate = true};
    return run_moves(p, moves, 2);
}

void op_store(Pass *p, Tensor *cache, const int32_t *rows, Columns from)
{
    const Matrix source = from.tensor->value;
    REQUIRE(!p->training && from.first + cache->value.columns <= source.columns);
    LAUNCH(
        p, move,
        &(MoveArgs){matrix_columns(source, from.first, cache->value.columns), cache->value, source.rows, NULL, rows});
}
