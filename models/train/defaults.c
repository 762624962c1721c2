#include "models/train/defaults.h"

#include "core/base/log.h"
#include "core/base/words.h"

#include <stdio.h>

void defaults_free(TrainDefaults *defaults)
{
    buffer_free(&defaults->settled);
    buffer_free(&defaults->chosen);
}

bool defaults_given(const TrainDefaults *defaults, const char *name)
{
    return defaults->is_given(defaults->options, name);
}

void defaults_settle(TrainDefaults *defaults, const char *name, const char *value)
{
    if (defaults_given(defaults, name) || words_contain(defaults->settled.data, span_of(name)))
        return;
    buffer_printf(&defaults->settled, "%s%s", defaults->settled.size ? " " : "", name);
    if (!value)
        return;
    defaults->set(defaults->options, name, value);
    if (strcmp(value, "true") == 0)
        buffer_printf(&defaults->chosen, " -%s", name);
    else
        buffer_printf(&defaults->chosen, " -%s%s%s", name, strcmp(value, "false") == 0 ? "=" : " ", value);
}

void defaults_set(TrainDefaults *defaults, const char *name, const char *value)
{
    RunRecipe *recipe = &defaults->config->recipe;
    if (recipe_value(recipe, name))
        return;
    REQUIRE(recipe->count < MAX_RECIPE_OPTIONS);
    RecipeOption *option = &recipe->options[recipe->count++];
    REQUIRE(snprintf(option->name, sizeof option->name, "%s", name) < (int)sizeof option->name);
    REQUIRE(snprintf(option->value, sizeof option->value, "%s", value) < (int)sizeof option->value);
    defaults_settle(defaults, name, value);
}

void defaults_set_number(TrainDefaults *defaults, const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    defaults_set(defaults, name, text);
}

void defaults_log(TrainDefaults *defaults, const char *heading)
{
    if (defaults->chosen.size)
        log_info("%s%s", heading, defaults->chosen.data);
    buffer_free(&defaults->chosen);
}

const char *recipe_value(const RunRecipe *recipe, const char *name)
{
    for (int i = 0; i < recipe->count; i++)
        if (strcmp(recipe->options[i].name, name) == 0)
            return recipe->options[i].value;
    return NULL;
}

static int64_t size_of_corpora(const Dataset *dataset, BatchUnit unit, bool validation)
{
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    int64_t size = 0;
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++)
        if (validation ? corpus->validation : !corpus->validation && corpus->weight)
            size += unit == UNIT_TOKENS ? corpus->tokens / SIDE_COUNT : corpus->pairs;
    return size;
}

int64_t training_size(const Dataset *dataset, BatchUnit unit)
{
    return size_of_corpora(dataset, unit, false);
}

int64_t validation_size(const Dataset *dataset, BatchUnit unit)
{
    return size_of_corpora(dataset, unit, true);
}
