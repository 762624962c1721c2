#include "models/check/case.h"

#include "core/compute/half.h"

#include <math.h>

typedef enum Content { NUMBERS, IDS, TOTAL } Content;

typedef struct Result {
    const char *name;
    Content content;
    Matrix matrix; /* on the host */
    struct Result *next;
} Result;

/* For zero, or a normal number that the type holds exactly. */
static uint16_t narrow_bits(float value, DataType type)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (type == TYPE_BF16 || value == 0)
        return bits >> 16;
    return (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
}

/* Random multiples of bound / 128, which every type holds exactly. */
static void *upload_exact(CaseRun *t, size_t count, DataType type, float bound)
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

Matrix case_matrix(CaseRun *t, int rows, int columns, DataType type, float bound)
{
    const int stride = columns + t->shape.margin;
    return (Matrix){upload_exact(t, (size_t)rows * stride, type, bound), rows, columns, stride, type};
}

float *case_vector(CaseRun *t, int count, float bound)
{
    return upload_exact(t, count, TYPE_F32, bound);
}

Weights case_weights(CaseRun *t, int outputs, int inputs)
{
    const float *values = case_vector(t, outputs * inputs, 0.25F);
    Weights weights = {NULL, outputs, inputs, t->precision, .trainable = true};
    const size_t bytes = t->pass.device->kernels->weights_size(&weights);
    weights.data = pass_memory(&t->pass, bytes);
    LAUNCH(&t->pass, prepare_weights, &weights, values);
    return weights;
}

float *case_fractions(CaseRun *t, int count)
{
    float *values = arena_take(&t->host, count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = random_unit(&t->random);
    return pass_upload(&t->pass, values, count, sizeof *values);
}

int32_t *case_ids(CaseRun *t, int count, int bound)
{
    int32_t *ids = arena_take(&t->host, count * sizeof *ids);
    for (int i = 0; i < count; i++)
        ids[i] = (int32_t)random_below(&t->random, bound);
    return pass_upload(&t->pass, ids, count, sizeof *ids);
}

int32_t *case_permutation(CaseRun *t, int count)
{
    int32_t *ids = arena_take(&t->host, count * sizeof *ids);
    for (int i = 0; i < count; i++)
        ids[i] = i;
    random_shuffle(&t->random, ids, count, sizeof *ids);
    return pass_upload(&t->pass, ids, count, sizeof *ids);
}

Dropout case_dropout(CaseRun *t, int rows)
{
    const uint32_t *row_keys = (const uint32_t *)case_ids(t, rows, INT32_MAX);
    return (Dropout){1U << 30, 4.0F / 3, (uint32_t)random_next(&t->random), row_keys};
}

static void record(CaseRun *t, const char *name, Content content, Matrix matrix)
{
    const size_t bytes = content == TOTAL ? sizeof(double) : matrix_bytes(matrix);
    Result *result = *t->end = arena_take(&t->host, sizeof *result);
    t->end = &result->next;
    *result = (Result){name, content, matrix};
    result->matrix.data = arena_take(&t->host, bytes);
    LAUNCH(&t->pass, download, result->matrix.data, matrix.data, bytes);
}

void case_record(CaseRun *t, const char *name, Matrix matrix)
{
    record(t, name, NUMBERS, matrix);
}

void case_record_vector(CaseRun *t, const char *name, const float *values, int count)
{
    record(t, name, NUMBERS, matrix_dense((void *)values, 1, count, TYPE_F32));
}

void case_record_ids(CaseRun *t, const char *name, const int32_t *ids, int count)
{
    record(t, name, IDS, matrix_dense((void *)ids, 1, count, TYPE_F32));
}

void case_record_total(CaseRun *t, const char *name, const double *total)
{
    record(t, name, TOTAL, matrix_dense((void *)total, 1, 1, TYPE_F32));
}

static double value_at(const Result *result, int row, int column)
{
    const void *at = matrix_at(result->matrix, row, column);
    if (result->content != NUMBERS)
        return result->content == IDS ? *(const int32_t *)at : *(const double *)at;
    if (result->matrix.type == TYPE_F32)
        return *(const float *)at;
    return (result->matrix.type == TYPE_F16 ? float_from_half : float_from_bf16)(*(const uint16_t *)at);
}

static double root_mean_square(const Result *result, int first_row, int rows)
{
    double squares = 0;
    for (int row = first_row; row < first_row + rows; row++)
        for (int column = 0; column < result->matrix.columns; column++)
            squares += value_at(result, row, column) * value_at(result, row, column);
    return sqrt(squares / rows / result->matrix.columns);
}

/* For 16 bits, four roundings of the worst kind. float32 has to allow for long sums and a fast exponential. */
static double tolerance(const CaseRun *t, const Result *result)
{
    static const double of_type[] = {[TYPE_F32] = 0x1p-15, [TYPE_BF16] = 0x1p-6, [TYPE_F16] = 0x1p-9};
    if (result->content == IDS)
        return 0;
    return t->tolerance_scale ? t->tolerance_scale * of_type[t->precision] : of_type[result->matrix.type];
}

typedef struct Difference {
    const Result *result;
    int row, column, count;
    double actual, expected, allowed;
} Difference;

/* The first element that is too far off, and how many are. A sum that nearly cancels still has the error of its terms,
 * so an element is measured by the size of its neighbours too. */
static Difference find_difference(const Result *actual, const Result *expected, double share)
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

static void describe(const Case *c, const CaseRun *t, Difference d, Buffer *report)
{
    const Matrix matrix = d.result->matrix;
    buffer_printf(report, "%s (%s): %s", c->name, type_name(t->precision), d.result->name);
    if (d.result->content != TOTAL)
        buffer_printf(report, ", %d x %d, is wrong in %d place%s; [%d, %d]", matrix.rows, matrix.columns, d.count,
                      d.count == 1 ? "" : "s", d.row, d.column);
    buffer_printf(report, " is %.7g, not %.7g +- %.2g\n", d.actual, d.expected, d.allowed);
}

static bool run(CaseRun *t, const Case *c, Shape shape, Device *device, DataType precision, Error *err)
{
    *t = (CaseRun){pass_create(device, precision), precision, shape, .end = &t->results};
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

bool case_compare(Check *check, const Case *c, Shape shape, Error *err)
{
    CaseRun tested = {0}, reference = {0};
    const bool ok = run(&tested, c, shape, check->device, check->precision, err) &&
                    run(&reference, c, shape, check->cpu, TYPE_F32, err);
    const Result *expected = reference.results;
    for (const Result *actual = tested.results; ok && actual; actual = actual->next, expected = expected->next) {
        const Difference difference = find_difference(actual, expected, tolerance(&tested, actual));
        if (difference.count) {
            describe(c, &tested, difference, check->report);
            check->faults++;
            break;
        }
    }
    arena_free(&tested.host);
    arena_free(&reference.host);
    return ok;
}
