/* The course of a run: where it ends, when its final decay begins, and which steps train on both directions or with the
 * consistency loss. It times the run for -time_budget, and applies plan.h's decisions to the state. */
#pragma once

#include "models/train/state.h"

/* Set the first three fields, and zero the rest. */
typedef struct Schedule {
    const TrainConfig *config;
    const TrainContext *context;
    TrainState *state;
    bool swapping;     /* the open batches go in both directions; whoever opens them sets this */
    bool plan_unsaved; /* the clock has fixed the last step, which a resumed run must find in a checkpoint */

    double run_began;   /* by the clock, as if the earlier commands had run right before this one */
    double steps_began; /* likewise, as if validations took no time */
    int64_t first_step; /* of those timed since then */
} Schedule;

/* Once the state is loaded. Fails if the rate is to fall to zero and nothing says when. */
bool schedule_open(Schedule *s, Error *err);

/* 0 if it is not known. */
int64_t schedule_last_step(const Schedule *s);
bool schedule_reached_train_steps(const Schedule *s);
/* By -train_steps or by the plan. */
bool schedule_is_finished(const Schedule *s);
/* Whether the run ends with a final decay. */
bool schedule_decays(const Schedule *s);
/* With -both_directions. While the last step is not known, every step does. */
bool schedule_swaps_next_step(const Schedule *s);
/* For the next step. */
float schedule_consistency_weight(const Schedule *s);
/* The cost of the first `steps` steps, in steps without the consistency loss if that is delayed. */
double schedule_work_up_to(const Schedule *s, int64_t steps);

/* For early stopping: begins the final decay now, unless it has begun. */
void schedule_decay_early(Schedule *s);

/* Before this command's first step. */
void schedule_start_clock(Schedule *s);
void schedule_record_validation(Schedule *s, double seconds);
/* Brings the state's record of the time used up to date. */
void schedule_prepare_save(Schedule *s);
/* After each step, on every rank. Rank 0's clock decides for all. */
bool schedule_follow_budget(Schedule *s, Error *err);
