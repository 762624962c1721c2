/* Changing the defaults for a run, and those that suit fine-tuning. */
#include "cmd/train/recipe.h"

#include "cmd/options/value.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "models/train/resume.h"

#include <math.h>
#include <stdio.h>

enum { FEWEST_VALID_STEPS = 20, MOST_VALID_STEPS = 500, UNVALIDATED_PASSES = 3, FEWEST_UNVALIDATED_STEPS = 50 };

void recipe_take(Recipe *recipe, const char *name, const char *value)
{
    if (option_given(recipe->arguments, name))
        return;
    arguments_change_default(recipe->arguments, name, value);
    buffer_printf(&recipe->taken, " -%s", name);
    if (arguments_find(recipe->arguments, span_of(name))->option->field.type != OPT_FLAG)
        buffer_printf(&recipe->taken, " %s", value);
}

void recipe_take_number(Recipe *recipe, const char *name, double value)
{
    const bool real = arguments_find(recipe->arguments, span_of(name))->option->field.type == OPT_FLOAT;
    char text[32];
    snprintf(text, sizeof text, "%.15g", real ? value : floor(value));
    recipe_take(recipe, name, text);
}

int64_t training_size(const Dataset *dataset, BatchUnit unit)
{
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    int64_t size = 0;
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++)
        if (!corpus->validation && corpus->weight)
            size += unit == UNIT_TOKENS ? corpus->tokens / SIDE_COUNT : corpus->pairs;
    return size;
}

/* A rate or a size means something else under another optimiser, schedule or unit, so they go together. */
static void take_optimizer(Recipe *recipe, const OptimizerConfig *optimizer)
{
    recipe_take(recipe, "optim", "adam");
    if (optimizer->type == OPTIMIZER_ADAM && optimizer->decay_method == DECAY_NONE)
        recipe_take(recipe, "learning_rate", "2e-5");
    recipe_take(recipe, "max_grad_norm", "1");
}

static void take_batches(Recipe *recipe, const BatchConfig *batches)
{
    if (!option_given(recipe->arguments, "batch_size"))
        recipe_take(recipe, "batch_type", "tokens");
    if (batches->unit == UNIT_TOKENS)
        recipe_take(recipe, "batch_size", "2048");
    recipe_take(recipe, "normalization", "tokens");
    recipe_take(recipe, "label_smoothing", "0.1");
}

/* A small corpus is overfitted within a few passes, so validation comes about twice in each. */
static void take_validation(Recipe *recipe, TrainSettings *settings, const Dataset *dataset)
{
    const BatchConfig *batches = &settings->config.batches;
    const int64_t half_pass = training_size(dataset, batches->unit) / batches->size / 2;
    recipe_take_number(recipe, "valid_steps", (double)MIN(MAX(half_pass, FEWEST_VALID_STEPS), MOST_VALID_STEPS));
    recipe_take(recipe, "early_stopping", "5");
    recipe_take(recipe, "early_stopping_criteria", "ppl");
    if (!option_given(recipe->arguments, "early_stopping_criteria"))
        settings->config.stop_on_accuracy = false;
    /* A run that began by keeping every checkpoint that was once its best does not lose them. */
    if (settings->config.recipe == RECIPE_UNRECORDED && settings->store.keep_checkpoint != 0)
        recipe_take(recipe, "keep_best", "1");
}

/* Nothing tells when the model begins to overfit, so the run is kept short. */
static void take_few_passes(Recipe *recipe, const TrainConfig *config, const Dataset *dataset)
{
    const int64_t steps = UNVALIDATED_PASSES * training_size(dataset, config->batches.unit) / config->batches.size;
    if (!config->batches.single_pass)
        recipe_take_number(recipe, "train_steps", (double)MAX(steps, FEWEST_UNVALIDATED_STEPS));
}

/* A file that has no record of its data counts as trained on other data. */
static bool is_new_data(const CheckpointHeader *start, const Dataset *dataset)
{
    return start->run.data_hash != dataset_hash(dataset);
}

static void fine_tune(TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start,
                      const Dataset *dataset)
{
    Recipe recipe = {arguments};
    if (settings->preset != PRESET_NONE)
        log_info("-preset is not applied: the model has its own architecture, and fine-tuning its own recipe.");
    if (!start->model.pretrained && is_new_data(start, dataset))
        recipe_take(&recipe, "reset_optim", "all");
    if (train_settings_make_optimizer(settings, start))
        take_optimizer(&recipe, &settings->config.optimizer);
    take_batches(&recipe, &settings->config.batches);
    if (dataset_has_validation(dataset))
        take_validation(&recipe, settings, dataset);
    else if (settings->config.recipe == RECIPE_FINE_TUNING && train_settings_make_optimizer(settings, start))
        take_few_passes(&recipe, &settings->config, dataset);
    if (recipe.taken.size)
        log_info("Fine-tuning with%s", recipe.taken.data);
    buffer_free(&recipe.taken);
}

/* A small -learning_rate alone is one for the recipe's Adam. */
static bool chooses_optimizer(const TrainSettings *settings, const Arguments *arguments)
{
    for (const Option *option = train_optimizer_options; option->name; option++)
        if (option_given(arguments, option->name) && strcmp(option->name, "learning_rate") != 0)
            return true;
    return option_given(arguments, "learning_rate") && settings->config.optimizer.learning_rate >= SMALL_RATE_LIMIT;
}

/* Steps or -reset_optim say how to go on only where they lead to an optimiser that suits the model: the file's, a
 * preset's, or the default SGD for a file that SGD trained. */
static bool says_how_to_train(const TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start)
{
    const bool has_optimizer = settings->preset != PRESET_NONE ||
                               (start->has_training_state &&
                                (settings->config.reset_optim != RESET_ALL || start->optimizer.type == OPTIMIZER_SGD));
    return chooses_optimizer(settings, arguments) ||
           (has_optimizer && (option_given(arguments, "reset_optim") || option_given(arguments, "train_steps") ||
                              settings->config.batches.single_pass));
}

RunRecipe train_settings_choose_recipe(const TrainSettings *settings, const Arguments *arguments,
                                       const TrainContext *context)
{
    const RunRecord *continued = resume_peek(&settings->config, context);
    if (continued)
        return continued->recipe;
    if (!context->start)
        return RECIPE_PLAIN;
    const CheckpointHeader *start = checkpoint_header(context->start);
    const bool fine_tunes = is_new_data(start, context->dataset) ? !says_how_to_train(settings, arguments, start)
                                                                 : start->run.recipe == RECIPE_FINE_TUNING;
    return fine_tunes || start->model.pretrained ? RECIPE_FINE_TUNING : RECIPE_PLAIN;
}

/* The usual default, 1, is SGD's. With no schedule to scale it down, Adam learns nothing at that rate. */
static void take_adam_rate(const TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start)
{
    const TrainConfig *config = &settings->config;
    if (config->recipe != RECIPE_PLAIN || config->optimizer.type != OPTIMIZER_ADAM ||
        config->optimizer.decay_method != DECAY_NONE || (start && !train_settings_make_optimizer(settings, start)))
        return;
    Recipe recipe = {arguments};
    recipe_take(&recipe, "learning_rate", "0.001");
    if (recipe.taken.size)
        log_info("Adam without a schedule takes%s", recipe.taken.data);
    buffer_free(&recipe.taken);
}

bool train_settings_meet_data(TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start,
                              const Dataset *dataset, Error *err)
{
    if (start && (start->model.pretrained || settings->config.recipe == RECIPE_FINE_TUNING)) {
        fine_tune(settings, arguments, start, dataset);
        return true;
    }
    if (settings->preset == PRESET_NONE) {
        take_adam_rate(settings, arguments, start);
        return true;
    }
    preset_apply(settings, arguments, start, dataset);
    return train_settings_complete(settings, arguments, err);
}
