#include "tests/data/sample.h"
#include "tokenizers/encode.h"

#include "core/base/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static Error err;

static Buffer contents_of(const char *path)
{
    Buffer contents = {0};
    expect_ok(file_read_whole(path, SIZE_MAX, &contents, &err), &err);
    return contents;
}

static void expect_validation(const Dataset *dataset, const Codec *codec, Side side, Span expected)
{
    Batcher *batcher = batcher_open_validation(dataset, codec, &(BatchConfig){.size = 7}, &err);
    expect_ok(batcher, &err);
    Buffer text = {0};
    BatchStatus status;
    for (Batch batch; (status = batcher_next(batcher, &batch, &err)) == BATCH_READ;)
        append_sentences(&text, codec, &batch, side);
    expect_ok(status == BATCH_END, &err);
    expect(span_equal(buffer_span(&text), expected), "read \"%.300s\"", buffer_span(&text).data);
    buffer_free(&text);
    batcher_close(batcher);
}

static void ids_and_validation_text_come_back(void **state)
{
    (void)state;
    CorpusText corpora[2] = {numbered_corpus("a", 20000, 12)};
    corpora[1] = (CorpusText){
        "", {corpora[0].path[SOURCE], corpora[0].path[TARGET]}, .validation = true, .max_length = {99, 99}};
    PreprocessJob job = sample_job("whole", corpora, 2);
    job.shard_size = 7000;
    Dataset *dataset = sample_dataset(&job);
    int count;
    const Corpus *validation = &dataset_corpora(dataset, &count)[1];
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        Buffer text = contents_of(corpora[0].path[side]), storage = {0}, kept = {0};
        expect_validation(dataset, dataset_codec(dataset), side, buffer_span(&text));
        for (size_t i = 0; i < validation->frame_count; i++) {
            FrameParts parts;
            expect_ok(frame_read(&validation->frames[i], &storage, &parts, &err), &err);
            buffer_append(&kept, parts.text[side]);
        }
        assert_int_equal(kept.size, text.size);
        for (size_t i = 0; i < kept.size; i++)
            expect(kept.data[i] == (text.data[i] == '\n' ? '\0' : text.data[i]), "byte %zu differs", i);
        buffer_free(&text);
        buffer_free(&storage);
        buffer_free(&kept);
    }
    dataset_close(dataset);
}

static void the_size_limit_loses_no_word(void **state)
{
    (void)state;
    CorpusText corpora[] = {sample_corpus("", "a a b\n", "x\n"),
                            sample_corpus("valid", "b a <s> c\n\nb\n\na\n", "x\nx\n\n\ny\n")};
    PreprocessJob job = sample_job("wide", corpora, 2);
    Dataset *wide = sample_dataset(&job);
    job = sample_job("narrow", corpora, 2);
    job.vocab.size[SOURCE] = 1;
    Dataset *narrow = sample_dataset(&job);
    expect_validation(narrow, dataset_codec(narrow), SOURCE, span_of("<unk> a <unk> <unk>\na\n"));
    expect_validation(narrow, dataset_codec(wide), SOURCE, span_of("b a <unk> <unk>\na\n"));
    expect_validation(narrow, dataset_codec(wide), TARGET, span_of("x\n<unk>\n"));
    assert_true(dataset_hash(wide) == dataset_hash(narrow));
    dataset_close(narrow);

    corpora[0] = sample_corpus("", "a a c\n", "x\n");
    job.subword_size = 20;
    Dataset *pieces = sample_dataset(&job);
    assert_true(dataset_hash(wide) != dataset_hash(pieces));
    expect_error(batcher_open_validation(pieces, dataset_codec(wide), &(BatchConfig){.size = 1}, &err), &err,
                 "source tokenizer differs");
    dataset_close(pieces);
    dataset_close(wide);
}

static bool is_sound(const char *prefix)
{
    Dataset *dataset = dataset_open(prefix, &err);
    bool sound = dataset && dataset_verify(dataset, &err);
    dataset_close(dataset);
    return sound;
}

static PreprocessJob small_job(const char *name, const char *source)
{
    static CorpusText corpus;
    corpus = sample_corpus("", source, "x y\nz\n");
    PreprocessJob job = sample_job(name, &corpus, 1);
    job.shard_size = 1;
    return job;
}

/* In place and unsynced, since it runs a thousand times. */
static void rewrite(const char *path, Span bytes)
{
    int file = open(path, O_WRONLY);
    assert_int_equal(write(file, bytes.data, bytes.size), bytes.size);
    assert_int_equal(ftruncate(file, (off_t)bytes.size) | close(file), 0);
}

static void any_damage_is_refused_by_name(void **state)
{
    (void)state;
    PreprocessJob job = small_job("hurt", "a b\nc\n");
    dataset_close(sample_dataset(&job));
    static const char *const names[] = {"hurt.train.1.zst", "hurt.align.zst", "hurt.vocab.zst"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = scratch_path(names[i]);
        Buffer bytes = contents_of(path);
        for (size_t at = 0; at < bytes.size; at++) {
            rewrite(path, (Span){bytes.data, at});
            expect_error(is_sound(job.prefix), &err, names[i]);
            bytes.data[at] ^= 0xff;
            rewrite(path, buffer_span(&bytes));
            expect_error(is_sound(job.prefix), &err, names[i]);
            bytes.data[at] ^= 0xff;
        }
        rewrite(path, buffer_span(&bytes));
        expect_ok(is_sound(job.prefix), &err);
        buffer_free(&bytes);
    }
    assert_int_equal(rename(scratch_path("hurt.train.0.zst"), scratch_path("hurt.train.1.zst")), 0);
    expect_error(is_sound(job.prefix), &err, "hurt.train.0.zst: No such file");
    assert_int_equal(rename(scratch_path("hurt.train.1.zst"), scratch_path("hurt.train.0.zst")), 0);
    Buffer first = contents_of(scratch_path("hurt.train.0.zst"));
    scratch_file("hurt.train.1.zst", buffer_span(&first));
    expect_error(is_sound(job.prefix), &err, "hurt.train.1.zst: the shard belongs to another data set");
    buffer_free(&first);
}

static void expect_vocabulary_refused(const char *plain, const char *part)
{
    char packed[256];
    scratch_file("odd.vocab.zst", (Span){packed, ZSTD_compress(packed, sizeof packed, plain, strlen(plain), 1)});
    expect_error(dataset_open(scratch_path("odd"), &err), &err, part);
}

static void foreign_and_newer_files_are_refused(void **state)
{
    (void)state;
    expect_error(dataset_open(scratch_path("odd"), &err), &err, "odd.vocab.zst: no such file");
    scratch_file("odd.vocab.pt", span_of("\x80\x02"));
    expect_error(dataset_open(scratch_path("odd"), &err), &err, "ferry preprocess -train_src");
    expect_vocabulary_refused("some text", "odd.vocab.zst: not a vocabulary file");
    expect_vocabulary_refused("ferry vocabulary\n\x02", "odd.vocab.zst: the vocabulary file has version 2");
    expect_vocabulary_refused("ferry vocabulary\n\x01", "odd.vocab.zst: the vocabulary file is damaged");
}

static void expect_first_word(const char *prefix, const char *word)
{
    Dataset *dataset = dataset_open(prefix, &err);
    expect_ok(dataset && dataset_verify(dataset, &err), &err);
    assert_true(span_equal(vocab_token(codec_vocab(dataset_codec(dataset), SOURCE), 2), span_of(word)));
    dataset_close(dataset);
}

static void a_replacement_cut_short_leaves_the_older_set(void **state)
{
    (void)state;
    PreprocessJob job = small_job("other", "n n n\nn\n");
    dataset_close(sample_dataset(&job));
    job = small_job("kept", "a\na\n");
    dataset_close(sample_dataset(&job));
    /* As a kill between two renames leaves it. */
    assert_int_equal(rename(scratch_path("kept.train.0.zst"), scratch_path("kept.train.0.zst.old")), 0);
    assert_int_equal(rename(scratch_path("other.train.0.zst"), scratch_path("kept.train.0.zst")), 0);
    expect_first_word(job.prefix, "a");

    job = small_job("kept", "b\nb\n");
    job.shard_size = 0;
    dataset_close(sample_dataset(&job));
    expect_first_word(job.prefix, "b");
    assert_false(path_exists(scratch_path("kept.train.0.zst.old")));
    assert_false(path_exists(scratch_path("kept.train.1.zst.old")));
    assert_false(path_exists(scratch_path("kept.train.1.zst")));
}

/* Made from text.en and text.de beside it, as both sets, with -subword_size 60 -share_vocab -fold_case. */
static void version_one_stays_readable(void **state)
{
    (void)state;
    Dataset *dataset = dataset_open("tests/data/dataset/version1/data", &err);
    expect_ok(dataset, &err);
    const Codec *codec = dataset_codec(dataset);
    expect(dataset_hash(dataset) == 0x2b3afb6a323f9e89, "the hash is %llx", (unsigned long long)dataset_hash(dataset));
    EncodedLine encoded = {0};
    Buffer text = {0};
    expect_ok(codec_encode(codec, TARGET, span_of("Die FÄHRE wartet."), &encoded, &err), &err);
    codec_decode(codec, encoded.ids, encoded.count, &text);
    buffer_append_byte(&text, '|');

    /* Window 3, after two batches of one sentence. */
    Span position = {"\x01\x03\x01\x00\x00\x09\x00\x02", 8};
    Batcher *batcher =
        batcher_open_training(dataset, codec, &(BatchConfig){.size = 1, .pool_factor = 9}, NULL, 5, position, &err);
    expect_ok(batcher, &err);
    for (int i = 0; i < 4; i++) {
        Batch batch;
        expect_ok(batcher_next(batcher, &batch, &err) == BATCH_READ, &err);
        codec_decode(codec, batch.side[SOURCE].ids, sentences_tokens(&batch.side[SOURCE]), &text);
        buffer_append_byte(&text, '|');
    }
    assert_string_equal(text.data,
                        "die fähre wartet.|the river is wide.|the ferry waits.|we cross at noon.|the ferry waits.|");
    batcher_close(batcher);
    encoded_line_free(&encoded);
    buffer_free(&text);
    dataset_close(dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_and_validation_text_come_back),
        cmocka_unit_test(the_size_limit_loses_no_word),
        cmocka_unit_test(any_damage_is_refused_by_name),
        cmocka_unit_test(foreign_and_newer_files_are_refused),
        cmocka_unit_test(a_replacement_cut_short_leaves_the_older_set),
        cmocka_unit_test(version_one_stays_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
