/* Keeps the fuzz targets working, with any compiler, and past findings fixed. */
#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/io/file.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>

enum { MUTATIONS = 60 };

static bool run_copy(const FuzzTarget *target, Span input, Error *err)
{
    char *copy = fuzz_copy(input);
    *err = (Error){0};
    bool ok = target->run((Span){copy, input.size}, err);
    expect(ok || err->message[0], "%s refused an input and gave no reason", target->name);
    free(copy);
    return ok;
}

static void seeds_are_valid_and_mutations_do_no_harm(void **state)
{
    (void)state;
    for (const FuzzTarget *const *target = fuzz_targets; *target; target++) {
        Error err;
        Seeds seeds = {0};
        (*target)->sow(&seeds);
        expect(seeds.count > 0, "%s has no seeds", (*target)->name);
        for (size_t i = 0; i < seeds.count; i++)
            expect(run_copy(*target, buffer_span(&seeds.inputs[i]), &err), "%s, seed %zu: %s", (*target)->name, i,
                   err.message);
        Random random = {1};
        for (int i = 0; i < MUTATIONS; i++) {
            Buffer *input = &seeds.inputs[i % seeds.count];
            char *byte = &input->data[random_below(&random, input->size)];
            *byte ^= 1;
            run_copy(*target, buffer_span(input), &err);
            *byte ^= 1;
        }
        seeds_free(&seeds);
    }
}

static void checksums_do_not_shield_the_parsers(void **state)
{
    (void)state;
    static const struct {
        const FuzzTarget *target;
        const char *text;
    } cases[] = {{&fuzz_zip, "contents"}, {&fuzz_shards, "Katze"}, {&fuzz_shards, "der Hund"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        Seeds seeds = {0};
        cases[i].target->sow(&seeds);
        char *text = memmem(seeds.inputs->data, seeds.inputs->size, cases[i].text, strlen(cases[i].text));
        expect(text, "the seed does not spell out %s", cases[i].text);
        *text = 'X';
        expect_ok(run_copy(cases[i].target, buffer_span(seeds.inputs), &err), &err);
        seeds_free(&seeds);
    }
}

/* Four bytes of zstd can stand for a block of 128 KB, so this small file holds 4 GB. */
static void a_vocabulary_file_cannot_fill_the_memory(void **state)
{
    (void)state;
    Error err;
    Buffer file = {0};
    buffer_append(&file, (Span){"\x28\xb5\x2f\xfd\x00\x38", 6});
    for (int block = 0; block < 1 << 15; block++)
        buffer_append(&file, (Span){"\x02\x00\x10z", 4});
    expect_error(run_copy(&fuzz_shards, buffer_span(&file), &err), &err, "decompresses to more than");
    buffer_free(&file);
}

static void past_findings_stay_fixed(void **state)
{
    (void)state;
    for (const FuzzTarget *const *target = fuzz_targets; *target; target++) {
        char *pattern = mem_format("tests/fuzz/findings/%s-*", (*target)->name);
        glob_t found = {0};
        glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            Error err;
            Buffer input = {0};
            expect_ok(file_read_whole(found.gl_pathv[i], INT_MAX, &input, &err), &err);
            run_copy(*target, buffer_span(&input), &err);
            buffer_free(&input);
        }
        globfree(&found);
        free(pattern);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeds_are_valid_and_mutations_do_no_harm),
        cmocka_unit_test(checksums_do_not_shield_the_parsers),
        cmocka_unit_test(a_vocabulary_file_cannot_fill_the_memory),
        cmocka_unit_test(past_findings_stay_fixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
