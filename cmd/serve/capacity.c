#include "cmd/serve/capacity.h"

#include "core/base/memory.h"
#include "models/translate/scheduler.h"

#include <math.h>

#define TRIAL_TEXT "a b c d e f g h i j k l m n o p"

enum { TRIAL_WORDS = 16, TRIAL_SENTENCES = 512, TRIAL_STEPS = 3, TRIAL_ROUNDS = 2 };
enum { ASSUMED_BYTES_PER_STEP = 5, REMEMBERED_SENTENCES = 256, REMEMBERED_SECONDS = 10 };

static SourceStatus read_trial_text(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)context, (void)index, (void)err;
    segment->text = span_of(TRIAL_TEXT);
    return SOURCE_READY;
}

/* Takes a few steps with one full batch. Lowers `best` to the seconds that one sentence adds to a step, with its share
 * of the encoder's time. */
static bool run_trial(Capacity *capacity, Translator *translator, double *best, Error *err)
{
    AUTO(scheduler_free) Scheduler scheduler = {translator};
    const SchedulerStats *stats = &scheduler.stats;
    SegmentSource source = {&(SourceCallbacks){read_trial_text}, NULL, TRIAL_SENTENCES};
    scheduler_add(&scheduler, &source);
    scheduler_step(&scheduler, err);
    source.count = source.submitted;
    capacity->slots = MAX(stats->batch_sentences, 1);
    const double first_step = stats->seconds / capacity->slots;
    *best = MIN(*best, first_step);
    for (int step = 0; step < TRIAL_STEPS && stats->running > 0 && scheduler_step(&scheduler, err); step++)
        *best = MIN(*best, stats->seconds / stats->batch_sentences + first_step / TRIAL_WORDS);
    const bool ok = !source.failed;
    if (!ok)
        *err = source.error;
    scheduler_fail_all(&scheduler, &(Error){0});
    return ok;
}

bool capacity_measure(Capacity *capacity, Translator *translator, Error *err)
{
    double best = INFINITY;
    bool ok = true;
    for (int round = 0; ok && round < TRIAL_ROUNDS; round++)
        ok = run_trial(capacity, translator, &best, err);
    /* The first estimates weigh as much as one second and one short word of real traffic. */
    if (ok && capacity->seconds_per_step.denominator == 0) {
        capacity->seconds_per_step = (MovingRatio){1, 1 / MAX(best, 1e-9)};
        capacity->steps_per_byte = (MovingRatio){1, ASSUMED_BYTES_PER_STEP};
    }
    return ok;
}

static void ratio_add(MovingRatio *rate, double kept, double numerator, double denominator)
{
    *rate = (MovingRatio){rate->numerator * kept + numerator, rate->denominator * kept + denominator};
}

void capacity_record_item(Capacity *capacity, int64_t bytes, int64_t steps)
{
    if (bytes > 0)
        ratio_add(&capacity->steps_per_byte, 1 - 1.0 / REMEMBERED_SENTENCES, (double)steps, (double)bytes);
}

void capacity_record_full_step(Capacity *capacity, int running, double seconds)
{
    ratio_add(&capacity->seconds_per_step, exp(-seconds / REMEMBERED_SECONDS), seconds, running);
}

double capacity_seconds_per_byte(const Capacity *capacity)
{
    const MovingRatio steps = capacity->steps_per_byte, seconds = capacity->seconds_per_step;
    return seconds.denominator > 0 ? steps.numerator / steps.denominator * seconds.numerator / seconds.denominator : 0;
}
