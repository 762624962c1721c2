#include "tests/support/support.h"

#include "core/base/random.h"
#include "models/train/checkpoints/lineage.h"

enum { STEPS = 40 };

/* A run made of commands of random lengths, beside the plain truth: the conditions of each of its steps. */
typedef struct History {
    RunRecord run;
    int conditions[STEPS + 1];
} History;

static void continue_to(History *history, int from, int to, Random *random)
{
    for (int step = from; step < to;) {
        const int conditions = random_below(random, 4) == 0;
        lineage_continue(&history->run, step, random_mix(conditions + 1));
        for (int left = (int)random_below(random, 9); left > 0 && step < to; left--)
            history->conditions[++step] = conditions;
    }
}

static void test_branches_fork_where_their_conditions_differ(void **state)
{
    (void)state;
    int shared = 0, forked = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        Random random = {seed};
        const int fork = (int)random_below(&random, STEPS);
        History first = {{.id = 7}};
        continue_to(&first, 0, fork, &random);
        History second = first;
        continue_to(&first, fork, STEPS, &random);
        continue_to(&second, fork, STEPS, &random);
        bool same = true;
        for (int step = 1; step <= STEPS; step++) {
            same &= first.conditions[step] == second.conditions[step];
            expect(lineage_includes(&first.run, &second.run, step) == same, "seed %d, step %d", (int)seed, step);
            *(same ? &shared : &forked) += step > fork;
        }
    }
    expect(shared > 100 && forked > 100, "%d shared and %d parted steps", shared, forked);
}

static void test_a_dropped_segment_counts_as_another_branch(void **state)
{
    (void)state;
    RunRecord run = {.id = 7}, early = run, late = run;
    for (int step = 0; step < 3 * MAX_RUN_SEGMENTS; step++) {
        lineage_continue(&run, step, step % 2);
        if (step == 1)
            early = run;
        if (step == 3 * MAX_RUN_SEGMENTS - 5)
            late = run;
    }
    assert_int_equal(run.segment_count, MAX_RUN_SEGMENTS);
    assert_true(lineage_includes(&run, &late, 3 * MAX_RUN_SEGMENTS - 4));
    assert_false(lineage_includes(&run, &early, 2));
    late.id++;
    assert_false(lineage_includes(&run, &late, 3 * MAX_RUN_SEGMENTS - 4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_branches_fork_where_their_conditions_differ),
        cmocka_unit_test(test_a_dropped_segment_counts_as_another_branch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
