#include "tests/fuzz/fuzz.h"

#include "core/io/file.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/huggingface/huggingface.h"
#include "models/formats/huggingface/tokenizer_files.h"
#include "models/formats/huggingface/weights.h"

#include <unistd.h>

#define STAND_INS "tests/models/formats/"

/* An input is these files, of which an empty one is absent. The last is the number of a stand-in, whose SentencePiece
 * models stay whole, since their parser is the library's. */
static const char *const files[] = {HF_CONFIG,           HF_GENERATION_CONFIG,
                                    HF_TOKENIZER_CONFIG, HF_FAST_TOKENIZER,
                                    HF_ADDED_TOKENS,     "special_tokens_map.json",
                                    "vocab.json",        HF_SAFETENSORS,

                                    "stand-in",          NULL};
static const char *const pieces[] = {"source.spm", "target.spm", "spiece.model", "sentencepiece.bpe.model", NULL};

static const struct {
    const char *folder;
    const char *fast_tokenizer; /* optional: it takes the place of the SentencePiece model */
} stand_ins[] = {
    {"marian/stand-in"},
    {"t5/stand-in"},
    {"fairseq/m2m100"},
    {"fairseq/mbart"},
    {"fairseq/mbart", STAND_INS "fairseq/mbart.tokenizer.json"},
    {"fairseq/nllb-legacy", STAND_INS "fairseq/nllb-legacy.tokenizer.json"},
};

/* A file that does not exist gives an empty one. */
static void copy_file(const char *path, const char *name)
{
    AUTO(buffer_free) Buffer contents = {0};
    Error err;
    expect_ok(!path_exists(path) || file_read_whole(path, 1 << 20, &contents, &err), &err);
    fuzz_file(name, buffer_span(&contents));
}

static void copy_files(const char *folder, const char *const *names)
{
    for (; *names; names++) {
        AUTO_FREE char *path = mem_format(STAND_INS "%s/%s", folder, *names);
        copy_file(path, *names);
    }
}

static void remove_empty(const char *const *names)
{
    for (; *names; names++)
        if (!path_has_content(fuzz_path(*names)))
            unlink(fuzz_path(*names));
}

static void sow(Seeds *seeds)
{
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
        copy_files(stand_ins[i].folder, files);
        if (stand_ins[i].fast_tokenizer)
            copy_file(stand_ins[i].fast_tokenizer, HF_FAST_TOKENIZER);
        fuzz_file("stand-in", (Span){&(char){(char)i}, 1});
        seeds_add_files(seeds, files);
    }
}

/* Whatever imports must open. */
static bool run(Span input, Error *err)
{
    const size_t number = input.size ? (unsigned char)input.data[input.size - 1] % COUNT_OF(stand_ins) : 0;
    copy_files(stand_ins[number].fast_tokenizer ? "none" : stand_ins[number].folder, pieces);
    fuzz_files(files, input);
    remove_empty(pieces);
    remove_empty(files);
    const char *output = fuzz_path("imported.pt");
    if (!huggingface_import(fuzz_path("."), 1, output, err))
        return false;
    ModelFile *checkpoint = checkpoint_open(output, err);
    expect_ok(checkpoint, err);
    fuzz_codec(checkpoint->header.codec);
    model_file_close(checkpoint);
    return true;
}

const FuzzTarget fuzz_huggingface = {"huggingface", sow, run};
