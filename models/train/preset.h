/* The presets: for each of three sizes, a Transformer, training hyperparameters and a search that work together. */
#pragma once

#include "models/train/defaults.h"

/* Sets all of the preset, except what -train_from settles. Logs that, and warns of a vocabulary that suits it badly. */
void preset_apply(TrainDefaults *defaults);
/* With PRESET_NONE: whether no preset made it. */
bool preset_made_recipe(Preset preset, const RunRecipe *recipe);
/* An option that the command lacks, of those that a preset of release 0.1.0 set and its checkpoints do not hold; or
 * NULL. */
const char *preset_unrecorded_option(const TrainDefaults *defaults);
