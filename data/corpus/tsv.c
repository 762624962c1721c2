#include "data/corpus/tsv.h"

#include "core/base/memory.h"
#include "data/text/csv.h"
#include "tokenizers/text.h"

#include <inttypes.h>

enum { SAMPLE_ROWS = 10000 };

static bool opens_quote(Span text)
{
    return text.size && text.data[0] == '"';
}

/* The end of the quoted cell that `at` lies in, or 0 if a quote is neither doubled nor the cell's last byte. */
static size_t closing_end(Span text, size_t at)
{
    const size_t end = csv_quoted_end(text, at);
    return end >= text.size || text.data[end] == '\t' ? end : 0;
}

/* The size of the quoted cell that `text` starts with, which may hold tabs; or 0. */
static size_t quoted_size(Span text)
{
    const size_t end = opens_quote(text) ? closing_end(text, 1) : 0;
    return end == CSV_STILL_OPEN ? 0 : end;
}

/* `rest->data` is NULL after the last cell. */
static Span take_cell(Span *rest, bool may_be_quoted)
{
    size_t quoted = may_be_quoted ? quoted_size(*rest) : 0;
    const char *tab = memchr(rest->data + quoted, '\t', rest->size - quoted);
    Span cell = {rest->data, tab ? (size_t)(tab - rest->data) : rest->size};
    *rest = tab ? (Span){tab + 1, rest->size - cell.size - 1} : (Span){0};
    return cell;
}

static bool ends_in_open_cell(Span row)
{
    Span cell = {0};
    while (row.data)
        cell = take_cell(&row, true);
    return opens_quote(cell) && closing_end(cell, 1) == CSV_STILL_OPEN;
}

/* Reads lines until no quoted cell is open, or a line is bad. A cell that spans lines may hold no tab, so that a stray
 * quote cannot swallow the pairs after it. */
static LineStatus read_quoted_row(LineReader *reader, Buffer *joined, Span *row, bool *closed, Error *err)
{
    LineStatus status = lines_next(reader, row, err);
    *closed = status != LINE_READ || lines_fault(reader) || !ends_in_open_cell(*row);
    if (*closed)
        return status;
    buffer_truncate(joined, 0);
    buffer_append(joined, *row);
    for (Span line;
         !*closed && joined->size <= MAX_LINE_BYTES && (status = lines_next(reader, &line, err)) == LINE_READ;) {
        const size_t end = closing_end(line, 0);
        if (!lines_fault(reader) && (end == 0 || memchr(line.data, '\t', MIN(end, line.size))))
            break;
        buffer_append_byte(joined, '\n');
        buffer_append(joined, line);
        *closed = lines_fault(reader) ||
                  (end != CSV_STILL_OPEN && !ends_in_open_cell((Span){line.data + end, line.size - end}));
    }
    *row = buffer_span(joined);
    return status == LINE_FAILED ? LINE_FAILED : LINE_READ;
}

LineStatus tsv_next_row(LineReader *reader, const TsvLayout *layout, Buffer *joined, Span *row, Error *err)
{
    if (layout->quotes != QUOTES_SPREADSHEET)
        return lines_next(reader, row, err);
    const int64_t first = lines_number(reader) + 1;
    bool closed;
    const LineStatus status = read_quoted_row(reader, joined, row, &closed, err);
    if (status != LINE_READ || closed)
        return status;
    error_set(err, ERROR_FAILED, "a quoted cell of the row on line %" PRId64 " is not closed; give -tsv_quotes text",
              first);
    return lines_reject(reader, err) ? LINE_READ : LINE_FAILED;
}

static bool holds_any(Span text, const char *bytes)
{
    while (*bytes && !memchr(text.data, *bytes, text.size))
        bytes++;
    return *bytes != '\0';
}

typedef struct QuoteCounts {
    int quoted, needlessly_quoted, bare, bare_with_comma, stray, escaped;
} QuoteCounts;

static void count_quotes(QuoteCounts *counts, Span cell)
{
    if (quoted_size(cell)) {
        Span inside = {cell.data + 1, cell.size - 2};
        counts->quoted++;
        counts->escaped += holds_any(inside, "\"\n");
        counts->needlessly_quoted += !holds_any(inside, "\",;\t");
    } else if (cell.size) {
        counts->bare++;
        counts->bare_with_comma += holds_any(cell, ",");
        counts->stray += holds_any(cell, "\"");
    }
}

/* A spreadsheet writes no quote outside a quoted cell. It quotes either every cell, or those with a quote or a
 * separator. */
TsvQuotes tsv_find_quotes(const char *path, const ReadOptions *reading)
{
    Error ignored; /* the main pass will report the same error */
    AUTO_PTR(lines_close) LineReader *reader = lines_can_reopen(path) ? lines_open_as(path, reading, &ignored) : NULL;
    QuoteCounts counts = {0};
    AUTO(buffer_free) Buffer joined = {0};
    bool closed;
    for (Span row; reader && !counts.stray && lines_number(reader) < SAMPLE_ROWS &&
                   read_quoted_row(reader, &joined, &row, &closed, &ignored) == LINE_READ;)
        while (row.data)
            count_quotes(&counts, take_cell(&row, true));
    bool consistent = counts.quoted > counts.bare || (!counts.needlessly_quoted && !counts.bare_with_comma);
    return counts.quoted && !counts.stray && (counts.escaped || consistent) ? QUOTES_SPREADSHEET : QUOTES_TEXT;
}

static Span unquote(Span cell, Buffer *scratch)
{
    buffer_truncate(scratch, 0);
    csv_append_unquoted(scratch, cell);
    for (size_t i = 0; i < scratch->size; i++)
        if (scratch->data[i] == '\n')
            scratch->data[i] = ' ';
    return buffer_span(scratch);
}

bool tsv_split(Span row, const TsvLayout *layout, Span cells[SIDE_COUNT], Buffer scratch[SIDE_COUNT], Error *err)
{
    const bool chosen = layout->columns[SOURCE] > 0, spreadsheet = layout->quotes == QUOTES_SPREADSHEET;
    const int *columns = chosen ? layout->columns : (const int[]){1, 2};
    cells[SOURCE] = cells[TARGET] = span_of("");
    int count = 0, last_filled = 0;
    while (row.data) {
        Span cell = take_cell(&row, spreadsheet);
        count++;
        last_filled = text_strip(cell).size ? count : last_filled;
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            if (count == columns[side])
                cells[side] = spreadsheet && quoted_size(cell) ? unquote(cell, &scratch[side]) : cell;
    }
    if (last_filled && count == 1)
        return fail(
            err, "has no tab; each line needs a sentence, a tab and its translation (save CSV as tab-separated text)");
    if (last_filled && count < MAX(columns[SOURCE], columns[TARGET]))
        return fail(err, "has %d columns, which is too few for -tsv_columns", count);
    return chosen || last_filled <= SIDE_COUNT ||
           fail(err, "has %d columns; remove a stray tab, or choose two with -tsv_columns", last_filled);
}
