#include "models/translate/loader.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/formats/load.h"
#include "models/formats/release/release.h"

#include <stdlib.h>

/* One or the other. A checkpoint is closed once its model is loaded, but a release may hold its model's weights. */
typedef struct ModelFile {
    Checkpoint *checkpoint;
    Release *release;
} ModelFile;

struct ModelLoader {
    int count;
    uint64_t identity;
    ModelFile *files;
    Codec *codec; /* merged from the files', if there are several */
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

/* What keeps two models from sharing one side's text rules, or NULL. A checkpoint of OpenNMT-py's has no tokenizer,
 * and takes the other's. */
static const char *difference(const Codec *first, const Codec *second, Side side)
{
    const TextRules a = codec_rules(first, side), b = codec_rules(second, side);
    if (a.fold_case != b.fold_case)
        return "case folding (-fold_case)";
    if (!vocab_equal(codec_vocab(first, side), codec_vocab(second, side)))
        return "vocabulary";
    if (a.subwords.kind != TOKENIZER_WORDS && b.subwords.kind != TOKENIZER_WORDS &&
        !subword_model_equal(a.subwords, b.subwords))
        return "tokenizer";
    if (a.truncation != b.truncation)
        return "truncation";
    if (!span_equal(a.prefix, b.prefix))
        return "prefix";
    const Banned banned[] = {codec_banned(first), codec_banned(second)};
    if (side == TARGET && (banned[0].count != banned[1].count ||
                           memcmp(banned[0].ids, banned[1].ids, banned[0].count * sizeof *banned[0].ids) != 0))
        return "list of banned tokens";
    return NULL;
}

static bool check_text_rules(const ModelFile *files, const char *const *paths, int last, Error *err)
{
    for (int other = 0; other < last; other++) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            const char *what = difference(codec_of(&files[other]), codec_of(&files[last]), side);
            if (what)
                return fail(err, "%s: its %s %s is not that of %s; train an ensemble's models on data prepared alike",
                            paths[last], side_name(side), what, paths[other]);
        }
    }
    return true;
}

/* Adds what only `other` knows. */
static bool merge_codec(Codec *codec, const Codec *other, Error *err)
{
    if (!codec_statistics(codec).size)
        codec_set_statistics(codec, codec_statistics(other));
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        codec_add_training_stats(codec, side, codec_training_stats(other, side));
        const TextRules rules = codec_rules(other, side);
        if (codec_rules(codec, side).subwords.kind == TOKENIZER_WORDS && !codec_set_rules(codec, side, &rules, err))
            return false;
    }
    return true;
}

ModelLoader *loader_open(const char *const *paths, int count, Error *err)
{
    REQUIRE(count > 0);
    ModelLoader *ensemble = mem_alloc(1, sizeof *ensemble);
    ensemble->count = count;
    ensemble->models = mem_alloc(count, sizeof *ensemble->models);
    ensemble->files = mem_alloc(count, sizeof *ensemble->files);
    for (int i = 0; i < count; i++) {
        ModelFile *file = &ensemble->files[i];
        if (!open_file(file, paths[i], err) || !check_text_rules(ensemble->files, paths, i, err) ||
            (i > 0 && !merge_codec(ensemble->codec, codec_of(file), err))) {
            loader_free(ensemble);
            return NULL;
        }
        if (i == 0 && count > 1)
            ensemble->codec = codec_copy(codec_of(file));
        const uint64_t own = file->release ? release_identity(file->release) : checkpoint_identity(file->checkpoint);
        ensemble->identity = random_derive(ensemble->identity, own);
    }
    return ensemble;
}

void loader_free(ModelLoader *ensemble)
{
    if (!ensemble)
        return;
    predictor_free(ensemble->predictor);
    for (int i = 0; i < ensemble->count; i++) {
        model_free(ensemble->models[i]);
        checkpoint_close(ensemble->files[i].checkpoint);
        release_close(ensemble->files[i].release);
    }
    codec_free(ensemble->codec);
    free(ensemble->models);
    free(ensemble->files);
    free(ensemble);
}

const Codec *loader_codec(const ModelLoader *ensemble)
{
    return ensemble->codec ? ensemble->codec : codec_of(&ensemble->files[0]);
}

SearchDefaults loader_search_defaults(const ModelLoader *ensemble)
{
    const ModelFile *file = &ensemble->files[0];
    return file->release ? release_config(file->release)->search : checkpoint_header(file->checkpoint)->model.search;
}

uint64_t loader_identity(const ModelLoader *ensemble)
{
    return ensemble->identity;
}

DataType loader_precision(const ModelLoader *ensemble, const Device *device)
{
    if (device->is_gpu)
        return device->training_type;
    for (int i = 0; i < ensemble->count; i++)
        if (!ensemble->files[i].release)
            return TYPE_F32;
    return TYPE_INT8;
}

Predictor *loader_load(ModelLoader *ensemble, Device *device, DataType precision, bool average_probabilities,
                       Error *err)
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
