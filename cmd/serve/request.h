/* A translation request: the items parsed from its body, and its reply. */
#pragma once

#include "cmd/serve/upload.h"
#include "models/translate/segment.h"

#include <jansson.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum { MAX_JSON_DEPTH = 16 };

/* The shape of the request, and of its reply. FORMAT_TEXTS leaves only each item's result, a list of its n best. */
typedef enum RequestFormat {
    FORMAT_OPENNMT,
    FORMAT_LINES,
    FORMAT_PARAGRAPHS,
    FORMAT_TEXTS,
    FORMAT_DOCUMENT
} RequestFormat;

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
    int n_best;       /* 0 for the model's. With FORMAT_TEXTS the beam size limits it, and is no reason to refuse. */
    bool is_verbatim; /* its text is the translation */
    json_t *terms;    /* an object of terms and their translations, until they become the glossary; or NULL */
    Glossary *glossary;
    Buffer text;
    Upload *upload;         /* with FORMAT_DOCUMENT */
    LanguagePair languages; /* for the items that name none */
    int review_count;       /* of the items that a person should read */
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

/* `languages` must outlive the request. Returns an HTTP status. With any but 200, `err` has the reason. Call
 * request_free whatever the outcome. */
unsigned request_read(TranslateRequest *request, RequestFormat format, Span body, LanguagePair languages,
                      int max_sentences, Error *err);
/* The same for LibreTranslate's `q`, which may be NULL. */
unsigned request_read_texts(TranslateRequest *request, const json_t *q, int max_sentences, Error *err);
/* Makes those texts an upload of HTML fragments. Until that is parsed, the work is their size. */
void request_make_fragments(TranslateRequest *request);
/* For a document, once its upload is parsed. */
void request_list_units(TranslateRequest *request);
/* `value` is an object, a string that holds one, or blank. */
bool request_set_terms(TranslateRequest *request, json_t *value, Error *err);
/* From the terms, once their languages are known. */
bool request_make_glossary(TranslateRequest *request, LanguagePair languages, Error *err);
void request_free(TranslateRequest *request);
void request_fail(TranslateRequest *request, unsigned status, const char *message);

/* The first byte that is no white space or byte order mark. The body is followed by a NUL. */
char request_json_start(Span body);
json_t *request_parse_json(Span body, Error *err);
/* NULL, null, or the empty string of a form's field that is not filled in. */
bool request_is_blank(const json_t *value);
/* Some clients put a number in quotes. */
bool request_whole_number(const json_t *value, json_int_t *number);

/* Those of an item, or of the request if it has no such item. */
LanguagePair request_languages(const TranslateRequest *request, int index);
Span request_source(const TranslateRequest *request, int index);

static inline Span request_span(const TranslateRequest *request, ByteRange range)
{
    return (Span){buffer_span(&request->text).data + range.start, range.end - range.start};
}

/* The measure of work that is known before any is done, and so for a refused request too: bytes of source text. */
static inline int64_t item_work(const RequestItem *item)
{
    return (int64_t)(item->source.end - item->source.start);
}
