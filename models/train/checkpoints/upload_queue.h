/* Checkpoint upload: a queue of local checkpoints that background threads copy to a mount or a remote. */
#pragma once

#include "models/train/checkpoints/retention.h"
#include "models/train/checkpoints/synced_inputs.h"

typedef struct UploadQueue UploadQueue;

UploadQueue *upload_queue_create(const CheckpointStoreConfig *config);
/* From upload_queue_start on, only the destination's thread may use `dir` and `inputs`. `inputs` may be NULL. */
void upload_queue_add_destination(UploadQueue *queue, CheckpointDir *dir, SyncedInputs *inputs);
/* If a thread cannot start, this warns, and upload_queue_drain fails. */
void upload_queue_start(UploadQueue *queue, const Retention *retention);
/* False if a thread is stuck in a call to a mount: then nothing that the queue was given may be freed. */
bool upload_queue_free(UploadQueue *queue);

/* `source` holds the file. With `delete_after`, it is removed from there once every destination has it. */
void upload_queue_add(UploadQueue *queue, const CheckpointDir *source, const CheckpointEntry *entry, bool delete_after);
/* Takes a file off the queue. Without `force`, returns false instead while the file is being uploaded. */
bool upload_queue_remove(UploadQueue *queue, const char *path, bool force);

/* An estimate of the time to upload a new checkpoint of this size to every destination. */
double upload_queue_seconds_needed(UploadQueue *queue, uint64_t size);
/* Waits for every upload, or after a stop request for the newest and the best. Fails if one of those two has not
 * arrived everywhere. */
bool upload_queue_drain(UploadQueue *queue, Error *err);
