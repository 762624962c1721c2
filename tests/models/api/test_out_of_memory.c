/* An allocation fails, at one place after another, on whichever thread makes it. Each time the call must fail or give
 * the right text, and the process must go on. An argument gives the distance between the places. */
#include "models/api/ferry.h"
#include "tests/support/support.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_long allocations, failing;
static long stride = 97;

static bool fails(void)
{
    return ++allocations == failing;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_calloc(size_t, size_t), *__wrap_calloc(size_t count, size_t size);
void *__real_reallocarray(void *, size_t, size_t), *__wrap_reallocarray(void *items, size_t count, size_t size);

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_reallocarray(void *items, size_t count, size_t size)
{
    return fails() ? NULL : __real_reallocarray(items, count, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static ferry_status translate(ferry_error *error)
{
    const ferry_options options = {sizeof options, .tgt_lang = "de", .threads = 2};
    const ferry_job_options terms = {sizeof terms, .terms = &(ferry_term){"dog", "Hund"}, .term_count = 1};
    ferry_translator *translator;
    ferry_job *job = NULL;
    ferry_status status = ferry_open("tests/models/formats/marian/stand-in", &options, &translator, error);
    if (status == FERRY_OK)
        status = ferry_start(translator, &terms, &job, error);
    for (int i = 0; i < 8 && status == FERRY_OK; i++)
        status = ferry_add(job, "Red bear sleeps.", strlen("Red bear sleeps."), error);
    for (const ferry_translation *translation;
         status == FERRY_OK && (status = ferry_next(job, FERRY_FOREVER, &translation, error)) == FERRY_OK;)
        assert_string_equal(translation->text, "Roter Bär schläft.");
    ferry_job_free(job);
    ferry_close(translator);
    return status;
}

static void test_each_allocation(void **state)
{
    (void)state;
    ferry_error error;
    assert_int_equal(translate(&error), FERRY_DONE);
    const long total = allocations;
    int counts[FERRY_BROKEN + 1] = {0};
    for (long place = 1; place <= total; place += stride) {
        allocations = 0;
        failing = place;
        const ferry_status status = translate(&error);
        expect(status == FERRY_DONE || strstr(error.message, "memory"), "allocation %ld: %s", place, error.message);
        counts[status]++;
    }
    print_message("Of %ld allocations, %d failed as an error and %d broke the translator.\n", total,
                  counts[FERRY_ERROR], counts[FERRY_BROKEN]);
    assert_true(counts[FERRY_ERROR] > 0 && counts[FERRY_BROKEN] > 0);
    failing = 0;
    assert_int_equal(translate(&error), FERRY_DONE);
}

int main(int argc, char **argv)
{
    stride = argc > 1 ? strtol(argv[1], NULL, 10) : stride;
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_allocation)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    fflush(NULL);
    _exit(failed); /* past ASan's leak check: abandoned work loses its memory */
}
