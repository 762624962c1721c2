/* Polls for a spot interruption notice: the cloud provider's warning that it is about to reclaim the machine. */
#pragma once

#include "core/base/error.h"

typedef enum SpotProvider { SPOT_NONE, SPOT_AWS, SPOT_GCE } SpotProvider;

typedef struct SpotPoller SpotPoller;

/* Starts a thread that polls the metadata service at `base_url`. A notice becomes a stop request with a deadline, and
 * AWS's rebalance recommendation a request to save (core/base/stop.h). */
SpotPoller *spot_poller_start(SpotProvider provider, const char *base_url, Error *err);
/* Call it before the program exits: the thread must be out of libcurl when the libraries under that shut down. */
void spot_poller_stop(SpotPoller *poller);
