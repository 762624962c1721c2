/* The training loop: steps, validation, checkpoints and early stopping. */
#pragma once

#include "models/train/config.h"

/* Logs OpenNMT-py 1.2's lines from the vocabulary sizes on. On a stop request it saves, and fails with the stop. */
bool train(const TrainConfig *config, const TrainContext *context, Error *err);
