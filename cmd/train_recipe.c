/* Changing the defaults for a run, and those that suit fine-tuning an imported model. */
#include "cmd/train_recipe.h"

#include "cmd/options/arguments.h"
#include "core/log.h"
#include "core/memory.h"

#include <math.h>
#include <stdio.h>

enum { FEWEST_VALID_STEPS = 20, MOST_VALID_STEPS = 500 };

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
    if (settings->store.keep_checkpoint != 0)
        recipe_take(recipe, "keep_best", "1");
}

static void fine_tune(TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start,
                      const Dataset *dataset)
{
    Recipe recipe = {arguments};
    if (settings->preset != PRESET_NONE)
        log_warning(
            "-preset is not applied: an imported model has its own architecture, and a recipe for fine-tuning.");
    if (train_settings_make_optimizer(settings, start))
        take_optimizer(&recipe, &settings->config.optimizer);
    take_batches(&recipe, &settings->config.batches);
    if (dataset_has_validation(dataset))
        take_validation(&recipe, settings, dataset);
    else
        log_warning("The data has no validation set, so nothing will stop this run before -train_steps, or tell "
                    "whether it helps. Give preprocess -valid_src and -valid_tgt.");
    if (recipe.taken.size)
        log_info("Fine-tuning with%s", recipe.taken.data);
    buffer_free(&recipe.taken);
}

bool train_settings_meet_data(TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start,
                              const Dataset *dataset, Error *err)
{
    if (start && start->model.pretrained) {
        fine_tune(settings, arguments, start, dataset);
        return true;
    }
    if (settings->preset == PRESET_NONE)
        return true;
    preset_apply(settings, arguments, start, dataset);
    return train_settings_complete(settings, arguments, err);
}
