/* Reads a TSV corpus: a pair on each line, with tabs between the cells. */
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
    int quotes; /* TsvQuotes */
} TsvLayout;

/* Resolves QUOTES_AUTO from the first rows. A pipe cannot be read twice, and gets QUOTES_TEXT. */
TsvQuotes tsv_find_quotes(const char *path, const ReadOptions *reading);
/* Like lines_next, but a spreadsheet's row goes on while a quoted cell is open. It then lies in `joined`. */
LineStatus tsv_next_row(LineReader *reader, const TsvLayout *layout, Buffer *joined, Span *row, Error *err);
/* A blank row gives two empty cells. Unquoted copies go in `scratch`. The caller adds the line to an error. */
bool tsv_split(Span row, const TsvLayout *layout, Span cells[SIDE_COUNT], Buffer scratch[SIDE_COUNT], Error *err);
