/* The checkpoints under one -save_model prefix: PREFIX_step_N.pt. */
#pragma once

#include "models/checkpoint/checkpoint.h"

typedef struct StepList {
    int64_t *steps; /* newest first */
    size_t count, capacity;
} StepList;

/* To be freed. */
char *store_path(const char *prefix, int64_t step);
/* A folder that is not there yet has none. The caller frees list->steps. */
bool store_list(const char *prefix, StepList *list, Error *err);

/* Removes all but the newest `kept` checkpoints of a run. It spares the file `spared`, which may be NULL, and every
 * file that it cannot show to be the run's. Failures are warnings: they lose nothing. */
void store_prune(const char *prefix, uint64_t run_id, int kept, const char *spared);
