#include "tests/fuzz/fuzz.h"

#include "core/io/file.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/marian/description.h"
#include "models/formats/marian/marian.h"

#include <stdio.h>

/* The SentencePiece models stay whole, since their parser is the library's. */
static const char *const files[] = {MARIAN_CONFIG, MARIAN_GENERATION_CONFIG, MARIAN_TOKENIZER_CONFIG,
                                    MARIAN_VOCAB,  MARIAN_SAFETENSORS,       NULL};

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
    copy_from_stand_in(MARIAN_SOURCE_PIECES);
    copy_from_stand_in(MARIAN_TARGET_PIECES);
    fuzz_files(files, input);
    const char *output = fuzz_path("marian.pt");
    if (!marian_import(fuzz_path("."), 1, output, err))
        return false;
    Checkpoint *checkpoint = checkpoint_open(output, err);
    expect_ok(checkpoint, err);
    fuzz_codec(checkpoint_header(checkpoint)->codec);
    checkpoint_close(checkpoint);
    return true;
}

const FuzzTarget fuzz_marian = {"marian", sow, run};
