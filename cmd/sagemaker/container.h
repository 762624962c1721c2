/* The folders and files through which SageMaker describes a training job. */
#pragma once

#include "core/error.h"

#include <jansson.h>

typedef struct Container {
    char *inputs, *checkpoints,
        *outputs; /* absolute: the channels' parent, what is mirrored, what is kept at the end */
    char *model_file, *failure_file;
    json_t *hyperparameters, *channels; /* objects */
} Container;

/* /opt/ml, unless FERRY_SAGEMAKER_ROOT names another folder. */
const char *container_root(void);

/* Refuses a job that ferry cannot do. Close the container even after a failure: it may have a failure_file by then. */
bool container_open(Container *container, Error *err);
void container_close(Container *container);
