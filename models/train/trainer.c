#include "models/train/trainer.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/base/stop.h"
#include "models/train/broadcast_state.h"
#include "models/train/defaults.h"
#include "models/train/early_stopping.h"
#include "models/train/loss_scaling.h"
#include "models/train/memory_budget.h"
#include "models/train/metrics/formats.h"
#include "models/train/plan.h"
#include "models/train/report.h"
#include "models/train/schedule.h"
#include "models/train/state.h"
#include "models/train/validate.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_BAD_STEPS = 10 };

typedef struct Trainer {
    const TrainConfig *config;
    const TrainContext *context;
    TrainState state;
    Schedule schedule;
    EarlyStopping stopping;
    Batcher *batches;
    Worker worker;
    AllReduce all_reduce;

    bool unsaved;         /* the state has changed since it was loaded or saved */
    bool weights_corrupt; /* the device failed during an update, so nothing can be saved */

    int bad_steps; /* in a row, whose gradient was not finite */
    int64_t skipped_steps;
    Statistics unreported;
    double started, reported, saved; /* by the clock */
} Trainer;

static bool is_due(int64_t step, int64_t every)
{
    return every > 0 && step % every == 0;
}

/* A run with a final decay goes through that instead. */
static bool stopped_early(const Trainer *t)
{
    return !schedule_decays(&t->schedule) && early_stopping_reached(&t->stopping);
}

static bool is_finished(const Trainer *t)
{
    return schedule_is_finished(&t->schedule) || stopped_early(t);
}

static const char *option_that_finished(const Trainer *t)
{
    if (stopped_early(t) || t->state.run.plan.patience)
        return "-early_stopping";
    return schedule_reached_train_steps(&t->schedule) || t->config->time_budget <= 0 ? "-train_steps" : "-time_budget";
}

static bool fine_tunes(const Trainer *t)
{
    return t->state.pretrained || t->config->recipe.kind == RECIPE_FINE_TUNING;
}

/* The last step is validated too, and the log ends with the checkpoint to use. */
static bool recommends_checkpoint(const Trainer *t)
{
    return !fine_tunes(t) && (t->config->has_preset || schedule_decays(&t->schedule));
}

static bool fail_diverged(const Trainer *t, Error *err)
{
    return fail(err,
                "training has diverged: %d steps in a row had no finite gradient; lower -learning_rate, or set "
                "-max_grad_norm%s",
                t->bad_steps, t->config->precision == TYPE_F16 ? " or -model_dtype fp32" : "");
}

static bool skip_bad_step(Trainer *t, Error *err)
{
    Optimizer *optimizer = &t->state.optimizer;
    optimizer->moment_steps--;
    if (distributed_is_root(t->context->world))
        log_warning("Step %" PRId64 " is skipped: its gradient is not finite (%" PRId64 " skipped so far).",
                    optimizer->step, ++t->skipped_steps);
    return ++t->bad_steps < MAX_BAD_STEPS || fail_diverged(t, err);
}

/* One bad step may be bad luck. After two, the weights must not take the place of a good checkpoint. */
static bool seems_diverged(const Trainer *t)
{
    return t->bad_steps > 1;
}

/* Opens the batches for the next step, at the state's position. */
static bool open_batches(Trainer *t, Error *err)
{
    AugmentConfig augment = t->config->augment;
    augment.swap_sides = t->schedule.swapping = schedule_swaps_next_step(&t->schedule);
    batcher_close(t->batches);
    t->batches = batcher_open_training(t->context->dataset, t->context->codec, &t->config->batches, &augment,
                                       random_derive(t->state.run.seed, STREAM_BATCHES),
                                       buffer_span(&t->state.data_position), err);
    return t->batches != NULL;
}

/* One update, over as many batches as it accumulates. BATCH_END means that there was none left to make it from. Unless
 * its gradient is finite, it changes no more than the optimiser's counts. */
static BatchStatus update_weights(Trainer *t, const PassOptions *options, Statistics *update, Error *err)
{
    const TrainConfig *config = t->config;
    Optimizer *optimizer = &t->state.optimizer;
    Worker *worker = &t->worker;
    const int64_t batches = (int64_t)stages_value(&config->accum_count, optimizer->step + 1) * worker->rank_info.ranks;
    *update = (Statistics){0};
    const BatchStatus status = worker_run_batches(worker, t->batches, batches, options, update, err);
    if (status == BATCH_END && update->sentences == 0)
        return BATCH_END;
    const bool agreed =
        all_reduce_finish(&t->all_reduce, status != BATCH_FAILED && pass_check(&worker->pass, err), err);
    if (agreed) {
        const int64_t normalizer = config->normalization == UNIT_TOKENS ? update->target_tokens : update->sentences;
        optimizer_update(optimizer, (double)normalizer * options->loss_scale, worker->totals);
    }
    const bool collected = worker_collect(worker, &update->totals, agreed ? err : &(Error){0});
    all_reduce_end(&t->all_reduce);
    t->weights_corrupt = agreed && !collected;
    return agreed && collected ? BATCH_READ : BATCH_FAILED;
}

static void record_loss_scale(Trainer *t, float scale)
{
    RunRecord *run = &t->state.run;
    if (t->config->precision != TYPE_F16)
        return;
    if (scale < loss_scale_for_step(TYPE_F16, run->loss_scale, 1))
        log_info("Step %" PRId64 " overflowed fp16, and was made again with a loss scale of %g.",
                 t->state.optimizer.step, scale);
    run->loss_scale = scale;
}

/* After the weights are updated: the statistics, the data position and the moving average. */
static bool finish_step(Trainer *t, const PassOptions *options, const Statistics *update, Error *err)
{
    const TrainConfig *config = t->config;
    Optimizer *optimizer = &t->state.optimizer;
    if (isfinite(update->totals.gradient_squares)) {
        t->bad_steps = 0;
        statistics_add(&t->unreported, update);
        record_loss_scale(t, options->loss_scale);
    } else if (!skip_bad_step(t, err)) {
        return false;
    }
    t->unsaved = true;
    buffer_truncate(&t->state.data_position, 0);
    batcher_position(t->batches, &t->state.data_position);
    t->state.run.validation_pending =
        is_due(optimizer->step, config->valid_steps) && dataset_has_validation(t->context->dataset);
    return config->average_decay <= 0 || !is_due(optimizer->step - 1, config->average_every) ||
           optimizer_average(optimizer, config->average_decay, err);
}

static BatchStatus train_step(Trainer *t, Error *err)
{
    Model *model = t->state.model;
    Optimizer *optimizer = &t->state.optimizer;
    const int64_t step = optimizer->step + 1;
    PassOptions options = {true,
                           random_derive(random_derive(t->state.run.seed, STREAM_DROPOUT), step),
                           (float)t->config->label_smoothing,
                           loss_scale_for_step(model->precision, t->state.run.loss_scale, step),
                           &t->all_reduce,
                           schedule_consistency_weight(&t->schedule)};
    model->dropout = (float)stages_value(&model->spec.dropout, step);
    model->attention_dropout = (float)stages_value(&model->spec.attention_dropout, step);

    /* The current shuffle window is batched anew, so this once some of its pairs come twice and others not at all. */
    if (t->schedule.swapping && !schedule_swaps_next_step(&t->schedule)) {
        log_info("From step %" PRId64 ", training is from source to target only.", step);
        if (!open_batches(t, err))
            return BATCH_FAILED;
    }

    Statistics update;
    BatchStatus status;
    while ((status = update_weights(t, &options, &update, err)) == BATCH_READ &&
           loss_scale_overflowed(model->precision, options.loss_scale, &update.totals)) {
        optimizer->step--;
        optimizer->moment_steps--;
        options.loss_scale /= 2;
        if (!open_batches(t, err))
            return BATCH_FAILED;
    }
    return status != BATCH_READ || finish_step(t, &options, &update, err) ? status : BATCH_FAILED;
}

static void report_metrics(Trainer *t)
{
    const Optimizer *optimizer = &t->state.optimizer;
    const double now = clock_seconds();
    if (t->unreported.sentences) {
        MetricsRecord record = statistics_record(&t->unreported, optimizer->step, now - t->reported);
        record.values[SCALAR_LEARNING_RATE] = optimizer_rate(optimizer, optimizer->step + 1);
        log_step_line(&record, schedule_last_step(&t->schedule), now - t->started);
        if (t->context->device->is_gpu)
            report_gpu(t->context->device, &record);
        metrics_write(t->context->metrics, record);
    }
    t->unreported = (Statistics){0};
    t->reported = now;
}

static void follow_early_stopping(Trainer *t, Validation validation)
{
    if (plan_is_decaying(&t->state.run.plan, validation.step))
        return;
    early_stopping_update(&t->stopping, validation, true);
    if (stopped_early(t)) {
        early_stopping_log_end(&t->stopping);
        if (t->context->store)
            report_early_stop(t->state.validations, t->state.run.validation_count, store_config(t->context->store));
    } else if (early_stopping_reached(&t->stopping)) {
        schedule_decay_early(&t->schedule);
    }
}

static bool run_validation(Trainer *t, Error *err)
{
    Parameters *set = &t->state.model->parameters;
    Validation validation = {t->state.optimizer.step};
    const double began = clock_seconds();
    parameters_use(set, optimizer_block(&t->state.optimizer, PART_WEIGHTS));
    bool ok = validate(&t->worker, t->state.model, t->config, t->context, &validation, err);
    parameters_use(set, set->values);
    if (!ok)
        return false;
    schedule_record_validation(&t->schedule, clock_seconds() - began);
    log_validation_lines(&validation);
    metrics_write(t->context->metrics, metrics_record_of_validation(&validation));
    state_add_validation(&t->state, validation);
    follow_early_stopping(t, validation);
    t->state.run.validation_pending = false;
    t->unsaved = validation.step > 0; /* before any step, the weights are those of the -train_from file */
    return true;
}

/* A checkpoint that is due by its step is recorded so, whatever else prompted it. Fails only for unusable weights. */
static bool save(Trainer *t, SaveReason reason, Error *err)
{
    if (is_due(t->state.optimizer.step, t->config->save_checkpoint_steps) || is_finished(t))
        reason = SAVED_BY_STEP;
    if (!t->unsaved && (reason != SAVED_BY_STEP || t->state.run.reason == SAVED_BY_STEP))
        return true;
    if (optimizer_has_exploded(&t->state.optimizer, t->worker.totals))
        return fail(err,
                    "training has diverged: the weights of step %" PRId64 " are too large to compute with, and are not "
                    "saved; lower -learning_rate, or set -max_grad_norm",
                    t->state.optimizer.step);
    t->state.run.reason = reason;
    schedule_prepare_save(&t->schedule);
    t->unsaved = false;
    state_save(&t->state, t->context->codec, t->context->store);
    t->saved = clock_seconds();
    return true;
}

static bool validate_and_save(Trainer *t, Error *err)
{
    const TrainState *state = &t->state;
    if (state->run.validation_pending && !run_validation(t, err))
        return false;
    if (!t->context->store)
        return true;
    const CheckpointStoreConfig *store = store_config(t->context->store);
    bool overdue = t->config->save_every > 0 && clock_seconds() - t->saved >= t->config->save_every;
    if (is_due(state->optimizer.step, t->config->save_checkpoint_steps))
        return save(t, SAVED_BY_STEP, err);
    if (validation_is_among_best(state->validations, state->run.validation_count, state->optimizer.step,
                                 store->best_metric, store_best_count(store)))
        return save(t, SAVED_BY_SCORE, err);
    return !(stop_take_save_request() || overdue || t->schedule.plan_unsaved) || save(t, SAVED_BY_CLOCK, err);
}

/* Fine-tuning is judged against the original, so its first and last states are validated too. So is the last of any
 * run that recommends a checkpoint. */
static void request_comparison(Trainer *t)
{
    const bool compares = fine_tunes(t) || (recommends_checkpoint(t) && t->state.optimizer.step > 0);
    RunRecord *run = &t->state.run;
    const bool validated =
        run->validation_count && t->state.validations[run->validation_count - 1].step == t->state.optimizer.step;
    run->validation_pending |= compares && dataset_has_validation(t->context->dataset) && !validated;
}

static bool run_steps(Trainer *t, Error *err)
{
    report_start(t->context->device, distributed_rank(t->context->world), t->config->precision);
    log_start_line(dataset_has_validation(t->context->dataset) ? t->config->valid_steps : 0);
    t->started = t->reported = t->saved = clock_seconds();
    if (t->config->open_ended && isfinite(stop_deadline()))
        log_info("Training goes on until validation stops improving, or -max_time ends it.");
    else if (t->config->open_ended)
        log_info("Training goes on until validation stops improving, so the time left is unknown.");
    Progress progress = progress_start("Training", schedule_work_up_to(&t->schedule, t->state.optimizer.step), 0);
    if (t->state.optimizer.step == 0)
        request_comparison(t);
    BatchStatus status = !t->state.run.validation_pending || validate_and_save(t, err) ? BATCH_READ : BATCH_FAILED;
    schedule_start_clock(&t->schedule);
    while (status == BATCH_READ && !is_finished(t)) {
        if (t->context->store)
            stop_set_margin(store_seconds_to_save(t->context->store));
        status = train_step(t, err);
        if (status == BATCH_READ && !schedule_follow_budget(&t->schedule, err))
            status = BATCH_FAILED;
        if (status == BATCH_READ && is_due(t->state.optimizer.step, t->config->report_every))
            report_metrics(t);
        if (status == BATCH_READ && !t->bad_steps && !validate_and_save(t, err))
            status = BATCH_FAILED;
        progress.total =
            t->config->open_ended ? 0 : schedule_work_up_to(&t->schedule, schedule_last_step(&t->schedule));
        progress_update(&progress, schedule_work_up_to(&t->schedule, t->state.optimizer.step));
    }
    progress_finish(&progress);
    if (status == BATCH_FAILED)
        return false;
    if (seems_diverged(t))
        return fail_diverged(t, err);
    request_comparison(t);
    return !t->state.run.validation_pending || t->bad_steps || run_validation(t, err);
}

/* However the loop ended, the completed steps are saved, unless they diverged. */
static bool run_and_save(Trainer *t, Error *err)
{
    CheckpointStore *store = t->context->store;
    bool ok = run_steps(t, err);
    const bool diverged = seems_diverged(t);
    const bool exploded = !diverged && !t->weights_corrupt && !save(t, ok ? SAVED_BY_STEP : SAVED_BY_SIGNAL, err);
    const bool stopped = stop_cause() != STOP_NONE && !exploded;
    ok = ok && !exploded;
    if (t->weights_corrupt && t->unsaved)
        log_warning("The device failed during an update, so the steps since the last checkpoint are not saved.");
    report_against_original(t->state.validations, t->state.run.validation_count, store_config(store));
    if (ok)
        return store_finish(store, err);
    Error upload_error;
    if (!store_finish(store, &upload_error)) {
        if (stopped)
            *err = upload_error;
        else
            log_warning("%s", upload_error.message);
        return false;
    }
    if (stopped && diverged)
        return fail_diverged(t, err);
    if (!stopped || t->weights_corrupt)
        return false;
    report_best(t->state.validations, t->state.run.validation_count, t->state.optimizer.step, false, store);
    return fail_stopped(err, "after step %" PRId64 "; the same command %s", t->state.optimizer.step,
                        store_config(store)->keep_checkpoint ? "continues from there"
                                                             : "starts again, as nothing is saved");
}

/* How many of the steps left are multiples of `every`, or the last one; -1 if that is not known. */
static int64_t times_due(const Trainer *t, int64_t every)
{
    const int64_t last = t->config->train_steps;
    if (is_finished(t))
        return 0;
    if (every == 0)
        return 1;
    return last > 0 ? 1 + (last - 1) / every - t->state.optimizer.step / every : -1;
}

static void begin_outputs(Trainer *t)
{
    const TrainConfig *config = t->config;
    const TrainContext *context = t->context;
    const StorePlan plan = {
        .start_path = context->start ? context->start->path : NULL,
        .checkpoint_bytes = state_bytes(&t->state, config->average_decay > 0),
        .scheduled_saves = times_due(t, config->save_checkpoint_steps),
        .validations = dataset_has_validation(context->dataset) ? times_due(t, config->valid_steps) : 0,
    };
    store_begin(context->store, &plan);
    metrics_begin(context->metrics, t->state.run.id, t->state.optimizer.step);
}

/* A run on new data that begins at or past its last step would save nothing, and look like a success. */
static bool check_steps_remain(const TrainConfig *config, const StartPoint *start_point, Error *err)
{
    const int64_t step = start_point->run.parent_step;
    return start_point->reset == RESET_ALL || start_point->run.data_position.size || start_point->owned ||
           !config->train_steps || step < config->train_steps ||
           fail_usage(err,
                      "%s is at step %" PRId64 ", so -train_steps %" PRId64 ", the step to stop at, leaves nothing to "
                      "train; raise it, or add -reset_optim all to count from 0",
                      start_point->checkpoint->path, step, config->train_steps);
}

static bool read_state(Trainer *t, size_t *budget, Error *err)
{
    const TrainConfig *config = t->config;
    const TrainContext *context = t->context;
    StartPoint start_point;
    if ((context->start && config->reset_optim != RESET_ALL && !model_file_check_resumable(context->start, err)) ||
        !resume_find(&start_point, config, context, err) || !check_steps_remain(config, &start_point, err))
        return false;
    log_info(" * src vocab size = %d", vocab_size(codec_vocab(context->codec, SOURCE)));
    log_info(" * tgt vocab size = %d", vocab_size(codec_vocab(context->codec, TARGET)));
    log_info("Building model...");
    bool ok = state_declare(&t->state, config, context->codec, &start_point, err) &&
              broadcast_run_state(&t->state, config, context, err) &&
              budget_for_passes(config, &t->state, context->device, budget, err) &&
              state_load(&t->state, config, &start_point, context->device, err);
    if (start_point.owned)
        model_file_close(start_point.checkpoint);
    return ok;
}

static bool prepare(Trainer *t, Error *err)
{
    const TrainConfig *config = t->config;
    const TrainContext *context = t->context;
    size_t budget = 0;
    const bool declared = distributed_is_root(context->world)
                              ? read_state(t, &budget, err)
                              : broadcast_run_state(&t->state, config, context, err) &&
                                    budget_for_passes(config, &t->state, context->device, &budget, err);
    if (!declared || !broadcast_tensors(&t->state, config, context, err) || !schedule_open(&t->schedule, err) ||
        !worker_create(&t->worker, t->state.model, distributed_rank(context->world), budget, err) ||
        !budget_try_worst_batches(&t->worker, config, context, err))
        return false;
    report_model(t->state.model);
    t->stopping = early_stopping_start(config->early_stopping, config->stop_on_perplexity, config->stop_on_accuracy);
    for (int i = 0; i < t->state.run.validation_count; i++)
        if (t->state.validations[i].step >= t->state.run.plan.patience_from)
            early_stopping_update(&t->stopping, t->state.validations[i], false);
    const Parameters *set = &t->state.model->parameters;
    return open_batches(t, err) && all_reduce_open(&t->all_reduce, context->world, context->device, set->gradient,
                                                   set->block_size, t->worker.totals, err);
}

static bool run_rank(Trainer *t, Error *err)
{
    const bool is_root = distributed_is_root(t->context->world);
    if (is_root)
        begin_outputs(t);
    stop_set_polling(true);
    if (!is_root)
        return run_steps(t, err);
    if (!is_finished(t) || t->state.run.validation_pending)
        return run_and_save(t, err);
    log_info("Nothing is left to do: the run finished at step %" PRId64 ". To go on, raise %s.",
             t->state.optimizer.step, option_that_finished(t));
    report_against_original(t->state.validations, t->state.run.validation_count, store_config(t->context->store));
    return store_finish(t->context->store, err);
}

bool train(const TrainConfig *config, const TrainContext *context, Error *err)
{
    Trainer t = {config, context, .schedule = {config, context, &t.state}};
    const bool ok = prepare(&t, err) && run_rank(&t, err);
    if (ok && context->store)
        report_best(t.state.validations, t.state.run.validation_count, t.state.optimizer.step,
                    recommends_checkpoint(&t), context->store);
    if (ok && context->device->is_gpu) /* closing a GPU would abort the last all-reduce on the other ranks */
        distributed_agree(context->world, true, &(Error){0});
    batcher_close(t.batches);
    worker_free(&t.worker);
    state_free(&t.state);
    return ok;
}
