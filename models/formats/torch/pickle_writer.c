#include "models/formats/torch/pickle_writer.h"

enum { LIST_BATCH = 1000 };

void put_opcode(Buffer *out, Opcode opcode)
{
    buffer_append_byte(out, (char)opcode);
}

void put_bool(Buffer *out, bool value)
{
    put_opcode(out, value ? OP_NEWTRUE : OP_NEWFALSE);
}

static void put_long(Buffer *out, uint64_t bits, bool negative)
{
    put_opcode(out, OP_LONG1);
    buffer_append_uint(out, sizeof bits + 1, 1);
    buffer_append_uint(out, bits, sizeof bits);
    buffer_append_uint(out, negative ? 0xff : 0, 1);
}

void put_int(Buffer *out, int64_t value)
{
    if (value < INT32_MIN || value > INT32_MAX) {
        put_long(out, value, value < 0);
        return;
    }
    put_opcode(out, OP_BININT);
    buffer_append_uint(out, value, 4);
}

void put_float(Buffer *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_opcode(out, OP_BINFLOAT);
    buffer_append_uint(out, __builtin_bswap64(bits), sizeof bits);
}

void put_span(Buffer *out, Span utf8)
{
    REQUIRE(utf8.size <= UINT32_MAX);
    put_opcode(out, OP_BINUNICODE);
    buffer_append_uint(out, utf8.size, 4);
    buffer_append(out, utf8);
}

void put_string(Buffer *out, const char *utf8)
{
    put_span(out, span_of(utf8));
}

void put_global(Buffer *out, const char *module, const char *name)
{
    buffer_printf(out, "%c%s\n%s\n", OP_GLOBAL, module, name);
}

void put_empty_ordered_dict(Buffer *out)
{
    put_global(out, "collections", "OrderedDict");
    put_opcode(out, OP_EMPTY_TUPLE);
    put_opcode(out, OP_REDUCE);
}

void begin_dict(Buffer *out)
{
    put_opcode(out, OP_EMPTY_DICT);
    put_opcode(out, OP_MARK);
}

void end_dict(Buffer *out)
{
    put_opcode(out, OP_SETITEMS);
}

void begin_list(Buffer *out)
{
    put_opcode(out, OP_EMPTY_LIST);
    put_opcode(out, OP_MARK);
}

void continue_list(Buffer *out, size_t index)
{
    if (index && index % LIST_BATCH == 0) {
        put_opcode(out, OP_APPENDS);
        put_opcode(out, OP_MARK);
    }
}

void end_list(Buffer *out)
{
    put_opcode(out, OP_APPENDS);
}

void put_bool_entry(Buffer *out, const char *key, bool value)
{
    put_string(out, key);
    put_bool(out, value);
}

void put_int_entry(Buffer *out, const char *key, int64_t value)
{
    put_string(out, key);
    put_int(out, value);
}

void put_unsigned_entry(Buffer *out, const char *key, uint64_t value)
{
    put_string(out, key);
    put_long(out, value, false);
}

void put_float_entry(Buffer *out, const char *key, double value)
{
    put_string(out, key);
    put_float(out, value);
}

void put_string_entry(Buffer *out, const char *key, const char *value)
{
    put_string(out, key);
    put_string(out, value);
}
