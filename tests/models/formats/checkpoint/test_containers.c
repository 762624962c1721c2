#include "tests/support/support.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/formats/torch/pickle.h"
#include "models/formats/torch/pickle_writer.h"
#include "models/formats/torch/stored.h"

#include <math.h>
#include <stdio.h>

#define BYTES(literal) ((Span){literal, sizeof(literal) - 1})

static void make_entry(int index, char name[static 32], Buffer *contents)
{
    Random random = {index};
    snprintf(name, 32, "a/%0*d", index % 20, index);
    buffer_truncate(contents, 0);
    for (size_t size = random_below(&random, 200); size > 0; size--)
        buffer_append_byte(contents, (char)random_next(&random));
}

static void check_zip(int count, uint64_t zip64_from)
{
    Error err;
    char name[32];
    Buffer contents = {0};
    const char *path = scratch_path("archive.zip");
    ZipWriter writer = {output_open(path, &err), zip64_from};
    for (int i = 0; i < count; i++) {
        make_entry(i, name, &contents);
        expect_ok(zip_add(&writer, name, buffer_span(&contents), &err), &err);
        assert_int_equal((output_size(writer.file) - contents.size) % ZIP_ALIGNMENT, 0);
    }
    expect_ok(zip_finish(&writer, &err) && output_commit(writer.file, &err), &err);
    zip_writer_free(&writer);

    InputFile file;
    ZipReader zip;
    expect_ok(input_open(&file, path, &err) && zip_open(&zip, &file, &err), &err);
    assert_int_equal(zip.count, count);
    for (int i = 0; i < count; i++) {
        char bytes[200];
        make_entry(i, name, &contents);
        assert_true(span_equal(zip.entries[i].name, span_of(name)));
        expect_ok(zip_read(&zip, i, bytes, &err), &err);
        assert_true(span_equal((Span){bytes, zip.entries[i].size}, buffer_span(&contents)));
    }
    uint32_t signature;
    expect_ok(input_read(&file, file.size - ZIP_END_SIZE - ZIP64_LOCATOR_SIZE, &signature, 4, &err), &err);
    assert_int_equal(signature == ZIP64_LOCATOR_SIGNATURE, zip64_from || count >= UINT16_MAX);
    zip_close(&zip);
    input_close(&file);
    buffer_free(&contents);
}

static void zip_entries_come_back(void **state)
{
    (void)state;
    check_zip(50, 0);
    check_zip(50, 100);  /* large entries */
    check_zip(50, 3000); /* far offsets */
    check_zip(70000, 0); /* many entries */
}

static const Value *parse(Pickle *pickle, Span bytes)
{
    Error err;
    expect_ok(pickle_parse(pickle, &(Cursor){bytes}, &err), &err);
    return pickle->root;
}

static void numbers_and_long_lists_come_back(void **state)
{
    (void)state;
    enum { COUNT = 200000 };
    Buffer out = {0};
    begin_list(&out);
    for (int i = 0; i < COUNT; i++) {
        continue_list(&out, i);
        put_int(&out, (int64_t)random_derive(1, i) >> i % 64);
    }
    put_float(&out, -0.1);
    end_list(&out);
    put_opcode(&out, OP_STOP);
    Pickle pickle = {0};
    const Value *list = parse(&pickle, buffer_span(&out));
    assert_int_equal(list_size(list), COUNT + 1);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(list_item(list, i)->integer, (int64_t)random_derive(1, i) >> i % 64);
    assert_true(list_item(list, COUNT)->real == -0.1);
    pickle_free(&pickle);
    buffer_free(&out);
}

static void calls_and_cycles_stay_data(void **state)
{
    (void)state;
    Pickle pickle = {0};
    const Value *call = parse(&pickle, BYTES("\x80\x02"
                                             "cbuiltins\nprint\nU\x02hi\x85R."));
    assert_true(value_spells(call->callee, "print") && value_spells(list_item(call->arguments, 0), "hi"));
    pickle_free(&pickle);

    const Value *cycle = parse(&pickle, BYTES("\x80\x02]q\x00h\x00"
                                              "a."));
    assert_ptr_equal(list_item(cycle, 0), cycle);
    pickle_free(&pickle);

    /* argparse.Namespace(n=-129) in protocol 4 */
    const Value *object = parse(&pickle, BYTES("\x80\x04\x95\x2a\0\0\0\0\0\0\0\x8c\x08"
                                               "argparse\x94\x8c\x09Namespace"
                                               "\x94\x93\x94)\x81\x94}\x94\x8c\x01n\x94\x8a\x02\x7f\xffsb."));
    assert_true(value_spells(object->callee, "Namespace"));
    assert_int_equal(object_attribute(object, "n")->integer, -129);
    pickle_free(&pickle);
}

static void expect_refused(Span start, Opcode repeated, size_t count, const char *cause)
{
    Error err;
    Buffer bytes = {0};
    buffer_append(&bytes, start);
    memset(buffer_extend(&bytes, count), repeated, count);
    Pickle pickle = {0};
    expect_error(pickle_parse(&pickle, &(Cursor){buffer_span(&bytes)}, &err), &err, cause);
    pickle_free(&pickle);
    buffer_free(&bytes);
}

static void pickles_are_bounded(void **state)
{
    (void)state;
    expect_refused(BYTES(""), OP_MARK, 1000, "nested too deeply");
    expect_refused(BYTES(""), OP_NONE, 1 << 20, "stack is too deep");
    expect_refused(BYTES("Nr\xff\xff\xff\xff"), OP_STOP, 1, "out of order");
    expect_refused(BYTES("j\xff\xff\xff\xff"), OP_STOP, 1, "unknown value");
    expect_refused(BYTES("X\xff\xff\xff\xff"), OP_STOP, 1, "cut short");
    expect_refused(BYTES("N(Na"), OP_STOP, 1, "operand is missing");
    expect_refused(BYTES("K\1Na"), OP_STOP, 1, "holds none");
    expect_refused(BYTES("]e"), OP_STOP, 1, "mark is missing");
    expect_refused(BYTES("N"), OP_TUPLE1, 1 << 18, "cut short"); /* deep, but nothing recurses */
}

static void every_half_float_converts_exactly(void **state)
{
    (void)state;
    enum { COUNT = 1 << 16 };
    static uint16_t halves[COUNT];
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        halves[i] = i;
    Error err;
    InputFile file;
    expect_ok(input_open(&file, scratch_file("halves", (Span){(char *)halves, sizeof halves}), &err), &err);
    StoredTensor tensor = {{&file, sizeof halves}, ELEMENT_F16, 1, 0, {COUNT}, {1}};
    expect_ok(stored_is_sound(&tensor) && stored_read(&tensor, values, &err), &err);
    for (int i = 0; i < COUNT; i++) {
        int exponent = i >> 10 & 31, fraction = i & 1023;
        double magnitude = exponent == 31 ? INFINITY : ldexp(fraction + (exponent ? 1024 : 0), MAX(exponent, 1) - 25);
        expect(exponent == 31 && fraction ? isnan(values[i]) : values[i] == (i >> 15 ? -magnitude : magnitude), "%x",
               i);
    }
    tensor.first = 1;
    assert_false(stored_is_sound(&tensor));
    tensor = (StoredTensor){tensor.storage, ELEMENT_F16, 2, 0, {COUNT, 2}, {0, 0}};
    assert_false(stored_is_sound(&tensor));
    input_close(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zip_entries_come_back),
        cmocka_unit_test(numbers_and_long_lists_come_back),
        cmocka_unit_test(calls_and_cycles_stay_data),
        cmocka_unit_test(pickles_are_bounded),
        cmocka_unit_test(every_half_float_converts_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
