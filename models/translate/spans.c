/* An edge between sentences is placed by its offset alone. A span with an edge inside a sentence has a part there,
 * which projection.h places. */
#include "models/translate/spans.h"

#include "core/base/memory.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/split/words.h"
#include "tokenizers/text.h"

#include <stdlib.h>

static bool is_inside_character(Span text, size_t at)
{
    return at < text.size && text_is_continuation(text.data[at]);
}

bool span_cuts_character(Span text, ByteRange span)
{
    return is_inside_character(text, span.start) || is_inside_character(text, span.end);
}

bool spans_check(const ByteRange *spans, int count, Span text, Error *err)
{
    const bool is_utf8 = count > 0 && text_valid_prefix(text) == text.size;
    for (int i = 0; i < count; i++) {
        const ByteRange span = spans[i];
        if (span.start > span.end || span.end > text.size)
            return fail(err, "span %d, from byte %zu to %zu, is not within the text", i, span.start, span.end);
        if (is_utf8 && span_cuts_character(text, span))
            return fail(err, "span %d, from byte %zu to %zu, cuts a character in two", i, span.start, span.end);
    }
    return true;
}

/* The text before a sentence, or after the last. The two sides may differ in their margins. */
typedef struct Gap {
    RangePair ranges;
    size_t source_end, target_end; /* of the copied text, which is the gap's start if it has none */
} Gap;

static Gap gap_before(const SegmentPair *pair, int sentence)
{
    const RangePair before = sentence > 0 ? pair->sentences[sentence - 1].ranges : (RangePair){0};
    const RangePair after = sentence < pair->sentence_count ? pair->sentences[sentence].ranges
                                                            : (RangePair){{pair->source.size}, {pair->target.size}};
    const RangePair gap = {{before.source.end, after.source.start}, {before.target.end, after.target.start}};
    return (Gap){gap, trim_spaces(pair->source, gap.source).end, trim_spaces(pair->target, gap.target).end};
}

/* A space that only the translation has, as between sentences from Chinese, is left outside the spans beside it. */
static size_t offset_in_gap(const Gap *gap, Span target, size_t offset, bool opens)
{
    const ByteRange from = gap->ranges.source, to = gap->ranges.target;
    if (offset == from.end && (opens || offset > gap->source_end))
        return to.end;
    if (offset == from.start || gap->target_end + offset < gap->source_end + to.start)
        return to.start;
    return text_shorten(target, MIN(gap->target_end + offset - gap->source_end, to.end)).size;
}

/* The first sentence that ends after the offset, or their count. */
static int sentence_after(const SegmentPair *pair, size_t offset)
{
    int low = 0;
    for (int high = pair->sentence_count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (pair->sentences[middle].ranges.source.end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A span that has an edge inside a sentence. */
typedef struct Cut {
    int sentence, index;
    ByteRange span;
} Cut;

/* By sentence, and then in the order that project_parts takes. */
static int compare_cuts(const void *left, const void *right)
{
    const Cut *a = left, *b = right;
    const bool a_is_point = a->span.start == a->span.end, b_is_point = b->span.start == b->span.end;
    if (a->sentence != b->sentence)
        return a->sentence - b->sentence;
    if (a->span.start != b->span.start)
        return a->span.start < b->span.start ? -1 : 1;
    if (a_is_point != b_is_point)
        return b_is_point - a_is_point;
    return a->span.end == b->span.end ? a->index - b->index : a->span.end > b->span.end ? -1 : 1;
}

/* Places the edges that lie between sentences, and lists the others in `cuts`. Returns how many it listed. */
static size_t place_between_sentences(const SegmentPair *pair, ByteRange *spans, int count, Cut *cuts)
{
    AUTO_FREE Gap *gaps = mem_alloc((size_t)pair->sentence_count + 1, sizeof *gaps);
    for (int i = 0; i <= pair->sentence_count; i++)
        gaps[i] = gap_before(pair, i);
    size_t cut_count = 0;
    for (int i = 0; i < count; i++) {
        const ByteRange span = spans[i];
        size_t *edges[] = {&spans[i].start, &spans[i].end};
        for (int side = 0, cut_sentence = -1; side < 2; side++) {
            const int sentence = sentence_after(pair, *edges[side]);
            if (*edges[side] <= gaps[sentence].ranges.source.end) {
                const bool opens = side == 0 && span.start < span.end;
                *edges[side] = offset_in_gap(&gaps[sentence], pair->target, *edges[side], opens);
            } else if (sentence != cut_sentence) {
                cuts[cut_count++] = (Cut){sentence, i, span};
                cut_sentence = sentence;
            }
        }
    }
    return cut_count;
}

static int compare_starts(const void *left, const void *right)
{
    const ByteRange *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static bool is_protected(const SegmentPair *pair, ByteRange span)
{
    const ByteRange *found = pair->protected_count == 0 ? NULL
                                                        : bsearch(&span, pair->protected_spans, pair->protected_count,
                                                                  sizeof span, compare_starts);
    return found && found->end == span.end;
}

/* The mark of the glossary's term that the span covers, as a range from the start of `within`; or an empty range. */
static ByteRange find_term(const SegmentPair *pair, ByteRange span, ByteRange within)
{
    int low = 0;
    for (int high = pair->mark_count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (pair->marks[middle].start < within.start)
            low = middle + 1;
        else
            high = middle;
    }
    const ByteRange words = trim_spaces(pair->source, span);
    for (int i = low; i < pair->mark_count && pair->marks[i].start + pair->marks[i].size <= within.end; i++) {
        const Mark *mark = &pair->marks[i];
        if (mark->kind == MARK_GLOSSARY && mark->term_start == words.start &&
            mark->term_start + mark->term_size == words.end)
            return (ByteRange){mark->start - within.start, mark->start + mark->size - within.start};
    }
    return (ByteRange){0};
}

/* For all the cuts of one sentence. */
static bool place_in_sentence(Aligner *aligner, const Codec *codec, const SegmentPair *pair, const Cut *cuts, int count,
                              ByteRange *spans, Error *err)
{
    const TranslatedSentence *sentence = &pair->sentences[cuts->sentence];
    const ByteRange source = sentence->ranges.source, target = trim_spaces(pair->target, sentence->ranges.target);
    AUTO_FREE SpanPart *parts = mem_alloc(count, sizeof *parts);
    for (int i = 0; i < count; i++) {
        const ByteRange span = cuts[i].span;
        parts[i] = (SpanPart){
            .source = {MAX(span.start, source.start) - source.start, MIN(span.end, source.end) - source.start},
            .from_start = span.start<source.start, .to_end = span.end> source.end,
            .is_protected = is_protected(pair, span),
            .term = find_term(pair, span, target),
        };
    }
    const SentencePair texts = {text_between(pair->source, source.start, source.end),
                                text_between(pair->target, target.start, target.end), pair->prompt, sentence->tag,
                                pair->target_prompt};
    if (!project_parts(aligner, codec, &texts, parts, count, err))
        return false;
    for (int i = 0; i < count; i++) {
        if (!parts[i].from_start)
            spans[cuts[i].index].start = target.start + parts[i].target.start;
        if (!parts[i].to_end)
            spans[cuts[i].index].end = target.start + parts[i].target.end;
    }
    return true;
}

bool spans_project(Aligner *aligner, const Codec *codec, const SegmentPair *pair, ByteRange *spans, int count,
                   Error *err)
{
    if (count == 0 || span_equal(pair->source, pair->target))
        return true;
    AUTO_FREE Cut *cuts = mem_alloc(2 * (size_t)count, sizeof *cuts);
    const size_t cut_count = place_between_sentences(pair, spans, count, cuts);
    qsort(cuts, cut_count, sizeof *cuts, compare_cuts);
    for (size_t first = 0, end = 0; first < cut_count; first = end) {
        while (end < cut_count && cuts[end].sentence == cuts[first].sentence)
            end++;
        if (!place_in_sentence(aligner, codec, pair, cuts + first, (int)(end - first), spans, err))
            return false;
    }
    return true;
}
