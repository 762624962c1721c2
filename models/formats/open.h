/* Opens a model of any kind: a checkpoint of ferry or OpenNMT-py, an int8 release, or a Hugging Face folder. */
#pragma once

#include "models/formats/model_file.h"

/* Reads and checks all but the tensors' values. A variant that ferry cannot run is refused by name. */
ModelFile *model_file_open(const char *path, Error *err);
/* The same for a model to train or convert, which refuses an int8 release. */
ModelFile *model_file_open_unquantized(const char *path, Error *err);
