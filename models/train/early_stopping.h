/* OpenNMT-py 1.2's early stopping. Its state follows from the validations so far, so a resumed run replays them. */
#pragma once

#include "models/formats/checkpoint/checkpoint.h"

typedef struct EarlyStopping {
    int patience; /* 0: never stop */
    bool on_perplexity, on_accuracy;
    Validation best;
    int worse, stalled; /* validations of each kind since the best */
} EarlyStopping;

EarlyStopping early_stopping_start(int patience, bool on_perplexity, bool on_accuracy);
/* With `verbose`, logs whether the model improved. */
void early_stopping_update(EarlyStopping *stopping, Validation validation, bool verbose);
bool early_stopping_reached(const EarlyStopping *stopping);
void early_stopping_log_end(const EarlyStopping *stopping);
