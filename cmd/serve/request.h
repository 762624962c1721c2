/* The sentences of one request, on their way from its body to its reply. */
#pragma once

#include "models/translate/translator.h"

#include <jansson.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum { MAX_JSON_DEPTH = 16 };

/* The shape of the request, and of its reply. */
typedef enum OrderFormat { FORMAT_OPENNMT, FORMAT_LINES, FORMAT_PARAGRAPHS } OrderFormat;

/* Where some bytes lie in an order's text. */
typedef struct Extent {
    size_t start, size;
} Extent;

typedef struct Sentence {
    Extent source, reference;
    json_t *result;
} Sentence;

typedef struct Order {
    OrderFormat format;
    bool has_id, has_other_id; /* the second if a later item has another than the first */
    json_int_t id;
    int n_best; /* 0 for the model's */
    Buffer text;
    Sentence *sentences;
    int count;
    size_t capacity;
    int64_t work; /* the sum of sentence_work */

    /* From engine_take until the order comes back, the server may touch only the first three of these. */
    void *owner;
    _Atomic int64_t work_left;
    atomic_bool abandoned;
    STAILQ_ENTRY(Order) link;
    int submitted, finished; /* sentences */
    Readability readability; /* of the finished ones */
    double started;          /* when the first one got a slot, or 0 */
    unsigned status;         /* HTTP's */
    Buffer reply;            /* with any status but 200, the message */
} Order;

STAILQ_HEAD(OrderList, Order);
typedef struct OrderList OrderList;

/* Returns an HTTP status. With any but 200, `err` has the reason. Call order_free whatever the outcome. */
unsigned order_read(Order *order, OrderFormat format, Span body, int max_sentences, Error *err);
void order_free(Order *order);
void order_fail(Order *order, unsigned status, const char *message);

static inline Span order_span(const Order *order, Extent extent)
{
    return (Span){buffer_span(&order->text).data + extent.start, extent.size};
}

/* The measure of work that is known before any is done, and so for a refused request too: bytes of source text. */
static inline int64_t sentence_work(const Sentence *sentence)
{
    return (int64_t)sentence->source.size;
}
