/* How the entries of a dictionary travel, whatever file they come from or go to. */
#pragma once

#include "core/base/bytes.h"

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
