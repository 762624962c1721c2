/* Gives the options of `train` the defaults of a recipe: a new one, or the one that the run's checkpoints store. */
#include "cmd/train/settings.h"

#include "cmd/options/value.h"
#include "core/base/words.h"
#include "data/dataset/text_noise.h"
#include "models/train/preset.h"
#include "models/train/recipe.h"
#include "models/train/resume.h"

static bool is_given(const void *arguments, const char *name)
{
    return option_given(arguments, name);
}

static int get_int(const void *arguments, const char *name)
{
    return *(const int *)arguments_find(arguments, span_of(name))->target;
}

/* A recipe comes from a file, so it may hold only numbers, flags and choices, and never a path. */
static bool fits_recipe(const Argument *argument)
{
    return argument && argument->option->field.use == OPTION_STORED && !option_is_text(argument->option);
}

static void set_default(const void *arguments, const char *name, const char *value)
{
    REQUIRE(fits_recipe(arguments_find(arguments, span_of(name))));
    arguments_change_default(arguments, name, value);
}

static TrainDefaults defaults_of(TrainSettings *settings, const Arguments *arguments, const TrainContext *context)
{
    TrainDefaults defaults = {
        arguments,
        is_given,
        get_int,
        set_default,
        &settings->config,
        &settings->store,
        settings->preset,
        .data_block = settings->corpora.data->kind == CONFIG_MAPPING,
        .valid_metrics = settings->valid_metrics.count > 0,
        .wants_text_noise = !settings->no_text_noise && text_noise_suits(dataset_codec(context->dataset)),
        .start = context->start ? &context->start->header : NULL,
        .dataset = context->dataset,
    };
    for (const Option *option = train_optimizer_options; option->name; option++)
        defaults.optimizer_given |= option_given(arguments, option->name) && strcmp(option->name, "learning_rate") != 0;
    return defaults;
}

static bool check_stored(const RunRecipe *recipe, const char *path, const Arguments *arguments, Error *err)
{
    for (const RecipeOption *option = recipe->options; option < recipe->options + recipe->count; option++) {
        const Argument *argument = arguments_find(arguments, span_of(option->name));
        if (!fits_recipe(argument) || !argument_accepts(argument, option->value, &(Error){0}))
            return fail(err, "%s: its run has the default -%s %s, which this ferry cannot take; upgrade ferry", path,
                        option->name, option->value);
    }
    return true;
}

/* Lists point into their arguments, so copying the settings back is not enough. */
static void undo_defaults(TrainSettings *settings, const TrainSettings *before, const TrainDefaults *defaults)
{
    *settings = *before;
    const char *names = defaults->settled.data;
    for (Span name; words_next(&names, &name);) {
        const Option *option = arguments_find(defaults->options, name)->option;
        arguments_change_default(defaults->options, option->name,
                                 defaults->data_block && option->initial_v3 ? option->initial_v3 : option->initial);
    }
}

static bool is_field_given(const Field *field, const Arguments *arguments)
{
    const Argument *own = arguments_find(arguments, span_of(field->name));
    if (field->shorthand && get_int(arguments, field->shorthand) > 0)
        return true;
    return own && own->given && !(field->shorthand && option_has_name(own->option, span_of(field->shorthand)));
}

static void copy_fields_not_given(const Field *table, void *to, const void *from, const Arguments *arguments)
{
    for (const Field *field = table; field->name; field++)
        if (!is_field_given(field, arguments))
            memcpy((char *)to + field->member.offset, (const char *)from + field->member.offset, field->member.size);
}

static bool matches_checkpoint(const TrainDefaults *defaults, const CheckpointSummary *saved)
{
    const TrainConfig *config = defaults->config;
    return (defaults->start || !fields_difference(model_spec_fields, &config->spec, &saved->spec, true)) &&
           (!uses_optimizer_options(config, defaults->start) ||
            !fields_difference(optimizer_fields, &config->optimizer, &saved->optimizer, true));
}

/* Sets `recalled` if the command, with the checkpoint's defaults, is that checkpoint's run. Otherwise it changes
 * nothing. A preset's run of release 0.1.0 stored none: the checkpoint has its model and its optimiser, and the user
 * has to give the rest. */
static bool try_checkpoint(TrainSettings *settings, const Arguments *arguments, const TrainContext *context,
                           const char *path, const CheckpointSummary *saved, bool *recalled, Error *err)
{
    const RunRecipe *recipe = &saved->run.recipe;
    const bool released_preset = recipe->kind == RECIPE_UNRECORDED && settings->preset != PRESET_NONE;
    if (recipe->kind == RECIPE_PLAIN && !preset_made_recipe(settings->preset, recipe))
        return true;
    if (!check_stored(recipe, path, arguments, err))
        return false;
    const TrainSettings before = *settings;
    AUTO(defaults_free) TrainDefaults defaults = defaults_of(settings, arguments, context);
    recipe_repeat(&defaults, recipe);
    const bool resolved = train_settings_resolve(settings, arguments, &(Error){0});
    if (released_preset) {
        copy_fields_not_given(model_spec_fields, &settings->config.spec, &saved->spec, arguments);
        copy_fields_not_given(optimizer_fields, &settings->config.optimizer, &saved->optimizer, arguments);
    }
    *recalled = resolved && matches_checkpoint(&defaults, saved);
    if (!*recalled) {
        undo_defaults(settings, &before, &defaults);
        return true;
    }
    const char *missing = released_preset ? preset_unrecorded_option(&defaults) : NULL;
    if (missing)
        return fail_usage(err,
                          "%s is from ferry 0.1.0, which had other presets; to continue its run, add -%s and the other "
                          "flags under \"A preset's run of 0.1.0\" in CHANGELOG.md",
                          path, missing);
    /* The default number of steps would replace the plan, and might call an unfinished run finished. */
    if (saved->run.plan.budget > 0 && !settings->time_budget && !option_given(arguments, "train_steps"))
        return fail_usage(err,
                          "%s is from a run with -time_budget %.9gs; give that again, or -train_steps in its place",
                          path, saved->run.plan.budget);
    defaults_log(&defaults, "The run keeps its defaults:");
    return true;
}

static bool is_pretrained(const TrainContext *context)
{
    return context->start && context->start->header.pretrained;
}

bool train_settings_recall_recipe(TrainSettings *settings, const Arguments *arguments, const TrainContext *context,
                                  bool *recalled, Error *err)
{
    TrainConfig *config = &settings->config;
    ResumeCursor cursor = {0};
    for (const CheckpointEntry *entry; !*recalled && (entry = resume_peek(config, context, &cursor));) {
        if (entry->summary.run.recipe.kind == RECIPE_UNRECORDED && is_pretrained(context))
            *recalled = true;
        else if (!try_checkpoint(settings, arguments, context, entry->path, &entry->summary, recalled, err))
            return false;
    }
    if (*recalled)
        return true;
    const TrainDefaults defaults = defaults_of(settings, arguments, context);
    config->recipe.kind = recipe_choose(&defaults);
    /* -train_from is OpenNMT-py's way to resume, so there too a preset means the one that the run began with. */
    return settings->preset == PRESET_NONE || config->recipe.kind == RECIPE_FINE_TUNING ||
           !resume_continues_start(config, context) ||
           try_checkpoint(settings, arguments, context, context->start->path,
                          &(CheckpointSummary){.run = defaults.start->run}, recalled, err);
}

bool train_settings_apply_recipe(TrainSettings *settings, const Arguments *arguments, const TrainContext *context,
                                 bool recalled, Error *err)
{
    AUTO(defaults_free) TrainDefaults defaults = defaults_of(settings, arguments, context);
    /* Release 0.1.0 fine-tuned a published model with today's defaults, but did not store them. */
    if (!recalled || (settings->config.recipe.kind == RECIPE_UNRECORDED && is_pretrained(context))) {
        recipe_apply(&defaults);
        if (!train_settings_resolve(settings, arguments, err))
            return false;
    }
    recipe_finish(&defaults);
    return true;
}

Metric train_settings_best_metric(const TrainSettings *settings, const Arguments *arguments, const RunRecipe *recipe)
{
    const Argument *argument = arguments_find(arguments, span_of("best_metric"));
    const char *stored = recipe_value(recipe, "best_metric");
    const int metric = stored ? words_find(argument->option->choices, span_of(stored)) : -1;
    return metric < 0 || argument->given || settings->valid_metrics.count ? settings->store.best_metric : metric;
}
