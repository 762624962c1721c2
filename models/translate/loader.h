/* Checkpoints or releases, one or several, made ready for a translator in two steps, of which only the second is slow.
 */
#pragma once

#include "core/compute/device.h"
#include "models/network/predictor.h"
#include "models/search/config.h"
#include "tokenizers/codec.h"

typedef struct Ensemble Ensemble;

/* Checks that the models read and write text alike. */
Ensemble *ensemble_open(const char *const *paths, int count, Error *err);
void ensemble_free(Ensemble *ensemble);

/* The one that serves all the files. It lasts only until ensemble_load, so translate with a copy. */
const Codec *ensemble_codec(const Ensemble *ensemble);

/* The first file's, before ensemble_load. */
SearchDefaults ensemble_search_defaults(const Ensemble *ensemble);

/* A hash of the files' contents, in their order. */
uint64_t ensemble_identity(const Ensemble *ensemble);

/* What to multiply in, unless the user says: 16 bits on a card, and on a CPU int8 if the files all are. */
DataType ensemble_precision(const Ensemble *ensemble, const Device *device);

/* Reads the weights. The predictor is the ensemble's, and the device must outlive both. */
Predictor *ensemble_load(Ensemble *ensemble, Device *device, DataType precision, bool average_probabilities,
                         Error *err);
