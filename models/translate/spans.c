#include "models/translate/spans.h"

#include "core/base/memory.h"

/* The smallest range that holds both. */
static ByteRange range_union(ByteRange a, ByteRange b)
{
    return !a.end ? b : !b.end ? a : (ByteRange){MIN(a.start, b.start), MAX(a.end, b.end)};
}

static int first_word_after(const EncodedLine *source, size_t offset)
{
    int low = 0;
    for (int high = source->word_count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (source->word_ranges[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void spans_project(ByteRange *spans, int count, const EncodedLine *source, const Hypothesis *hypothesis,
                   const Tokenizer *pieces)
{
    AUTO_FREE ByteRange *by_source_word = mem_alloc(source->word_count + 1, sizeof *by_source_word);
    Span rest = hypothesis->text, word;
    for (int target = 0, at = 0; tokenizer_next_word(pieces, &rest, &word); target++) {
        const size_t start = word.data - hypothesis->text.data;
        for (; at < hypothesis->link_count && hypothesis->links[at].target <= target; at++) {
            ByteRange *range = &by_source_word[MIN(hypothesis->links[at].source, source->word_count)];
            *range = range_union(*range, (ByteRange){start, start + word.size});
        }
    }
    for (ByteRange *span = spans; span < spans + count; span++) {
        ByteRange projected = {0};
        for (int i = first_word_after(source, span->start);
             span->start < span->end && i < source->word_count && source->word_ranges[i].start < span->end; i++)
            projected = range_union(projected, by_source_word[i]);
        *span = projected;
    }
}
