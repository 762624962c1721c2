/* Scoring the model on the validation set. A stop request cuts it short, as a failure. */
#pragma once

#include "models/train/config.h"
#include "models/train/worker.h"

/* Fills in perplexity and accuracy, and BLEU if the config asks for it. Every rank gets the same figures. */
bool validate(Worker *worker, Model *model, const TrainConfig *config, const TrainContext *context,
              Validation *validation, Error *err);
