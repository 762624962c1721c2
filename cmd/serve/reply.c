#include "cmd/serve/reply.h"

#include "models/translate/review.h"
#include "tokenizers/text.h"

#include <math.h>
#include <microhttpd.h>

json_t *reply_string(Span text)
{
    AUTO(buffer_free) Buffer valid = {0};
    text_append_valid(&valid, text);
    return json_stringn_nocheck(buffer_span(&valid).data, valid.size);
}

static int append_chunk(const char *bytes, size_t size, void *body)
{
    buffer_append(body, (Span){bytes, size});
    return 0;
}

bool reply_append_json(Buffer *body, json_t *value)
{
    const bool ok = value && json_dump_callback(value, append_chunk, body, JSON_COMPACT | JSON_REAL_PRECISION(9)) == 0;
    buffer_append_byte(body, '\n');
    json_decref(value);
    return ok;
}

/* Appends, and frees the list if that fails, so that running out of memory anywhere shows at the root. */
static json_t *extend(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *links_of(const Hypothesis *hypothesis)
{
    AUTO(buffer_free) Buffer text = {0};
    hypothesis_append_links(&text, hypothesis);
    return json_pack("[s]", buffer_span(&text).data);
}

/* Null if there is no reason to read the translation. */
static json_t *review_of(const Translation *translation)
{
    const Review review = review_translation(translation);
    if (!review.reasons)
        return json_null();
    json_t *reasons = json_array();
    for (ReviewReason reason = 0; reason < REVIEW_REASONS; reason++)
        if (review.reasons >> reason & 1)
            reasons = extend(reasons, json_string(review_reason_name(reason)));
    return json_pack("{s:o, s:f}", "reasons", reasons, "risk", review.risk);
}

/* The keys are in OpenNMT-py's order, and then comes the best hypothesis's review, if it has one. */
static json_t *ranked_items(const TranslateRequest *request, const RequestItem *item, const Translation *translation,
                            bool with_links)
{
    json_t *items = json_array();
    for (int rank = 0; rank < translation->count; rank++) {
        const Hypothesis *hypothesis = &translation->hypotheses[rank];
        json_t *links = with_links && translation->source->count ? links_of(hypothesis) : NULL;
        json_t *score = isfinite(hypothesis->score) ? json_real(hypothesis->score) : json_null();
        items = extend(items, json_pack("{s:o*, s:i, s:o, s:o, s:o}", "align", links, "n_best", translation->count,
                                        "pred_score", score, "src", reply_string(request_span(request, item->source)),
                                        "tgt", reply_string(hypothesis->text)));
    }
    json_t *review = review_of(translation);
    if (!json_is_null(review) && json_object_set_new(json_array_get(items, 0), "review", review) != 0) {
        json_decref(items);
        return NULL;
    }
    return items;
}

static json_t *ranked_lines(const Translation *translation)
{
    json_t *lines = json_array();
    for (int rank = 0; rank < translation->count; rank++)
        lines = extend(lines, reply_string(translation->hypotheses[rank].text));
    return lines;
}

static json_t *add_plain_run(json_t *runs, Span text, size_t start, size_t end)
{
    return end > start ? extend(runs, json_pack("{s:o}", "text", reply_string((Span){text.data + start, end - start})))
                       : runs;
}

/* The term or the word that a mark stands for, or NULL. */
static json_t *mark_source(const Mark *mark, const Translation *translation, Span source)
{
    if (mark->kind == MARK_GLOSSARY && mark->term_start + mark->term_size <= source.size)
        return reply_string((Span){source.data + mark->term_start, mark->term_size});
    const bool has_source = mark->source >= 0 && mark->source < translation->source->word_count;
    return has_source ? reply_string(translation->source->words[mark->source]) : NULL;
}

/* Runs rather than offsets, which every language counts in units of its own. */
static json_t *marked_runs(const Translation *translation, Span source)
{
    static const char *const kinds[] = {
        [MARK_COPIED] = "copied", [MARK_DICTIONARY] = "dictionary", [MARK_GLOSSARY] = "glossary"};
    const Hypothesis *best = &translation->hypotheses[0];
    json_t *runs = json_array();
    size_t done = 0;
    for (int i = 0; i < best->mark_count; i++) {
        const Mark *mark = &best->marks[i];
        runs = add_plain_run(runs, best->text, done, mark->start);
        runs = extend(runs, json_pack("{s:o, s:s, s:o*}", "text",
                                      reply_string((Span){best->text.data + mark->start, mark->size}), "mark",
                                      kinds[mark->kind], "source", mark_source(mark, translation, source)));
        done = mark->start + mark->size;
    }
    return add_plain_run(runs, best->text, done, best->text.size);
}

void reply_add(TranslateRequest *request, int index, const Translation *translation, bool with_links)
{
    RequestItem *item = &request->items[index];
    item->result = request->format == FORMAT_OPENNMT ? ranked_items(request, item, translation, with_links)
                   : request->format != FORMAT_PARAGRAPHS
                       ? ranked_lines(translation)
                       : json_pack("[o, o]", marked_runs(translation, request_span(request, item->source)),
                                   review_of(translation));
}

static bool write_lines(TranslateRequest *request)
{
    for (const RequestItem *item = request->items; item < request->items + request->count; item++) {
        if (!item->result)
            return false;
        for (size_t rank = 0; rank < json_array_size(item->result); rank++)
            buffer_printf(&request->reply, "%s\n", json_string_value(json_array_get(item->result, rank)));
    }
    return true;
}

static bool write_ranks(TranslateRequest *request)
{
    json_t *ranks = request->items[0].result ? json_array() : NULL;
    for (size_t rank = 0; rank < json_array_size(request->items[0].result); rank++) {
        json_t *items = json_array();
        for (int i = 0; i < request->count; i++)
            items = extend(items, json_incref(json_array_get(request->items[i].result, rank)));
        ranks = extend(ranks, items);
    }
    return reply_append_json(&request->reply, ranks);
}

/* An item's result is its runs and its review. */
static bool write_paragraphs(TranslateRequest *request)
{
    json_t *paragraphs = json_array(), *reviews = json_array();
    for (int i = 0; i < request->count; i++) {
        paragraphs = extend(paragraphs, json_incref(json_array_get(request->items[i].result, 0)));
        reviews = extend(reviews, json_incref(json_array_get(request->items[i].result, 1)));
    }
    return reply_append_json(&request->reply, json_pack("{s:o, s:o}", "paragraphs", paragraphs, "reviews", reviews));
}

void reply_finish(TranslateRequest *request)
{
    const bool ok = request->format == FORMAT_OPENNMT ? write_ranks(request)
                    : request->format == FORMAT_LINES ? write_lines(request)
                                                      : write_paragraphs(request);
    if (!ok)
        request_fail(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory for the reply");
}
