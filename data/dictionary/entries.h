/* The types that dictionary readers and writers share: a table's name, and a callback that receives entries. */
#pragma once

#include "core/base/bytes.h"

/* Where a dictionary is stored. */
typedef struct TableName {
    const char *path;
    const char *table;                             /* NULL for the only one that has both columns */
    const char *source_language, *target_language; /* the names of the columns */
} TableName;

/* The cells last until the visitor returns, and either may be empty. */
typedef bool EntryVisitor(void *context, Span source, Span target, Error *err);

typedef struct EntrySink {
    EntryVisitor *visit;
    void *context;
} EntrySink;

static inline bool entry_put(EntrySink sink, Span source, Span target, Error *err)
{
    return sink.visit(sink.context, source, target, err);
}
