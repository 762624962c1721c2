#include "models/train/trainer.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/progress.h"
#include "core/random.h"
#include "data/file.h"
#include "models/train/report.h"
#include "models/train/state.h"
#include "models/train/stopping.h"
#include "models/train/store.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_BAD_STEPS = 10 };

typedef struct Trainer {
    const TrainConfig *config;
    const Dataset *dataset;
    const char *start_path; /* of the -train_from file, or NULL */
    TrainState state;
    Stopping stopping;
    Batcher *batches;
    Pass pass;
    Totals *totals; /* on the device */

    int64_t saved_step;
    int bad_steps; /* in a row */
    Statistics unreported;
    double started, reported;
} Trainer;

/* The one moment of an update, or of a validation, that waits for the device. Zeroes the totals there. */
static bool collect_totals(Trainer *t, Statistics *statistics, bool *finite, Error *err)
{
    Totals totals = {0};
    LAUNCH(&t->pass, download, &totals, t->totals, sizeof totals);
    LAUNCH(&t->pass, zero, t->totals, sizeof totals);
    bool ok = pass_finish(&t->pass, err);
    statistics->loss = totals.loss;
    statistics->correct = totals.correct;
    *finite = isfinite(totals.gradient_squares);
    return ok;
}

static bool skip_bad_step(Trainer *t, Error *err)
{
    Optimizer *optimizer = &t->state.optimizer;
    optimizer->moment_steps--;
    log_warning("Step %" PRId64 " is skipped: its gradient is not finite.", optimizer->step);
    return ++t->bad_steps < MOST_BAD_STEPS || fail(err,
                                                   "training has diverged: %d steps in a row had no finite gradient; "
                                                   "lower -learning_rate, or set -max_grad_norm",
                                                   t->bad_steps);
}

/* One update, over as many batches as it accumulates. BATCH_END means that there was none left to make it from. */
static BatchStatus take_step(Trainer *t, Error *err)
{
    const TrainConfig *config = t->config;
    Model *model = t->state.model;
    const int64_t step = t->state.optimizer.step + 1;
    const uint64_t dropout_key = random_derive(random_derive(t->state.run.seed, STREAM_DROPOUT), step);
    model->dropout = (float)stages_value(&model->config.dropout, step);
    model->attention_dropout = (float)stages_value(&model->config.attention_dropout, step);

    Statistics update = {0};
    BatchStatus status = BATCH_READ;
    for (int left = (int)stages_value(&config->accum_count, step); left > 0; left--) {
        Batch batch;
        status = batcher_next(t->batches, &batch, err);
        if (status != BATCH_READ)
            break;
        pass_begin(&t->pass, true, dropout_key);
        model_loss(&t->pass, model, &batch, (int)update.sentences, (float)config->label_smoothing, t->totals);
        statistics_count(&update, &batch);
    }
    if (status == BATCH_FAILED || update.sentences == 0)
        return status;

    int64_t normalizer = config->normalization == UNIT_TOKENS ? update.target_tokens : update.sentences;
    optimizer_update(&t->state.optimizer, (double)normalizer, t->totals);
    bool finite;
    if (!collect_totals(t, &update, &finite, err))
        return BATCH_FAILED;
    if (!finite)
        return skip_bad_step(t, err) ? BATCH_READ : BATCH_FAILED;
    t->bad_steps = 0;
    statistics_add(&t->unreported, &update);
    return BATCH_READ;
}

static void report(Trainer *t)
{
    const Optimizer *optimizer = &t->state.optimizer;
    double now = clock_seconds(),
           next_rate = scheduled_rate(&optimizer->config, t->state.model->config.hidden_size, optimizer->step + 1);
    if (t->unreported.sentences)
        report_step(&t->unreported,
                    &(Report){optimizer->step, t->config->train_steps, next_rate, now - t->reported, now - t->started});
    t->unreported = (Statistics){0};
    t->reported = now;
}

static bool measure_validation_set(Trainer *t, Statistics *statistics, Error *err)
{
    Batcher *batches = batcher_open_validation(t->dataset, t->config->codec, &t->config->valid_batches, err);
    if (!batches)
        return false;
    Batch batch;
    BatchStatus status;
    while ((status = batcher_next(batches, &batch, err)) == BATCH_READ) {
        pass_begin(&t->pass, false, 0);
        model_loss(&t->pass, t->state.model, &batch, 0, 0, t->totals);
        statistics_count(statistics, &batch);
    }
    batcher_close(batches);
    bool finite;
    return status == BATCH_END && collect_totals(t, statistics, &finite, err);
}

static bool validate(Trainer *t, Error *err)
{
    Parameters *set = &t->state.model->parameters;
    Statistics statistics = {0};
    parameters_use(set, optimizer_block(&t->state.optimizer, PART_WEIGHTS));
    bool ok = measure_validation_set(t, &statistics, err);
    parameters_use(set, set->values);
    if (!ok || statistics.sentences == 0)
        return ok;
    Validation validation = {t->state.optimizer.step, statistics_perplexity(&statistics),
                             statistics_accuracy(&statistics)};
    log_info("Validation perplexity: %g", validation.perplexity);
    log_info("Validation accuracy: %g", validation.accuracy);
    state_add_validation(&t->state, validation);
    stopping_observe(&t->stopping, validation, true);
    return true;
}

static bool save(Trainer *t, Error *err)
{
    const TrainConfig *config = t->config;
    if (config->keep_checkpoint == 0 || t->saved_step == t->state.optimizer.step)
        return true;
    t->saved_step = t->state.optimizer.step;
    buffer_truncate(&t->state.data_position, 0);
    batcher_position(t->batches, &t->state.data_position);
    char *path = store_path(config->save_model, t->saved_step);
    log_info("Saving checkpoint %s", path);
    bool ok = state_save(&t->state, config->codec, path, err);
    free(path);
    if (ok && config->keep_checkpoint > 0)
        store_prune(config->save_model, t->state.run.id, config->keep_checkpoint, t->start_path);
    return ok;
}

static bool is_due(int64_t step, int64_t every)
{
    return every > 0 && step % every == 0;
}

static bool after_step(Trainer *t, Error *err)
{
    const TrainConfig *config = t->config;
    const int64_t step = t->state.optimizer.step;
    if (config->average_decay > 0 && is_due(step - 1, config->average_every) &&
        !optimizer_average(&t->state.optimizer, config->average_decay, err))
        return false;
    if (is_due(step, config->report_every))
        report(t);
    if (is_due(step, config->valid_steps) && dataset_has_validation(t->dataset) && !validate(t, err)) {
        Error second; /* the steps so far are sound, whatever is wrong with the validation */
        if (!save(t, &second))
            log_warning("%s", second.message);
        return false;
    }
    return !is_due(step, config->save_checkpoint_steps) || save(t, err);
}

static bool is_finished(const Trainer *t)
{
    return (t->config->train_steps > 0 && t->state.optimizer.step >= t->config->train_steps) ||
           stopping_reached(&t->stopping);
}

static bool run_steps(Trainer *t, Error *err)
{
    const Device *device = t->pass.device;
    log_info("Starting training on CPU (%s), multiplying in %s", device->name,
             t->pass.precision == TYPE_F32 ? "fp32" : "bf16");
    if (dataset_has_validation(t->dataset))
        log_info("Start training loop and validate every %" PRId64 " steps...", t->config->valid_steps);
    else
        log_info("Start training loop without validation...");
    t->started = t->reported = clock_seconds();
    Progress progress = progress_start("Training", (double)t->state.optimizer.step, (double)t->config->train_steps);
    BatchStatus status = BATCH_READ;
    while (status == BATCH_READ && !is_finished(t)) {
        status = take_step(t, err);
        if (status == BATCH_READ && !after_step(t, err))
            status = BATCH_FAILED;
        progress_update(&progress, (double)t->state.optimizer.step);
    }
    progress_finish(&progress);
    return status != BATCH_FAILED && save(t, err);
}

static bool check_destination(const TrainConfig *config, Error *err)
{
    if (config->keep_checkpoint == 0)
        return true;
    char *path = store_path(config->save_model, config->train_steps);
    bool ok = path_make_folders(path, err) && path_check_writable(path, err);
    free(path);
    return ok;
}

static bool prepare(Trainer *t, Checkpoint *start, Error *err)
{
    const TrainConfig *config = t->config;
    Device *device = t->pass.device;
    Origin origin;
    if (start && config->reset_optim != RESET_ALL && !checkpoint_check_resumable(start, err))
        return false;
    if (!check_destination(config, err) || !origin_find(&origin, config, dataset_hash(t->dataset), start, err))
        return false;
    log_info(" * src vocab size = %d", vocab_size(codec_vocab(config->codec, SOURCE)));
    log_info(" * tgt vocab size = %d", vocab_size(codec_vocab(config->codec, TARGET)));
    log_info("Building model...");
    bool ok = state_create(&t->state, config, &origin, device, err);
    if (origin.owned)
        checkpoint_close(origin.checkpoint);
    if (!ok)
        return false;
    report_model(t->state.model);
    t->saved_step = t->state.optimizer.step;
    t->stopping = stopping_start(config->early_stopping, config->stop_on_perplexity, config->stop_on_accuracy);
    for (int i = 0; i < t->state.run.validation_count; i++)
        stopping_observe(&t->stopping, t->state.validations[i], false);

    t->totals = device->kernels->allocate(device, sizeof *t->totals);
    if (!t->totals)
        return fail(err, "out of memory");
    device->kernels->zero(device, t->totals, sizeof *t->totals);
    t->batches = batcher_open_training(t->dataset, config->codec, &config->batches,
                                       random_derive(t->state.run.seed, STREAM_BATCHES),
                                       buffer_span(&t->state.data_position), err);
    return t->batches != NULL;
}

bool train(const TrainConfig *config, const Dataset *dataset, Checkpoint *start, Device *device, Error *err)
{
    Trainer t = {config, dataset, start ? checkpoint_path(start) : NULL,
                 .pass = pass_create(device, config->precision)};
    bool ok = prepare(&t, start, err);
    if (ok && is_finished(&t))
        log_info("Nothing is left to do: the run finished at step %" PRId64 ". To go on, raise %s.",
                 t.state.optimizer.step, stopping_reached(&t.stopping) ? "-early_stopping" : "-train_steps");
    else if (ok)
        ok = run_steps(&t, err);
    batcher_close(t.batches);
    device->kernels->release(device, t.totals);
    pass_free(&t.pass);
    state_free(&t.state);
    return ok;
}
