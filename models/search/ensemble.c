#include "models/search/ensemble.h"

#include "core/memory.h"
#include "core/random.h"
#include "models/load.h"
#include "models/release/release.h"

#include <stdlib.h>

/* One or the other. A checkpoint is closed once its model is loaded, but a release may hold its model's weights. */
typedef struct ModelFile {
    Checkpoint *checkpoint;
    Release *release;
} ModelFile;

struct Ensemble {
    int count;
    uint64_t identity;
    ModelFile *files;
    Model **models;
    Predictor *predictor;
};

static bool open_file(ModelFile *file, const char *path, Error *err)
{
    if (path_is_release(path))
        file->release = release_open(path, err);
    else
        file->checkpoint = checkpoint_open(path, err);
    return file->release || file->checkpoint;
}

static const Codec *codec_of(const ModelFile *file)
{
    return file->release ? release_codec(file->release) : checkpoint_header(file->checkpoint)->codec;
}

static bool check_vocabularies(const ModelFile *files, const char *const *paths, int other, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!vocab_equal(codec_vocab(codec_of(&files[0]), side), codec_vocab(codec_of(&files[other]), side)))
            return fail(err, "%s: its %s vocabulary is not that of %s; train an ensemble's models on one vocabulary",
                        paths[other], side_name(side), paths[0]);
    return true;
}

Ensemble *ensemble_open(const char *const *paths, int count, Error *err)
{
    REQUIRE(count > 0);
    Ensemble *ensemble = mem_alloc(1, sizeof *ensemble);
    ensemble->count = count;
    ensemble->models = mem_alloc(count, sizeof *ensemble->models);
    ensemble->files = mem_alloc(count, sizeof *ensemble->files);
    for (int i = 0; i < count; i++) {
        ModelFile *file = &ensemble->files[i];
        if (!open_file(file, paths[i], err) || (i > 0 && !check_vocabularies(ensemble->files, paths, i, err))) {
            ensemble_free(ensemble);
            return NULL;
        }
        const uint64_t own = file->release ? release_identity(file->release) : checkpoint_identity(file->checkpoint);
        ensemble->identity = random_derive(ensemble->identity, own);
    }
    return ensemble;
}

void ensemble_free(Ensemble *ensemble)
{
    if (!ensemble)
        return;
    predictor_free(ensemble->predictor);
    for (int i = 0; i < ensemble->count; i++) {
        model_free(ensemble->models[i]);
        checkpoint_close(ensemble->files[i].checkpoint);
        release_close(ensemble->files[i].release);
    }
    free(ensemble->models);
    free(ensemble->files);
    free(ensemble);
}

const Codec *ensemble_codec(const Ensemble *ensemble)
{
    return codec_of(&ensemble->files[0]);
}

SearchDefaults ensemble_search_defaults(const Ensemble *ensemble)
{
    const ModelFile *file = &ensemble->files[0];
    return file->release ? release_config(file->release)->search : checkpoint_header(file->checkpoint)->model.search;
}

uint64_t ensemble_identity(const Ensemble *ensemble)
{
    return ensemble->identity;
}

DataType ensemble_precision(const Ensemble *ensemble, const Device *device)
{
    if (device->is_card)
        return device->training_type;
    for (int i = 0; i < ensemble->count; i++)
        if (!ensemble->files[i].release)
            return TYPE_F32;
    return TYPE_INT8;
}

Predictor *ensemble_load(Ensemble *ensemble, Device *device, DataType precision, bool average_probabilities, Error *err)
{
    for (int i = 0; i < ensemble->count; i++) {
        ModelFile *file = &ensemble->files[i];
        ensemble->models[i] = file->release ? release_load(file->release, device, precision, err)
                                            : model_load(file->checkpoint, device, precision, err);
        if (!ensemble->models[i])
            return NULL;
        if (ensemble->models[i]->config.source_eos != ensemble->models[0]->config.source_eos) {
            error_set(err, ERROR_FAILED, "-model mixes imported models with others, which read the source differently");
            return NULL;
        }
        checkpoint_close(file->checkpoint);
        file->checkpoint = NULL;
    }
    ensemble->predictor = predictor_create(ensemble->models, ensemble->count, average_probabilities);
    return ensemble->predictor;
}
