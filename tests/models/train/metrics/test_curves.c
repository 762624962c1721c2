#include "tests/support/support.h"

#include "core/base/random.h"
#include "models/train/metrics/axis.h"
#include "models/train/metrics/chart.h"

#include <inttypes.h>
#include <math.h>

#define STAMP "[2026-01-31 12:00:00,000 INFO] "
#define START(every) STAMP "Start training loop and validate every " #every " steps...\n"
#define LOAD(step) STAMP "Loading checkpoint from old_step_1/m_step_" #step ".pt\n"
#define REPORT(step, ppl)                                                                                              \
    STAMP "Step " #step "/  900; acc:  1.50; ppl: " #ppl "; xent: 2.00; lr: 0.00100; 812/930 tok/s;      3 sec\n"
#define VALID(ppl) STAMP "Validation perplexity: " #ppl "\n" STAMP "Validation accuracy: 40\n"

static Curves read_text(const char *text)
{
    Curves curves;
    Error err;
    expect_ok(curves_read(&curves, scratch_file("log", span_of(text)), &err), &err);
    return curves;
}

/* `expected` has STEP:PERPLEXITY for a report, the same after v for a validation, and |STEP for a restart. */
static void expect_history(const char *text, const char *expected)
{
    Curves curves = read_text(text);
    Buffer found = {0};
    for (const MetricsRecord *r = curves.records; r < curves.records + curves.count; r++)
        buffer_printf(&found, " %s%" PRId64 ":%g", r->is_validation ? "v" : "", r->step,
                      r->values[r->is_validation ? SCALAR_VALID_PERPLEXITY : SCALAR_TRAIN_PERPLEXITY]);
    for (size_t i = 0; i < curves.restart_count; i++)
        buffer_printf(&found, " |%" PRId64, curves.restarts[i]);
    assert_string_equal(found.data + 1, expected);
    buffer_free(&found);
    curves_free(&curves);
}

static void both_releases_reports_are_read(void **state)
{
    (void)state;
    Curves curves =
        read_text(REPORT(50, 7.39) "Step 100; acc: 1.5; ppl:   7.4; xent: 2.0; lr: 0.00100; sents:    3200; "
                                   "bsz:  750/ 800/64; 812/ 930 tok/s;      6 sec;\n");
    assert_int_equal(curves.count, 2);
    for (size_t i = 0; i < curves.count; i++) {
        const double expected[] = {2, i ? 7.4 : 7.39, 1.5, 0.001, 812, 930};
        assert_int_equal(curves.records[i].step, 50 * (i + 1));
        for (Scalar scalar = 0; scalar <= SCALAR_TARGET_SPEED; scalar++)
            expect_near(curves.records[i].values[scalar], expected[scalar], 0);
    }
    curves_free(&curves);
}

static void validations_get_their_steps(void **state)
{
    (void)state;
    expect_history(START(20) VALID(9) VALID(8) REPORT(50, 7) VALID(6) VALID(5) REPORT(100, 4) VALID(3) VALID(2),
                   "v20:9 v40:8 50:7 v60:6 v80:5 100:4 v100:3 v120:2");
    expect_history(REPORT(50, 7) VALID(6) REPORT(100, 4), "50:7 v50:6 100:4");
    /* One that was owed comes first after a restart, and one that was made does not come again. */
    expect_history(START(20) REPORT(20, 9) LOAD(20) START(20) VALID(8) VALID(7), "20:9 v20:8 v40:7 |20");
    expect_history(START(20) REPORT(20, 9) VALID(8) LOAD(20) START(20) VALID(7), "20:9 v20:8 v40:7 |20");
}

static void lost_work_is_left_out(void **state)
{
    (void)state;
    expect_history(START(30) REPORT(10, 9) REPORT(20, 8) REPORT(30, 7) VALID(7) LOAD(15) START(30) REPORT(20, 5),
                   "10:9 20:5 |15");
    expect_history(START(30) REPORT(10, 9) REPORT(20, 8) START(30) REPORT(50, 5), "50:5");
    expect_history(START(30) REPORT(10, 9) REPORT(20, 8) START(30), "10:9 20:8");
    expect_history(START(30) REPORT(10, 9) STAMP "Loading checkpoint from best.pt\n" START(30) REPORT(20, 5),
                   "10:9 20:5 |10");
    expect_history("step=1; train_perplexity=9;\nstep=2; train_perplexity=8;\nstep=2; valid_perplexity=7;\n"
                   "step=2; train_perplexity=6;\n",
                   "1:9 2:6 |1");
    expect_history(
        "{\"step\":4,\"train_perplexity\":9}\n{\"step\":6,\"valid_perplexity\":8}\n{\"step\":8,\"train_perp\n"
        "{\"event\":\"start\",\"step\":5}\n{\"step\":8,\"train_perplexity\":7}\n",
        "4:9 8:7 |5");
}

static void a_truncated_number_is_ignored(void **state)
{
    (void)state;
    expect_history(REPORT(10, 123) STAMP "Step 20/  900; acc:  1.50; ppl: 1", "10:123 20:nan");
    expect_history("step=1; train_perplexity=123;\nstep=2; train_perplexity=1", "1:123");
}

static void metrics_within_a_log_count_once(void **state)
{
    (void)state;
    expect_history(REPORT(1, 9.12) REPORT(2, 8.12) "step=1; train_perplexity=9.125;\nstep=2; train_perplexity=8.125;\n",
                   "1:9.125 2:8.125");
    expect_history(REPORT(1, 9.12) REPORT(2, 8.12) "step=2; train_perplexity=8.125;\n", "1:9.12 2:8.12");
}

static void expect_covers(const Axis *axis, double least, double most)
{
    expect(axis->tick_count >= 1 && axis->tick_count <= MAX_TICKS, "%g to %g: %d ticks", least, most, axis->tick_count);
    for (int i = -2; i < axis->tick_count; i++) {
        double value = i == -2 ? least : i == -1 ? most : axis->ticks[i], place = axis_fraction(axis, value);
        expect(place > -1e-4 && place < 1 + 1e-4, "%g to %g: %g is at %g", least, most, value, place);
    }
}

static void axes_cover_any_range(void **state)
{
    (void)state;
    for (uint64_t trial = 0; trial < 20000; trial++) {
        double draws[4];
        for (int i = 0; i < 4; i++)
            draws[i] = (double)(random_derive(trial, i) % 1001) / 1000;
        double least = pow(10, 100 * draws[0] - 50), most = least * (1 + (trial % 9 ? pow(10, 20 * draws[1] - 12) : 0));
        Axis axis = axis_for_values(least, most, trial % 2);
        expect_covers(&axis, least, most);
        axis = axis_for_values(-least, trial % 2 ? 0 : most, false);
        expect_covers(&axis, -least, trial % 2 ? 0 : most);
        axis = axis_for_values(1e-50, most, true);
        expect_covers(&axis, 1e-50, most);
        double first = floor(pow(10, 9 * draws[2])) - 1, last = first + floor(pow(10, 9 * draws[3])) - 1;
        axis = axis_for_steps(first, last);
        expect_covers(&axis, first, last);
    }
}

static void a_long_run_makes_a_small_picture_that_keeps_its_spike(void **state)
{
    (void)state;
    enum { STEPS = 100000 };
    static MetricsRecord records[STEPS];
    for (int i = 0; i < STEPS; i++) {
        records[i] = metrics_record_empty(i + 1, false);
        records[i].values[SCALAR_TRAIN_ACCURACY] = i + 1 == STEPS / 2 ? 100 : i % 7;
    }
    Buffer svg = {0};
    chart_draw(&svg, NULL, &(ChartRun){"run", {records, STEPS}}, 1);
    assert_in_range(svg.size, 1, 20000);
    assert_non_null(strstr(svg.data, " 200.0,0.0 "));
    buffer_free(&svg);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_releases_reports_are_read),
        cmocka_unit_test(validations_get_their_steps),
        cmocka_unit_test(lost_work_is_left_out),
        cmocka_unit_test(a_truncated_number_is_ignored),
        cmocka_unit_test(metrics_within_a_log_count_once),
        cmocka_unit_test(axes_cover_any_range),
        cmocka_unit_test(a_long_run_makes_a_small_picture_that_keeps_its_spike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
