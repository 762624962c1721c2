#include "cmd/serve/detection.h"

#include "core/base/span.h"
#include "tokenizers/text.h"

/* HTML may have much markup before its first words. A text under SURE_BYTES is never called foreign. */
enum { SAMPLE_BYTES = 8 << 10, HTML_SAMPLE_BYTES = 64 << 10, SAMPLE_ITEMS = 64, SURE_BYTES = 100 };

static void take_sample(const TranslateRequest *request, size_t size, Buffer *sample)
{
    const int stride = MAX(DIVIDE_UP(request->count, SAMPLE_ITEMS), 1), taken = DIVIDE_UP(request->count, stride);
    for (int i = 0; i < request->count; i += stride) {
        buffer_append(sample, text_shorten(request_source(request, i), size / (size_t)taken));
        buffer_append_byte(sample, '\n');
    }
}

/* A variant stands in for its language, as simplified Chinese does for traditional. */
static int find_candidate(const PairTable *pairs, const bool *is_candidate, const char *code)
{
    const int best = pair_table_language(pairs, code);
    if (best != NO_LANGUAGE && is_candidate[best])
        return best;
    Span rest = span_of(best != NO_LANGUAGE ? pairs->languages[best].code : code);
    const Span base = span_cut(&rest, "-");
    for (int i = 0; i < pairs->language_count; i++)
        if (is_candidate[i] && span_equal(base, span_of(pairs->languages[i].base)))
            return i;
    return NO_LANGUAGE;
}

static void keep_candidates(const PairTable *pairs, const bool *is_candidate, const Cld2Result *result, bool is_sure,
                            Detection *detection)
{
    for (int i = 0; i < CLD2_RESULTS && result->codes[i]; i++) {
        const int language = find_candidate(pairs, is_candidate, result->codes[i]);
        if (language != NO_LANGUAGE)
            detection->items[detection->count++] = (Detected){language, result->percents[i] / (is_sure ? 1 : 2)};
    }
}

/* Lists the next few candidates from `*next` on. */
static bool next_hints(const PairTable *pairs, const bool *is_candidate, int *next, Buffer *hints)
{
    buffer_truncate(hints, 0);
    for (int count = 0; count < CLD2_MOST_HINTS && *next < pairs->language_count; ++*next)
        if (is_candidate[*next])
            buffer_printf(hints, "%s%s", count++ ? "," : "", pairs->languages[*next].code);
    return hints->size > 0;
}

/* CLD2 cannot be limited to some languages, but hints bias it towards them on a short text. If all candidates fit in
 * one list of hints, that list is always used. Otherwise they are tried a few at a time, and only if CLD2 finds none
 * of them without hints. */
bool detection_run(const PairTable *pairs, const bool *is_candidate, const TranslateRequest *request, bool is_html,
                   Detection *detection, Error *err)
{
    *detection = (Detection){0};
    AUTO(buffer_free) Buffer sample = {0}, hints = {0};
    take_sample(request, is_html ? HTML_SAMPLE_BYTES : SAMPLE_BYTES, &sample);
    Cld2Result plain, hinted;
    if (!cld2_detect(buffer_span(&sample), is_html, NULL, &plain, err))
        return false;
    keep_candidates(pairs, is_candidate, &plain, plain.is_reliable, detection);
    if (plain.is_reliable && plain.text_bytes >= SURE_BYTES) {
        detection->foreign = detection->count ? NULL : plain.codes[0];
        return true;
    }
    int candidates = 0;
    for (int i = 0; i < pairs->language_count; i++)
        candidates += is_candidate[i];
    if (candidates <= CLD2_MOST_HINTS)
        detection->count = 0;
    for (int next = 0; detection->count == 0 && next_hints(pairs, is_candidate, &next, &hints);) {
        if (!cld2_detect(text_shorten(buffer_span(&sample), SAMPLE_BYTES), is_html, hints.data, &hinted, err))
            return false;
        keep_candidates(pairs, is_candidate, &hinted, plain.is_reliable && hinted.codes[0] == plain.codes[0],
                        detection);
    }
    return true;
}
