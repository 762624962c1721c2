/* From a checkpoint to a model. */
#pragma once

#include "models/network/model.h"

/* A model that only translates. The checkpoint may be closed afterwards; the device must outlive the model. */
Model *model_load(Checkpoint *checkpoint, Device *device, DataType precision, Error *err);

/* Declares the checkpoint's model. Opening the file has shown that it has exactly that model's tensors. */
Model *model_create_from(const Checkpoint *checkpoint, Error *err);
/* Fills one of that model's blocks. */
bool model_read(Model *model, float *block, Checkpoint *checkpoint, TensorPart part, Error *err);
