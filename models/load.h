/* From a checkpoint to a model that translates. */
#pragma once

#include "core/device.h"
#include "models/checkpoint/checkpoint.h"

typedef struct Model Model;

/* Reads the weights only. The checkpoint may be closed afterwards; the device must outlive the model. */
Model *model_load(Checkpoint *checkpoint, Device *device, DataType precision, Error *err);
void model_free(Model *model);
