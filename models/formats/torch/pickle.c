#include "models/formats/torch/pickle.h"

#include "core/base/memory.h"
#include "models/formats/torch/opcodes.h"

/* The largest real pickles hold a count for every word of a corpus. Python fills containers 1,000 items at a time,
 * so its stack stays low. */
enum { MAX_VALUES = 1 << 23, MAX_ITEMS = 1 << 24, MAX_STACK = 1 << 17, MAX_DEPTH = 256, BLOCK_VALUES = 1024 };

typedef struct ValueBlock {
    struct ValueBlock *older;
    size_t used;
    Value values[BLOCK_VALUES];
} ValueBlock;

typedef struct Unpickler {
    Pickle *pickle;
    Cursor *input;
    Value **stack, **memo;
    size_t height, stack_capacity, memo_count, memo_capacity;
    size_t marks[MAX_DEPTH], depth;
    size_t value_count, item_count;
    Value *small_ints[256]; /* most counts are small, so each is made once */
    const char *error;      /* the first; parsing stops after the opcode that sets it */
    Value placeholder;      /* stands in for an operand that is missing */
} Unpickler;

static Value *set_error(Unpickler *m, const char *error)
{
    if (!m->error)
        m->error = error;
    return &m->placeholder;
}

static void push(Unpickler *m, Value *value)
{
    RESERVE(m->stack, m->stack_capacity, m->height + 1);
    m->stack[m->height++] = value;
    if (m->height > MAX_STACK)
        set_error(m, "its stack is too deep");
}

static Value *push_new(Unpickler *m, Value value)
{
    ValueBlock *block = m->pickle->blocks;
    if (!block || block->used == BLOCK_VALUES) {
        block = mem_alloc(1, sizeof *block);
        block->older = m->pickle->blocks;
        m->pickle->blocks = block;
    }
    if (++m->value_count > MAX_VALUES)
        set_error(m, "it has too many values");
    Value *made = &block->values[block->used++];
    *made = value;
    push(m, made);
    return made;
}

static void push_small_int(Unpickler *m, uint8_t number)
{
    if (m->small_ints[number])
        push(m, m->small_ints[number]);
    else
        m->small_ints[number] = push_new(m, (Value){VALUE_INT, .integer = number});
}

/* How many values lie above the newest mark. */
static size_t available(const Unpickler *m)
{
    return m->height - (m->depth ? m->marks[m->depth - 1] : 0);
}

static Value *top(Unpickler *m)
{
    return available(m) ? m->stack[m->height - 1] : set_error(m, "an operand is missing");
}

static Value *pop(Unpickler *m)
{
    Value *value = top(m);
    m->height -= available(m) > 0;
    return value;
}

static void push_mark(Unpickler *m)
{
    if (m->depth == MAX_DEPTH)
        set_error(m, "it is nested too deeply");
    else
        m->marks[m->depth++] = m->height;
}

/* Removes the newest mark, and tells how many values lay above it. */
static size_t pop_mark(Unpickler *m)
{
    size_t count = available(m);
    if (m->depth)
        m->depth--;
    else
        set_error(m, "a mark is missing");
    return count;
}

static bool has_items(const Value *value)
{
    return value->kind == VALUE_LIST || value->kind == VALUE_DICT || value->kind == VALUE_OBJECT;
}

/* A container's capacity follows from its count, and so need not be stored. */
static size_t capacity_for(size_t count)
{
    return count <= 1 ? count : (size_t)2 << (63 - __builtin_clzll(count - 1));
}

static void add_items(Unpickler *m, Value *container, Value *const *items, size_t count)
{
    m->item_count += count;
    if (m->item_count > MAX_ITEMS)
        set_error(m, "it has too many values");
    if (!has_items(container))
        set_error(m, "items are added to a value that holds none");
    if (m->error || count == 0)
        return;
    size_t total = container->count + count;
    if (total > capacity_for(container->count))
        container->items = mem_resize(container->items, capacity_for(total), sizeof *items);
    memcpy(container->items + container->count, items, count * sizeof *items);
    container->count = total;
}

/* Moves the top `count` values into the container below them. */
static void fill_container(Unpickler *m, size_t count)
{
    if (count >= available(m)) {
        set_error(m, "an operand is missing");
        return;
    }
    m->height -= count;
    add_items(m, top(m), m->stack + m->height, count);
}

static void make_tuple(Unpickler *m, size_t count)
{
    if (count > available(m)) {
        set_error(m, "an operand is missing");
        return;
    }
    Value *tuple = push_new(m, (Value){.kind = VALUE_LIST});
    m->height -= count + 1;
    add_items(m, tuple, m->stack + m->height, count);
    push(m, tuple);
}

static void push_integer(Unpickler *m, ValueKind kind, int64_t integer)
{
    push_new(m, (Value){.kind = kind, .integer = integer});
}

static void push_text(Unpickler *m, ValueKind kind, Span text)
{
    push_new(m, (Value){.kind = kind, .count = text.size, .text = text.data});
}

static Span take_counted(Cursor *input, int width)
{
    return cursor_take(input, cursor_uint(input, width));
}

static Span take_line(Cursor *input)
{
    const char *end = memchr(input->rest.data, '\n', input->rest.size);
    Span line = cursor_take(input, end ? (size_t)(end - input->rest.data) : SIZE_MAX);
    cursor_take(input, 1);
    return line;
}

static int64_t take_long(Cursor *input)
{
    Span bytes = take_counted(input, 1);
    int64_t value = bytes.size && (bytes.data[bytes.size - 1] & 0x80) ? -1 : 0;
    memcpy(&value, bytes.data, MIN(bytes.size, sizeof value));
    return value;
}

static double take_double(Cursor *input)
{
    uint64_t bits = __builtin_bswap64(cursor_uint(input, 8));
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void memo_put(Unpickler *m, size_t index)
{
    /* Picklers number their values from 0 or 1, so a larger index could only be there to claim memory. */
    if (index > m->value_count) {
        set_error(m, "a value's number is out of order");
        return;
    }
    RESERVE(m->memo, m->memo_capacity, index + 1);
    m->memo[index] = top(m);
    m->memo_count = MAX(m->memo_count, index + 1);
}

static void memo_get(Unpickler *m, size_t index)
{
    push(m, index < m->memo_count && m->memo[index] ? m->memo[index] : set_error(m, "it refers to an unknown value"));
}

static void make_persistent(Unpickler *m)
{
    Pickle *pickle = m->pickle;
    const Value *id = pop(m);
    RESERVE(pickle->persistent, pickle->persistent_capacity, pickle->persistent_count + 1);
    pickle->persistent[pickle->persistent_count++] = push_new(m, (Value){.kind = VALUE_PERSISTENT, .arguments = id});
}

/* Each of these three returns false for an opcode that is not one of its own. */
static bool run_literal(Unpickler *m, Opcode opcode)
{
    switch (opcode) {
    case OP_NONE:
        push_integer(m, VALUE_NONE, 0);
        return true;
    case OP_NEWTRUE:
    case OP_NEWFALSE:
        push_integer(m, VALUE_BOOL, opcode == OP_NEWTRUE);
        return true;
    case OP_BININT1:
        push_small_int(m, (uint8_t)cursor_uint(m->input, 1));
        return true;
    case OP_BININT2:
        push_integer(m, VALUE_INT, (int64_t)cursor_uint(m->input, 2));
        return true;
    case OP_BININT:
        push_integer(m, VALUE_INT, (int32_t)cursor_uint(m->input, 4));
        return true;
    case OP_LONG1:
        push_integer(m, VALUE_INT, take_long(m->input));
        return true;
    case OP_BINFLOAT:
        push_new(m, (Value){.kind = VALUE_FLOAT, .real = take_double(m->input)});
        return true;
    case OP_SHORT_BINUNICODE:
    case OP_SHORT_BINSTRING:
    case OP_SHORT_BINBYTES:
        push_text(m, VALUE_STRING, take_counted(m->input, 1));
        return true;
    case OP_BINUNICODE:
    case OP_BINSTRING:
    case OP_BINBYTES:
        push_text(m, VALUE_STRING, take_counted(m->input, 4));
        return true;
    case OP_GLOBAL:
        take_line(m->input);
        push_text(m, VALUE_NAME, take_line(m->input));
        return true;
    default:
        return false;
    }
}

static bool run_container(Unpickler *m, Opcode opcode)
{
    switch (opcode) {
    case OP_MARK:
        push_mark(m);
        return true;
    case OP_EMPTY_DICT:
        push_new(m, (Value){.kind = VALUE_DICT});
        return true;
    case OP_EMPTY_LIST:
    case OP_EMPTY_TUPLE:
    case OP_EMPTY_SET:
        make_tuple(m, 0);
        return true;
    case OP_TUPLE1:
    case OP_TUPLE2:
    case OP_TUPLE3:
        make_tuple(m, opcode - OP_TUPLE1 + 1);
        return true;
    case OP_TUPLE:
    case OP_FROZENSET:
        make_tuple(m, pop_mark(m));
        return true;
    case OP_APPEND:
    case OP_SETITEM:
        fill_container(m, opcode == OP_APPEND ? 1 : 2);
        return true;
    case OP_APPENDS:
    case OP_SETITEMS:
    case OP_ADDITEMS:
        fill_container(m, pop_mark(m));
        return true;
    default:
        return false;
    }
}

static bool run_other(Unpickler *m, Opcode opcode)
{
    const Value *operand;
    switch (opcode) {
    case OP_PROTO:
    case OP_FRAME:
        cursor_take(m->input, opcode == OP_PROTO ? 1 : 8);
        return true;
    case OP_BINPUT:
    case OP_LONG_BINPUT:
        memo_put(m, cursor_uint(m->input, opcode == OP_BINPUT ? 1 : 4));
        return true;
    case OP_MEMOIZE:
        memo_put(m, m->memo_count);
        return true;
    case OP_BINGET:
    case OP_LONG_BINGET:
        memo_get(m, cursor_uint(m->input, opcode == OP_BINGET ? 1 : 4));
        return true;
    case OP_STACK_GLOBAL:
        operand = pop(m);
        pop(m); /* the module */
        push_text(m, VALUE_NAME, value_text(operand));
        return true;
    case OP_REDUCE:
    case OP_NEWOBJ:
        operand = pop(m);
        push_new(m, (Value){.kind = VALUE_OBJECT, .callee = pop(m), .arguments = operand});
        return true;
    case OP_BUILD:
        operand = pop(m);
        top(m)->state = operand;
        return true;
    case OP_BINPERSID:
        make_persistent(m);
        return true;
    case OP_STOP:
        m->pickle->root = pop(m);
        return true;
    default:
        return false;
    }
}

bool pickle_parse(Pickle *pickle, Cursor *input, Error *err)
{
    Unpickler m = {.pickle = pickle, .input = input};
    size_t size = input->rest.size, place = 0;
    while (!pickle->root && !m.error && !input->failed) {
        place = size - input->rest.size;
        Opcode opcode = cursor_uint(input, 1);
        if (!run_literal(&m, opcode) && !run_container(&m, opcode) && !run_other(&m, opcode))
            set_error(&m, "an instruction is unknown");
    }
    free(m.stack);
    free(m.memo);
    if (!m.error && !input->failed)
        return true;
    pickle->root = NULL;
    return fail(err, "cannot read its pickle at byte %zu: %s", place, input->failed ? "it is cut short" : m.error);
}

void pickle_free(Pickle *pickle)
{
    for (ValueBlock *block = pickle->blocks, *older; block; block = older) {
        for (size_t i = 0; i < block->used; i++)
            if (has_items(&block->values[i]))
                free(block->values[i].items);
        older = block->older;
        free(block);
    }
    free(pickle->persistent);
    *pickle = (Pickle){0};
}

bool value_is(const Value *value, ValueKind kind)
{
    return value && value->kind == kind;
}

bool value_is_true(const Value *value)
{
    double number;
    return value_number(value, &number) ? number != 0 : value && value->count > 0;
}

Span value_text(const Value *value)
{
    bool has_text = value_is(value, VALUE_STRING) || value_is(value, VALUE_NAME);
    return has_text ? (Span){value->text, value->count} : span_of("");
}

bool value_spells(const Value *value, const char *text)
{
    return span_equal(value_text(value), span_of(text));
}

bool value_number(const Value *value, double *number)
{
    if (value_is(value, VALUE_FLOAT))
        *number = value->real;
    else if (value_is(value, VALUE_INT) || value_is(value, VALUE_BOOL))
        *number = (double)value->integer;
    else
        return false;
    return true;
}

size_t list_size(const Value *list)
{
    return value_is(list, VALUE_LIST) ? list->count : 0;
}

const Value *list_item(const Value *list, size_t index)
{
    return index < list_size(list) ? list->items[index] : NULL;
}

size_t dict_size(const Value *dict)
{
    return value_is(dict, VALUE_DICT) || value_is(dict, VALUE_OBJECT) ? dict->count / 2 : 0;
}

const Value *dict_key(const Value *dict, size_t index)
{
    return index < dict_size(dict) ? dict->items[2 * index] : NULL;
}

const Value *dict_value(const Value *dict, size_t index)
{
    return index < dict_size(dict) ? dict->items[2 * index + 1] : NULL;
}

const Value *dict_get(const Value *dict, const char *key)
{
    for (size_t i = dict_size(dict); i-- > 0;)
        if (value_spells(dict_key(dict, i), key))
            return dict_value(dict, i);
    return NULL;
}

const Value *object_attribute(const Value *object, const char *name)
{
    return object ? dict_get(object->state, name) : NULL;
}
