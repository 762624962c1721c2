/* Writes pickles of protocol 2, with only the opcodes that PyTorch's restricted loader accepts. */
#pragma once

#include "core/base/bytes.h"
#include "models/formats/torch/opcodes.h"

void put_opcode(Buffer *out, Opcode opcode);
void put_bool(Buffer *out, bool value);
void put_int(Buffer *out, int64_t value);
void put_float(Buffer *out, double value);
void put_span(Buffer *out, Span utf8);
void put_string(Buffer *out, const char *utf8);
void put_global(Buffer *out, const char *module, const char *name);
void put_empty_ordered_dict(Buffer *out);

/* Keys and values follow in turn. */
void begin_dict(Buffer *out);
void end_dict(Buffer *out);
void begin_list(Buffer *out);
/* Call it before item `index` of a list that may be long: it keeps the reader's stack low. */
void continue_list(Buffer *out, size_t index);
void end_list(Buffer *out);

/* An entry of the open dict. */
void put_bool_entry(Buffer *out, const char *key, bool value);
void put_int_entry(Buffer *out, const char *key, int64_t value);
void put_unsigned_entry(Buffer *out, const char *key, uint64_t value);
void put_float_entry(Buffer *out, const char *key, double value);
void put_string_entry(Buffer *out, const char *key, const char *value);
