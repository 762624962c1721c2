#include "models/train/plan.h"

#include "core/base/log.h"

#include <inttypes.h>
#include <math.h>

#define PLANNED_SHARE 0.97 /* of the time left; the rest allows for a machine that slows down */
#define MIN_MEASURED 0.1   /* of the time left, before the speed is trusted */
#define MAX_STEPS 1e15

FinalDecay plan_decay(int64_t last_step, double fraction)
{
    return (FinalDecay){last_step - llround(fraction * fmin((double)last_step, MAX_STEPS)), last_step};
}

void plan_open(RunPlan *plan, const TrainConfig *config, int64_t step)
{
    if (config->time_budget <= 0)
        *plan = (RunPlan){0};
    else if (plan->budget != config->time_budget || plan->step_limit != config->train_steps)
        *plan = (RunPlan){config->time_budget, plan->seconds_used, config->train_steps,
                          .out_of_time = step > 0 && plan->seconds_used >= config->time_budget};
}

static void consider_decay(RunPlan *plan, double fraction, int64_t step, Timing timing, double seconds_left)
{
    const int64_t affordable = step + (int64_t)fmin(fmax(PLANNED_SHARE * seconds_left / timing.step, 0), MAX_STEPS);
    const bool limited = plan->step_limit > 0 && plan->step_limit <= affordable;
    const int64_t last = limited ? plan->step_limit : affordable;
    if (step < plan_decay(last, fraction).after_step || (!limited && timing.measured < MIN_MEASURED * seconds_left))
        return;
    plan->decay = (FinalDecay){step, last};
    log_info("The plan for -time_budget is that of -train_steps %" PRId64 " -decay_fraction %.9g.", last,
             (double)(last - step) / (double)last);
}

void plan_update(RunPlan *plan, double decay_fraction, int64_t step, Timing timing)
{
    const double seconds_left = plan->budget - plan->seconds_used - timing.ending;
    if (!plan->decay.last_step)
        consider_decay(plan, decay_fraction, step, timing, seconds_left);
    if (plan_is_finished(plan, step) || seconds_left >= timing.step)
        return;
    plan->out_of_time = true;
    log_warning("Training has slowed down, so -time_budget ends it at step %" PRId64 " rather than %" PRId64 ".", step,
                plan->decay.last_step);
}

bool plan_is_finished(const RunPlan *plan, int64_t step)
{
    return plan->out_of_time || (plan->decay.last_step && step >= plan->decay.last_step);
}
