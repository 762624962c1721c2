/* What fine-tuning an imported model takes for the options that were not given. */
#include "cmd/train_settings.h"

#include "cmd/options/arguments.h"
#include "core/log.h"
#include "core/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum { FEWEST_VALID_STEPS = 20, MOST_VALID_STEPS = 500 };

typedef struct Recipe {
    const Arguments *arguments;
    Buffer taken; /* as they would be typed */
} Recipe;

static void take(Recipe *recipe, const char *name, const char *value)
{
    if (option_given(recipe->arguments, name))
        return;
    arguments_change_default(recipe->arguments, name, value);
    buffer_printf(&recipe->taken, " -%s %s", name, value);
}

/* A rate or a size means something else under another optimiser, schedule or unit, so they go together. */
static void take_optimizer(Recipe *recipe, const OptimizerConfig *optimizer)
{
    take(recipe, "optim", "adam");
    if (optimizer->type == OPTIMIZER_ADAM && optimizer->decay_method == DECAY_NONE)
        take(recipe, "learning_rate", "2e-5");
    take(recipe, "max_grad_norm", "1");
}

static void take_batches(Recipe *recipe, const BatchConfig *batches)
{
    if (!option_given(recipe->arguments, "batch_size"))
        take(recipe, "batch_type", "tokens");
    if (batches->unit == UNIT_TOKENS)
        take(recipe, "batch_size", "2048");
    take(recipe, "normalization", "tokens");
    take(recipe, "label_smoothing", "0.1");
}

/* A small corpus is overfitted within a few passes, so validation comes about twice in each. */
static int64_t steps_between_validations(const Dataset *dataset, const BatchConfig *batches)
{
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    int64_t size = 0;
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++)
        if (!corpus->validation && corpus->weight)
            size += batches->unit == UNIT_TOKENS ? corpus->tokens / SIDE_COUNT : corpus->pairs;
    return MIN(MAX(size / batches->size / 2, FEWEST_VALID_STEPS), MOST_VALID_STEPS);
}

static void take_validation(Recipe *recipe, TrainSettings *settings, const Dataset *dataset)
{
    char steps[24];
    snprintf(steps, sizeof steps, "%" PRId64, steps_between_validations(dataset, &settings->config.batches));
    take(recipe, "valid_steps", steps);
    take(recipe, "early_stopping", "5");
    take(recipe, "early_stopping_criteria", "ppl");
    if (!option_given(recipe->arguments, "early_stopping_criteria"))
        settings->config.stop_on_accuracy = false;
    if (settings->store.keep_checkpoint != 0)
        take(recipe, "keep_best", "1");
}

void train_settings_fine_tune(TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start,
                              const Dataset *dataset)
{
    Recipe recipe = {arguments};
    const int reset = settings->config.reset_optim;
    if (!start->has_training_state || reset == RESET_ALL || reset == RESET_KEEP_STATES)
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
