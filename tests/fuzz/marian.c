#include "tests/fuzz/fuzz.h"

#include "core/io/file.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/huggingface/folder.h"
#include "models/formats/huggingface/huggingface.h"
#include "models/formats/huggingface/weights.h"

#include <stdio.h>

/* The SentencePiece models stay whole, since their parser is the library's. */
static const char *const files[] = {HF_CONFIG,    HF_GENERATION_CONFIG, HF_TOKENIZER_CONFIG,
                                    "vocab.json", HF_SAFETENSORS,       NULL};

static void copy_from_stand_in(const char *name)
{
    char path[256];
    snprintf(path, sizeof path, "tests/models/formats/marian/stand-in/%s", name);
    Buffer contents = {0};
    Error err;
    expect_ok(file_read_whole(path, 1 << 20, &contents, &err), &err);
    fuzz_file(name, buffer_span(&contents));
    buffer_free(&contents);
}

static void sow(Seeds *seeds)
{
    for (const char *const *name = files; *name; name++)
        copy_from_stand_in(*name);
    seeds_add_files(seeds, files);
}

/* Whatever imports must open. */
static bool run(Span input, Error *err)
{
    copy_from_stand_in("source.spm");
    copy_from_stand_in("target.spm");
    fuzz_files(files, input);
    const char *output = fuzz_path("marian.pt");
    if (!huggingface_import(fuzz_path("."), 1, output, err))
        return false;
    ModelFile *checkpoint = checkpoint_open(output, err);
    expect_ok(checkpoint, err);
    fuzz_codec(checkpoint->header.codec);
    model_file_close(checkpoint);
    return true;
}

const FuzzTarget fuzz_marian = {"marian", sow, run};
