#include "models/train/schedule.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "models/train/defaults.h"
#include "models/train/plan.h"

#include <inttypes.h>
#include <math.h>

#define TIMED_VALIDATION_SHARE 0.05 /* of the budget */

int64_t schedule_last_step(const Schedule *s)
{
    return s->state->run.plan.decay.last_step ? s->state->run.plan.decay.last_step : s->config->train_steps;
}

bool schedule_reached_train_steps(const Schedule *s)
{
    return s->config->train_steps > 0 && s->state->optimizer.step >= s->config->train_steps;
}

bool schedule_is_finished(const Schedule *s)
{
    return schedule_reached_train_steps(s) || plan_is_finished(&s->state->run.plan, s->state->optimizer.step);
}

bool schedule_decays(const Schedule *s)
{
    return has_final_decay(s->config, &s->state->optimizer.config);
}

/* How many steps of a run of this length train on both directions. */
static double swapped_steps(const Schedule *s, int64_t steps)
{
    return round(s->config->both_directions * (double)steps);
}

bool schedule_swaps_next_step(const Schedule *s)
{
    return s->config->both_directions > 0 &&
           (!schedule_last_step(s) || (double)s->state->optimizer.step < swapped_steps(s, schedule_last_step(s)));
}

/* Whether the steps before the final decay do without the consistency loss, and so cost half as much as those in it. */
static bool delays_consistency(const Schedule *s)
{
    return s->config->consistency_weight > 0 && s->config->consistency_in_decay && schedule_decays(s);
}

float schedule_consistency_weight(const Schedule *s)
{
    const bool waits = delays_consistency(s) && !plan_is_decaying(&s->state->run.plan, s->state->optimizer.step);
    return waits ? 0 : (float)s->config->consistency_weight;
}

double schedule_work_up_to(const Schedule *s, int64_t steps)
{
    const FinalDecay decay = s->state->run.plan.decay;
    return (double)(steps + (delays_consistency(s) && decay.last_step ? MAX(steps - decay.after_step, 0) : 0));
}

static void apply_plan(Schedule *s)
{
    const RunPlan *plan = &s->state->run.plan;
    s->state->optimizer.final_decay = plan->decay;
    s->state->optimizer.warmup_cut = s->config->warmup_cut ? s->config->warmup_cut : plan->warmup_cut;
}

/* When `cause` has just begun the final decay: logs the flags that give the same weights without it. No flags do for a
 * run that was extended, since it has had another decay. */
static void log_plan(const Schedule *s, const char *cause)
{
    const Optimizer *optimizer = &s->state->optimizer;
    const int64_t step = optimizer->step, last = schedule_last_step(s);
    if (s->state->run.plan.patience_from) {
        log_info("The plan for %s ends at step %" PRId64 ".", cause, last);
        return;
    }
    AUTO(buffer_free) Buffer flags = {0};
    buffer_printf(&flags, "-train_steps %" PRId64 " -decay_fraction %.9g", last, (double)(last - step) / (double)last);
    if (optimizer->warmup_cut || plan_warmup_cut(s->config, &optimizer->config, last))
        buffer_printf(&flags, " -warmup_cut %" PRId64, optimizer->warmup_cut);
    const double swapped =
        s->swapping ? fmax((double)step, swapped_steps(s, last)) : swapped_steps(s, s->config->train_steps);
    if (swapped != swapped_steps(s, last))
        buffer_printf(&flags, " -both_directions %.9g", swapped / (double)last);
    log_info("The plan for %s is that of %s.", cause, flags.data);
}

void schedule_decay_early(Schedule *s)
{
    if (!plan_decay_now(&s->state->run.plan, s->state->optimizer.step, s->config->early_stopping))
        return;
    apply_plan(s);
    log_plan(s, "-early_stopping");
}

bool schedule_open(Schedule *s, Error *err)
{
    RunPlan *plan = &s->state->run.plan;
    if (schedule_decays(s))
        plan_open(plan, s->config, s->state->optimizer.step);
    else
        *plan = (RunPlan){.warmup_cut = plan->warmup_cut};
    if (s->state->optimizer.step == 0 && s->config->has_own_steps) {
        plan->warmup_cut = plan_warmup_cut(s->config, &s->state->optimizer.config, s->config->train_steps);
        if (plan->warmup_cut && distributed_is_root(s->context->world))
            log_info("The warm-up is too long for -train_steps, and will end at step %" PRId64 ".",
                     2 * plan->warmup_cut);
    }
    s->run_began = s->context->started - plan->seconds_used;
    apply_plan(s);
    return !schedule_decays(s) || has_last_step(s->config) ||
           fail_usage(err, "a rate that falls to zero needs -train_steps without -single_pass, or -time_budget%s",
                      s->context->start ? "; -reset_optim all drops the -train_from file's schedule" : "");
}

void schedule_start_clock(Schedule *s)
{
    s->steps_began = clock_seconds();
    s->first_step = s->state->optimizer.step;
}

void schedule_record_validation(Schedule *s, double seconds)
{
    s->steps_began += seconds;
    if (s->config->time_budget > 0)
        s->state->run.plan.validation_seconds = seconds;
}

void schedule_prepare_save(Schedule *s)
{
    if (s->config->time_budget > 0)
        s->state->run.plan.seconds_used = clock_seconds() - s->run_began;
    s->plan_unsaved = false;
}

/* Until one has been timed, a validation is taken to cost as much as training on its text. */
static Timing measure_timing(const Schedule *s, double now)
{
    const BatchConfig *batches = &s->config->batches;
    const Dataset *dataset = s->context->dataset;
    const double measured = now - s->steps_began, step = measured / (double)(s->state->optimizer.step - s->first_step);
    const double timed = s->state->run.plan.validation_seconds;
    const double validation =
        timed > 0 ? timed : step * (double)validation_size(dataset, batches->unit) / batches->size;
    const double ending = validation + store_seconds_to_save(s->context->store);
    const double overhead = validation / (double)s->config->valid_steps;
    return (Timing){.measured = measured,
                    .step = step + overhead,
                    .decay_step = (delays_consistency(s) ? 2 * step : step) + overhead,
                    .ending = s->state->run.validation_pending ? 2 * ending : ending};
}

/* Translating may take any multiple of that estimate, so a validation with BLEU is timed before the plan is made. */
static bool needs_timed_validation(const Schedule *s)
{
    const RunPlan *plan = &s->state->run.plan;
    return s->config->valid_bleu && dataset_has_validation(s->context->dataset) && plan->validation_seconds <= 0 &&
           plan->seconds_used >= TIMED_VALIDATION_SHARE * plan->budget;
}

bool schedule_follow_budget(Schedule *s, Error *err)
{
    RunPlan *plan = &s->state->run.plan;
    Optimizer *optimizer = &s->state->optimizer;
    if (s->config->time_budget <= 0)
        return true;
    if (distributed_is_root(s->context->world)) {
        const double now = clock_seconds();
        plan->seconds_used = now - s->run_began;
        const bool may_cut = s->config->may_cut_warmup && rate_warms_up(&optimizer->config);
        plan_update(plan, may_cut ? optimizer->config.warmup_steps : 0, optimizer->step, measure_timing(s, now));
    }
    if (!distributed_broadcast(s->context->world, plan, sizeof *plan, err))
        return false;
    const bool is_new = plan->decay.last_step != optimizer->final_decay.last_step;
    s->plan_unsaved |= is_new && !schedule_is_finished(s);
    s->state->run.validation_pending |= needs_timed_validation(s);
    apply_plan(s);
    if (is_new && distributed_is_root(s->context->world))
        log_plan(s, "-time_budget");
    return true;
}
