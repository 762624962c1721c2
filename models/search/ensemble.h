/* One checkpoint or several, made ready for a translator in two steps, of which only the second is slow. */
#pragma once

#include "core/device.h"
#include "data/codec.h"
#include "models/predictor.h"

typedef struct Ensemble Ensemble;

/* Checks that the vocabularies match. */
Ensemble *ensemble_open(const char *const *paths, int count, Error *err);
void ensemble_free(Ensemble *ensemble);

/* The first checkpoint's. It lasts only until ensemble_load, so translate with a copy. */
const Codec *ensemble_codec(const Ensemble *ensemble);

/* A hash of the checkpoints' contents, in their order. */
uint64_t ensemble_identity(const Ensemble *ensemble);

/* Reads the weights and closes the files. The predictor is the ensemble's, and the device must outlive both. */
Predictor *ensemble_load(Ensemble *ensemble, Device *device, DataType precision, bool average_probabilities,
                         Error *err);
