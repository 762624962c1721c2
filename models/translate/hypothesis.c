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
