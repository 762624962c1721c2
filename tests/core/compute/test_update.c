#include "tests/core/compute/rig.h"

enum { GRADIENT_SQUARES = 2 };

static int draw_count(Rig *rig)
{
    return (rig->number % 4 == 3) * (1 << 15) + draw_width(rig, 100);
}

static void sum_squares(Rig *rig)
{
    const int count = draw_count(rig);
    Array *gradient = new_floats(rig, 1, count), *totals = new_totals(rig);
    rig_upload(rig);
    RUN(rig, sum_squares, gradient->matrix.data, count, totals->matrix.data);
    if (!rig_download(rig))
        return;

    for (int i = 0; i < count; i++)
        totals->values[GRADIENT_SQUARES] += pow(gradient->values[i], 2);
    totals->tolerance = 2e-6;
}

typedef struct Blocks {
    Array *values, *gradient, *first, *second, *totals;
} Blocks;

static UpdateArgs draw_update(Rig *rig, Blocks *b, double gradient_squares)
{
    const int count = draw_count(rig);
    const bool adam = draw_flag(rig);
    b->values = new_floats(rig, 1, count);
    b->gradient = new_floats(rig, 1, count);
    b->first = adam ? new_floats(rig, 1, count) : absent(rig);
    b->second = adam ? new_floats(rig, 1, count) : absent(rig);
    b->totals = new_totals(rig);
    b->totals->values[GRADIENT_SQUARES] = gradient_squares;
    FOR_EACH (b->second, r, i)
        AT(b->second, r, i) = 0.1 + fabs(AT(b->second, r, i));
    UpdateArgs args = {count,
                       b->values->matrix.data,
                       b->gradient->matrix.data,
                       b->first->matrix.data,
                       b->second->matrix.data,
                       b->totals->matrix.data,
                       .gradient_scale = 0.5F,
                       .rate = 0.25F,
                       .beta1 = 0.9,
                       .beta2 = 0.98,
                       .epsilon = 0.01};
    args.max_norm = (float[]){0, 1, 100}[draw_below(rig, 3)];
    args.moment_steps = (int64_t[]){1, 7, 1LL << 33}[draw_below(rig, 3)];
    return args;
}

static void update(Rig *rig)
{
    Blocks b;
    const UpdateArgs args = draw_update(rig, &b, 36);
    rig_upload(rig);
    RUN(rig, update, &args);
    if (!rig_download(rig))
        return;

    const double norm = 6 * args.gradient_scale, steps = (double)args.moment_steps;
    const double clip = args.max_norm > 0 && norm > args.max_norm ? args.max_norm / norm : 1;
    for (size_t i = 0; i < args.count; i++) {
        double direction = b.gradient->values[i] * args.gradient_scale * clip;
        if (args.first_moment) {
            double *first = &b.first->values[i], *second = &b.second->values[i];
            *first = args.beta1 * *first + (1 - args.beta1) * direction;
            *second = args.beta2 * *second + (1 - args.beta2) * direction * direction;
            direction =
                *first / (1 - pow(args.beta1, steps)) / (sqrt(*second / (1 - pow(args.beta2, steps))) + args.epsilon);
        }
        b.values->values[i] -= args.rate * direction;
        b.gradient->values[i] = 0;
    }
    b.values->tolerance = b.first->tolerance = b.second->tolerance = 1e-6;
}

static void update_only_clears_a_gradient_that_is_not_finite(Rig *rig)
{
    Blocks b;
    const UpdateArgs args = draw_update(rig, &b, rig->number % 2 ? NAN : INFINITY);
    b.gradient->values[0] = NAN;
    rig_upload(rig);
    RUN(rig, update, &args);
    if (rig_download(rig))
        memset(b.gradient->values, 0, args.count * sizeof(double));
}

/* Moves a moment towards the mean square of `count` scaled gradients, `step` apart. */
static void expect_moment(double *moment, const double *gradient, int count, int step, double scale, double share)
{
    double squares = 0;
    for (int i = 0; i < count; i++)
        squares += pow(gradient[(size_t)i * step] * scale, 2);
    *moment = *moment * (1 - share) + (squares / count + ADAFACTOR_EPSILON) * share;
}

static void expect_adafactor(const AdafactorArgs *args, const Blocks *b, double scale)
{
    const int rows = args->rows, columns = args->columns, count = rows * columns;
    double *gradient = b->gradient->values, *by_row = b->first->values, *by_column = b->second->values;
    double mean = 0, direction_squares = 0, value_squares = 0;
    for (int row = 0; row < rows; row++) {
        expect_moment(&by_row[row], gradient + (size_t)row * columns, columns, 1, scale, args->share);
        mean += by_row[row] / rows;
    }
    for (int column = 0; column < columns; column++)
        expect_moment(&by_column[column], gradient + column, rows, columns, scale, args->share);
    for (int i = 0; i < count; i++) {
        gradient[i] *= scale / sqrt(by_row[i / columns] * by_column[i % columns] / mean);
        direction_squares += pow(gradient[i], 2);
        value_squares += pow(b->values->values[i], 2);
    }
    const double size =
        args->rate * fmax(sqrt(value_squares / count), ADAFACTOR_MIN_RMS) / fmax(sqrt(direction_squares / count), 1);
    for (int i = 0; i < count; i++)
        b->values->values[i] -= size * gradient[i];
    b->values->tolerance = b->first->tolerance = b->second->tolerance = 2e-6;
}

/* Among the trials are a vector, weights of zero, a row with no gradient, and a gradient that is not finite. */
static void adafactor(Rig *rig)
{
    const int rows = rig->number % 4 ? 1 + (int)draw_below(rig, 150) : 1, columns = draw_width(rig, 150);
    const bool finite = rig->number % 8 != 7;
    const Blocks b = {new_floats(rig, 1, rows * columns), new_floats(rig, 1, rows * columns), new_floats(rig, 1, rows),
                      new_floats(rig, 1, columns), new_totals(rig)};
    b.totals->values[GRADIENT_SQUARES] = finite ? 36 : NAN;
    FOR_EACH (b.first, r, i)
        AT(b.first, r, i) = fabs(AT(b.first, r, i)) / 16;
    FOR_EACH (b.second, r, i)
        AT(b.second, r, i) = fabs(AT(b.second, r, i)) / 16;
    if (rig->number % 5 == 1)
        memset(b.values->values, 0, (size_t)rows * columns * sizeof(double));
    if (rig->number % 3 == 2)
        memset(b.gradient->values, 0, columns * sizeof(double));
    AdafactorArgs args = {rows,
                          columns,
                          b.values->matrix.data,
                          b.gradient->matrix.data,
                          b.first->matrix.data,
                          b.second->matrix.data,
                          b.totals->matrix.data,
                          .gradient_scale = 0.5F,
                          .rate = 0.25F};
    args.max_norm = (float)draw_flag(rig);
    args.share = draw_flag(rig) ? 1 : 0.25F;
    rig_upload(rig);
    RUN(rig, adafactor, &args);
    if (!rig_download(rig))
        return;

    if (finite)
        expect_adafactor(&args, &b, args.max_norm > 0 ? 0.5 / (3 + 1e-6) : 0.5);
    memset(b.gradient->values, 0, (size_t)rows * columns * sizeof(double));
}

static void blend(Rig *rig)
{
    const int count = draw_count(rig);
    const float share = random_unit(&rig->random);
    Array *average = new_floats(rig, 1, count), *values = new_floats(rig, 1, count);
    rig_upload(rig);
    RUN(rig, blend, average->matrix.data, values->matrix.data, count, share);
    if (!rig_download(rig))
        return;

    for (int i = 0; i < count; i++)
        average->values[i] = (1.0 - share) * average->values[i] + share * values->values[i];
    average->tolerance = 5e-7;
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRIALS(sum_squares, 16), TRIALS(update, 40),
                                       TRIALS(update_only_clears_a_gradient_that_is_not_finite, 8),
                                       TRIALS(adafactor, 24), TRIALS(blend, 16)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
