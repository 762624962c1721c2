#include "tests/support/support.h"

#include <errno.h>

static void a_message_gathers_its_places_and_keeps_its_kind(void **state)
{
    (void)state;
    Error err;
    assert_false(fail_usage(&err, "-%s is %d%%s", "size", 3));
    assert_false(fail_within(&err, "line %d", 2));
    assert_false(fail_within(&err, "%s", "a.yaml"));
    assert_string_equal(err.message, "a.yaml: line 2: -size is 3%s");
    assert_int_equal(err.kind, ERROR_USAGE);

    errno = ENOENT;
    assert_false(fail_errno(&err, "%s", "b.txt"));
    assert_string_equal(err.message, "b.txt: No such file or directory");
    assert_int_equal(err.kind, ERROR_FAILED);
}

static void a_message_is_one_line(void **state)
{
    (void)state;
    Error err;
    error_set(&err, ERROR_FAILED, "%s", "a\nb\r\033[0m\177ü");
    error_prefix(&err, "%s", "c\td");
    assert_string_equal(err.message, "c d: a b  [0m ü");
}

static void a_long_message_is_cut(void **state)
{
    (void)state;
    Error err;
    error_set(&err, ERROR_FAILED, "x%5000d", 1);
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
    error_prefix(&err, "here");
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
    assert_memory_equal(err.message, "here: x ", 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_message_gathers_its_places_and_keeps_its_kind),
                                       cmocka_unit_test(a_message_is_one_line),
                                       cmocka_unit_test(a_long_message_is_cut)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
