#include "models/search/ensemble.h"

#include "core/memory.h"
#include "core/random.h"
#include "models/load.h"

#include <stdlib.h>

struct Ensemble {
    int count;
    uint64_t identity;
    Checkpoint **checkpoints; /* each until its model is loaded */
    Model **models;
    Predictor *predictor;
};

static bool check_vocabularies(const Checkpoint *first, const Checkpoint *other, Error *err)
{
    const Codec *a = checkpoint_header(first)->codec, *b = checkpoint_header(other)->codec;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!vocab_equal(codec_vocab(a, side), codec_vocab(b, side)))
            return fail(err, "%s: its %s vocabulary is not that of %s; train an ensemble's models on one vocabulary",
                        checkpoint_path(other), side_name(side), checkpoint_path(first));
    return true;
}

Ensemble *ensemble_open(const char *const *paths, int count, Error *err)
{
    REQUIRE(count > 0);
    Ensemble *ensemble = mem_alloc(1, sizeof *ensemble);
    ensemble->count = count;
    ensemble->models = mem_alloc(count, sizeof *ensemble->models);
    Checkpoint **checkpoints = ensemble->checkpoints = mem_alloc(count, sizeof *ensemble->checkpoints);
    for (int i = 0; i < count; i++) {
        checkpoints[i] = checkpoint_open(paths[i], err);
        if (!checkpoints[i] || (i > 0 && !check_vocabularies(checkpoints[0], checkpoints[i], err))) {
            ensemble_free(ensemble);
            return NULL;
        }
        ensemble->identity = random_derive(ensemble->identity, checkpoint_identity(checkpoints[i]));
    }
    return ensemble;
}

void ensemble_free(Ensemble *ensemble)
{
    if (!ensemble)
        return;
    if (ensemble->predictor)
        predictor_free(ensemble->predictor);
    for (int i = 0; i < ensemble->count; i++) {
        if (ensemble->models[i])
            model_free(ensemble->models[i]);
        if (ensemble->checkpoints[i])
            checkpoint_close(ensemble->checkpoints[i]);
    }
    free(ensemble->models);
    free(ensemble->checkpoints);
    free(ensemble);
}

const Codec *ensemble_codec(const Ensemble *ensemble)
{
    return checkpoint_header(ensemble->checkpoints[0])->codec;
}

uint64_t ensemble_identity(const Ensemble *ensemble)
{
    return ensemble->identity;
}

Predictor *ensemble_load(Ensemble *ensemble, Device *device, DataType precision, bool average_probabilities, Error *err)
{
    for (int i = 0; i < ensemble->count; i++) {
        ensemble->models[i] = model_load(ensemble->checkpoints[i], device, precision, err);
        if (!ensemble->models[i])
            return NULL;
        checkpoint_close(ensemble->checkpoints[i]);
        ensemble->checkpoints[i] = NULL;
    }
    ensemble->predictor = predictor_create(ensemble->models, ensemble->count, average_probabilities);
    return ensemble->predictor;
}
