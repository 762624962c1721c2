#include "models/translate/protection/tag_placement.h"

#include "core/base/memory.h"
#include "models/translate/protection/tags.h"
#include "tokenizers/split/words.h"

#include <stdlib.h>

typedef struct Tag {
    int index;   /* of its requirement */
    int partner; /* that of its start or end tag, or its own if the sentence has none */
    size_t place;
} Tag;

/* Lists the hidden tags in the source's order, and returns their count. An end tag closes the nearest open start tag of
 * its name, and leaves those between them without a partner. */
static int pair_tags(const Requirements *list, Tag *tags)
{
    AUTO_FREE int *open = mem_alloc(list->count + 1, sizeof *open);
    int count = 0, depth = 0;
    for (int i = 0; i < list->count; i++) {
        const Span text = list->items[i].target;
        if (!is_hidden_tag(&list->items[i]))
            continue;
        Tag *own = &tags[count++];
        *own = (Tag){i, i};
        if (!is_end_tag(text)) {
            open[depth] = count - 1;
            depth += !is_empty_tag(text);
            continue;
        }
        int level = depth - 1;
        while (level >= 0 && !span_equal(tag_name(list->items[tags[open[level]].index].target), tag_name(text)))
            level--;
        if (level >= 0) {
            own->partner = tags[open[level]].index;
            tags[open[level]].partner = i;
            depth = level;
        }
    }
    return count;
}

bool tags_project(Aligner *aligner, const Attempt *attempt, const SentencePair *pair, size_t *places, Error *err)
{
    const Requirements *list = &attempt->requirements;
    AUTO_FREE Tag *tags = mem_alloc(list->count + 1, sizeof *tags);
    AUTO_FREE ByteRange *spans = mem_alloc(list->count + 1, sizeof *spans);
    const int count = pair_tags(list, tags);
    int span_count = 0;
    for (const Tag *tag = tags; tag < tags + count; tag++)
        if (tag->partner >= tag->index)
            spans[span_count++] = (ByteRange){list->items[tag->index].shown.start, list->items[tag->partner].shown.end};
    const TranslatedSentence sentence = {{trim_spaces(pair->source, (ByteRange){0, pair->source.size}),
                                          trim_spaces(pair->target, (ByteRange){0, pair->target.size})},
                                         pair->tag};
    const SegmentPair segment = {pair->source, pair->target, pair->prompt, pair->target_prompt, &sentence, 1};
    if (!spans_project(aligner, attempt->protection->codec, &segment, spans, span_count, err))
        return false;
    const ByteRange *span = spans;
    for (const Tag *tag = tags; tag < tags + count; tag++) {
        if (tag->partner >= tag->index) {
            places[tag->index] = span->start;
            places[tag->partner] = span++->end;
        }
    }
    return true;
}

static int compare_places(const void *left, const void *right)
{
    const Tag *a = left, *b = right;
    return a->place != b->place ? (a->place < b->place ? -1 : 1) : a->index - b->index;
}

/* A start or end tag without a partner may have one in another sentence, so those must keep their order. */
static bool are_nested(const Requirements *list, const Tag *tags, int count)
{
    AUTO_FREE int *open = mem_alloc(count + 1, sizeof *open);
    int depth = 0, last_single = -1;
    for (const Tag *tag = tags; tag < tags + count; tag++) {
        if (tag->partner > tag->index) {
            open[depth++] = tag->index;
        } else if (tag->partner < tag->index) {
            if (depth == 0 || open[--depth] != tag->partner)
                return false;
        } else if (!is_empty_tag(list->items[tag->index].target)) {
            if (depth > 0 || tag->index < last_single)
                return false;
            last_single = tag->index;
        }
    }
    return true;
}

void tags_keep_nesting(const Requirements *list, size_t *places)
{
    AUTO_FREE Tag *tags = mem_alloc(list->count + 1, sizeof *tags);
    const int count = pair_tags(list, tags);
    for (Tag *tag = tags; tag < tags + count; tag++)
        tag->place = places[tag->index];
    qsort(tags, count, sizeof *tags, compare_places);
    if (are_nested(list, tags, count))
        return;
    size_t last = 0;
    for (int i = 0; i < list->count; i++)
        if (is_hidden_tag(&list->items[i]))
            last = places[i] = MAX(places[i], last);
}
