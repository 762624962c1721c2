/* OpenNMT-py 1.2's early stopping. Its state follows from the validations so far, so a resumed run replays them. */
#pragma once

#include "models/formats/checkpoint/checkpoint.h"

typedef struct Stopping {
    int patience; /* 0: never stop */
    bool on_perplexity, on_accuracy;
    Validation best;
    int worse, stalled; /* validations of each kind since the best */
} Stopping;

Stopping stopping_start(int patience, bool on_perplexity, bool on_accuracy);
/* With `aloud`, logs the verdict. */
void stopping_observe(Stopping *stopping, Validation validation, bool aloud);
bool stopping_reached(const Stopping *stopping);
