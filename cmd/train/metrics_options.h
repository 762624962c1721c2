/* The options of `train` that publish its figures. */
#pragma once

#include "cmd/options/option.h"
#include "models/train/metrics/recorder.h"

/* A table over RecorderConfig. */
extern const Option metrics_options[];

/* Completes and checks the config, and opens its recorder. */
Recorder *metrics_options_open(RecorderConfig *config, const Arguments *arguments, const char *save_model, Error *err);
