#include "models/check/trial.h"

#include "core/base/memory.h"
#include "core/compute/half.h"

#include <math.h>

typedef enum Content { NUMBERS, IDS, TOTAL } Content;

typedef struct Kept {
    const char *name;
    Content content;
    Matrix matrix; /* on the host */
    struct Kept *next;
} Kept;

/* For zero, or a normal number that the type holds exactly. */
static uint16_t narrow_bits(float value, DataType type)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (type == TYPE_BF16 || value == 0)
        return bits >> 16;
    return (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
}

static void *upload_coarse(Trial *t, size_t count, DataType type, float bound)
{
    void *values = arena_take(&t->host, count * type_size(type));
    for (size_t i = 0; i < count; i++) {
        const float value = ((float)random_below(&t->random, 257) - 128) / 128 * bound;
        if (type == TYPE_F32)
            ((float *)values)[i] = value;
        else
            ((uint16_t *)values)[i] = narrow_bits(value, type);
    }
    return pass_upload(&t->pass, values, count, type_size(type));
}

Matrix trial_matrix(Trial *t, int rows, int columns, DataType type, float bound)
{
    const int stride = columns + t->shape.margin;
    return (Matrix){upload_coarse(t, (size_t)rows * stride, type, bound), rows, columns, stride, type};
}

float *trial_vector(Trial *t, int count, float bound)
{
    return upload_coarse(t, count, TYPE_F32, bound);
}

Weights trial_weights(Trial *t, int outputs, int inputs)
{
    const float *values = trial_vector(t, outputs * inputs, 0.25F);
    Weights weights = {NULL, outputs, inputs, t->narrow, .trainable = true};
    const size_t bytes = t->pass.device->kernels->weights_size(&weights);
    weights.data = pass_memory(&t->pass, bytes);
    LAUNCH(&t->pass, prepare_weights, &weights, values);
    return weights;
}

float *trial_fractions(Trial *t, int count)
{
    float *values = arena_take(&t->host, count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = random_unit(&t->random);
    return pass_upload(&t->pass, values, count, sizeof *values);
}

int32_t *trial_ids(Trial *t, int count, int bound)
{
    int32_t *ids = arena_take(&t->host, count * sizeof *ids);
    for (int i = 0; i < count; i++)
        ids[i] = (int32_t)random_below(&t->random, bound);
    return pass_upload(&t->pass, ids, count, sizeof *ids);
}

int32_t *trial_permutation(Trial *t, int count)
{
    int32_t *ids = arena_take(&t->host, count * sizeof *ids);
    for (int i = 0; i < count; i++)
        ids[i] = i;
    random_shuffle(&t->random, ids, count, sizeof *ids);
    return pass_upload(&t->pass, ids, count, sizeof *ids);
}

Dropout trial_dropout(Trial *t, int rows)
{
    const uint32_t *row_keys = (const uint32_t *)trial_ids(t, rows, INT32_MAX);
    return (Dropout){1U << 30, 4.0F / 3, (uint32_t)random_next(&t->random), row_keys};
}

static void keep(Trial *t, const char *name, Content content, Matrix matrix)
{
    const size_t bytes = content == TOTAL ? sizeof(double) : matrix_bytes(matrix);
    Kept *kept = *t->end = arena_take(&t->host, sizeof *kept);
    t->end = &kept->next;
    *kept = (Kept){name, content, matrix};
    kept->matrix.data = arena_take(&t->host, bytes);
    LAUNCH(&t->pass, download, kept->matrix.data, matrix.data, bytes);
}

void trial_keep(Trial *t, const char *name, Matrix matrix)
{
    keep(t, name, NUMBERS, matrix);
}

void trial_keep_vector(Trial *t, const char *name, const float *values, int count)
{
    keep(t, name, NUMBERS, matrix_dense((void *)values, 1, count, TYPE_F32));
}

void trial_keep_ids(Trial *t, const char *name, const int32_t *ids, int count)
{
    keep(t, name, IDS, matrix_dense((void *)ids, 1, count, TYPE_F32));
}

void trial_keep_total(Trial *t, const char *name, const double *total)
{
    keep(t, name, TOTAL, matrix_dense((void *)total, 1, 1, TYPE_F32));
}

static double value_at(const Kept *kept, int row, int column)
{
    const void *at = matrix_at(kept->matrix, row, column);
    if (kept->content != NUMBERS)
        return kept->content == IDS ? *(const int32_t *)at : *(const double *)at;
    if (kept->matrix.type == TYPE_F32)
        return *(const float *)at;
    return (kept->matrix.type == TYPE_F16 ? float_from_half : float_from_bf16)(*(const uint16_t *)at);
}

static double root_mean_square(const Kept *kept, int first_row, int rows)
{
    double squares = 0;
    for (int row = first_row; row < first_row + rows; row++)
        for (int column = 0; column < kept->matrix.columns; column++)
            squares += value_at(kept, row, column) * value_at(kept, row, column);
    return sqrt(squares / rows / kept->matrix.columns);
}

/* For 16 bits, four roundings of the worst kind. float32 has to allow for long sums and a fast exponential. */
static double tolerance(const Trial *t, const Kept *kept)
{
    static const double of_type[] = {[TYPE_F32] = 0x1p-15, [TYPE_BF16] = 0x1p-6, [TYPE_F16] = 0x1p-9};
    if (kept->content == IDS)
        return 0;
    return t->slack ? t->slack * of_type[t->narrow] : of_type[kept->matrix.type];
}

typedef struct Difference {
    const Kept *kept;
    int row, column, count;
    double actual, expected, allowed;
} Difference;

/* The first element that is too far off, and how many are. A sum that nearly cancels still has the error of its terms,
 * so an element is measured by the size of its neighbours too. */
static Difference find_difference(const Kept *actual, const Kept *expected, double share)
{
    Difference first = {0};
    const Matrix matrix = expected->matrix;
    const double overall = root_mean_square(expected, 0, matrix.rows);
    for (int row = 0; row < matrix.rows; row++) {
        const double typical = fmax(overall, root_mean_square(expected, row, 1));
        for (int column = 0; column < matrix.stride; column++) {
            const double got = value_at(actual, row, column), wanted = value_at(expected, row, column);
            const double allowed = column < matrix.columns ? share * (fabs(wanted) + typical) : 0;
            if (!(fabs(got - wanted) <= allowed) && first.count++ == 0)
                first = (Difference){actual, row, column, 1, got, wanted, allowed};
        }
    }
    return first;
}

static void describe(const Case *c, const Trial *t, Difference d, Buffer *report)
{
    const Matrix matrix = d.kept->matrix;
    buffer_printf(report, "%s (%s): %s", c->name, type_name(t->narrow), d.kept->name);
    if (d.kept->content != TOTAL)
        buffer_printf(report, ", %d x %d, is wrong in %d place%s; [%d, %d]", matrix.rows, matrix.columns, d.count,
                      d.count == 1 ? "" : "s", d.row, d.column);
    buffer_printf(report, " is %.7g, not %.7g +- %.2g\n", d.actual, d.expected, d.allowed);
}

static bool run(Trial *t, const Case *c, Shape shape, Device *device, DataType precision, Error *err)
{
    *t = (Trial){pass_create(device, precision), precision, shape, .end = &t->kept};
    t->random.key = span_hash(span_of(c->name), shape.rows);
    pass_begin(&t->pass, true, t->random.key);
    c->run(t, c->variant);
    const bool ran = device->kernels->wait(device, err) && !t->failed, fitted = !t->pass.failed;
    pass_free(&t->pass);
    if (t->failed)
        *err = t->error;
    if (!ran)
        return fail_within(err, "checking %s (%s)", c->name, type_name(precision));
    return fitted ||
           fail(err, "%s has too little free memory even for a check; end the programs that hold it", device->name);
}

bool trial_compare(const Case *c, Shape shape, Device *device, DataType precision, Device *cpu, Buffer *report,
                   Error *err)
{
    Trial tried = {0}, reference = {0};
    const bool ok = run(&tried, c, shape, device, precision, err) && run(&reference, c, shape, cpu, TYPE_F32, err);
    const Kept *expected = reference.kept;
    for (const Kept *actual = tried.kept; ok && actual; actual = actual->next, expected = expected->next) {
        const Difference difference = find_difference(actual, expected, tolerance(&tried, actual));
        if (difference.count) {
            describe(c, &tried, difference, report);
            break;
        }
    }
    arena_free(&tried.host);
    arena_free(&reference.host);
    return ok;
}
