/* Plans the end of a run that has a final decay. The rate does not depend on the run's length until that decay, so a
 * plan for -time_budget is made as late as that: by then the speed is well known. From there on it is fixed, in steps.
 */
#pragma once

#include "models/train/config.h"

/* What this process has measured, in seconds. */
typedef struct Timing {
    double measured;   /* the time that `step` is the mean over */
    double step;       /* with its share of validating and saving */
    double decay_step; /* likewise, an estimate for a step of the final decay that is made before it begins */
    double ending;     /* the validating and saving that would follow if this step were the last */
} Timing;

/* The -warmup_cut that fits a default warm-up into a fifth of `steps`, or 0. OpenNMT-py's own schedules get none. */
int64_t plan_warmup_cut(const TrainConfig *config, const OptimizerConfig *optimizer, int64_t steps);

/* For a run that starts or resumes after `step`. Another budget, step limit or decay fraction discards the decay, but
 * not what has been measured. So does another patience, if early stopping began it. */
void plan_open(RunPlan *plan, const TrainConfig *config, int64_t step);
/* With a budget, after a step, with `seconds_used` up to date. It may cut a warm-up of `warmup_steps` short, begin the
 * final decay or end the run. */
void plan_update(RunPlan *plan, int64_t warmup_steps, int64_t step, Timing timing);
/* For early stopping: begins the decay after `step`, with its usual share of the shorter run. False if it has begun. */
bool plan_decay_now(RunPlan *plan, int64_t step, int patience);

/* Whether the step after `step` is part of the decay. */
bool plan_is_decaying(const RunPlan *plan, int64_t step);
bool plan_is_finished(const RunPlan *plan, int64_t step);
