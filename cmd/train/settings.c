#include "cmd/train/settings.h"

#include "cmd/options/value.h"
#include "core/base/log.h"
#include "models/formats/open.h"
#include "models/train/checkpoints/inspect.h"

/* Fills in when each value starts. A single value holds throughout, whatever steps another option needs. */
static bool resolve_stage_steps(Stages *stages, const char *name, int count, const char *steps_name, IntList steps,
                                Error *err)
{
    if (count < 1 || count > MAX_STAGES)
        return fail_usage(err, "-%s takes from 1 to %d values", name, MAX_STAGES);
    if (count > 1 && count != steps.count)
        return fail_usage(err, "-%s has %d values, but -%s has %d; give the step after which each holds", name, count,
                          steps_name, steps.count);
    for (int i = 0; i < steps.count; i++)
        if (i == 0 ? steps.items[i] != 0 : steps.items[i] <= steps.items[i - 1])
            return fail_usage(err, "-%s must start at 0 and rise", steps_name);
    stages->count = count;
    for (int i = 1; i < count; i++)
        stages->after_step[i] = steps.items[i];
    return true;
}

static bool resolve_dropout(Stages *stages, const char *name, FloatList rates, IntList steps, Error *err)
{
    if (!resolve_stage_steps(stages, name, rates.count, "dropout_steps", steps, err))
        return false;
    for (int i = 0; i < rates.count; i++) {
        if (rates.items[i] == 1)
            return fail_usage(err, "-%s 1 would drop everything; it must be below 1", name);
        stages->values[i] = rates.items[i];
    }
    return true;
}

static bool resolve_model(TrainSettings *settings, Error *err)
{
    ModelSpec *model = &settings->config.spec;
    int *width = settings->side_rnn_size;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        if (settings->layers > 0)
            model->layers[side] = settings->layers;
        if (settings->word_vec_size > 0)
            model->embedding_size[side] = settings->word_vec_size;
        if (settings->rnn_size > 0)
            width[side] = settings->rnn_size;
    }
    model->hidden_size = width[SOURCE];

    IntList steps = settings->dropout_steps;
    if (!resolve_dropout(&model->dropout, "dropout", settings->dropout, steps, err) ||
        !resolve_dropout(&model->attention_dropout, "attention_dropout", settings->attention_dropout, steps, err))
        return false;
    /* A preset's model is known only once the data and the run's checkpoints are. */
    if (settings->train_from || (settings->preset != PRESET_NONE && !settings->config.recipe.count))
        return true;
    if (width[SOURCE] != width[TARGET])
        return fail_usage(err, "-enc_rnn_size (%d) must equal -dec_rnn_size (%d); -rnn_size sets both", width[SOURCE],
                          width[TARGET]);
    return model_spec_check(model, err) && optimizer_config_check(&settings->config.optimizer, err);
}

static bool resolve_batches(TrainSettings *settings, const Arguments *arguments, Error *err)
{
    TrainConfig *config = &settings->config;
    IntList counts = settings->accum_count;
    if (!resolve_stage_steps(&config->accum_count, "accum_count", counts.count, "accum_steps", settings->accum_steps,
                             err))
        return false;
    for (int i = 0; i < counts.count; i++)
        config->accum_count.values[i] = counts.items[i];

    /* Files written for 3.x give thousands here, and mean tokens. */
    if (settings->corpora.data->kind == CONFIG_MAPPING && option_given(arguments, "valid_batch_size"))
        config->valid_batches.unit = config->batches.unit;

    if (config->batches.single_pass) {
        if (config->train_steps > 0 && option_given(arguments, "train_steps"))
            log_warning("Option single_pass is enabled, ignoring train_steps.");
        config->train_steps = 0;
    }
    return true;
}

static bool resolve_search(TrainSettings *settings, Error *err)
{
    SearchDefaults *search = &settings->config.search;
    search->has_penalty = settings->length_penalty != PENALTY_UNSET;
    search->length_penalty = search->has_penalty ? settings->length_penalty : PENALTY_NONE;
    return search->alpha == 0 || search->length_penalty == PENALTY_WU ||
           fail_usage(err, "-alpha needs -length_penalty wu");
}

bool train_settings_resolve(TrainSettings *settings, const Arguments *arguments, Error *err)
{
    TrainConfig *config = &settings->config;
    IntList criteria = settings->early_stopping_criteria;
    config->stop_on_perplexity = config->stop_on_accuracy = criteria.count == 0;
    for (int i = 0; i < criteria.count; i++) {
        config->stop_on_perplexity |= criteria.items[i] == STOP_ON_PERPLEXITY;
        config->stop_on_accuracy |= criteria.items[i] == STOP_ON_ACCURACY;
    }
    if (!duration_parse("time_budget", settings->time_budget, &config->time_budget, err))
        return false;
    config->final_decay =
        config->time_budget > 0 || (option_given(arguments, "decay_fraction") && config->decay_fraction > 0);
    config->may_cut_warmup = !option_given(arguments, "warmup_steps") && !option_given(arguments, "warmup_cut");
    config->has_own_steps = option_given(arguments, "train_steps");
    CheckpointStoreConfig *store = &settings->store;
    /* OpenNMT-py's configurations set this key for their vocabularies, so only the command line replaces a run. */
    const Argument *overwrite = arguments_find(arguments, span_of("overwrite"));
    store->overwrite = settings->corpora.overwrite && overwrite->given && !overwrite->place;
    if (!config->stop_on_perplexity && !option_given(arguments, "best_metric"))
        store->best_metric = METRIC_ACCURACY;
    if (settings->valid_metrics.count && !option_given(arguments, "best_metric"))
        store->best_metric = METRIC_BLEU;
    config->valid_bleu = settings->valid_metrics.count || store->best_metric == METRIC_BLEU;
    if (!store->prefix)
        return fail_usage(err, "-save_model is empty; give a prefix for the checkpoints");
    return duration_parse("save_every", settings->save_every, &config->save_every, err) &&
           resolve_model(settings, err) && resolve_batches(settings, arguments, err) && resolve_search(settings, err);
}

bool train_settings_resolve_files(TrainSettings *settings, const Arguments *arguments, Error *err)
{
    return train_settings_resolve_storage(settings, arguments, err) &&
           train_settings_resolve_metrics(settings, arguments, err) &&
           (!settings->train_from || settings->store.remote ||
            (inspect_check_name(settings->train_from, err) && model_file_check_path(settings->train_from, err)));
}
