#include "models/translate/protection/requirements.h"

Requirement *requirements_add(Requirements *list, RequirementKind kind, Span text, ByteRange source)
{
    RESERVE(list->items, list->capacity, (size_t)list->count + 1);
    list->items[list->count] = (Requirement){kind, source, span_range(text, source)};
    return &list->items[list->count++];
}

/* The longer first where two begin together, and then by kind, so that the order is total. */
static int compare_sources(const void *left, const void *right)
{
    const Requirement *a = left, *b = right;
    if (a->source.start != b->source.start)
        return a->source.start < b->source.start ? -1 : 1;
    return a->source.end != b->source.end ? (a->source.end > b->source.end ? -1 : 1) : (int)b->kind - (int)a->kind;
}

void requirements_find(Requirements *list, Span text, ByteRange within, RequirementFinder *find, void *context)
{
    const int known = list->count;
    for (int i = 0; i <= known; i++) {
        const ByteRange gap = requirements_gap(&(Requirements){list->items, known}, i, within);
        if (gap.start < gap.end)
            find(context, text, gap, list);
    }
    if (list->count == known)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_sources);
    Requirement *last = list->items;
    for (const Requirement *next = last + 1; next < list->items + list->count; next++) {
        const ByteRange both = {last->source.start, next->source.end};
        if (next->source.start >= last->source.end)
            *++last = *next;
        else if (both.end > last->source.end)
            *last = (Requirement){REQUIRED_VERBATIM, both, span_range(text, both)};
    }
    list->count = (int)(last - list->items) + 1;
}
