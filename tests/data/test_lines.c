#include "tests/support/support.h"

#include "core/memory.h"
#include "core/random.h"
#include "data/lines.h"

#include <stdio.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#define BYTES(literal) ((Span){literal, sizeof(literal) - 1})

static Error err;

/* Appends each line and then `ending`. */
static bool read_all(Span contents, char ending, Buffer *lines)
{
    LineReader *reader = lines_open(scratch_file("input", contents), &err);
    expect_ok(reader, &err);
    LineStatus status;
    for (Span line; (status = lines_next(reader, &line, &err)) == LINE_READ;) {
        buffer_append(lines, line);
        buffer_append_byte(lines, ending);
    }
    expect(status == LINE_FAILED || lines_offset(reader) == contents.size, "the offset stops short");
    lines_close(reader);
    return status == LINE_END;
}

static void expect_lines(Span contents, char ending, Span expected)
{
    Buffer lines = {0};
    expect_ok(read_all(contents, ending, &lines), &err);
    expect(span_equal(buffer_span(&lines), expected), "read \"%.200s\"", buffer_span(&lines).data);
    buffer_free(&lines);
}

static void expect_refused(Span contents, const char *part)
{
    Buffer lines = {0};
    expect_error(read_all(contents, '|', &lines), &err, part);
    expect(strstr(err.message, "input"), "\"%s\" does not name the file", err.message);
    buffer_free(&lines);
}

static void line_endings_and_marks_come_off(void **state)
{
    (void)state;
    expect_lines(BYTES(""), '|', BYTES(""));
    expect_lines(BYTES("\xef\xbb\xbf"), '|', BYTES(""));
    expect_lines(BYTES("\n"), '|', BYTES("|"));
    expect_lines(BYTES("P"), '|', BYTES("P|"));
    expect_lines(BYTES("x\n\ny"), '|', BYTES("x||y|"));
    expect_lines(BYTES("x\r\n\r\ny\r\r\n"), '|', BYTES("x||y|"));
    expect_lines(BYTES("x\r\ry\r"), '|', BYTES("x||y|"));
    expect_lines(BYTES("x\ry\nz\u2028z\n"), '|', BYTES("x\ry|z\u2028z|"));
    expect_lines(BYTES("\xef\xbb\xbfx\n\xef\xbb\xbfy\0\0z\n"), '|', BYTES("x|y  z|"));
}

static void other_encodings_and_archives_are_named(void **state)
{
    (void)state;
    expect_refused(BYTES("one\ncaf\xe9\n"), "line 2: invalid UTF-8 at byte 4 (0xe9)");
    expect_refused(BYTES("\xff\xfeo\0n\0\n\0"), "UTF-16");
    expect_refused(BYTES("\xfe\xff\0o\0n\0\n"), "UTF-16");
    expect_refused(BYTES("o\0n\0\n\0"), "UTF-16");
    expect_refused(BYTES("PK\x03\x04...."), "packed with zip");
    expect_refused(BYTES("\xfd\x37zXZ\0.."), "packed with xz");
    expect_error(lines_open(scratch_path("absent"), &err), &err, "absent: No such file");
    expect_error(lines_open(".", &err), &err, "is a folder");
}

static void a_line_has_a_limit(void **state)
{
    (void)state;
    Buffer text = {0};
    buffer_printf(&text, "x\n%*s\n", MAX_LINE_BYTES, "");
    expect_lines(buffer_span(&text), '\n', buffer_span(&text));
    buffer_printf(&text, "%*s\n", MAX_LINE_BYTES + 1, "");
    expect_refused(buffer_span(&text), "line 3: longer than the limit");
    buffer_free(&text);
}

static void append_gzip(Buffer *packed, Span text)
{
    z_stream stream = {.next_in = (Bytef *)text.data, .avail_in = text.size};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 15 + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
    stream.avail_out = deflateBound(&stream, text.size);
    stream.next_out = (Bytef *)buffer_extend(packed, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    buffer_truncate(packed, packed->size - stream.avail_out);
    deflateEnd(&stream);
}

static void append_zstd(Buffer *packed, Span text)
{
    size_t before = packed->size, room = ZSTD_compressBound(text.size);
    buffer_truncate(packed, before + ZSTD_compress(buffer_extend(packed, room), room, text.data, text.size, 1));
}

static void packed_text_is_read_across_members(void **state)
{
    (void)state;
    Random random = {2};
    Buffer text = {0};
    while (text.size < 1500000)
        buffer_printf(&text, "%*llx é\n", (int)random_below(&random, 90), (unsigned long long)random_next(&random));
    void (*const packers[])(Buffer *, Span) = {append_gzip, append_zstd};
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        Buffer packed = {0};
        size_t cut = 1 << 19; /* a member that ends just as a block does */
        packers[i](&packed, (Span){text.data, cut});
        packers[i](&packed, BYTES(""));
        packers[i](&packed, (Span){text.data + cut, text.size - cut});
        expect_lines(buffer_span(&packed), '\n', buffer_span(&text));
        expect_refused((Span){packed.data, packed.size - 1}, "cut short");
        buffer_append(&packed, BYTES("trailing text"));
        expect_refused(buffer_span(&packed), "damaged");
        buffer_free(&packed);
    }
    buffer_free(&text);
}

static void a_pipe_is_idle_until_a_line_is_whole(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    LineReader *reader = lines_open(path, &err);
    expect_ok(reader, &err);
    assert_true(lines_idle(reader, 0));
    assert_int_equal(write(ends[1], "P\nq", 3), 3);
    Span line;
    assert_false(lines_idle(reader, 0));
    assert_int_equal(lines_next(reader, &line, &err), LINE_READ);
    assert_true(span_equal(line, BYTES("P")));
    assert_true(lines_idle(reader, 5));
    close(ends[1]);
    assert_false(lines_idle(reader, 0));
    assert_int_equal(lines_next(reader, &line, &err), LINE_READ);
    assert_true(span_equal(line, BYTES("q")));
    assert_int_equal(lines_next(reader, &line, &err), LINE_END);
    lines_close(reader);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_endings_and_marks_come_off),
        cmocka_unit_test(other_encodings_and_archives_are_named),
        cmocka_unit_test(a_line_has_a_limit),
        cmocka_unit_test(packed_text_is_read_across_members),
        cmocka_unit_test(a_pipe_is_idle_until_a_line_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
