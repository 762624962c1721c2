/* The presets: for each of three sizes, a Transformer, training hyperparameters and a search that work together. */
#pragma once

#include "models/train/defaults.h"

/* Sets what does not depend on the data, so that a new model's options can be checked before the data is opened. */
void preset_prepare(TrainDefaults *defaults);
/* Sets all of the preset, except what -train_from settles. Logs that, and warns of a vocabulary that suits it badly. */
void preset_apply(TrainDefaults *defaults);
