/* Fits a run into -time_budget. The rate does not depend on the run's length until the final decay, so the plan is made
 * as late as that: by then the speed is well known. From there on it is fixed, in steps. */
#pragma once

#include "models/train/config.h"

/* What this process has measured, in seconds. */
typedef struct Timing {
    double measured; /* the time that `step` is the mean over */
    double step;     /* with its share of validating and saving */
    double ending;   /* the validating and saving that would follow if this step were the last */
} Timing;

/* For a run that starts or resumes after `step`. Another budget or step limit discards the plan, but not the time
 * used. */
void plan_open(RunPlan *plan, const TrainConfig *config, int64_t step);
/* After a step, with `seconds_used` up to date. It may begin the final decay, or end the run, and logs either. */
void plan_update(RunPlan *plan, double decay_fraction, int64_t step, Timing timing);
bool plan_is_finished(const RunPlan *plan, int64_t step);

/* The final decay that takes this share of a run. */
FinalDecay plan_decay(int64_t last_step, double fraction);
