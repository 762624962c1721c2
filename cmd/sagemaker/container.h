/* The folders and files through which SageMaker describes a training job. */
#pragma once

#include "core/base/error.h"

#include <jansson.h>

typedef struct Container {
    /* Absolute paths: the channels' parent, the folder that is synced to S3, and the one that is kept at the end. */
    char *inputs, *checkpoints, *outputs;
    char *model_file, *failure_file;
    json_t *hyperparameters, *channels; /* objects */
} Container;

/* /opt/ml, unless FERRY_SAGEMAKER_ROOT names another folder. */
const char *container_root(void);
bool container_is_present(void);

typedef enum S3Sync { NOT_SAGEMAKER, S3_SYNC_OFF, S3_SYNC_ELSEWHERE, S3_SYNCED } S3Sync;

/* Whether SageMaker copies what is saved under the prefix to S3. */
S3Sync container_s3_sync(const char *prefix);

/* Refuses a job that ferry cannot do. Close the container even after a failure: it may have a failure_file by then. */
bool container_open(Container *container, Error *err);
void container_close(Container *container);
