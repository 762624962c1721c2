/* The folders and files through which SageMaker describes a training job. */
#pragma once

#include "core/base/error.h"

#include <jansson.h>

typedef struct Container {
    char *inputs, *checkpoints,
        *outputs; /* absolute: the channels' parent, what is mirrored, what is kept at the end */
    char *model_file, *failure_file;
    json_t *hyperparameters, *channels; /* objects */
} Container;

/* /opt/ml, unless FERRY_SAGEMAKER_ROOT names another folder. */
const char *container_root(void);
bool container_is_present(void);

typedef enum Mirror { NOT_SAGEMAKER, MIRROR_OFF, MIRROR_ELSEWHERE, MIRRORED } Mirror;

/* Whether SageMaker copies what is saved under the prefix to S3. */
Mirror container_mirror(const char *prefix);

/* Refuses a job that ferry cannot do. Close the container even after a failure: it may have a failure_file by then. */
bool container_open(Container *container, Error *err);
void container_close(Container *container);
