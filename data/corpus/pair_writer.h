/* Writes pairs to one file, from which -train_corpus reads the same words again.
 *
 * A file named .csv is for spreadsheets: it has a heading, quotes and escaped formulas. Any other is TSV for programs,
 * with the text as it is, but for a space in place of a tab. It has a heading or a spreadsheet's quotes only where the
 * reader would otherwise take its text for them. */
#pragma once

#include "core/io/file.h"
#include "data/cleaning/verdict.h"

typedef struct PairWriter {
    OutputFile *file;
    char separator;
    bool undecided, quotes; /* the first rows of TSV are held in `text` until they settle the quotes */
    bool opens_quote;       /* some cell so far begins with a quotation mark */
    int64_t rows;
    Buffer text, cells[SIDE_COUNT];
} PairWriter;

/* Free the writer whether or not this succeeds. */
bool pair_writer_open(PairWriter *writer, const char *path, Error *err);
bool pair_writer_add(PairWriter *writer, TextPair pair, Error *err);
bool pair_writer_commit(PairWriter *writer, Error *err);
/* Abandons a file that was not committed. */
void pair_writer_free(PairWriter *writer);
