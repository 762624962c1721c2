/* Several sources of segments on one translator. */
#include "core/base/memory.h"
#include "models/translate/scheduler.h"
#include "tests/models/search/rig.h"

enum { MANY = 400 };

typedef struct TestSource {
    SegmentSource source;
    const Rig *rig;
    int64_t refuse_at, cancel_after; /* 0 for never */
    float scores[MANY];
    bool was_reordered, was_removed;
} TestSource;

static SourceStatus read_segment(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)err;
    const TestSource *own = context;
    if (index == MANY)
        return SOURCE_END;
    const Sequence text = random_sequence(&(Random){index}, 1 + (int)index % 9, own->rig->script.vocab_size);
    *segment = (Segment){sequence_text(own->rig, &text), .n_best = index && index == own->refuse_at ? 99 : 0};
    return SOURCE_READY;
}

static bool deliver(void *context, int64_t index, const Translation *translation, Error *err)
{
    (void)err;
    TestSource *own = context;
    own->scores[index] = translation->hypotheses[0].score;
    own->was_reordered |= index != own->source.delivered - 1;
    return true;
}

static bool poll_source(void *context, Error *err)
{
    const TestSource *own = context;
    return !own->cancel_after || own->source.delivered < own->cancel_after || fail(err, "cancelled");
}

static void removed(void *context)
{
    ((TestSource *)context)->was_removed = true;
}

static SegmentSource *open_source(TestSource *own, const Rig *rig, int64_t count, bool in_order)
{
    static const SourceCallbacks callbacks = {read_segment, deliver, .poll = poll_source, removed};
    *own = (TestSource){{&callbacks, own, count, in_order}, rig};
    return &own->source;
}

static int step_until_removed(Scheduler *scheduler, const TestSource *own)
{
    Error err;
    int steps = 0;
    for (; !own->was_removed; steps++)
        expect(steps < 100000 && scheduler_step(scheduler, &err), "the source never ends");
    return steps;
}

static void sources_share_the_batches_and_fail_alone(void **state)
{
    (void)state;
    Rig rig = rig_default();
    rig_open(&rig);
    Scheduler scheduler = {rig.translator};
    TestSource alone, unordered, refused, cancelled;
    Error err;
    expect_ok(scheduler_run(&scheduler, open_source(&alone, &rig, SEGMENTS_UNKNOWN, true), &err), &err);
    assert_true(alone.source.delivered == MANY && !alone.was_reordered);

    scheduler_add(&scheduler, open_source(&refused, &rig, MANY, true));
    scheduler_add(&scheduler, open_source(&unordered, &rig, MANY, false));
    scheduler_add(&scheduler, open_source(&cancelled, &rig, MANY, true));
    refused.refuse_at = 50;
    cancelled.cancel_after = 20;
    step_until_removed(&scheduler, &unordered);
    assert_true(unordered.was_reordered && !unordered.source.failed);
    assert_memory_equal(unordered.scores, alone.scores, sizeof alone.scores);
    expect_error(!refused.source.failed, &refused.source.error, "n_best 99");
    expect_error(!cancelled.source.failed, &cancelled.source.error, "cancelled");
    assert_true(refused.was_removed && cancelled.was_removed && cancelled.source.delivered < MANY);
    assert_int_equal(rig.script.live_histories, 0);
    scheduler_free(&scheduler);
    rig_close(&rig);
}

static void a_short_source_does_not_wait_for_a_long_one(void **state)
{
    (void)state;
    enum { LENGTH = 6 };
    Rig rig = rig_default();
    rig.config.search.min_length = rig.config.search.max_length = LENGTH;
    rig_open(&rig);
    Scheduler scheduler = {rig.translator};
    TestSource book, sentence;
    Error err;
    scheduler_add(&scheduler, open_source(&book, &rig, MANY, true));
    expect_ok(scheduler_step(&scheduler, &err), &err);
    scheduler_add(&scheduler, open_source(&sentence, &rig, 1, true));
    assert_in_range(step_until_removed(&scheduler, &sentence), LENGTH, 2 * LENGTH);
    rig.script.failing = true;
    expect_error(scheduler_step(&scheduler, &err), &err, "scripted failure");
    assert_true(book.was_removed && book.source.failed);
    scheduler_free(&scheduler);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sources_share_the_batches_and_fail_alone),
        cmocka_unit_test(a_short_source_does_not_wait_for_a_long_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
