/* The training recipe: which defaults a run takes. They are those of fine-tuning, of a preset, or OpenNMT-py's. */
#pragma once

#include "models/train/defaults.h"

/* For a new run. */
RecipeKind recipe_choose(const TrainDefaults *defaults);
/* Sets the defaults that config->recipe's kind and the preset call for, adds them to it, and logs them. */
void recipe_apply(TrainDefaults *defaults);
/* Sets the defaults that a run began with, and leaves them for defaults_log. The options must accept them. */
void recipe_repeat(TrainDefaults *defaults, const RunRecipe *stored);
/* Sets the members of the config that follow from the recipe, and are no options. */
void recipe_finish(const TrainDefaults *defaults);
