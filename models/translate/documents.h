/* Joins a document to a translator. Each distinct unit is one segment, so a SegmentSource over a document has a count
 * of document_unit_count, and calls these from its `read` and its `deliver`. */
#pragma once

#include "data/documents/document.h"
#include "models/translate/segment.h"

static inline Segment unit_segment(TextUnit unit, int64_t index)
{
    return (Segment){
        .text = unit.text,
        .spans = unit.spans,
        .span_count = unit.span_count,
        .protected_spans = unit.protected_spans,
        .protected_count = unit.protected_count,
        .n_best = 1,
        .number = (uint64_t)index + 1,
        .from_user = true,
    };
}

static inline Segment document_segment(const Document *document, int64_t index)
{
    return unit_segment(document_unit(document, (int32_t)index), index);
}

static inline void document_deliver(Document *document, int64_t index, const Translation *translation)
{
    document_set_translation(document, (int32_t)index, translation->hypotheses[0].text, translation->spans);
}
