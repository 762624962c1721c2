#include "models/api/channel.h"

#include "core/base/clock.h"
#include "models/api/status.h"

#include <inttypes.h>

/* A segment, followed by its ranges and its text. */
typedef struct Item {
    STAILQ_ENTRY(Item) link;
    Segment segment;
    ByteRange ranges[];
} Item;

typedef STAILQ_HEAD(, Item) ItemQueue;

struct Channel {
    Exchange *exchange;
    Glossary *glossary;
    char *languages[SIDE_COUNT];

    /* Only the translator's thread uses these. */
    SegmentSource source;
    const Translator *translator; /* NULL until the scheduler has the channel */
    ItemQueue running;

    /* The exchange's lock guards the rest. */
    TAILQ_ENTRY(Channel) link;
    int owners; /* the job and the thread */
    ItemQueue waiting;
    STAILQ_HEAD(, Result) results;
    int64_t unread, bytes, bytes_done;
    ferry_status status;
    bool is_cancelled;
    bool is_unreadable; /* the model could not read most of the text so far */
    ferry_error error;  /* for the status, or else for is_unreadable */
};

static void lock(const Channel *channel)
{
    pthread_mutex_lock(&channel->exchange->lock);
}

static void unlock(const Channel *channel)
{
    pthread_mutex_unlock(&channel->exchange->lock);
}

static void channel_free(Channel *channel)
{
    STAILQ_CONCAT(&channel->waiting, &channel->running);
    for (Item *item = STAILQ_FIRST(&channel->waiting), *next; item; item = next) {
        next = STAILQ_NEXT(item, link);
        free(item);
    }
    for (Result *result = STAILQ_FIRST(&channel->results), *next; result; result = next) {
        next = STAILQ_NEXT(result, link);
        free(result);
    }
    glossary_free(channel->glossary);
    free(channel->languages[SOURCE]);
    free(channel->languages[TARGET]);
    free(channel);
}

static void release_and_unlock(Channel *channel)
{
    const bool is_last = --channel->owners == 0;
    unlock(channel);
    if (is_last)
        channel_free(channel);
}

/* With the lock held. */
static void end(Channel *channel, ferry_status status, const char *message)
{
    if (channel->status == FERRY_OK)
        channel->status = report(&channel->error, status, message);
    pthread_cond_broadcast(&channel->exchange->to_jobs);
}

static SourceStatus read_item(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)index, (void)err;
    Channel *channel = context;
    lock(channel);
    Item *item = STAILQ_FIRST(&channel->waiting);
    if (item)
        STAILQ_REMOVE_HEAD(&channel->waiting, link);
    unlock(channel);
    if (!item)
        return SOURCE_IDLE;
    STAILQ_INSERT_TAIL(&channel->running, item, link);
    *segment = item->segment;
    return SOURCE_READY;
}

static bool deliver_result(void *context, int64_t index, const Translation *translation, Error *err)
{
    (void)index;
    Channel *channel = context;
    AUTO_FREE Item *item = STAILQ_FIRST(&channel->running);
    STAILQ_REMOVE_HEAD(&channel->running, link);
    const Readability readability = channel->source.readability;
    const bool is_unreadable = !translator_check_input(channel->translator, readability, err);
    if (is_unreadable && readability.unreadable >= MOST_UNREADABLE)
        return false;
    const bool with_links = translator_config(channel->translator)->align;
    Result *result = result_create(translation, item->segment.span_count, with_links, err);
    if (!result)
        return false;
    lock(channel);
    STAILQ_INSERT_TAIL(&channel->results, result, link);
    channel->bytes_done = channel->source.bytes_done;
    channel->is_unreadable = is_unreadable;
    if (is_unreadable && channel->status == FERRY_OK)
        report_error(&channel->error, err);
    pthread_cond_broadcast(&channel->exchange->to_jobs);
    unlock(channel);
    return true;
}

/* Adds the text's number to the error, unless the fault is the job's, as a wrong language is. There is no second try.
 */
static bool report_refusal(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)context, (void)segment;
    if (err->kind != ERROR_USAGE)
        error_prefix(err, "text %" PRId64, index + 1);
    return false;
}

static bool poll_channel(void *context, Error *err)
{
    Channel *channel = context;
    lock(channel);
    channel->bytes_done = channel->source.bytes_done;
    const bool ok = channel->status == FERRY_OK;
    unlock(channel);
    return ok || fail(err, "cancelled");
}

static void remove_channel(void *context)
{
    Channel *channel = context;
    lock(channel);
    end(channel, status_of(&channel->source.error), channel->source.error.message);
    TAILQ_REMOVE(&channel->exchange->channels, channel, link);
    release_and_unlock(channel);
}

Channel *channel_open(Exchange *exchange, Glossary *glossary, char *const languages[SIDE_COUNT])
{
    static const SourceCallbacks callbacks = {read_item, deliver_result, report_refusal, poll_channel, remove_channel};
    Channel *channel = mem_alloc(1, sizeof *channel);
    *channel = (Channel){exchange,
                         glossary,
                         {languages[SOURCE], languages[TARGET]},
                         {&callbacks, channel, SEGMENTS_UNKNOWN, .in_order = true},
                         .owners = 1};
    STAILQ_INIT(&channel->running);
    STAILQ_INIT(&channel->waiting);
    STAILQ_INIT(&channel->results);
    lock(channel);
    if (exchange->is_closed) {
        end(channel, exchange->status, exchange->error.message);
    } else {
        TAILQ_INSERT_TAIL(&exchange->channels, channel, link);
        channel->owners++;
    }
    unlock(channel);
    return channel;
}

void channel_close(Channel *channel)
{
    channel_cancel(channel, FERRY_CANCELLED, "cancelled");
    lock(channel);
    release_and_unlock(channel);
}

const char *channel_language(const Channel *channel, Side side)
{
    return channel->languages[side];
}

static Item *item_create(const Channel *channel, const Segment *segment, Error *err)
{
    const size_t range_count = (size_t)segment->span_count + segment->protected_count;
    Item *item = mem_try_alloc(1, sizeof *item + range_count * sizeof(ByteRange) + segment->text.size, "a text", err);
    if (!item)
        return NULL;
    item->segment = *segment;
    ByteRange *range = item->ranges;
    item->segment.spans = range;
    for (int i = 0; i < segment->span_count; i++)
        *range++ = segment->spans[i];
    item->segment.protected_spans = range;
    for (int i = 0; i < segment->protected_count; i++)
        *range++ = segment->protected_spans[i];
    item->segment.text.data = memcpy(range, segment->text.data, segment->text.size);
    item->segment.glossary = channel->glossary;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        item->segment.languages.name[side] = span_of(channel->languages[side]);
    return item;
}

/* With the lock held. */
static ferry_status status_now(const Channel *channel, ferry_error *error)
{
    return channel->status == FERRY_OK ? FERRY_OK : report(error, channel->status, channel->error.message);
}

ferry_status channel_put(Channel *channel, const Segment *segment, ferry_error *error)
{
    Error err;
    Item *item = item_create(channel, segment, &err);
    if (!item)
        return report_error(error, &err);
    lock(channel);
    const ferry_status status = status_now(channel, error);
    if (status == FERRY_OK) {
        STAILQ_INSERT_TAIL(&channel->waiting, item, link);
        channel->unread++;
        channel->bytes += (int64_t)segment->text.size;
        pthread_cond_signal(&channel->exchange->to_worker);
    }
    unlock(channel);
    if (status != FERRY_OK)
        free(item);
    return status;
}

/* With the lock held. False if the deadline has passed. */
static bool await_result(Exchange *exchange, double deadline)
{
    const double left = deadline - clock_seconds();
    if (left <= 0)
        return false;
    const struct timespec until = seconds_from_now(MIN(left, 3600));
    pthread_cond_timedwait(&exchange->to_jobs, &exchange->lock, &until);
    return true;
}

ferry_status channel_take(Channel *channel, double deadline, Result **result, ferry_error *error)
{
    lock(channel);
    while (channel->status == FERRY_OK && channel->unread > 0 && STAILQ_EMPTY(&channel->results) &&
           await_result(channel->exchange, deadline))
        continue;
    *result = channel->is_cancelled ? NULL : STAILQ_FIRST(&channel->results);
    if (*result) {
        STAILQ_REMOVE_HEAD(&channel->results, link);
        channel->unread--;
    } else if (channel->status == FERRY_OK && channel->unread == 0 && channel->is_unreadable) {
        channel->status = FERRY_ERROR;
    }
    const ferry_status status = *result                       ? FERRY_OK
                                : channel->status != FERRY_OK ? status_now(channel, error)
                                : channel->unread > 0         ? FERRY_TIMEOUT
                                                              : FERRY_DONE;
    unlock(channel);
    return status;
}

ferry_status channel_check(Channel *channel, ferry_error *error)
{
    lock(channel);
    const ferry_status status = status_now(channel, error);
    unlock(channel);
    return status;
}

void channel_cancel(Channel *channel, ferry_status status, const char *message)
{
    lock(channel);
    channel->is_cancelled = true;
    end(channel, status, message);
    pthread_cond_signal(&channel->exchange->to_worker);
    unlock(channel);
}

double channel_progress(Channel *channel)
{
    lock(channel);
    const double fraction = (double)channel->bytes_done / (double)MAX(channel->bytes, 1);
    unlock(channel);
    return fraction;
}

/* With the lock held. */
static bool has_work(const Exchange *exchange, const Scheduler *scheduler)
{
    if (scheduler->submission_count > 0)
        return true;
    const Channel *channel;
    TAILQ_FOREACH(channel, &exchange->channels, link)
    {
        if (channel->status != FERRY_OK || !STAILQ_EMPTY(&channel->waiting))
            return true;
    }
    return false;
}

bool exchange_await_work(Exchange *exchange, Scheduler *scheduler)
{
    pthread_mutex_lock(&exchange->lock);
    while (!exchange->is_closed && !has_work(exchange, scheduler))
        pthread_cond_wait(&exchange->to_worker, &exchange->lock);
    const bool is_open = !exchange->is_closed;
    /* Only this thread removes channels, so one stays in the list while the lock is released. */
    for (Channel *channel = TAILQ_FIRST(&exchange->channels); channel; channel = TAILQ_NEXT(channel, link)) {
        if (channel->translator)
            continue;
        pthread_mutex_unlock(&exchange->lock);
        channel->translator = scheduler->translator;
        scheduler_add(scheduler, &channel->source);
        pthread_mutex_lock(&exchange->lock);
    }
    pthread_mutex_unlock(&exchange->lock);
    return is_open;
}

void exchange_release_channels(Exchange *exchange)
{
    /* The exchange is closed, so no other thread changes the list. */
    for (Channel *channel = TAILQ_FIRST(&exchange->channels), *next; channel; channel = next) {
        next = TAILQ_NEXT(channel, link);
        remove_channel(channel);
    }
}

void exchange_init(Exchange *exchange)
{
    *exchange = (Exchange){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&exchange->channels);
}

void exchange_destroy(Exchange *exchange)
{
    pthread_cond_destroy(&exchange->to_jobs);
    pthread_cond_destroy(&exchange->to_worker);
    pthread_mutex_destroy(&exchange->lock);
}

void exchange_close(Exchange *exchange, ferry_status status, const char *message)
{
    pthread_mutex_lock(&exchange->lock);
    if (!exchange->is_closed) {
        exchange->is_closed = true;
        exchange->status = report(&exchange->error, status, message);
        Channel *channel;
        TAILQ_FOREACH(channel, &exchange->channels, link)
        {
            end(channel, status, message);
        }
    }
    pthread_cond_signal(&exchange->to_worker);
    pthread_mutex_unlock(&exchange->lock);
}
