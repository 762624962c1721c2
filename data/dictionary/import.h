/* Reads a list of words from any kind of file that `ferry dict import` takes. */
#pragma once

#include "data/dictionary/csv_import.h"
#include "data/dictionary/table.h"
#include "data/text/lines.h"

typedef struct ImportOptions {
    ReadOptions reading;
    int delimiter;                   /* a Delimiter */
    const char *columns[SIDE_COUNT]; /* NULL for the languages' names */
} ImportOptions;

/* A path that ends in .index, .dict.dz or .dict names both files of a dictd dictionary. The entries come with the
 * source language of `name` first, whichever way round the file has them. */
bool import_file(const char *path, const ImportOptions *options, const TableName *name, EntrySink sink, Error *err);
