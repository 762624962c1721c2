/* Opens a model of any kind: a checkpoint of ferry or OpenNMT-py, an int8 release, a Hugging Face folder, or
 * a model on the hub, which is named hf:OWNER/MODEL[@REVISION]. */
#pragma once

#include "models/formats/model_file.h"

/* For checking before slow work starts. It makes no request, so of hf:NAME it checks only the form. */
bool model_file_check_path(const char *path, Error *err);

/* Downloads the model if need be. Reads and checks all but the tensors' values. A variant that ferry cannot run is
 * refused by name. */
ModelFile *model_file_open(const char *path, Error *err);
/* The same for a model to train or convert, which refuses an int8 release. */
ModelFile *model_file_open_unquantized(const char *path, Error *err);
