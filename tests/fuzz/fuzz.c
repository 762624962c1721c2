#include "tests/fuzz/fuzz.h"
#include "tokenizers/encode.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "data/alignment/statistics.h"
#include "tokenizers/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const FuzzTarget *const fuzz_targets[] = {
    &fuzz_shards,    &fuzz_zip,  &fuzz_pickle, &fuzz_safetensors, &fuzz_checkpoint, &fuzz_release, &fuzz_huggingface,
    &fuzz_bpe,       &fuzz_text, &fuzz_tsv,    &fuzz_corpus,      &fuzz_split,      &fuzz_csv,     &fuzz_dictd,
    &fuzz_documents, NULL,
};

/* Unlike a length, a separator survives a mutation that inserts or deletes. */
static const char separator[] = "\n-next file-\n";

void seeds_add(Seeds *seeds, Span input)
{
    RESERVE(seeds->inputs, seeds->capacity, seeds->count + 1);
    buffer_append(&seeds->inputs[seeds->count++], input);
}

void seeds_add_files(Seeds *seeds, const char *const *names)
{
    Error err;
    seeds_add(seeds, span_of(""));
    Buffer *input = &seeds->inputs[seeds->count - 1];
    for (; *names; names++) {
        expect_ok(file_read_whole(fuzz_path(*names), INT_MAX, input, &err), &err);
        if (names[1])
            buffer_append(input, span_of(separator));
    }
}

void seeds_free(Seeds *seeds)
{
    for (size_t i = 0; i < seeds->count; i++)
        buffer_free(&seeds->inputs[i]);
    free(seeds->inputs);
}

const char *fuzz_path(const char *name)
{
    static const char *paths[64];
    size_t i = 0;
    while (paths[i] && strcmp(strrchr(paths[i], '/') + 1, name) != 0)
        i++;
    REQUIRE(i + 1 < COUNT_OF(paths));
    if (!paths[i])
        paths[i] = scratch_path(name);
    return paths[i];
}

const char *fuzz_file(const char *name, Span contents)
{
    const char *path = fuzz_path(name);
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    REQUIRE(file >= 0 && write(file, contents.data, contents.size) == (ssize_t)contents.size);
    REQUIRE(ftruncate(file, (off_t)contents.size) == 0 && close(file) == 0);
    return path;
}

void fuzz_files(const char *const *names, Span input)
{
    for (Cursor rest = {input}; *names; names++) {
        const char *end = names[1] ? memmem(rest.rest.data, rest.rest.size, separator, strlen(separator)) : NULL;
        fuzz_file(*names, cursor_take(&rest, end ? (size_t)(end - rest.rest.data) : rest.rest.size));
        cursor_take(&rest, end ? strlen(separator) : 0);
    }
}

char *fuzz_copy(Span bytes)
{
    return memcpy(mem_alloc(bytes.size, 1), bytes.size ? bytes.data : "", bytes.size);
}

Span fuzz_valid_text(Span input)
{
    return input.size ? (Span){input.data, strnlen(input.data, text_valid_prefix(input))} : span_of("");
}

void fuzz_touch(Span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        (void)((const volatile char *)bytes.data)[i];
}

void fuzz_codec(const Codec *codec)
{
    Error err;
    EncodedLine line = {0};
    Buffer text = {0};
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        REQUIRE(codec_encode(codec, side, span_of("The cat <unk> saß"), &line, &err));
    codec_decode(codec, line.ids, line.count, &text);
    for (int32_t id = 0; id < MIN(vocab_size(codec_vocab(codec, TARGET)), 100); id++) {
        codec_decode(codec, &id, 1, &text);
        statistics_know(codec_statistics(codec), id);
        statistics_probability(codec_statistics(codec), id, id);
    }
    buffer_free(&text);
    encoded_line_free(&line);
}
