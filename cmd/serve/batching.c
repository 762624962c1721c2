#include "cmd/serve/batching.h"

#include "cmd/serve/reply.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "models/translate/documents.h"
#include "models/translate/review.h"

#include <microhttpd.h>

/* A request as a source of segments, one for each item. */
typedef struct RequestSource {
    SegmentSource source;
    Batching *batching;
    TranslateRequest *request;
    bool is_client_error; /* why the source failed, if it did */
} RequestSource;

static SourceStatus read_item(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)err;
    const RequestSource *own = context;
    const TranslateRequest *request = own->request;
    const RequestItem *item = &request->items[index];
    const int beam_size = translator_config(own->batching->scheduler.translator)->search.beam_size;
    *segment = (Segment){
        .text = request_span(request, item->source),
        .target = request_span(request, item->reference),
        .languages = request_languages(request, (int)index),
        .glossary = request->glossary,
        .force_target = own->batching->force_target && item->reference.end > item->reference.start,
        .number = own->batching->repeatable ? (uint64_t)index + 1 : ++own->batching->items_read,
        .from_user = true,
        .keep_margins = request->format == FORMAT_OPENNMT || request->format == FORMAT_TEXTS,
        .verbatim = request->is_verbatim,
        .n_best = request->format == FORMAT_TEXTS ? MIN(request->n_best, beam_size) : request->n_best,
    };
    return SOURCE_READY;
}

static SourceStatus read_unit(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)err;
    const RequestSource *own = context;
    *segment = unit_segment(own->request->upload->document->units[index], index);
    segment->languages = own->request->languages;
    segment->glossary = own->request->glossary;
    segment->number = own->batching->repeatable ? segment->number : ++own->batching->items_read;
    return SOURCE_READY;
}

static bool add_to_reply(void *context, int64_t index, const Translation *translation, Error *err)
{
    (void)err;
    const RequestSource *own = context;
    Batching *batching = own->batching;
    if (own->request->upload)
        child_document_set_translation(own->request->upload->document, (int)index, translation->hypotheses[0].text,
                                       translation->spans);
    else
        reply_add(own->request, (int)index, translation, batching->with_links);
    own->request->review_count += review_translation(translation).reasons != 0;
    if (!own->request->is_verbatim)
        capacity_record_item(&batching->capacity, item_work(&own->request->items[index]), translation->steps);
    batching->activity.sentences++;
    batching->activity.source_tokens += translation->source->count;
    batching->activity.target_tokens += translation->hypotheses[0].length;
    return true;
}

static bool refuse_request(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)segment;
    ((RequestSource *)context)->is_client_error = true;
    return fail_within(err, "sentence %d", (int)index + 1);
}

static bool poll_request(void *context, Error *err)
{
    RequestSource *own = context;
    own->request->work_left = own->request->work - own->source.bytes_done;
    own->is_client_error = own->request->abandoned;
    return !own->is_client_error || fail(err, "the client closed its end before the reply");
}

static void finish_request(void *context)
{
    AUTO_FREE RequestSource *own = context;
    TranslateRequest *request = own->request;
    Error err;
    const unsigned failure = own->is_client_error ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR;
    if (own->source.failed)
        request_fail(request, failure, own->source.error.message);
    else if (!translator_check_input(own->batching->scheduler.translator, own->source.readability, &err))
        request_fail(request, MHD_HTTP_BAD_REQUEST, err.message);
    else if (!request->upload && request->format != FORMAT_TEXTS)
        reply_finish(request);
    request->work_left = 0;
    request->started = own->source.started_at;
    STAILQ_INSERT_TAIL(own->batching->done, request, link);
}

void batching_add(Batching *batching, TranslateRequest *request)
{
    static const SourceCallbacks callbacks = {read_item, add_to_reply, refuse_request, poll_request, finish_request};
    static const SourceCallbacks of_document = {read_unit, add_to_reply, refuse_request, poll_request, finish_request};
    RequestSource *own = mem_alloc(1, sizeof *own);
    *own = (RequestSource){{request->upload ? &of_document : &callbacks, own, request->count}, batching, request};
    scheduler_add(&batching->scheduler, &own->source);
}

void batching_step(Batching *batching)
{
    const SchedulerStats *stats = &batching->scheduler.stats;
    const double began = clock_seconds();
    Error err;
    const bool ok = scheduler_step(&batching->scheduler, &err);
    const double seconds = clock_seconds() - began;
    batching->activity.waiting = stats->waiting;
    batching->activity.running = stats->running;
    batching->activity.busy_seconds += seconds;
    if (ok && stats->was_full)
        capacity_record_full_step(&batching->capacity, stats->batch_sentences, seconds);
    if (ok)
        return;
    log_line(LOG_ERROR, "A step failed, and so did its requests: %s", err.message);
    /* One batch may have been too large for the memory. If the smallest fails too, the device is at fault. */
    batching_probe(batching);
}

void batching_probe(Batching *batching)
{
    Translator *translator = batching->scheduler.translator;
    Error err;
    PendingSegment *pending = translator_submit(translator, &(Segment){span_of("a")}, &err);
    batching->is_broken = !pending || !translator_step(translator, &err);
    if (pending)
        translator_cancel(translator, pending);
}
