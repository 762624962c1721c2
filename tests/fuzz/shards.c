#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "data/dataset/window.h"
#include "tests/data/sample.h"

static const char *const files[] = {"d.vocab.zst", "d.train.0.zst", "d.valid.0.zst", "d.align.zst", NULL};

static void sow(Seeds *seeds)
{
    const CorpusText corpora[] = {sample_corpus("", "a cat\nthe cat sat\n", "eine Katze\ndie Katze saß\n"),
                                  sample_corpus("valid", "the dog\n\n", "der Hund\nleer\n")};
    PreprocessJob job = sample_job("d", corpora, COUNT_OF(corpora));
    dataset_close(sample_dataset(&job));
    seeds_add_files(seeds, files);

    job.vocab.shared = true;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        job.rules[side] =
            (TextRules){true, {TOKENIZER_BPE, span_of("#version: 0.2\na t</w>\nt h\n")}, 9, span_of("2x")};
    dataset_close(sample_dataset(&job));
    seeds_add_files(seeds, files);
}

static bool read_pairs(const Dataset *dataset, ReadMode mode, Error *err)
{
    const Codec *codec = dataset_codec(dataset);
    WindowSource *source = windows_open(dataset, codec, NULL, mode, 1, err);
    Window window = {0};
    bool ok = source && window_load(&window, source, 0, err);
    for (size_t i = 0; ok && i < window.pair_count; i++)
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            for (int at = 0; at < window.pairs[i].length[side]; at++)
                fuzz_touch(vocab_token(codec_vocab(codec, side), window.ids[window.pairs[i].start[side] + at]));
    window_free(&window);
    windows_close(source);
    return ok;
}

static bool run(Span input, Error *err)
{
    fuzz_files(files, input);
    Dataset *dataset = dataset_open(fuzz_path("d"), err);
    if (!dataset)
        return false;
    fuzz_codec(dataset_codec(dataset));
    bool ok = read_pairs(dataset, READ_ONCE, err) && read_pairs(dataset, READ_VALIDATION, err);
    dataset_close(dataset);
    return ok;
}

const FuzzTarget fuzz_shards = {"shards", sow, run};
