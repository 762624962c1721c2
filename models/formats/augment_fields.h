/* The settings of the augmentation stage, as a run's checkpoints store them. */
#pragma once

#include "data/dataset/augment_config.h"
#include "models/network/field.h"

#define MAX_TEMPERATURE 1e6

/* Over AugmentConfig. */
extern const Field augment_fields[];
