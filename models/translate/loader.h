/* Checkpoints or releases, one or several, made ready for a translator in two steps, of which only the second is slow.
 */
#pragma once

#include "core/compute/device.h"
#include "models/network/predictor.h"
#include "models/search/config.h"
#include "tokenizers/codec.h"

typedef struct ModelLoader ModelLoader;

/* Checks that the models read and write text alike. */
ModelLoader *loader_open(const char *const *paths, int count, Error *err);
void loader_free(ModelLoader *ensemble);

/* The one that serves all the files. It lasts only until loader_load, so translate with a copy. */
const Codec *loader_codec(const ModelLoader *ensemble);

/* The first file's, before loader_load. */
SearchDefaults loader_search_defaults(const ModelLoader *ensemble);

/* A hash of the files' contents, in their order. */
uint64_t loader_identity(const ModelLoader *ensemble);

/* What to multiply in, unless the user says: 16 bits on a GPU, and on a CPU int8 if the files all are. */
DataType loader_precision(const ModelLoader *ensemble, const Device *device);

/* Reads the weights. The predictor is the ensemble's, and the device must outlive both. */
Predictor *loader_load(ModelLoader *ensemble, Device *device, DataType precision, bool average_probabilities,
                       Error *err);
