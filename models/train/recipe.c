#include "models/train/recipe.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "models/train/preset.h"

enum { MIN_VALID_STEPS = 20, SLOW_VALID_STEPS = 50, MAX_VALID_STEPS = 500 };
enum { UNVALIDATED_EPOCHS = 3, MIN_UNVALIDATED_STEPS = 50 };

/* The published models but Marian's. Adam's moments would not fit beside them on a small machine, and a step takes
 * seconds there. */
static bool is_large(const ModelHeader *start)
{
    const int positions = start->spec.position_type;
    return start->pretrained &&
           !(start->spec.post_norm && (positions == POSITIONS_MARIAN || positions == POSITIONS_MARIAN_F16));
}

static bool is_t5(const ModelHeader *start)
{
    return start->pretrained && start->spec.position_buckets;
}

/* Adafactor moves each row of a tied embedding as far as any other, so the words that a corpus lacks drift away, and
 * the model forgets them. On t5-small, frozen embeddings learn as well. A changed vocabulary has rows to learn. */
static void set_frozen_embeddings(TrainDefaults *defaults)
{
    const ModelHeader *start = defaults->start;
    const bool *frozen = defaults->config->frozen.layers, trains_layers = !frozen[SOURCE] || !frozen[TARGET];
    if (trains_layers && is_t5(start) && start->spec.share_decoder_embeddings && !defaults_given(defaults, "optim") &&
        !dataset_manifest(defaults->dataset)->origin.hash)
        defaults_set(defaults, "fix_word_vecs_dec", "true");
}

/* Whether -learning_rate is the highest rate itself, rather than a factor of the schedule. */
static bool has_plain_rate(const OptimizerConfig *optimizer)
{
    return optimizer->decay_method == DECAY_NONE || optimizer->decay_method == DECAY_LINEAR;
}

/* A learning rate means something else under another optimiser or schedule, so they are set together. */
static void set_optimizer(TrainDefaults *defaults)
{
    const OptimizerConfig *optimizer = &defaults->config->optimizer;
    defaults_set(defaults, "optim", is_large(defaults->start) ? "adafactor" : "adam");
    if (optimizer->type != OPTIMIZER_SGD && has_plain_rate(optimizer))
        defaults_set(defaults, "learning_rate", has_adam_moments(optimizer->type) ? "2e-5" : "0.001");
    defaults_set(defaults, "max_grad_norm", "1");
}

static void set_batches(TrainDefaults *defaults)
{
    defaults_set(defaults, "batch_type", "tokens");
    defaults_set(defaults, "batch_size", is_large(defaults->start) ? "1024" : "2048");
    defaults_set(defaults, "normalization", "tokens");
    /* T5 was trained without smoothing, which would raise the perplexity that compares a run with the original. */
    if (!is_t5(defaults->start))
        defaults_set(defaults, "label_smoothing", "0.1");
}

static int64_t steps_for_epochs(const TrainDefaults *defaults, int epochs)
{
    const BatchConfig *batches = &defaults->config->batches;
    return epochs * training_size(defaults->dataset, batches->unit) / batches->size;
}

/* A small corpus is overfitted within a few epochs, so validation comes about twice in each. Where steps are slow it
 * comes sooner, so that a short run has a validated model. A token costs a third as much in validation as in training,
 * so training on four times the validation set between two of them keeps their share of the time below a tenth. */
static int64_t steps_between_validations(const TrainDefaults *defaults)
{
    const BatchConfig *batches = &defaults->config->batches;
    int64_t steps = MIN(steps_for_epochs(defaults, 1) / 2, MAX_VALID_STEPS);
    if (is_large(defaults->start))
        steps =
            MIN(steps, MAX(4 * validation_size(defaults->dataset, batches->unit) / batches->size, SLOW_VALID_STEPS));
    return MAX(steps, MIN_VALID_STEPS);
}

static void set_early_stopping(TrainDefaults *defaults)
{
    defaults_set_number(defaults, "valid_steps", (double)steps_between_validations(defaults));
    defaults_set(defaults, "early_stopping", "5");
    defaults_set(defaults, "early_stopping_criteria", "ppl");
    /* A run from before recipes were recorded began with -keep_best 1, and must not lose those checkpoints. */
    if (defaults->config->recipe.kind == RECIPE_UNRECORDED && defaults->store->keep_checkpoint != 0)
        defaults_set(defaults, "keep_best", "1");
}

/* Without a validation set nothing shows when the model begins to overfit, so the run is kept short. */
static void set_few_epochs(TrainDefaults *defaults)
{
    const int64_t steps = steps_for_epochs(defaults, UNVALIDATED_EPOCHS);
    defaults_set_number(defaults, "train_steps", (double)MAX(steps, MIN_UNVALIDATED_STEPS));
}

/* A checkpoint may take gigabytes, and only the best and the newest are of use. -save_every keeps the run resumable. */
static void set_saving(TrainDefaults *defaults)
{
    if (defaults->config->save_every > 0 && !defaults_given(defaults, "keep_checkpoint"))
        defaults_set(defaults, "save_checkpoint_steps", "0");
}

/* A checkpoint that has no record of its data counts as trained on other data. */
static bool is_new_data(const TrainDefaults *defaults)
{
    return defaults->start->run.data_hash != dataset_hash(defaults->dataset);
}

static void set_fine_tuning(TrainDefaults *defaults)
{
    if (defaults->preset != PRESET_NONE)
        log_info("-preset is not applied: the model has its own architecture, and fine-tuning its own recipe.");
    if (!defaults->start->pretrained && is_new_data(defaults))
        defaults_set(defaults, "reset_optim", "all");
    const bool new_optimizer = uses_optimizer_options(defaults->config, defaults->start);
    if (new_optimizer)
        set_optimizer(defaults);
    set_batches(defaults);
    set_frozen_embeddings(defaults);
    if (is_large(defaults->start)) {
        defaults_set(defaults, "report_every", "10");
        set_saving(defaults);
    }
    if (dataset_has_validation(defaults->dataset))
        set_early_stopping(defaults);
    else if (defaults->config->recipe.kind == RECIPE_FINE_TUNING && new_optimizer)
        set_few_epochs(defaults);
    defaults_log(defaults, "Fine-tuning with");
}

/* Whether the user has said how to train on new data, so that fine-tuning's defaults do not apply. A small
 * -learning_rate alone is taken as one for fine-tuning's optimiser. Steps or -reset_optim count only where they lead to
 * an optimiser that suits the model: the checkpoint's, a preset's, or the default SGD for a model that SGD trained. */
static bool has_own_recipe(const TrainDefaults *defaults)
{
    const TrainConfig *config = defaults->config;
    const ModelHeader *start = defaults->start;
    if (defaults->optimizer_given ||
        (defaults_given(defaults, "learning_rate") && config->optimizer.learning_rate >= SMALL_RATE_LIMIT))
        return true;
    const bool has_optimizer =
        defaults->preset != PRESET_NONE ||
        (start->has_training_state && (config->reset_optim != RESET_ALL || start->optimizer.type == OPTIMIZER_SGD));
    return has_optimizer && (defaults_given(defaults, "reset_optim") || defaults_given(defaults, "train_steps") ||
                             config->batches.single_pass);
}

RecipeKind recipe_choose(const TrainDefaults *defaults)
{
    const ModelHeader *start = defaults->start;
    if (!start)
        return RECIPE_PLAIN;
    const bool fine_tunes =
        is_new_data(defaults) ? !has_own_recipe(defaults) : start->run.recipe.kind == RECIPE_FINE_TUNING;
    return fine_tunes || start->pretrained ? RECIPE_FINE_TUNING : RECIPE_PLAIN;
}

/* The usual default, 1, is SGD's. With no schedule to scale it down, Adam and Adafactor learn nothing at that rate.
 * These are their papers' rates. */
static void set_plain_rate(TrainDefaults *defaults)
{
    const TrainConfig *config = defaults->config;
    const bool is_adam = config->optimizer.type == OPTIMIZER_ADAM;
    if ((is_adam || config->optimizer.type == OPTIMIZER_ADAFACTOR) && has_plain_rate(&config->optimizer) &&
        uses_optimizer_options(config, defaults->start))
        defaults_set(defaults, "learning_rate", is_adam ? "0.001" : "0.01");
    defaults_log(defaults, is_adam ? "Adam without a schedule takes" : "Adafactor without a schedule takes");
}

/* For a run whose preset, if any, has no row for them. They suit `tiny` on Multi30k, and have not been tuned for
 * anything else. */
static void set_muon_recipe(TrainDefaults *defaults)
{
    const TrainConfig *config = defaults->config;
    if (config->optimizer.type != OPTIMIZER_MUON || !uses_optimizer_options(config, defaults->start))
        return;
    if (has_last_step(config))
        defaults_set(defaults, "decay_method", "linear");
    if (has_plain_rate(&config->optimizer))
        defaults_set(defaults, "learning_rate", "0.006");
    defaults_set(defaults, "adam_beta2", "0.98");
    defaults_log(defaults, "Muon takes");
}

static void set_linear_warmup(TrainDefaults *defaults)
{
    if (defaults->config->optimizer.decay_method == DECAY_LINEAR &&
        uses_optimizer_options(defaults->config, defaults->start))
        defaults_set(defaults, "warmup_steps", "150");
    defaults_log(defaults, "The linear schedule takes");
}

/* As under a preset: a new model's translations go on improving after its perplexity has begun to rise. */
static void set_best_metric(TrainDefaults *defaults)
{
    const TrainConfig *config = defaults->config;
    if (!defaults->start && has_final_decay(config, &config->optimizer) && !defaults->valid_metrics &&
        !defaults_given(defaults, "early_stopping_criteria") && dataset_has_validation(defaults->dataset))
        defaults_set(defaults, "best_metric", "accuracy");
    defaults_log(defaults, "The final decay takes");
}

static bool fine_tunes(const TrainDefaults *defaults)
{
    return defaults->start && (defaults->start->pretrained || defaults->config->recipe.kind == RECIPE_FINE_TUNING);
}

/* -time_budget takes the place of a default number of steps. Without a validation set that number stays as a limit,
 * since nothing else would keep a small corpus from being overfitted. */
static void settle_steps(TrainDefaults *defaults)
{
    if (defaults->config->batches.single_pass)
        defaults_settle(defaults, "train_steps", NULL);
    else if (defaults->config->time_budget > 0 && dataset_has_validation(defaults->dataset))
        defaults_settle(defaults, "train_steps", "0");
}

/* A recipe's batch size counts tokens. A given one does so only under a preset, and if it is too large for sentences.
 */
static void settle_batches(TrainDefaults *defaults)
{
    enum { MAX_SENTENCES = 256 };
    const BatchConfig *batches = &defaults->config->batches;
    if (defaults_given(defaults, "batch_type") && batches->unit == UNIT_SENTENCES)
        defaults_settle(defaults, "batch_size", NULL);
    if (!defaults_given(defaults, "batch_size"))
        return;
    if (fine_tunes(defaults))
        defaults_settle(defaults, "batch_type", NULL);
    else if (defaults->preset != PRESET_NONE && batches->size <= MAX_SENTENCES)
        defaults_settle(defaults, "batch_type", "sents");
}

/* What the command decides, whichever recipe it has. So an option that a later command adds means what it always does.
 */
static void settle_for_command(TrainDefaults *defaults)
{
    settle_steps(defaults);
    settle_batches(defaults);
    if (defaults->start && search_defaults_exist(&defaults->start->search)) {
        defaults_settle(defaults, "beam_size", NULL);
        defaults_settle(defaults, "length_penalty", NULL);
    }
}

void recipe_apply(TrainDefaults *defaults)
{
    settle_steps(defaults); /* before the rest, for a heading of its own */
    defaults_log(defaults, "-time_budget lifts the limit on steps, with");
    settle_for_command(defaults);
    if (fine_tunes(defaults)) {
        set_fine_tuning(defaults);
    } else {
        if (defaults->preset != PRESET_NONE)
            preset_apply(defaults);
        set_plain_rate(defaults);
        set_muon_recipe(defaults);
    }
    set_linear_warmup(defaults);
    set_best_metric(defaults);
}

void recipe_repeat(TrainDefaults *defaults, const RunRecipe *stored)
{
    defaults->config->recipe = (RunRecipe){stored->kind};
    settle_for_command(defaults);
    for (int i = 0; i < stored->count; i++)
        defaults_set(defaults, stored->options[i].name, stored->options[i].value);
}

void recipe_finish(const TrainDefaults *defaults)
{
    TrainConfig *config = defaults->config;
    config->has_preset = defaults->preset != PRESET_NONE;
    config->open_ended = fine_tunes(defaults) && config->early_stopping && !defaults_given(defaults, "train_steps") &&
                         config->time_budget <= 0;
}
