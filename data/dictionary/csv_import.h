/* Reads dictionary entries from CSV and TSV files, as spreadsheets save them, and from Moses phrase tables. */
#pragma once

#include "data/dictionary/entries.h"
#include "tokenizers/batch.h"

/* In the order of -delimiter's choices. */
typedef enum Delimiter {
    DELIMITER_AUTO,
    DELIMITER_TAB,
    DELIMITER_SEMICOLON,
    DELIMITER_COMMA,
    DELIMITER_BARS
} Delimiter;

typedef struct CsvLayout {
    Delimiter delimiter;
    /* Each side's heading, or its number from 1. Without a heading row, languages mean the first two columns. */
    const char *columns[SIDE_COUNT];
    bool columns_are_languages;
} CsvLayout;

/* `text` is valid UTF-8 whose lines end in LF. An error names the line, and the caller adds the file. */
bool csv_import(Span text, const CsvLayout *layout, EntrySink sink, Error *err);
