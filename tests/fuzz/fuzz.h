/* Fuzz targets: one for each parser. `fuzzer` runs them under libFuzzer, and `test_fuzz` replays what is known. */
#pragma once

#include "tests/support/support.h"

#include "tokenizers/codec.h"

/* Valid inputs, for a fuzzer to start from. */
typedef struct Seeds {
    Buffer *inputs;
    size_t count, capacity;
} Seeds;

typedef struct FuzzTarget {
    const char *name;
    void (*sow)(Seeds *seeds);
    /* Parses the input and uses the result. A refusal is fine; a crash, a leak or a broken promise is a finding. */
    bool (*run)(Span input, Error *err);
} FuzzTarget;

extern const FuzzTarget fuzz_shards, fuzz_zip, fuzz_pickle, fuzz_safetensors, fuzz_checkpoint, fuzz_release,
    fuzz_huggingface, fuzz_bpe, fuzz_text, fuzz_tsv, fuzz_corpus, fuzz_split, fuzz_csv, fuzz_dictd, fuzz_documents;

/* Ends with NULL. */
extern const FuzzTarget *const fuzz_targets[];

void seeds_add(Seeds *seeds, Span input);
/* One input that holds these files of the scratch folder. The names end with NULL. */
void seeds_add_files(Seeds *seeds, const char *const *names);
void seeds_free(Seeds *seeds);

/* Like scratch_path, but it takes no more memory for a name that it has seen. */
const char *fuzz_path(const char *name);
/* Writes a scratch file, with no sync, and returns its path. */
const char *fuzz_file(const char *name, Span contents);
/* Undoes seeds_add_files. Files that the input has no part for are empty. */
void fuzz_files(const char *const *names, Span input);

/* A block of exactly that size, to be freed, so that ASan sees a read past the end. */
char *fuzz_copy(Span bytes);
/* As much of the input as is text that the line reader could have given. */
Span fuzz_valid_text(Span input);
/* Reads every byte, so that ASan checks a span that nothing else would look into. */
void fuzz_touch(Span bytes);
/* Encodes and decodes a line with a codec that came from a file. */
void fuzz_codec(const Codec *codec);
