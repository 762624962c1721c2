/* Checkpoints on a local disk that have yet to reach a mount or a remote. Each destination has a thread, which copies
 * the newest first, checks it, tries again after a failure, and prunes. Training never waits for those. */
#pragma once

#include "models/train/checkpoints/retention.h"
#include "models/train/checkpoints/synced_inputs.h"

typedef struct UploadQueue UploadQueue;

UploadQueue *upload_queue_create(const CheckpointStoreConfig *config);
/* From upload_queue_start on, the shelf and the supplies, which may be NULL, are their thread's alone. */
void upload_queue_add_destination(UploadQueue *queue, CheckpointDir *dir, SyncedInputs *inputs);
bool upload_queue_start(UploadQueue *queue, const Retention *retention, Error *err);
/* False if a thread is stuck in a call to a mount: then nothing that the outbox was given may be freed. */
bool upload_queue_free(UploadQueue *queue);

/* A `disposable` file is removed once it has arrived everywhere. `source` is the shelf that holds it. */
void upload_queue_post(UploadQueue *queue, const CheckpointDir *source, const CheckpointEntry *saved, bool disposable);
/* Gives up delivering a file. With `even_in_use` false, it refuses while the file is being copied. */
bool upload_queue_withdraw(UploadQueue *queue, const char *path, bool even_in_use);

/* For a new checkpoint of this size to arrive everywhere. */
double upload_queue_seconds_needed(UploadQueue *queue, uint64_t size);
/* Waits for all that is posted, or after a stop request for the newest and the best. Fails if one of those two has not
 * arrived everywhere. */
bool upload_queue_drain(UploadQueue *queue, Error *err);
