/* Requests on their way through a translator whose steps can be made to fail. */
#include "cmd/serve/batching.h"
#include "tests/models/search/rig.h"

#include <microhttpd.h>

enum { LENGTH = 6, MANY = 40 };

typedef struct Bench {
    Rig rig;
    Batching batching;
    RequestList done;
} Bench;

static void bench_open(Bench *bench)
{
    bench->rig = rig_default();
    bench->rig.config.search.min_length = bench->rig.config.search.max_length = LENGTH;
    rig_open(&bench->rig);
    STAILQ_INIT(&bench->done);
    bench->batching = (Batching){{bench->rig.translator}, .done = &bench->done};
}

static void expect_idle(const Bench *bench)
{
    assert_int_equal(bench->batching.scheduler.source_count + bench->batching.scheduler.submission_count, 0);
    assert_int_equal(bench->batching.activity.waiting + bench->batching.activity.running, 0);
    assert_int_equal(bench->rig.script.live_histories, 0);
}

static void bench_close(Bench *bench)
{
    expect_idle(bench);
    scheduler_free(&bench->batching.scheduler);
    rig_close(&bench->rig);
}

static void add_request(Bench *bench, TranslateRequest *request, int lines)
{
    Buffer body = {0};
    for (int i = 0; i < lines; i++)
        buffer_printf(&body, "a %c\n", 'a' + i % 8);
    Error err;
    assert_int_equal(request_read(request, FORMAT_LINES, buffer_span(&body), (LanguagePair){0}, lines, &err),
                     MHD_HTTP_OK);
    buffer_free(&body);
    batching_add(&bench->batching, request);
}

static void take_steps(Bench *bench, int count)
{
    for (int i = 0; i < count; i++)
        batching_step(&bench->batching);
}

static void test_a_failed_step_answers_its_requests_and_leaves_no_trace(void **state)
{
    (void)state;
    Bench bench;
    bench_open(&bench);
    TranslateRequest before, failed, after;
    add_request(&bench, &before, MANY);
    take_steps(&bench, MANY * LENGTH);
    bool *const faults[] = {&bench.rig.script.failing, &bench.rig.script.diverged};
    /* In the first sentences' encoder, in every step of their search, and as the next ones join. */
    for (int trial = 0; trial < 2 * (LENGTH + 2); trial++) {
        add_request(&bench, &failed, MANY);
        take_steps(&bench, trial / 2);
        STAILQ_INIT(&bench.done);
        *faults[trial % 2] = true;
        take_steps(&bench, 1);
        assert_true(bench.batching.is_broken);
        *faults[trial % 2] = false;
        batching_probe(&bench.batching);
        assert_false(bench.batching.is_broken);
        assert_ptr_equal(STAILQ_FIRST(&bench.done), &failed);
        assert_int_equal(failed.status, MHD_HTTP_INTERNAL_SERVER_ERROR);
        expect_idle(&bench);

        add_request(&bench, &after, MANY);
        take_steps(&bench, MANY * LENGTH);
        assert_int_equal(after.status, MHD_HTTP_OK);
        assert_string_equal(after.reply.data, before.reply.data);
        request_free(&failed);
        request_free(&after);
    }
    request_free(&before);
    bench_close(&bench);
}

static void test_only_full_steps_measure_capacity_and_the_first_is_full(void **state)
{
    (void)state;
    Bench bench;
    bench_open(&bench);
    const MovingRatio *measured = &bench.batching.capacity.seconds_per_step;
    TranslateRequest few, many;
    add_request(&bench, &few, 2);
    take_steps(&bench, 2 * LENGTH);
    assert_true(STAILQ_FIRST(&bench.done) == &few && few.status == MHD_HTTP_OK);
    assert_true(measured->denominator == 0);
    add_request(&bench, &many, MANY);
    take_steps(&bench, 1);
    assert_true(measured->denominator == bench.rig.config.batch_size);
    many.abandoned = true;
    take_steps(&bench, 1);
    request_free(&few);
    request_free(&many);
    bench_close(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_failed_step_answers_its_requests_and_leaves_no_trace),
        cmocka_unit_test(test_only_full_steps_measure_capacity_and_the_first_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
