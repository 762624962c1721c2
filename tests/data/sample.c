#include "tests/data/sample.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#include <stdio.h>

CorpusText sample_corpus(const char *id, const char *source, const char *target)
{
    static int serial;
    expect(source && target, "a corpus has two sides");
    bool validation = strcmp(id, "valid") == 0;
    CorpusText corpus = {validation ? "" : id, .validation = validation, .weight = 1,
                         .empty = validation ? EMPTY_KEPT : EMPTY_DROPPED};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        char name[32];
        snprintf(name, sizeof name, "text%d", serial++);
        corpus.path[side] = scratch_file(name, span_of(side == SOURCE ? source : target));
        corpus.max_length[side] = NO_LENGTH_LIMIT;
    }
    return corpus;
}

CorpusText numbered_corpus(const char *id, int pairs, int longest)
{
    Random random = {pairs};
    Buffer text[SIDE_COUNT] = {0};
    for (int i = 0; i < pairs; i++) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            buffer_printf(&text[side], "%s%d", id, i);
            for (uint64_t words = random_below(&random, longest); words > 0; words--)
                buffer_printf(&text[side], " w%d", (int)random_below(&random, 1 + random_below(&random, 500)));
            buffer_append_byte(&text[side], '\n');
        }
    }
    CorpusText corpus = sample_corpus(id, text[SOURCE].data, text[TARGET].data);
    buffer_free(&text[SOURCE]);
    buffer_free(&text[TARGET]);
    return corpus;
}

PreprocessJob sample_job(const char *name, const CorpusText *corpora, int count)
{
    return (PreprocessJob){scratch_path(name),           corpora, count, .vocab.size = {INT_MAX, INT_MAX}, .threads = 2,
                           .replacement = REPLACE_ALWAYS};
}

Dataset *sample_dataset(const PreprocessJob *job)
{
    Error err;
    expect_ok(preprocess_run(job, &err), &err);
    Dataset *dataset = dataset_open(job->prefix, &err);
    expect_ok(dataset, &err);
    return dataset;
}

void append_sentences(Buffer *text, const Codec *codec, const Batch *batch, Side side)
{
    const Sentences *sentences = &batch->side[side];
    for (int i = 0; i < sentences->count; i++) {
        for (int at = sentences->offsets[i]; at < sentences->offsets[i + 1]; at++) {
            if (at > sentences->offsets[i])
                buffer_append_byte(text, ' ');
            buffer_append(text, vocab_token(codec_vocab(codec, side), sentences->ids[at]));
        }
        buffer_append_byte(text, '\n');
    }
}

void expect_vocab(const Vocab *vocab, const char *tokens)
{
    Buffer listed = {0};
    for (int32_t id = 0; id < vocab_size(vocab); id++)
        tokenizer_split(NULL, vocab_token(vocab, id), &listed);
    assert_string_equal(listed.data, tokens);
    buffer_free(&listed);
}
