#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "models/formats/release/release.h"
#include "models/network/predictor.h"
#include "tests/models/formats/checkpoint/sample.h"

static void sow(Seeds *seeds)
{
    const ModelSpec models[] = {sample_transformer(), sample_lstm()};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        Error err;
        Sample sample;
        sample_init(&sample, &models[i], 1);
        ModelFile *checkpoint = open_or_fail(sample_write(&sample, "r.pt"));
        expect_ok(release_write(checkpoint, fuzz_path("r.ferry"), &err), &err);
        seeds_add_files(seeds, (const char *[]){"r.ferry", NULL});
        model_file_close(checkpoint);
        sample_free(&sample);
    }
}

/* The kernels read the file's own bytes, so they are part of the parser. */
static bool take_a_step(Model *model, Error *err)
{
    Predictor *predictor = predictor_create(&model, 1, false);
    const int32_t last = model->vocab_size[SOURCE] - 1;
    History history;
    Prediction prediction;
    const bool ok = predictor_start(predictor, &(Sentences){1, &last, (int32_t[]){0, 1}}, &history, err) &&
                    predictor_step(predictor, &(Query){1, &history, &last, 1}, &prediction, err);
    expect(!ok || (prediction.ids[0] >= 0 && prediction.ids[0] < model->vocab_size[TARGET]), "an id is out of range");
    predictor_free(predictor);
    return ok;
}

static bool use(const char *path, Device *device, DataType precision, Error *err)
{
    ModelFile *release = model_file_open_as(&release_format, path, err);
    if (!release)
        return false;
    fuzz_codec(release->header.codec);
    Model *model = model_file_load(release, device, precision, err);
    const bool ok = model && take_a_step(model, err);
    model_free(model);
    model_file_close(release);
    return ok;
}

static bool run(Span input, Error *err)
{
    Device *device = device_open_cpu(1, err);
    expect_ok(device, err);
    const char *path = fuzz_file("r.ferry", input);
    const bool ok = use(path, device, TYPE_INT8, err) && use(path, device, TYPE_F32, err);
    device_close(device);
    return ok;
}

const FuzzTarget fuzz_release = {"release", sow, run};
