#include "models/train/plan.h"

#include "core/base/log.h"
#include "models/train/optimizer.h"

#include <inttypes.h>
#include <math.h>

#define PLANNED_SHARE 0.97  /* of the time left; the rest allows for a machine that slows down */
#define MIN_MEASURED 0.1    /* of the time left, before the speed is trusted */
#define ENOUGH_MEASURED 300 /* seconds that are enough, however much is left */
#define MAX_STEPS 1e15

enum { MIN_WARMUP_CUT = 10 };

static FinalDecay decay_up_to(const RunPlan *plan, int64_t last_step)
{
    return (FinalDecay){last_step - llround(plan->decay_fraction * fmin((double)last_step, MAX_STEPS)), last_step};
}

/* A warm-up that is cut here ends at a fifth of the steps. */
static int64_t cut_for(int64_t steps)
{
    return MAX(steps / 10, MIN_WARMUP_CUT);
}

int64_t plan_warmup_cut(const TrainConfig *config, const OptimizerConfig *optimizer, int64_t steps)
{
    if (!config->may_cut_warmup || !rate_warms_up(optimizer) ||
        !(config->has_preset || has_final_decay(config, optimizer)))
        return 0;
    const int64_t cut = cut_for(steps);
    return 2 * cut < MIN(steps, optimizer->warmup_steps) ? cut : 0;
}

void plan_open(RunPlan *plan, const TrainConfig *config, int64_t step)
{
    if (plan->budget == config->time_budget && plan->step_limit == config->train_steps &&
        plan->decay_fraction == config->decay_fraction && (!plan->patience || plan->patience == config->early_stopping))
        return;
    /* The rate rises again, so the model will be worse than its best for a while. */
    if (plan_is_decaying(plan, step - 1))
        plan->patience_from = step + 1;
    plan->budget = config->time_budget;
    plan->step_limit = config->train_steps;
    plan->decay_fraction = config->decay_fraction;
    plan->patience = 0;
    plan->decay = plan->budget > 0 ? (FinalDecay){0} : decay_up_to(plan, plan->step_limit);
    plan->out_of_time = plan->budget > 0 && step > 0 && plan->seconds_used >= plan->budget;
}

/* The last step of the longest run that `seconds` pay for, with its share of steps in the decay. If that decay is
 * overdue, all the steps that are left belong to it. */
static int64_t last_affordable_step(const RunPlan *plan, int64_t step, Timing timing, double seconds)
{
    const double mean_step = timing.step + plan->decay_fraction * (timing.decay_step - timing.step);
    const double with_decay_on_time = ((double)step * timing.step + seconds) / mean_step - (double)step;
    return step + (int64_t)fmin(fmax(fmax(with_decay_on_time, seconds / timing.decay_step), 0), MAX_STEPS);
}

static void consider_decay(RunPlan *plan, int64_t warmup_steps, int64_t step, Timing timing, double seconds_left)
{
    const int64_t affordable = last_affordable_step(plan, step, timing, PLANNED_SHARE * seconds_left);
    const bool limited = plan->step_limit > 0 && plan->step_limit <= affordable;
    if (!limited && timing.measured < fmin(MIN_MEASURED * seconds_left, ENOUGH_MEASURED))
        return;
    const bool is_cut = plan->warmup_cut && plan->warmup_cut <= step;
    if (!limited && !is_cut && step >= cut_for(affordable) && 2 * step < warmup_steps) {
        plan->warmup_cut = step;
        log_info("The warm-up is too long for -time_budget, and will end at step %" PRId64 ".", 2 * step);
    }
    const int64_t last = limited ? plan->step_limit : affordable;
    if (step >= decay_up_to(plan, last).after_step)
        plan->decay = (FinalDecay){step, last};
}

void plan_update(RunPlan *plan, int64_t warmup_steps, int64_t step, Timing timing)
{
    const double seconds_left = plan->budget - plan->seconds_used - timing.ending;
    if (!plan->decay.last_step)
        consider_decay(plan, warmup_steps, step, timing, seconds_left);
    if (plan_is_finished(plan, step) || seconds_left >= timing.step)
        return;
    plan->out_of_time = true;
    log_warning("Training has slowed down, so -time_budget ends it at step %" PRId64 " rather than %" PRId64 ".", step,
                plan->decay.last_step);
}

bool plan_decay_now(RunPlan *plan, int64_t step, int patience)
{
    if (plan_is_decaying(plan, step) || plan->decay_fraction >= 1)
        return false;
    const int64_t last = llround(fmin((double)step / (1 - plan->decay_fraction), MAX_STEPS));
    plan->decay = (FinalDecay){step, plan->step_limit ? MIN(last, plan->step_limit) : last};
    plan->patience = patience;
    return true;
}

bool plan_is_decaying(const RunPlan *plan, int64_t step)
{
    return plan->decay.last_step && step >= plan->decay.after_step;
}

bool plan_is_finished(const RunPlan *plan, int64_t step)
{
    return plan->out_of_time || (plan->decay.last_step && step >= plan->decay.last_step);
}
