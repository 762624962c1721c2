#include "tests/core/compute/rig.h"

enum { LOSS, CORRECT };

/* In turn, the target is left as drawn, wins, and ties with the best other word. */
static void draw_targets(Rig *rig, Array *logits, Array *targets, int pad_id)
{
    const int size = logits->matrix.columns;
    for (int r = 0; r < logits->matrix.rows; r++) {
        int target = r % 5 == 0 ? size - 1 : draw_below(rig, size);
        if (target == pad_id)
            target = target ? target - 1 : 1;
        targets->values[r] = target;
        double best = -INFINITY;
        for (int c = 0; c < size; c++)
            best = c == target ? best : fmax(best, AT(logits, r, c));
        if (r % 3)
            AT(logits, r, target) = best + (r % 3 == 1);
    }
}

static int draw_vocabulary(Rig *rig)
{
    if (rig->number % 32 == 2)
        return 9001 + draw_below(rig, 4);
    int size = draw_width(rig, rig->number % 4 ? 70 : 3000);
    return size < 3 ? size + 2 : size;
}

static void loss(Rig *rig)
{
    const int rows = draw_size(rig, 40), size = draw_vocabulary(rig);
    const float smoothing = (float[]){0, 0.1F, 1}[rig->number % 3], scale = draw_flag(rig) ? 1 : 128;
    const int pad_id = draw_flag(rig) ? draw_below(rig, size) : -1;
    Array *logits = new_matrix(rig, rows, size, TYPE_F32), *targets = new_ints(rig, rows, 1, 1),
          *totals = new_totals(rig);
    Array *gradient = draw_flag(rig) ? new_matrix(rig, rows, size, rig->type) : draw_flag(rig) ? logits : absent(rig);
    scale_values(logits, draw_flag(rig) ? 4 : 120);
    draw_targets(rig, logits, targets, pad_id);
    rig_upload(rig);
    for (RowRange range = {0}; next_range(rig, rows, &range);)
        RUN(rig, loss,
            &(LossArgs){rows_in(logits, range), rows_in(gradient, range), row_address(targets, range.first), smoothing,
                        pad_id, totals->matrix.data, scale});
    if (!rig_download(rig))
        return;

    for (int r = 0; r < rows; r++) {
        double *row = &AT(logits, r, 0);
        int target = (int)targets->values[r], as_good = 0;
        for (int c = 0; c < size; c++)
            as_good += row[c] >= row[target];
        totals->values[CORRECT] += as_good == 1;
        log_softmax(row, size);
        for (int c = 0; c < size; c++) {
            double wanted = c == target   ? 1.0 - smoothing
                            : c == pad_id ? 0
                                          : (double)smoothing / (size - 1 - (pad_id >= 0));
            totals->values[LOSS] += wanted > 0 ? wanted * (log(wanted) - row[c]) : 0;
            if (gradient->values)
                AT(gradient, r, c) = (exp(row[c]) - wanted) * scale;
        }
    }
    logits->tolerance = INFINITY;
    gradient->tolerance = 1e-6 * scale;
    totals->tolerance = 1e-5;
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRIALS(loss, 96)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
