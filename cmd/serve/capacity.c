#include "cmd/serve/capacity.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

#include <math.h>

#define TRIAL_TEXT "a b c d e f g h i j k l m n o p"

enum { TRIAL_WORDS = 16, TRIAL_SENTENCES = 512, TRIAL_STEPS = 3, TRIAL_ROUNDS = 2 };
enum { ASSUMED_BYTES_PER_STEP = 5, REMEMBERED_SENTENCES = 256, REMEMBERED_SECONDS = 10 };

typedef struct Trial {
    Translator *translator;
    PendingSegment *pendings[TRIAL_SENTENCES];
    int count;
    int started, finished; /* sentences: a model that was trained on short ones splits TRIAL_TEXT */
    double seconds;        /* of the last step */
} Trial;

static bool trial_step(Trial *trial, Error *err)
{
    const double began = clock_seconds();
    if (!translator_step(trial->translator, err))
        return false;
    trial->seconds = clock_seconds() - began;
    trial->started = trial->finished = 0;
    for (int i = 0; i < trial->count; i++) {
        const SegmentProgress progress = translator_progress(trial->pendings[i]);
        trial->started += progress.started;
        trial->finished += progress.finished;
    }
    return true;
}

/* Lowers `best` to the seconds that one sentence adds to a step, with its share of the encoder's time. */
static bool trial_run(Trial *trial, double *best, Error *err)
{
    while (trial->count < TRIAL_SENTENCES && translator_has_room(trial->translator)) {
        trial->pendings[trial->count] = translator_submit(trial->translator, &(Segment){span_of(TRIAL_TEXT)}, err);
        if (!trial->pendings[trial->count])
            return false;
        trial->count++;
    }
    if (!trial_step(trial, err))
        return false;
    const double joining = trial->seconds / MAX(trial->started, 1);
    *best = MIN(*best, joining);
    for (int step = 0; step < TRIAL_STEPS && trial->finished < trial->started; step++) {
        const int running = trial->started - trial->finished;
        if (!trial_step(trial, err))
            return false;
        *best = MIN(*best, trial->seconds / running + joining / TRIAL_WORDS);
    }
    return true;
}

bool capacity_measure(Capacity *capacity, Translator *translator, Error *err)
{
    double best = INFINITY;
    bool ok = true;
    for (int round = 0; ok && round < TRIAL_ROUNDS; round++) {
        Trial trial = {translator};
        ok = trial_run(&trial, &best, err);
        capacity->slots = MAX(trial.started, 1);
        for (int i = 0; i < trial.count; i++)
            translator_cancel(translator, trial.pendings[i]);
    }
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
