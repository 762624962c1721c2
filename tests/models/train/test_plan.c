/* -time_budget's plan, on a simulated clock. */
#include "models/train/plan.h"
#include "tests/support/support.h"

static const double ending = 10;
static const int64_t warmup_steps = 300;

/* Steps of `seconds` each in a new process, up to `stop` or the plan's end. Returns the last step. */
static int64_t run(RunPlan *plan, TrainConfig config, int64_t step, double seconds, int64_t stop)
{
    config.decay_fraction = 0.6;
    plan_open(plan, &config, step);
    for (int64_t made = 1; step < stop && !plan_is_finished(plan, step); made++) {
        plan->seconds_used += seconds;
        plan_update(plan, warmup_steps, ++step, (Timing){(double)made * seconds, seconds, seconds, ending});
    }
    return step;
}

static const TrainConfig thousand_seconds = {.time_budget = 1000};

static void the_run_ends_just_in_time(void **state)
{
    (void)state;
    RunPlan plan = {0};
    const int64_t last = run(&plan, thousand_seconds, 0, 0.5, INT64_MAX);
    assert_int_equal(last, plan.decay.last_step);
    assert_false(plan.out_of_time);
    assert_in_range(plan.seconds_used + ending, 970, 1000);
    expect_near((double)plan.decay.after_step / (double)last, 0.4, 0.001);
}

static void a_decay_of_slower_steps_keeps_its_share(void **state)
{
    (void)state;
    RunPlan plan = {0};
    int64_t step = 0;
    plan_open(&plan, &(TrainConfig){.time_budget = 1000, .decay_fraction = 0.6}, step);
    while (!plan_is_finished(&plan, step)) {
        plan.seconds_used += plan_is_decaying(&plan, step++) ? 1 : 0.5;
        const double mean = plan.seconds_used / (double)step;
        plan_update(&plan, 0, step, (Timing){plan.seconds_used, mean, 2 * mean, ending});
    }
    assert_false(plan.out_of_time);
    assert_in_range(plan.seconds_used + ending, 970, 1000);
    expect_near((double)plan.decay.after_step / (double)step, 0.4, 0.001);
}

static void a_restart_keeps_the_plan_and_the_time_used(void **state)
{
    (void)state;
    RunPlan plan = {0};
    run(&plan, thousand_seconds, 0, 1, 500);
    const int64_t planned = plan.decay.last_step;
    RunPlan slower = plan;
    assert_int_equal(run(&plan, thousand_seconds, 500, 0.1, INT64_MAX), planned);
    assert_int_equal(run(&slower, thousand_seconds, 500, 2, INT64_MAX), 745);
    assert_true(slower.out_of_time);
    assert_int_equal(run(&slower, thousand_seconds, 745, 0.1, INT64_MAX), 745);
}

static void before_the_decay_a_restart_plans_for_its_own_speed(void **state)
{
    (void)state;
    RunPlan plan = {0};
    run(&plan, thousand_seconds, 0, 1, 300);
    assert_in_range(run(&plan, thousand_seconds, 300, 3, INT64_MAX), 520, 530);
    assert_false(plan.out_of_time);
}

static void short_sessions_begin_the_decay_on_time(void **state)
{
    (void)state;
    RunPlan plan = {0};
    for (int64_t step = 0; !plan_is_finished(&plan, step);)
        step = run(&plan, (TrainConfig){.time_budget = 100000}, step, 10, step + 100);
    expect_near((double)plan.decay.after_step / (double)plan.decay.last_step, 0.4, 0.01);
}

static void another_budget_is_planned_anew(void **state)
{
    (void)state;
    RunPlan plan = {0};
    const int64_t first = run(&plan, thousand_seconds, 0, 1, INT64_MAX);
    const int64_t second = run(&plan, (TrainConfig){.time_budget = 1500}, first, 1, INT64_MAX);
    assert_in_range(second, 1470, 1490);
    assert_in_range(plan.decay.after_step, first + 1, first + 60);
    assert_int_equal(run(&plan, thousand_seconds, second, 1, INT64_MAX), second);
}

static void a_step_limit_may_come_first(void **state)
{
    (void)state;
    RunPlan plan = {0};
    assert_int_equal(run(&plan, (TrainConfig){.train_steps = 50, .time_budget = 1000}, 0, 1, INT64_MAX), 50);
    assert_int_equal(plan.decay.after_step, 20);
    assert_int_equal(run(&plan, (TrainConfig){.train_steps = 80, .time_budget = 1000}, 50, 1, INT64_MAX), 80);
}

static void a_warm_up_takes_at_most_a_fifth_of_the_budget(void **state)
{
    (void)state;
    RunPlan slow = {0}, fast = {0};
    const int64_t last = run(&slow, thousand_seconds, 0, 2, INT64_MAX);
    assert_in_range(2 * slow.warmup_cut, last / 6, last / 5);
    run(&fast, thousand_seconds, 0, 0.5, INT64_MAX);
    assert_int_equal(fast.warmup_cut, 0);
    RunPlan cut_for_steps = {.warmup_cut = 100};
    run(&cut_for_steps, (TrainConfig){.train_steps = 1000, .time_budget = 1000}, 0, 2, INT64_MAX);
    assert_int_equal(cut_for_steps.warmup_cut, slow.warmup_cut);
}

static void early_stopping_brings_the_decay_forward(void **state)
{
    (void)state;
    RunPlan plan = {0};
    run(&plan, thousand_seconds, 0, 1, 200);
    plan_decay_now(&plan, 200, 0);
    plan_decay_now(&plan, 300, 0);
    assert_int_equal(plan.decay.after_step, 200);
    assert_int_equal(run(&plan, thousand_seconds, 200, 1, INT64_MAX), 500);
    assert_false(plan.out_of_time);
    assert_int_equal(plan.patience_from, 0);
    run(&plan, (TrainConfig){.time_budget = 2000}, 500, 1, 501);
    assert_int_equal(plan.patience_from, 501);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_run_ends_just_in_time),
        cmocka_unit_test(a_decay_of_slower_steps_keeps_its_share),
        cmocka_unit_test(a_restart_keeps_the_plan_and_the_time_used),
        cmocka_unit_test(before_the_decay_a_restart_plans_for_its_own_speed),
        cmocka_unit_test(short_sessions_begin_the_decay_on_time),
        cmocka_unit_test(another_budget_is_planned_anew),
        cmocka_unit_test(a_step_limit_may_come_first),
        cmocka_unit_test(a_warm_up_takes_at_most_a_fifth_of_the_budget),
        cmocka_unit_test(early_stopping_brings_the_decay_forward),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
