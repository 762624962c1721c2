#include "cmd/serve/reply.h"

#include "tokenizers/text.h"

#include <math.h>
#include <microhttpd.h>

json_t *reply_string(Span text)
{
    Buffer valid = {0};
    while (text.size > 0) {
        size_t size = text_valid_prefix(text);
        buffer_append(&valid, size ? (Span){text.data, size} : span_of("\ufffd"));
        size += size == 0;
        text = (Span){text.data + size, text.size - size};
    }
    json_t *string = json_stringn_nocheck(buffer_span(&valid).data, valid.size);
    buffer_free(&valid);
    return string;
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

/* Appends, and frees the list if that fails, so that a want of memory anywhere shows at the root. */
static json_t *extend(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *links_of(const Hypothesis *hypothesis)
{
    Buffer text = {0};
    hypothesis_append_links(&text, hypothesis);
    json_t *links = json_pack("[s]", buffer_span(&text).data);
    buffer_free(&text);
    return links;
}

/* The keys are in OpenNMT-py's order. */
static json_t *ranked_items(const TranslateRequest *order, const Sentence *sentence, const Translation *translation,
                            bool with_links)
{
    json_t *items = json_array();
    for (int rank = 0; rank < translation->count; rank++) {
        const Hypothesis *hypothesis = &translation->hypotheses[rank];
        json_t *links = with_links && translation->source->count ? links_of(hypothesis) : NULL;
        json_t *score = isfinite(hypothesis->score) ? json_real(hypothesis->score) : json_null();
        items = extend(items, json_pack("{s:o*, s:i, s:o, s:o, s:o}", "align", links, "n_best", translation->count,
                                        "pred_score", score, "src", reply_string(request_span(order, sentence->source)),
                                        "tgt", reply_string(hypothesis->text)));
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

/* Runs rather than offsets, which every language counts in units of its own. */
static json_t *marked_runs(const Translation *translation)
{
    const Hypothesis *best = &translation->hypotheses[0];
    json_t *runs = json_array();
    size_t done = 0;
    for (int i = 0; i < best->mark_count; i++) {
        const Mark *mark = &best->marks[i];
        const bool has_source = mark->source >= 0 && mark->source < translation->source->word_count;
        runs = add_plain_run(runs, best->text, done, mark->start);
        runs = extend(runs, json_pack("{s:o, s:s, s:o*}", "text",
                                      reply_string((Span){best->text.data + mark->start, mark->size}), "mark",
                                      mark->kind == MARK_COPIED ? "copied" : "dictionary", "source",
                                      has_source ? reply_string(translation->source->words[mark->source]) : NULL));
        done = mark->start + mark->size;
    }
    return add_plain_run(runs, best->text, done, best->text.size);
}

void reply_add(TranslateRequest *order, int index, const Translation *translation, bool with_links)
{
    Sentence *sentence = &order->sentences[index];
    sentence->result = order->format == FORMAT_OPENNMT ? ranked_items(order, sentence, translation, with_links)
                       : order->format == FORMAT_LINES ? ranked_lines(translation)
                                                       : marked_runs(translation);
}

static bool write_lines(TranslateRequest *order)
{
    for (const Sentence *sentence = order->sentences; sentence < order->sentences + order->count; sentence++) {
        if (!sentence->result)
            return false;
        for (size_t rank = 0; rank < json_array_size(sentence->result); rank++)
            buffer_printf(&order->reply, "%s\n", json_string_value(json_array_get(sentence->result, rank)));
    }
    return true;
}

static bool write_ranks(TranslateRequest *order)
{
    json_t *ranks = order->sentences[0].result ? json_array() : NULL;
    for (size_t rank = 0; rank < json_array_size(order->sentences[0].result); rank++) {
        json_t *items = json_array();
        for (int i = 0; i < order->count; i++)
            items = extend(items, json_incref(json_array_get(order->sentences[i].result, rank)));
        ranks = extend(ranks, items);
    }
    return reply_append_json(&order->reply, ranks);
}

static bool write_paragraphs(TranslateRequest *order)
{
    json_t *paragraphs = json_array();
    for (int i = 0; i < order->count; i++)
        paragraphs = extend(paragraphs, json_incref(order->sentences[i].result));
    return reply_append_json(&order->reply, json_pack("{s:o}", "paragraphs", paragraphs));
}

void reply_finish(TranslateRequest *order)
{
    const bool ok = order->format == FORMAT_OPENNMT ? write_ranks(order)
                    : order->format == FORMAT_LINES ? write_lines(order)
                                                    : write_paragraphs(order);
    if (!ok)
        request_fail(order, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory for the reply");
}
