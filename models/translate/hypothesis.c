#include "models/translate/hypothesis.h"

#include "core/base/memory.h"

#include <stdlib.h>

static int compare_links(const void *left, const void *right)
{
    const Link *a = left, *b = right;
    return a->source != b->source ? a->source - b->source : a->target - b->target;
}

void hypothesis_append_links(Buffer *text, const Hypothesis *hypothesis)
{
    AUTO_FREE Link *links = mem_alloc(hypothesis->link_count + 1, sizeof *links);
    for (int i = 0; i < hypothesis->link_count; i++)
        links[i] = hypothesis->links[i];
    qsort(links, hypothesis->link_count, sizeof *links, compare_links);
    for (int i = 0; i < hypothesis->link_count; i++)
        buffer_printf(text, "%s%d-%d", i ? " " : "", links[i].source, links[i].target);
}

void hypothesis_store_clear(HypothesisStore *store)
{
    buffer_truncate(&store->text, 0);
    buffer_truncate(&store->misses, 0);
    store->mark_count = store->link_count = 0;
}

void hypothesis_store_free(HypothesisStore *store)
{
    buffer_free(&store->text);
    buffer_free(&store->misses);
    free(store->marks);
    free(store->links);
}

void hypothesis_store_add_mark(HypothesisStore *store, Mark mark)
{
    RESERVE(store->marks, store->mark_capacity, store->mark_count + 1);
    store->marks[store->mark_count++] = mark;
}

void hypothesis_store_add_link(HypothesisStore *store, Link link)
{
    RESERVE(store->links, store->link_capacity, store->link_count + 1);
    store->links[store->link_count++] = link;
}

void hypothesis_store_view(const HypothesisStore *store, Hypothesis *hypothesis)
{
    hypothesis->text = buffer_span(&store->text);
    hypothesis->misses = buffer_span(&store->misses);
    hypothesis->marks = store->marks;
    hypothesis->links = store->links;
    hypothesis->mark_count = (int)store->mark_count;
    hypothesis->link_count = (int)store->link_count;
}
