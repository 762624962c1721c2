#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/torch/safetensors.h"
#include "models/formats/torch/torch_file.h"
#include "tests/models/formats/checkpoint/foreign.h"

#include <stdlib.h>

static void sow_zip(Seeds *seeds)
{
    for (int wide = 0; wide <= 1; wide++) {
        Error err;
        ZipWriter zip = {output_open(fuzz_path("a.zip"), &err), .zip64_from = wide};
        expect_ok(zip.file && torch_add_pickle(&zip, span_of("}."), &err) &&
                      torch_add_storage(&zip, 0, span_of("contents"), &err) && zip_finish(&zip, &err) &&
                      output_commit(zip.file, &err),
                  &err);
        zip_writer_free(&zip);
        seeds_add_files(seeds, (const char *[]){"a.zip", NULL});
    }
}

static bool run_zip(Span input, Error *err)
{
    InputFile file;
    ZipReader zip;
    REQUIRE(input_open(&file, fuzz_file("a.zip", input), err));
    bool ok = zip_open(&zip, &file, err);
    for (int32_t i = 0; ok && i < zip.count; i++) {
        char *bytes = mem_alloc(zip.entries[i].size, 1);
        ok = zip_read(&zip, i, bytes, err);
        REQUIRE(ok == zip_read(&zip, i, NULL, err));
        free(bytes);
    }
    zip_close(&zip);
    input_close(&file);
    return ok;
}

const FuzzTarget fuzz_zip = {"zip", sow_zip, run_zip};

static void sow_pickle(Seeds *seeds)
{
    ModelSpec model = sample_lstm();
    Sample sample;
    Buffer pickle = {0};
    sample_init(&sample, &model, 1);
    read_pickle(sample_write(&sample, "a.pt"), &pickle);
    seeds_add(seeds, buffer_span(&pickle));
    seeds_add(seeds, span_of("\x80\x02}q\x01(U\x01k]q\x02(K\x07h\x02G12345678eU\x01oca\nB\n)\x81}U\x01x\x88sbu."));
    buffer_free(&pickle);
    sample_free(&sample);
}

/* Values may contain themselves, so the walk has a budget. */
static void walk(const Value *value, int *budget)
{
    if (!value || --*budget < 0)
        return;
    double number;
    fuzz_touch(value_text(value));
    value_number(value, &number);
    value_is_true(value);
    walk(dict_get(value, "k"), budget);
    walk(object_attribute(value, "x"), budget);
    for (size_t i = 0; i < list_size(value) && *budget > 0; i++)
        walk(list_item(value, i), budget);
    for (size_t i = 0; i < dict_size(value) && *budget > 0; i++) {
        walk(dict_key(value, i), budget);
        walk(dict_value(value, i), budget);
    }
    walk(value->callee, budget);
    walk(value->arguments, budget);
    walk(value->state, budget);
}

static bool run_pickle(Span input, Error *err)
{
    Pickle pickle = {0};
    bool ok = pickle_parse(&pickle, &(Cursor){input}, err);
    int budget = 300;
    if (ok)
        walk(pickle.root, &budget);
    pickle_free(&pickle);
    return ok;
}

const FuzzTarget fuzz_pickle = {"pickle", sow_pickle, run_pickle};

static const char *const safetensors_files[] = {"b.00.safetensors", "b.01.safetensors", NULL};

static void sow_safetensors(Seeds *seeds)
{
    ModelSpec model = sample_lstm();
    Sample sample;
    sample_init(&sample, &model, 1);
    foreign_safetensors(&sample, "b", 2);
    seeds_add_files(seeds, safetensors_files);
    sample_free(&sample);

    /* Small shards, of the other types, where more of the mutations fall on a header. */
    static const char *const types[] = {"F16", "BF16", "F64"};
    for (size_t first = 0; first < 2; first++) {
        for (size_t i = 0; i < 2; i++) {
            Buffer file = {0};
            char *header = mem_format("{\"t%zu\":{\"dtype\":\"%s\",\"shape\":[2,1,2],\"data_offsets\":[0,32]}}", i,
                                      types[first + i]);
            buffer_append_uint(&file, strlen(header), 8);
            buffer_printf(&file, "%s%32s", header, "");
            fuzz_file(safetensors_files[i], buffer_span(&file));
            buffer_free(&file);
            free(header);
        }
        seeds_add_files(seeds, safetensors_files);
    }
}

static bool run_safetensors(Span input, Error *err)
{
    Safetensors weights = {0};
    TensorTable tensors = {0};
    fuzz_files(safetensors_files, input);
    bool ok = safetensors_open_beside(&weights, fuzz_path("b.pt"), &tensors, err);
    for (int32_t i = 0; ok && i < tensors.count; i++) {
        float *values = mem_alloc(stored_count(&tensors.items[i]), sizeof *values);
        ok = stored_read(&tensors.items[i], values, err);
        free(values);
    }
    tensor_table_free(&tensors);
    safetensors_close(&weights);
    return ok;
}

const FuzzTarget fuzz_safetensors = {"safetensors", sow_safetensors, run_safetensors};

static void sow_checkpoint(Seeds *seeds)
{
    const ModelSpec models[] = {sample_transformer(), sample_lstm()};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        Sample sample;
        sample_init(&sample, &models[i], 1);
        sample_write(&sample, "c.pt");
        seeds_add_files(seeds, (const char *[]){"c.pt", NULL});
        if (models[i].decoder_type == DECODER_TRANSFORMER) {
            seeds_add(seeds, span_of(""));
            foreign_legacy(&sample, &seeds->inputs[seeds->count - 1]);
        }
        sample_free(&sample);
    }
}

static bool read_tensors(ModelFile *checkpoint, Error *err)
{
    const ModelHeader *header = &checkpoint->header;
    bool ok = true;
    for (int i = 0; ok && i < header->tensor_count; i++) {
        for (TensorPart part = PART_WEIGHTS; ok && part < (!header->tensors[i].parameter ? 1 : PART_COUNT); part++) {
            AUTO_FREE float *values = mem_alloc(tensor_part_size(&header->tensors[i], part), sizeof *values);
            ok = !header->has_part[part] ||
                 model_file_read(checkpoint, part, checkpoint->header.tensors[i].name, values, err);
        }
    }
    return ok;
}

/* Both containers, and all that is read out of the pickle: options, vocabularies, tensors and the run's record. */
static bool run_checkpoint(Span input, Error *err)
{
    ModelFile *checkpoint = checkpoint_open(fuzz_file("c.pt", input), err);
    if (!checkpoint)
        return false;
    fuzz_codec(checkpoint->header.codec);
    bool ok = read_tensors(checkpoint, err);
    model_file_close(checkpoint);
    return ok;
}

const FuzzTarget fuzz_checkpoint = {"checkpoint", sow_checkpoint, run_checkpoint};
