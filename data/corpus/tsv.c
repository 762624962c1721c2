#include "data/corpus/tsv.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "data/text/csv.h"
#include "tokenizers/text.h"

#include <inttypes.h>

static char separator_of(const TsvLayout *layout)
{
    return (char)(layout->separator ? layout->separator : '\t');
}

static bool opens_quote(Span text)
{
    return text.size && text.data[0] == '"';
}

/* The end of the quoted cell that `at` lies in, or 0 if a quote is neither doubled nor the cell's last byte. */
static size_t closing_end(Span text, size_t at, const TsvLayout *layout)
{
    const size_t end = csv_quoted_end(text, at);
    return end >= text.size || text.data[end] == separator_of(layout) ? end : 0;
}

/* The size of the quoted cell that `text` starts with, which may hold separators; or 0. */
static size_t quoted_size(Span text, const TsvLayout *layout)
{
    const size_t end = opens_quote(text) ? closing_end(text, 1, layout) : 0;
    return end == CSV_STILL_OPEN ? 0 : end;
}

Span tsv_take_cell(Span *rest, const TsvLayout *layout)
{
    while (layout->separator && span_drop_prefix(rest, " ")) /* as typed after a comma, perhaps before a quote */
        continue;
    const size_t quoted = layout->quotes == QUOTES_SPREADSHEET ? quoted_size(*rest, layout) : 0;
    const char *end = memchr(rest->data + quoted, separator_of(layout), rest->size - quoted);
    const Span cell = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = end ? span_after(*rest, cell.size + 1) : (Span){0};
    return cell;
}

/* In TSV, only the text after the last tab can be such a cell. */
static bool ends_in_open_cell(Span row, const TsvLayout *layout)
{
    for (const char *end = row.data + row.size; row.data;) {
        const Span cell = tsv_take_cell(&row, layout), rest = {cell.data, end - cell.data};
        if ((layout->separator || !row.data) && opens_quote(rest) && closing_end(rest, 1, layout) == CSV_STILL_OPEN)
            return true;
    }
    return false;
}

/* Reads lines until no quoted cell is open, or a line is bad. In TSV a cell that spans lines may hold no tab, so that a
 * stray quote cannot swallow the pairs after it. */
static LineStatus read_quoted_row(LineReader *reader, const TsvLayout *layout, Buffer *joined, Span *row, bool *closed,
                                  Error *err)
{
    LineStatus status = lines_next(reader, row, err);
    *closed = status != LINE_READ || lines_fault(reader) || !ends_in_open_cell(*row, layout);
    if (*closed)
        return status;
    buffer_truncate(joined, 0);
    buffer_append(joined, *row);
    for (Span line;
         !*closed && joined->size <= MAX_LINE_BYTES && (status = lines_next(reader, &line, err)) == LINE_READ;) {
        const size_t end = closing_end(line, 0, layout);
        if (!lines_fault(reader) && (end == 0 || (!layout->separator && memchr(line.data, '\t', MIN(end, line.size)))))
            break;
        buffer_append_byte(joined, '\n');
        buffer_append(joined, line);
        *closed = lines_fault(reader) ||
                  (end != CSV_STILL_OPEN && !ends_in_open_cell((Span){line.data + end, line.size - end}, layout));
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
    const LineStatus status = read_quoted_row(reader, layout, joined, row, &closed, err);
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

static const TsvLayout spreadsheet_tsv = {.quotes = QUOTES_SPREADSHEET};

static void count_quotes(QuoteCounts *counts, Span cell)
{
    if (quoted_size(cell, &spreadsheet_tsv)) {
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
TsvQuotes tsv_find_quotes(LineReader *reader)
{
    Error ignored; /* the main pass will report the same error */
    QuoteCounts counts = {0};
    AUTO(buffer_free) Buffer joined = {0};
    bool closed;
    for (Span row; !counts.stray && lines_number(reader) < TSV_SAMPLE_ROWS &&
                   read_quoted_row(reader, &spreadsheet_tsv, &joined, &row, &closed, &ignored) == LINE_READ;)
        while (row.data)
            count_quotes(&counts, tsv_take_cell(&row, &spreadsheet_tsv));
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
        Span cell = tsv_take_cell(&row, layout);
        count++;
        last_filled = text_strip(cell).size ? count : last_filled;
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            if (count == columns[side])
                cells[side] = spreadsheet && quoted_size(cell, layout) ? unquote(cell, &scratch[side]) : cell;
    }
    if (layout->separator && last_filled && (count == 1 || (layout->width && last_filled > layout->width)))
        return fail(err, "has %d cells; each row needs a sentence and its translation, in quotes if they hold '%c'",
                    last_filled, layout->separator);
    if (layout->width && last_filled > layout->width)
        return fail(err, "has %d columns, and the heading has %d; remove a stray tab", last_filled, layout->width);
    if (last_filled && count == 1)
        return fail(
            err, "has no tab; each line needs a sentence, a tab and its translation (save CSV as tab-separated text)");
    if (last_filled && count < MAX(columns[SOURCE], columns[TARGET]))
        return fail(err, "has %d columns, which is too few for %s", count,
                    layout->width ? "the heading" : "-tsv_columns");
    return chosen || last_filled <= SIDE_COUNT ||
           fail(err, "has %d columns; remove a stray tab, or choose two with -tsv_columns", last_filled);
}
