/* Listens for a cloud provider's warning that it is about to take the machine back. */
#pragma once

#include "core/base/error.h"

typedef enum SpotProvider { SPOT_NONE, SPOT_AWS, SPOT_GCE } SpotProvider;

/* Starts a thread that asks the metadata service at `base_url` until the program exits; call it once at most. A notice
 * becomes a stop request with a deadline, and AWS's rebalance recommendation a request to save (core/base/stop.h). */
bool spot_watch(SpotProvider provider, const char *base_url, Error *err);
