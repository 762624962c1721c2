/* Python's pickles, read as plain values. Nothing is imported or called: a call is kept as a record of itself. */
#pragma once

#include "core/base/bytes.h"

typedef enum ValueKind {
    VALUE_NONE,
    VALUE_BOOL,
    VALUE_INT, /* a wider one keeps its low 64 bits */
    VALUE_FLOAT,
    VALUE_STRING, /* text or bytes */
    VALUE_NAME,   /* of a class or function, without its module */
    VALUE_LIST,   /* or a tuple, or a set */
    VALUE_DICT,   /* items alternate: key, value */
    VALUE_OBJECT, /* the result of a call; it may have items, like a dict */
    VALUE_PERSISTENT,
} ValueKind;

/* Values may be shared and may contain themselves, so follow only paths of a fixed length. */
typedef struct Value Value;
struct Value {
    ValueKind kind;
    uint32_t count; /* of bytes or of items */
    union {
        int64_t integer;
        double real;
        const char *text;
        Value **items;
    };
    const Value *callee, *arguments; /* a persistent value has its id as `arguments` */
    const Value *state;              /* an object's attributes */
};

typedef struct Pickle {
    const Value *root;
    const Value **persistent;
    size_t persistent_count, persistent_capacity;
    struct ValueBlock *blocks;
} Pickle;

/* Reads one pickle into a zeroed `pickle`, whose strings then point into the input. input->failed tells that the input
 * ended too early. Call pickle_free either way. */
bool pickle_parse(Pickle *pickle, Cursor *input, Error *err);
void pickle_free(Pickle *pickle);

/* These all take NULL and values of any kind, and give NULL, zero or nothing where there is no answer. */
bool value_is(const Value *value, ValueKind kind);
/* Python's truth. */
bool value_is_true(const Value *value);
/* Of a string or a name. */
Span value_text(const Value *value);
bool value_spells(const Value *value, const char *text);
/* A bool, an int or a float. */
bool value_number(const Value *value, double *number);

size_t list_size(const Value *list);
const Value *list_item(const Value *list, size_t index);

size_t dict_size(const Value *dict);
const Value *dict_key(const Value *dict, size_t index);
const Value *dict_value(const Value *dict, size_t index);
const Value *dict_get(const Value *dict, const char *key);

const Value *object_attribute(const Value *object, const char *name);
