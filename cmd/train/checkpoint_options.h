/* The options of `train` that say where checkpoints go and which are kept. */
#pragma once

#include "cmd/options/option.h"
#include "models/train/checkpoints/store.h"

/* Over a CheckpointStoreConfig. */
extern const Option store_options[];

typedef struct StorageOptions {
    const char *sync, *s3_bucket, *spool_dir, *timeout;
    double spool_size;
    char bucket_address[1024];
} StorageOptions;

extern const Option storage_options[];

/* Completes `config`, which then points into `options`. */
bool storage_options_apply(StorageOptions *options, const Arguments *arguments, bool on_spot_machine,
                           CheckpointStoreConfig *config, Error *err);
