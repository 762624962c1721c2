/* Keeps two commands on one machine from training under one prefix. It leaves no file, and ends with the process. */
#pragma once

#include "models/store/shelf.h"

typedef struct Claim {
    bool held;
    bool contested; /* another process had it, at least at first */
    int folder;
} Claim;

/* `disk` is a local folder that exists. Fails only if another process keeps the claim: where there are no locks, the
 * run goes on without one. */
bool claim_take(Claim *claim, const Shelf *disk, const char *prefix, Error *err);
/* Harmless on a zeroed claim. */
void claim_drop(Claim *claim);
