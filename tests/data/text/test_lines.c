#include "tests/support/support.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/text/lines.h"

#include <iconv.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#define BYTES(literal) ((Span){literal, sizeof(literal) - 1})

static Error err;
static ReadOptions options;

/* Appends each line and then `ending`, with a ! before a bad one. */
static bool read_all(Span contents, char ending, Buffer *lines)
{
    LineReader *reader = lines_open_as(scratch_file("input", contents), &options, &err);
    expect_ok(reader, &err);
    LineStatus status;
    for (Span line; (status = lines_next(reader, &line, &err)) == LINE_READ;) {
        if (lines_fault(reader))
            buffer_append_byte(lines, '!');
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

static void line_endings_and_boms_are_removed(void **state)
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
    expect_lines(BYTES("x\r\n\x1a"), '|', BYTES("x|"));
}

static void lines_are_composed_unless_raw(void **state)
{
    (void)state;
    expect_lines(BYTES("cafe\u0301\t\u0438\u0306\u00a0x\ufeffy\n"), '|', BYTES("caf\u00e9\t\u0439\u00a0xy|"));
    options.raw = true;
    expect_lines(BYTES("\ufeffcafe\u0301 x\ufeffy\r\n"), '|', BYTES("cafe\u0301 x\ufeffy|"));
}

static void append_converted(Buffer *bytes, const char *encoding, Span text)
{
    iconv_t converter = iconv_open(encoding, "UTF-8");
    size_t room = 4 * text.size + 8;
    char *in = (char *)text.data, *out = buffer_extend(bytes, room);
    assert_int_equal(iconv(converter, &in, &text.size, &out, &room), 0);
    buffer_truncate(bytes, bytes->size - room);
    iconv_close(converter);
}

static void expect_converted(const char *encoding, const char *mark, const char *line)
{
    Buffer text = {0}, bytes = {0};
    for (int i = 0; text.size < 150000; i++) /* so that characters straddle the blocks */
        buffer_printf(&text, "%d %s\n", i, line);
    for (int part = 0; part < 2; part++) {
        append_converted(&bytes, encoding, span_of(mark));
        append_converted(&bytes, encoding, buffer_span(&text));
    }
    Buffer twice = {0};
    buffer_printf(&twice, "%s%s", text.data, text.data);
    expect_lines(buffer_span(&bytes), '\n', buffer_span(&twice));
    buffer_free(&twice);
    buffer_free(&text);
    buffer_free(&bytes);
}

static void a_bom_or_a_name_gives_the_encoding(void **state)
{
    (void)state;
    const char *const marked[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    for (size_t i = 0; i < 2 * COUNT_OF(marked); i++) {
        options.encoding = i % 2 ? "KOI8-R" : NULL;
        expect_converted(marked[i / 2], "\ufeff", "ёж 😀\u010a\u0a0d");
    }
    const char *const named[][3] = {
        {"cp1251", "CP1251", "Её мельница"}, {"latin1", "LATIN1", "café"},    {"utf-16le", "UTF-16LE", "ёж"},
        {"Shift_JIS", "SJIS", "日本語の表"}, {"gb18030", "GB18030", "联通😀"}, {"ISO-2022-JP", "ISO-2022-JP", "日本語"},
        {"cp1251", "UTF-8", "мельница"},     {"utf8", "UTF-8", "é"},
    };
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        options.encoding = named[i][0];
        expect_converted(named[i][1], "", named[i][2]);
    }
    options.encoding = "cp1251";
    expect_lines(BYTES("\xc5\xb8\n"), '|', BYTES("Её|"));
    options.encoding = "cp1255";
    expect_lines(BYTES("\xe0\xe1"), '|', BYTES("\u05d0\u05d1|"));
    expect_error(lines_open_as("-", &(ReadOptions){"klingon"}, &err), &err, "'klingon' is not an encoding");
    expect_error(lines_open_as("-", &(ReadOptions){"cp1251//IGNORE"}, &err), &err, "is not an encoding");
}

static void a_wrong_encoding_is_refused_with_the_cure(void **state)
{
    (void)state;
    expect_refused(BYTES("caf\xe9\n"), "line 1: invalid UTF-8 at byte 4 (0xe9); save the file as UTF-8");
    options = (ReadOptions){"UTF-8", "stop"};
    expect_refused(BYTES("1\n\xec\xe5\xeb\n"),
                   "line 2: invalid UTF-8 at byte 1 (0xec); correct the line, or give -encoding");
    expect_refused(BYTES("\x51\4\x36\4\n\0"), "add -encoding UTF-16LE");
}

static void a_bad_line_can_be_skipped(void **state)
{
    (void)state;
    options.on_error = "skip";
    expect_lines(BYTES("x\ncaf\xe9\r\ne\u0301\n\xc3"), '|', BYTES("x|!caf\xe9|\u00e9|!\xc3|"));
    expect_lines(BYTES("\xff\xfex\0\n\0\0\xd8y\0\n\0z\0\n\0z"), '|', BYTES("x|!\xffy|z|!\xff|"));
    Buffer text = {0}, lines = {0};
    buffer_printf(&text, "%*s\nx\n", 3 * MAX_LINE_BYTES, "");
    buffer_printf(&lines, "!%s", text.data);
    expect_lines(buffer_span(&text), '\n', buffer_span(&lines));
    buffer_free(&text);
    buffer_free(&lines);
    expect_refused(BYTES("o\0n\0\n\0"), "UTF-16LE");
    LineReader *endless = lines_open_as("/dev/zero", &options, &err);
    expect_error(lines_next(endless, &(Span){0}, &err), &err, "the limit even for a skipped line");
    lines_close(endless);
}

static void other_encodings_and_archives_are_named(void **state)
{
    (void)state;
    expect_refused(BYTES("one\ncaf\xe9\n"), "line 2: invalid UTF-8 at byte 4 (0xe9)");
    expect_refused(BYTES("one\n\xff\xfeo\0n\0\n\0"), "line 2: a part in another encoding");
    expect_refused(BYTES("\xff\xfeo\0\n\0\xfe\xff\0o\0\n"), "line 2: a part in another encoding");
    expect_refused(BYTES("\xff\xfeo\0\n\0n"), "line 2: invalid UTF-16LE");
    expect_refused(BYTES("%PDF-1.7\n"), "is a PDF file");
    char tar[1024] = "corpus.en";
    memcpy(tar + 257, "ustar", sizeof "ustar");
    expect_refused((Span){tar, sizeof tar}, "tar archive");
    expect_refused(BYTES("o\0n\0\n\0"), "UTF-16");
    expect_refused(BYTES("PK\x03\x04...."), "packed with zip");
    expect_refused(BYTES("\xfd\x37zXZ\0.."), "packed with xz");
    expect_error(lines_open_as(scratch_path("absent"), &(ReadOptions){0}, &err), &err, "absent: No such file");
    expect_error(lines_open_as(".", &(ReadOptions){0}, &err), &err, "is a folder");
}

static void a_line_has_a_limit(void **state)
{
    (void)state;
    Buffer text = {0};
    buffer_printf(&text, "x\n%*s\n", MAX_LINE_BYTES, "");
    expect_lines(buffer_span(&text), '\n', buffer_span(&text));
    buffer_printf(&text, "%*s\n", MAX_LINE_BYTES + 1, "");
    expect_refused(buffer_span(&text), "line 3: longer than the limit");
    buffer_truncate(&text, 0);
    buffer_printf(&text, "x %0*d\n", MAX_WORD_BYTES, 0);
    expect_lines(buffer_span(&text), '\n', buffer_span(&text));
    buffer_printf(&text, "%0*d", MAX_WORD_BYTES + 1, 0);
    expect_refused(buffer_span(&text), "line 2: a word is longer than the limit");
    buffer_truncate(&text, 0);
    while (text.size < 2 * (size_t)MAX_LINE_BYTES)
        buffer_printf(&text, "%1000s\r", "x");
    Buffer whole = {0};
    expect_error(lines_read_whole(scratch_file("input", buffer_span(&text)), &options, 5000, &whole, &err), &err,
                 "input: larger than the limit of 5000 bytes");
    buffer_free(&whole);
    buffer_append(&text, BYTES("x\ny\n"));
    expect_refused(buffer_span(&text), "end with CR, and this one with LF");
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

static void compressed_text_is_read_across_members(void **state)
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
        if (packers[i] == append_gzip)
            buffer_append(&packed, BYTES("\0\0\0"));
        expect_lines(buffer_span(&packed), '\n', buffer_span(&text));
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
    LineReader *reader = lines_open_as(path, &(ReadOptions){0}, &err);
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

static int reset_options(void **state)
{
    (void)state;
    options = (ReadOptions){0};
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(line_endings_and_boms_are_removed, reset_options),
        cmocka_unit_test_teardown(lines_are_composed_unless_raw, reset_options),
        cmocka_unit_test_teardown(a_bom_or_a_name_gives_the_encoding, reset_options),
        cmocka_unit_test_teardown(a_wrong_encoding_is_refused_with_the_cure, reset_options),
        cmocka_unit_test_teardown(a_bad_line_can_be_skipped, reset_options),
        cmocka_unit_test_teardown(other_encodings_and_archives_are_named, reset_options),
        cmocka_unit_test_teardown(a_line_has_a_limit, reset_options),
        cmocka_unit_test_teardown(compressed_text_is_read_across_members, reset_options),
        cmocka_unit_test_teardown(a_pipe_is_idle_until_a_line_is_whole, reset_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
