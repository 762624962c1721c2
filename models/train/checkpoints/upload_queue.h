/* Checkpoints on a local disk that have yet to reach a mount or a remote. Each destination has a thread, which copies
 * the newest first, checks it, tries again after a failure, and prunes. Training never waits for those. */
#pragma once

#include "models/train/checkpoints/retention.h"
#include "models/train/checkpoints/synced_inputs.h"

typedef struct Outbox Outbox;

Outbox *outbox_create(const StoreConfig *config);
/* From outbox_start on, the shelf and the supplies, which may be NULL, are their thread's alone. */
void outbox_add_destination(Outbox *outbox, Shelf *shelf, Supplies *supplies);
bool outbox_start(Outbox *outbox, const Retention *retention, Error *err);
/* False if a thread is stuck in a call to a mount: then nothing that the outbox was given may be freed. */
bool outbox_free(Outbox *outbox);

/* A `disposable` file is removed once it has arrived everywhere. `source` is the shelf that holds it. */
void outbox_post(Outbox *outbox, const Shelf *source, const Saved *saved, bool disposable);
/* Gives up delivering a file. With `even_in_use` false, it refuses while the file is being copied. */
bool outbox_withdraw(Outbox *outbox, const char *path, bool even_in_use);

/* For a new checkpoint of this size to arrive everywhere. */
double outbox_seconds_needed(Outbox *outbox, uint64_t size);
/* Waits for all that is posted, or after a stop request for the newest and the best. Fails if one of those two has not
 * arrived everywhere. */
bool outbox_drain(Outbox *outbox, Error *err);
