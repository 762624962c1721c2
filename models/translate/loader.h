/* Loads a model for translating: one file, or several as an ensemble, on one device. */
#pragma once

#include "core/compute/device.h"
#include "models/network/predictor.h"
#include "models/search/config.h"
#include "tokenizers/codec.h"

#include <pthread.h>

typedef struct LoaderConfig {
    const char *const *paths; /* checkpoints or releases, which must read and write text alike */
    int count;
    Device *device; /* the model takes it over, also on failure */

    bool has_precision; /* if not: 16 bits on a GPU if safe, and on a CPU float32, or int8 if the files all are */
    DataType precision;
    bool average_probabilities; /* as in predictor_create */
    /* NULL, or returns a changed copy of the files' codec, or fails with NULL. It runs before the weights are read. A
     * checkpoint that OpenNMT-py trained gets its tokenizer this way. */
    Codec *(*adapt_codec)(const void *context, const Codec *codec, Error *err);
    const void *context;
} LoaderConfig;

/* Any number of translators may share one, from any threads. Each has its own predictor, and so its own KV cache. */
typedef struct LoadedModel {
    Device *device;
    const Codec *codec;
    Model **networks;
    int count;
    bool average_probabilities;
    SearchDefaults search_defaults; /* the first file's */
    uint64_t identity;              /* a hash of the files' contents, in their order */
    /* Held for each use of the device. One step keeps all of its cores busy, so translators take turns by the step. */
    pthread_mutex_t lock;
} LoadedModel;

LoadedModel *loader_open(const LoaderConfig *config, Error *err);
/* For what loader_open gave, once its translators are freed. */
void loader_close(LoadedModel *model);
