#include "tests/core/compute/rig.h"

enum { LOSS, CORRECT };

/* In turn, the target is left as drawn, wins, and ties with the best other word. */
static void draw_targets(Rig *rig, Array *logits, Array *targets, int pad_id)
{
    const int size = logits->matrix.columns, copies = logits->matrix.rows / targets->matrix.rows;
    for (int r = 0; r < targets->matrix.rows; r++) {
        int target = r % 5 == 0 ? size - 1 : draw_below(rig, size);
        if (target == pad_id)
            target = target ? target - 1 : 1;
        targets->values[r] = target;
        double best = -INFINITY;
        for (int c = 0; c < size; c++)
            best = c == target ? best : fmax(best, AT(logits, copies * r, c));
        if (r % 3)
            AT(logits, copies * r, target) = best + (r % 3 == 1);
    }
}

static int draw_vocabulary(Rig *rig)
{
    if (rig->number == 10) /* more than a GPU holds in registers */
        return 33001 + draw_below(rig, 4);
    if (rig->number % 32 == 2)
        return 9001 + draw_below(rig, 4);
    int size = draw_width(rig, rig->number % 4 ? 70 : 3000);
    return size < 3 ? size + 2 : size;
}

static double smoothed(const LossArgs *args, int target, int c)
{
    const int others = args->logits.columns - 1 - (args->pad_id >= 0);
    return c == target ? 1.0 - args->smoothing : c == args->pad_id ? 0 : (double)args->smoothing / others;
}

/* Adds `share` of a row's loss to the totals, and leaves its log-probabilities. */
static void add_row(const LossArgs *args, double *row, int target, double share, Array *totals)
{
    int as_good = 0;
    for (int c = 0; c < args->logits.columns; c++)
        as_good += row[c] >= row[target];
    totals->values[CORRECT] += share * (as_good == 1);
    log_softmax(row, args->logits.columns);
    for (int c = 0; c < args->logits.columns; c++) {
        const double wanted = smoothed(args, target, c);
        totals->values[LOSS] += wanted > 0 ? share * wanted * (log(wanted) - row[c]) : 0;
    }
}

static double divergence(const double *log_p, const double *log_q, int size)
{
    double sum = 0;
    for (int c = 0; c < size; c++)
        sum += exp(log_p[c]) * (log_p[c] - log_q[c]);
    return sum;
}

static void check_loss(Rig *rig, int copies)
{
    const int size = draw_vocabulary(rig), count = draw_size(rig, size > 30000 ? 2 : 40 / copies),
              rows = copies * count;
    LossArgs args = {.smoothing = (float[]){0, 0.1F, 1}[rig->number % 3], .consistency = copies == 2 ? 2.5F : 0};
    args.gradient_scale = draw_flag(rig) ? 1 : 128;
    args.pad_id = draw_flag(rig) ? draw_below(rig, size) : -1;
    Array *logits = new_matrix(rig, rows, size, TYPE_F32), *targets = new_ints(rig, count, 1, 1),
          *totals = new_totals(rig);
    Array *gradient = draw_flag(rig)                  ? new_matrix(rig, rows, size, rig->type)
                      : copies == 2 || draw_flag(rig) ? logits
                                                      : absent(rig);
    const double range_of_logits = draw_flag(rig) ? 4 : 120;
    scale_values(logits, range_of_logits);
    draw_targets(rig, logits, targets, args.pad_id);
    rig_upload(rig);
    args.totals = totals->matrix.data;
    for (RowRange range = {0}; next_range(rig, count, &range);) {
        args.logits = rows_in(logits, (RowRange){copies * range.first, copies * range.count});
        args.gradient = rows_in(gradient, (RowRange){copies * range.first, copies * range.count});
        args.targets = row_address(targets, range.first);
        RUN(rig, loss, &args);
    }
    if (!rig_download(rig))
        return;

    for (int r = 0; r < rows; r++)
        add_row(&args, &AT(logits, r, 0), (int)targets->values[r / copies], 1.0 / copies, totals);
    const size_t bytes = (size_t)rows * size * sizeof(double);
    AUTO_FREE double *log_probs =
        memcpy(mem_alloc(bytes, 1), logits->values, bytes); /* the gradient may replace them */
    for (int r = 0; r < rows && gradient->values; r++) {
        const double *log_p = log_probs + (size_t)r * size, *log_q = log_probs + (size_t)(r ^ (copies - 1)) * size;
        const double kl = copies == 2 ? divergence(log_p, log_q, size) : 0;
        for (int c = 0; c < size; c++) {
            const double p = exp(log_p[c]), of_cross_entropy = p - smoothed(&args, (int)targets->values[r / copies], c);
            const double of_kl = p * (log_p[c] - log_q[c] - kl), of_reverse_kl = p - exp(log_q[c]);
            AT(gradient, r, c) =
                (of_cross_entropy + args.consistency * (of_kl + of_reverse_kl)) / copies * args.gradient_scale;
        }
    }
    logits->tolerance = INFINITY;
    /* The difference of two logits is rounded in proportion to their size. */
    gradient->tolerance = 1e-6 * args.gradient_scale * (copies == 2 ? range_of_logits : 1);
    totals->tolerance = 1e-5;
}

static void loss(Rig *rig)
{
    check_loss(rig, 1);
}

static void consistency_loss(Rig *rig)
{
    check_loss(rig, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRIALS(loss, 96), TRIALS(consistency_loss, 30)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
