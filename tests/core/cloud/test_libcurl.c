/* A host program may start downloads on several threads at once. Nothing here makes a request. */
#include "tests/support/support.h"

#include "core/cloud/libcurl.h"

static int initializations;

static CURLcode count_initialization(long flags)
{
    (void)flags;
    initializations++;
    return CURLE_OK;
}

static void a_second_load_leaves_the_table_alone(void **state)
{
    (void)state;
    Error err;
    expect_ok(libcurl_load(&err), &err);
    libcurl.global_init = count_initialization;
    expect_ok(libcurl_load(&err), &err);
    assert_true(libcurl.global_init == count_initialization);
    assert_int_equal(initializations, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_second_load_leaves_the_table_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
