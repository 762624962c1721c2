#include "tests/models/formats/checkpoint/foreign.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/formats/checkpoint/reader.h"
#include "models/formats/torch/pickle_writer.h"

#include <stdio.h>
#include <stdlib.h>

/* Unlike scratch_file's, these writes do not wait for the disk. */
static void overwrite(const char *path, Span bytes)
{
    remove(path);
    FILE *file = fopen(path, "wb");
    expect(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0, "cannot write %s", path);
}

/* Does all that a command could with the file, and tells whether that worked. */
static bool use(const char *path)
{
    Error err = {0};
    ModelFile *checkpoint = checkpoint_open(path, &err);
    bool ok = checkpoint && checkpoint_verify(checkpoint, &err);
    const ModelHeader *header = ok ? &checkpoint->header : NULL;
    for (int i = 0; ok && i < header->tensor_count; i++) {
        const TensorInfo *info = &header->tensors[i];
        float *values = mem_alloc(tensor_info_size(info), sizeof *values);
        for (TensorPart part = 0; ok && part < (!info->parameter ? 1 : PART_COUNT); part++)
            ok = !header->has_part[part] ||
                 model_file_read(checkpoint, part, checkpoint->header.tensors[i].name, values, &err);
        free(values);
    }
    expect(ok || strstr(err.message, "damaged."), "\"%s\" does not name the file", err.message);
    model_file_close(checkpoint);
    return ok;
}

static void mutate(Span original, Random *random, Buffer *mutant)
{
    buffer_truncate(mutant, 0);
    buffer_append(mutant, original);
    for (int edits = 1 + (int)random_below(random, 3); edits > 0; edits--) {
        size_t at = random_below(random, original.size), from = random_below(random, original.size);
        size_t length = MIN(1 + random_below(random, 8), original.size - MAX(at, from));
        uint64_t kind = random_below(random, 4);
        if (kind == 0)
            memcpy(mutant->data + at, original.data + from, length);
        else if (kind == 1)
            memset(mutant->data + at, random_below(random, 2) ? 0xff : 0, length);
        else
            mutant->data[at] = (char)(mutant->data[at] ^ 1 << random_below(random, 8));
    }
}

/* Cuts and changes the file `victim`, and uses the checkpoint `path`. With `sample`, what works must be unharmed. */
static void batter(const char *victim, const char *path, const Sample *sample)
{
    Error err;
    Buffer original = {0}, mutant = {0};
    expect_ok(file_read_whole(victim, SIZE_MAX, &original, &err), &err);
    assert_true(use(path));
    Random random = {7};
    for (size_t size = original.size; size > 0;) {
        size -= size + 150 > original.size || size < 100 ? 1 : 1 + random_below(&random, 99);
        overwrite(victim, (Span){original.data, size});
        expect(!use(path), "a file cut to %zu bytes opens", size);
    }
    int refused = 0;
    for (int i = 0; i < 2000; i++) {
        mutate(buffer_span(&original), &random, &mutant);
        overwrite(victim, buffer_span(&mutant));
        if (!use(path))
            refused++;
        else if (sample)
            expect_sample(path, sample);
    }
    assert_true(refused > 500);
    buffer_free(&original);
    buffer_free(&mutant);
}

static void damage_to_our_files_is_refused_or_harmless(void **state)
{
    Sample *sample = *state;
    const char *path = sample_write(sample, "damaged.pt");
    batter(path, path, sample);
}

static void damage_to_files_without_checksums_does_not_crash(void **state)
{
    Sample *sample = *state;
    Buffer legacy = {0};
    foreign_legacy(sample, &legacy);
    const char *path = scratch_file("damaged.pt", buffer_span(&legacy));
    batter(path, path, NULL);
    batter(scratch_path("damaged.safetensors"), foreign_safetensors(sample, "damaged", 1), NULL);
    buffer_free(&legacy);
}

static void malformed_pickles_with_good_checksums_do_not_crash(void **state)
{
    const char *good = sample_write(*state, "good.pt"), *path = scratch_path("damaged.pt");
    Buffer pickle = {0}, mutant = {0};
    read_pickle(good, &pickle);
    Random random = {8};
    int refused = 0;
    for (int i = 0; i < 500; i++) {
        mutate(buffer_span(&pickle), &random, &mutant);
        copy_with_pickle(good, path, buffer_span(&mutant));
        refused += !use(path);
    }
    assert_in_range(refused, 100, 499);
    buffer_free(&pickle);
    buffer_free(&mutant);
}

/* Looking up the whole key each time would hash four terabytes. */
static void a_long_key_used_many_times_does_not_hang(void **state)
{
    (void)state;
    Buffer file = {0};
    buffer_append(&file, span_of(FOREIGN_LEGACY_START "(NU\013ByteStorageX"));
    buffer_append_uint(&file, 4000000, 4);
    memset(buffer_extend(&file, 4000000), '7', 4000000);
    buffer_append(&file, span_of("NK\001tq\001"));
    begin_list(&file);
    for (size_t i = 0; i < 1000000; i++) {
        continue_list(&file, i);
        buffer_append(&file, span_of("h\001Q"));
    }
    end_list(&file);
    buffer_append(&file, span_of(".]."));
    Error err;
    expect_error(checkpoint_open(scratch_file("keys.pt", buffer_span(&file)), &err), &err, "but not a checkpoint");
    buffer_free(&file);
}

static void translation_never_reads_the_training_state(void **state)
{
    Error err;
    Sample *sample = *state;
    const char *path = sample_write(sample, "damaged.pt");
    Buffer file = {0};
    expect_ok(file_read_whole(path, SIZE_MAX, &file, &err), &err);
    ModelFile *checkpoint = open_or_fail(path);
    for (int i = 0; i < sample->header.tensor_count; i++)
        for (TensorPart part = PART_RAW_WEIGHTS; part < PART_COUNT; part++) {
            const Storage *storage = &((Checkpoint *)checkpoint)->stored[i][part].storage;
            if (storage->zip)
                file.data[storage->zip->entries[storage->entry].header_offset] ^= 1;
        }
    model_file_close(checkpoint);
    overwrite(path, buffer_span(&file));

    checkpoint = open_or_fail(path);
    expect_part(checkpoint, sample, PART_WEIGHTS);
    float values[64];
    expect_error(model_file_read(checkpoint, PART_FIRST_MOMENT, checkpoint->header.tensors[0].name, values, &err), &err,
                 "is damaged");
    expect_error(checkpoint_verify(checkpoint, &err), &err, "is damaged");
    model_file_close(checkpoint);
    buffer_free(&file);
}

static int make_sample(void **state)
{
    static Sample sample;
    ModelSpec model = sample_transformer();
    model.share_decoder_embeddings = true;
    model.attention_bias = false;
    sample_init(&sample, &model, 5);
    *state = &sample;
    return 0;
}

static int free_sample(void **state)
{
    sample_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_to_our_files_is_refused_or_harmless),
        cmocka_unit_test(damage_to_files_without_checksums_does_not_crash),
        cmocka_unit_test(malformed_pickles_with_good_checksums_do_not_crash),
        cmocka_unit_test(a_long_key_used_many_times_does_not_hang),
        cmocka_unit_test(translation_never_reads_the_training_state),
    };
    return cmocka_run_group_tests(tests, make_sample, free_sample);
}
