#include "models/api/result.h"

#include "models/translate/review.h"

_Static_assert(FERRY_REVIEW_LOW_CONFIDENCE == 1 << (REVIEW_REASONS - 1), "a new review reason needs a flag in ferry.h");
_Static_assert(sizeof(ferry_link) == sizeof(Link), "links are copied as they are");

static const void *place(char **room, const void *bytes, size_t size)
{
    const void *copy = size ? memcpy(*room, bytes, size) : *room;
    *room += size;
    return copy;
}

Result *result_create(const Translation *translation, int span_count, bool with_links, Error *err)
{
    const Hypothesis *hypotheses = translation->hypotheses;
    const int count = translation->count;
    size_t size = sizeof(Result) + count * sizeof(ferry_translation) + span_count * sizeof(ByteRange);
    for (int i = 0; i < count; i++)
        size += hypotheses[i].link_count * sizeof(Link) + hypotheses[i].text.size + 1;
    Result *result = mem_try_alloc(size, 1, "a translation", err);
    if (!result)
        return NULL;

    /* The most strictly aligned parts come first. */
    ferry_translation *best = result->best;
    char *room = (char *)(best + count);
    result->spans = place(&room, translation->spans, span_count * sizeof(ByteRange));
    for (int i = 0; i < count && with_links; i++) {
        best[i].link_count = hypotheses[i].link_count;
        best[i].alignment = place(&room, hypotheses[i].links, best[i].link_count * sizeof(Link));
    }
    for (int i = 0; i < count; i++, room++) {
        best[i].size = hypotheses[i].text.size;
        best[i].text = place(&room, hypotheses[i].text.data, best[i].size);
        best[i].score = hypotheses[i].score;
        best[i].next_best = i + 1 < count ? &best[i + 1] : NULL;
    }
    const Review review = review_translation(translation);
    best->review = review.reasons;
    best->risk = review.risk;
    return result;
}

const char *ferry_review_name(unsigned flag)
{
    for (ReviewReason reason = 0; reason < REVIEW_REASONS; reason++)
        if (flag == 1U << reason)
            return review_reason_name(reason);
    return NULL;
}
