/* The file that -review writes: the lines that a person should read, worst first. */
#pragma once

#include "data/documents/document.h"
#include "models/translate/review.h"

/* Only the worst so many are kept, which bounds memory and the state that a long run saves. */
enum { MOST_REVIEW_ROWS = 100000 };

/* Zero is empty. */
typedef struct ReviewList {
    int64_t flagged; /* kept or not */
    struct ReviewRow *rows;
    size_t count, capacity;
} ReviewList;

/* Adds it if it has a reason. `number` is its line, or its place among a document's segments, from 1. */
void review_list_add(ReviewList *list, const Translation *translation, int64_t number);
void review_list_free(ReviewList *list);

/* For a stopped run. Decoding adds to an empty list, and returns false if the bytes are damaged. */
void review_list_encode(const ReviewList *list, Buffer *bytes);
bool review_list_decode(ReviewList *list, Span bytes, int64_t last_number);

/* As CSV or TSV, by the path. With a document, which may be NULL, rows have places instead of numbers. */
bool review_list_write(ReviewList *list, const char *path, const Document *document, Error *err);
/* Logs the count, as the last line of a run. */
void review_list_log(const ReviewList *list, const char *path, const Document *document);
