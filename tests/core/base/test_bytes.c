#include "core/base/memory.h"
#include "core/base/random.h"
#include "tests/support/support.h"

static void spans_compare_as_unsigned_bytes(void **state)
{
    (void)state;
    const Span ordered[] = {{NULL, 0}, {"\0", 1}, {"a", 1}, {"a\0", 2}, {"ab", 2}, {"b", 1}, {"ä", 2}};
    for (size_t i = 0; i < COUNT_OF(ordered); i++) {
        for (size_t j = 0; j < COUNT_OF(ordered); j++) {
            int order = span_compare(ordered[i], ordered[j]);
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
            assert_int_equal(span_equal(ordered[i], ordered[j]), i == j);
        }
    }
}

/* Files hold these values. */
static void the_hash_is_frozen(void **state)
{
    (void)state;
    assert_int_equal(span_hash(span_of(""), 0), 0x48218226ff3cd4bf);
    assert_int_equal(span_hash(span_of("a"), 0), 0x0386d66db423d8fa);
    assert_int_equal(span_hash(span_of("a"), 1), 0x95f9e767779e0f24);
    assert_int_equal(span_hash(span_of("12345678"), 0), 0xa2d0b1196a1e94ee);
    assert_int_equal(span_hash(span_of("Zwei Männer überqueren den Fluß"), 7), 0x34699772e601f982);
}

static void every_bit_and_the_length_change_the_hash(void **state)
{
    (void)state;
    char bytes[20] = {0};
    for (size_t size = 1; size <= sizeof bytes; size++) {
        const uint64_t hash = span_hash((Span){bytes, size}, 0);
        assert_int_not_equal(span_hash((Span){bytes, size - 1}, 0), hash);
        for (size_t bit = 0; bit < 8 * size; bit++) {
            bytes[bit / 8] = (char)(1 << bit % 8);
            assert_int_not_equal(span_hash((Span){bytes, size}, 0), hash);
            bytes[bit / 8] = 0;
        }
    }
}

static void a_buffer_is_always_terminated(void **state)
{
    (void)state;
    Buffer buffer = {0};
    assert_string_equal(buffer_span(&buffer).data, "");
    buffer_truncate(&buffer, 0);
    buffer_append(&buffer, (Span){0});
    assert_string_equal(buffer.data, "");
    for (size_t size = 1; size < 100; size++) {
        buffer_append_byte(&buffer, 'x');
        assert_int_equal(strlen(buffer.data), size);
    }
    buffer_truncate(&buffer, 2);
    buffer_printf(&buffer, "%s%300d", "y", 7);
    assert_int_equal(buffer.size, 303);
    assert_memory_equal(buffer.data, "xxy ", 4);
    assert_string_equal(buffer.data + 301, " 7");
    buffer_free(&buffer);
    assert_int_equal(buffer.size, 0);
}

static void integers_are_little_endian(void **state)
{
    (void)state;
    Buffer buffer = {0};
    buffer_append_uint(&buffer, 0x04030201, 3);
    buffer_append_varint(&buffer, 300);
    buffer_append_sized(&buffer, span_of("hi"));
    assert_string_equal(buffer.data, "\1\2\3\xac\2\2hi");
    buffer_free(&buffer);
}

/* Reading any shorter part must fail, and stay failed. */
static void values_round_trip(void **state)
{
    (void)state;
    Random random = {1};
    for (int trial = 0; trial < 4 * 64; trial++) {
        const uint64_t value = (trial < 64 ? UINT64_MAX : random_next(&random)) >> trial % 64;
        const int width = 1 + trial % 8;
        const Span text = {"some text", trial % 10};
        Buffer buffer = {0};
        buffer_append_varint(&buffer, value);
        buffer_append_uint(&buffer, value, width);
        buffer_append_sized(&buffer, text);

        Cursor cursor = {buffer_span(&buffer)};
        assert_int_equal(cursor_varint(&cursor), value);
        assert_int_equal(cursor_uint(&cursor, width), value & UINT64_MAX >> (64 - 8 * width));
        assert_true(span_equal(cursor_sized(&cursor), text));
        assert_true(!cursor.failed && cursor.rest.size == 0);
        for (size_t size = 0; size < buffer.size; size++) {
            cursor = (Cursor){{buffer.data, size}};
            cursor_varint(&cursor);
            cursor_uint(&cursor, width);
            assert_int_equal(cursor_sized(&cursor).size, 0);
            assert_int_equal(cursor_uint(&cursor, 1), 0);
            assert_true(cursor.failed);
        }
        buffer_free(&buffer);
    }
}

static void absurd_lengths_fail(void **state)
{
    (void)state;
    Cursor endless = {span_of("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\1")};
    assert_int_equal(cursor_varint(&endless), 0);
    assert_true(endless.failed);
    Cursor huge = {span_of("\xff\xff\xff\xff\xff\xff\xff\xff\xff\1text")};
    assert_int_equal(cursor_sized(&huge).size, 0);
    assert_true(huge.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_compare_as_unsigned_bytes),
        cmocka_unit_test(the_hash_is_frozen),
        cmocka_unit_test(every_bit_and_the_length_change_the_hash),
        cmocka_unit_test(a_buffer_is_always_terminated),
        cmocka_unit_test(integers_are_little_endian),
        cmocka_unit_test(values_round_trip),
        cmocka_unit_test(absurd_lengths_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
