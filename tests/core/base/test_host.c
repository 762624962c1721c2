/* What a program that embeds the library relies on: it can cancel and start again, and it gets progress and errors. */
#include "tests/support/support.h"

#include "core/base/clock.h"
#include "core/base/progress.h"
#include "core/base/stop.h"

#include <math.h>
#include <signal.h>

static void a_stop_request_can_be_reset(void **state)
{
    (void)state;
    stop_request(STOP_SIGNAL, SIGTERM);
    stop_set_deadline(clock_seconds() - 1);
    stop_request_save();
    assert_int_equal(stop_cause(), STOP_SIGNAL);
    stop_reset();
    assert_int_equal(stop_cause(), STOP_NONE);
    assert_int_equal(stop_signal(), 0);
    assert_true(isinf(stop_deadline()));
    assert_false(stop_take_save_request());
}

static double collect(void *reports, const ProgressReport *report)
{
    if (report)
        buffer_printf(reports, "%s %.2f %.1f;", report->label, report->fraction,
                      report->seconds_left / report->seconds_elapsed);
    else
        buffer_printf(reports, "hidden");
    return INFINITY;
}

static void progress_goes_to_the_callback_when_it_is_due(void **state)
{
    (void)state;
    Buffer reports = {0};
    progress_set_callback(collect, &reports);
    Progress progress = progress_start("Reading", 25, 100);
    progress.next_report = --progress.started;
    progress_update(&progress, 50);
    progress_update(&progress, 75);
    progress_finish(&progress);
    progress_set_callback(NULL, NULL);
    assert_string_equal(reports.data, "Reading 0.50 2.0;hidden");
    buffer_free(&reports);
}

static void a_size_that_cannot_fit_is_an_error(void **state)
{
    (void)state;
    Error err;
    Buffer buffer = {0};
    memcpy(buffer_try_extend(&buffer, 4, "a word", &err), "kept", 4);
    expect_error(buffer_try_extend(&buffer, SIZE_MAX - 1, "a model", &err), &err, "MB for a model");
    assert_string_equal(buffer.data, "kept");
    buffer_free(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stop_request_can_be_reset),
                                       cmocka_unit_test(progress_goes_to_the_callback_when_it_is_due),
                                       cmocka_unit_test(a_size_that_cannot_fit_is_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
