/* Growing storage for a Sentences. Zero it once, and set `count` to 0 to reuse it. */
#pragma once

#include "core/base/memory.h"
#include "tokenizers/encode.h"

typedef struct PackedIds {
    int count;
    int32_t *ids, *offsets;
    size_t id_capacity, offset_capacity;
} PackedIds;

static inline void packed_ids_add(PackedIds *packed, const EncodedLine *line)
{
    RESERVE(packed->offsets, packed->offset_capacity, (size_t)packed->count + 2);
    const int32_t start = packed->offsets[packed->count];
    RESERVE(packed->ids, packed->id_capacity, (size_t)start + line->count + 1);
    for (int i = 0; i < line->count; i++)
        packed->ids[start + i] = line->ids[i];
    packed->offsets[++packed->count] = start + line->count;
}

static inline Sentences packed_ids_view(const PackedIds *packed)
{
    return (Sentences){packed->count, packed->ids, packed->offsets};
}

static inline void packed_ids_free(PackedIds *packed)
{
    free(packed->ids);
    free(packed->offsets);
}
