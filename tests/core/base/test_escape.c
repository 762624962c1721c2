#include "tests/support/support.h"

#include "core/base/escape.h"
#include "core/base/log.h"
#include "core/base/memory.h"

static void only_what_a_terminal_would_obey_is_escaped(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"ёж 漢 🐶 C:\\x \u200f\u200d", "ёж 漢 🐶 C:\\x \u200f\u200d"},
        {"\033[2J\a\b\r\n\t\177", "\\x1b[2J\\x07\\x08\\x0d\\x0a\t\\x7f"},
        {"\xc2\x9b \xc2\x85 \u2028", "\\u009b \\u0085 \\u2028"},
        {"\u202ecba\u202c \u2067x\u2069", "\\u202ecba\\u202c \\u2067x\\u2069"},
        {"\x9b \xc0\x9b \xed\xa0\x80 \xd0", "\\x9b \\xc0\\x9b \\xed\\xa0\\x80 \\xd0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char once[100], twice[100];
        const size_t size = escape_text(once, sizeof once, cases[i][0], strlen(cases[i][0]), "\t");
        assert_string_equal(once, cases[i][1]);
        assert_int_equal(escape_text(twice, sizeof twice, once, size, "\t"), size);
        assert_string_equal(twice, once);
    }
}

static void it_is_cut_between_characters(void **state)
{
    (void)state;
    char out[6];
    escape_text(out, sizeof out, "ёжик", strlen("ёжик"), "");
    assert_string_equal(out, "ёж");
    escape_text(out, sizeof out, "a\0\0", 3, "");
    assert_string_equal(out, "a\\x00");
}

static void collect(void *logged, LogLevel level, const char *message)
{
    buffer_printf(logged, "%d %s\n", level, message);
}

static void a_message_cannot_forge_a_log_line(void **state)
{
    (void)state;
    Buffer logged = {0};
    log_set_callback(collect, &logged);
    log_warning("%s", "a\n[0 ERROR] \033[2J");
    log_set_callback(NULL, NULL);
    log_warning("dropped");
    assert_string_equal(logged.data, "30 a\\x0a[0 ERROR] \\x1b[2J\n");
    buffer_free(&logged);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_what_a_terminal_would_obey_is_escaped),
                                       cmocka_unit_test(it_is_cut_between_characters),
                                       cmocka_unit_test(a_message_cannot_forge_a_log_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
