#include "cmd/translate/review_list.h"

#include "core/base/escape.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "data/text/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A spreadsheet's cell holds 32,767 characters. */
enum { MOST_CELL_BYTES = 30000, RISK_UNITS = 1000 };

typedef struct ReviewRow {
    int64_t number, risk; /* the risk is in RISK_UNITS */
    unsigned reasons;
    char *texts[SIDE_COUNT];
} ReviewRow;

/* The list may be printed, and a line that was copied through may hold any bytes. */
static char *printable(Span text)
{
    const size_t capacity = MIN(text.size * ESCAPE_GROWTH, (size_t)MOST_CELL_BYTES) + 1;
    AUTO_FREE char *escaped = mem_alloc(capacity, 1);
    escape_text(escaped, capacity, text.data, text.size, "\t");
    return mem_strdup(escaped);
}

static int compare_rows(const void *left, const void *right)
{
    const ReviewRow *a = left, *b = right;
    return a->risk != b->risk ? (a->risk > b->risk ? -1 : 1) : (a->number > b->number) - (a->number < b->number);
}

static void keep_first(ReviewList *list, size_t count)
{
    for (; list->count > count; list->count--)
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            free(list->rows[list->count - 1].texts[side]);
}

static void keep_worst(ReviewList *list)
{
    if (list->count > 0)
        qsort(list->rows, list->count, sizeof *list->rows, compare_rows);
    keep_first(list, MOST_REVIEW_ROWS);
}

static void add_row(ReviewList *list, ReviewRow row, Span source, Span target)
{
    if (list->count == MOST_REVIEW_ROWS + MOST_REVIEW_ROWS / 4)
        keep_worst(list);
    row.texts[SOURCE] = printable(source);
    row.texts[TARGET] = printable(target);
    RESERVE(list->rows, list->capacity, list->count + 1);
    list->rows[list->count++] = row;
}

void review_list_add(ReviewList *list, const Translation *translation, int64_t number)
{
    const Review review = review_translation(translation);
    if (!review.reasons)
        return;
    list->flagged++;
    add_row(list, (ReviewRow){number, lround(review.risk * RISK_UNITS), review.reasons}, translation->text,
            translation->hypotheses[0].text);
}

void review_list_free(ReviewList *list)
{
    keep_first(list, 0);
    free(list->rows);
}

void review_list_encode(const ReviewList *list, Buffer *bytes)
{
    buffer_append_varint(bytes, list->flagged);
    for (size_t i = 0; i < list->count; i++) {
        const ReviewRow *row = &list->rows[i];
        buffer_append_varint(bytes, row->number);
        buffer_append_varint(bytes, row->risk);
        buffer_append_varint(bytes, row->reasons);
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            buffer_append_sized(bytes, span_of(row->texts[side]));
    }
}

bool review_list_decode(ReviewList *list, Span bytes, int64_t last_number)
{
    Cursor cursor = {bytes};
    list->flagged = (int64_t)cursor_varint(&cursor);
    while (cursor.rest.size && !cursor.failed) {
        ReviewRow row = {(int64_t)cursor_varint(&cursor)};
        row.risk = (int64_t)cursor_varint(&cursor);
        row.reasons = (unsigned)cursor_varint(&cursor);
        const Span source = cursor_sized(&cursor), target = cursor_sized(&cursor);
        if (cursor.failed || row.number < 1 || row.number > last_number)
            return false;
        add_row(list, row, source, target);
    }
    return !cursor.failed && list->flagged >= 0 && list->flagged <= last_number;
}

static void append_row(Buffer *text, const ReviewRow *row, const Document *document, char delimiter)
{
    AUTO(buffer_free) Buffer place = {0}, risk = {0}, reasons = {0};
    if (document)
        document_describe_place(document, (int32_t)row->number - 1, &place);
    else
        buffer_printf(&place, "%" PRId64, row->number);
    AUTO_FREE char *shown = printable(buffer_span(&place)); /* it may have the name of an archive's member */
    buffer_printf(&risk, "%.3f", (double)row->risk / RISK_UNITS);
    for (ReviewReason reason = 0; reason < REVIEW_REASONS; reason++)
        if (row->reasons >> reason & 1)
            buffer_printf(&reasons, "%s%s", reasons.size ? " " : "", review_reason_name(reason));
    const Span cells[] = {span_of(shown), buffer_span(&risk), buffer_span(&reasons), span_of(row->texts[SOURCE]),
                          span_of(row->texts[TARGET])};
    csv_append_row(text, cells, COUNT_OF(cells), delimiter);
}

bool review_list_write(ReviewList *list, const char *path, const Document *document, Error *err)
{
    keep_worst(list);
    AUTO(buffer_free) Buffer text = {0};
    const char delimiter = csv_begin(&text, path);
    const Span header[] = {span_of(document ? "place" : "line"), span_of("risk"), span_of("reasons"), span_of("source"),
                           span_of("translation")};
    csv_append_row(&text, header, COUNT_OF(header), delimiter);
    for (size_t i = 0; i < list->count; i++)
        append_row(&text, &list->rows[i], document, delimiter);
    return file_write_whole(path, buffer_span(&text), err);
}

void review_list_log(const ReviewList *list, const char *path, const Document *document)
{
    const char *unit = document ? "segment" : "line", *plural = list->flagged == 1 ? "" : "s";
    if (list->flagged > MOST_REVIEW_ROWS)
        log_info("%" PRId64 " %ss to review; the worst %d are in %s.", list->flagged, unit, MOST_REVIEW_ROWS, path);
    else
        log_info("%" PRId64 " %s%s to review, in %s.", list->flagged, unit, plural, path);
}
