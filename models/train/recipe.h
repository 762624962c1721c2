/* The training recipe: which defaults a run takes. They are those of fine-tuning, of a preset, or OpenNMT-py's. */
#pragma once

#include "models/train/defaults.h"

/* For a new run. One that is resumed keeps the recipe in its RunRecord. */
RunRecipe recipe_choose(const TrainDefaults *defaults);
/* Sets the defaults that config->recipe and the preset call for, and logs them. Returns whether the preset applied. */
bool recipe_apply(TrainDefaults *defaults);
