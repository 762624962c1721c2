/* A translation request: the items parsed from its body, and its reply. */
#pragma once

#include "cmd/serve/upload.h"
#include "models/translate/segment.h"

#include <jansson.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum { MAX_JSON_DEPTH = 16 };

/* The shape of the request, and of its reply. */
typedef enum RequestFormat { FORMAT_OPENNMT, FORMAT_LINES, FORMAT_PARAGRAPHS, FORMAT_DOCUMENT } RequestFormat;

/* One line, paragraph, JSON item, or segment of a document. The last has only its `source`, and only the size of that.
 */
typedef struct RequestItem {
    ByteRange source, reference, language[SIDE_COUNT]; /* in the request's text */
    json_t *result;
} RequestItem;

typedef struct TranslateRequest {
    RequestFormat format;
    bool has_id, has_other_id; /* the second if a later item has another than the first */
    json_int_t id;
    int n_best; /* 0 for the model's */
    Buffer text;
    Upload *upload;         /* with FORMAT_DOCUMENT */
    LanguagePair languages; /* those that a document's request names */
    int review_count;       /* of a document's segments that a person should read */
    RequestItem *items;
    int count;
    size_t capacity;
    int64_t work; /* the sum of item_work */

    /* From model_worker_submit until the request is collected, the HTTP thread may touch only the first three of these.
     */
    void *owner;
    _Atomic int64_t work_left;
    atomic_bool abandoned;
    STAILQ_ENTRY(TranslateRequest) link;
    double started;  /* when its first sentence got a slot, or 0 */
    unsigned status; /* HTTP's */
    Buffer reply;    /* with any status but 200, the message */
} TranslateRequest;

STAILQ_HEAD(RequestList, TranslateRequest);
typedef struct RequestList RequestList;

/* The keys of a JSON object, and the parameters of a URL, that name the languages. */
extern const char *const language_keys[SIDE_COUNT];

/* `languages` are for the items that name none. Returns an HTTP status. With any but 200, `err` has the reason. Call
 * request_free whatever the outcome. */
unsigned request_read(TranslateRequest *request, RequestFormat format, Span body, LanguagePair languages,
                      int max_sentences, Error *err);
/* For a document, once its upload is parsed. */
void request_list_units(TranslateRequest *request);
void request_free(TranslateRequest *request);
void request_fail(TranslateRequest *request, unsigned status, const char *message);

static inline Span request_span(const TranslateRequest *request, ByteRange range)
{
    return (Span){buffer_span(&request->text).data + range.start, range.end - range.start};
}

/* The measure of work that is known before any is done, and so for a refused request too: bytes of source text. */
static inline int64_t item_work(const RequestItem *item)
{
    return (int64_t)(item->source.end - item->source.start);
}
