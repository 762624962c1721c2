/* The rows and cells of a TSV or CSV corpus, which has a pair in each row. */
#pragma once

#include "data/text/lines.h"
#include "tokenizers/batch.h"

/* In the order of -tsv_quotes' choices. */
typedef enum TsvQuotes {
    QUOTES_AUTO,
    QUOTES_TEXT,        /* quotation marks belong to the sentence */
    QUOTES_SPREADSHEET, /* a cell may be wrapped in them, and may then hold line breaks and doubled marks */
} TsvQuotes;

typedef struct TsvLayout {
    int columns[SIDE_COUNT]; /* from 1; zeros require exactly two cells, since a third may come from a stray tab */
    bool header;
    int quotes;     /* TsvQuotes */
    char separator; /* a comma or a semicolon for CSV, and 0 for a tab */
    int width;      /* if positive, the number of headings, which no row may exceed */
} TsvLayout;

enum { TSV_SAMPLE_ROWS = 10000 };

/* Resolves QUOTES_AUTO for TSV, from that many rows of a reader of its own. */
TsvQuotes tsv_find_quotes(LineReader *reader);
/* Takes the next cell off a row, with its quotes. `rest->data` is NULL after the last. */
Span tsv_take_cell(Span *rest, const TsvLayout *layout);
/* Like lines_next, but a spreadsheet's row goes on while a quoted cell is open. It then lies in `joined`. */
LineStatus tsv_next_row(LineReader *reader, const TsvLayout *layout, Buffer *joined, Span *row, Error *err);
/* A blank row gives two empty cells. Unquoted copies go in `scratch`. The caller adds the line to an error. */
bool tsv_split(Span row, const TsvLayout *layout, Span cells[SIDE_COUNT], Buffer scratch[SIDE_COUNT], Error *err);
