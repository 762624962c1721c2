/* Opens the text of a corpus in any of its formats. Set the first four members of the PairFile, and zero the rest. */
#pragma once

#include "data/corpus/pair_format.h"

/* Close the file whether or not these succeed. */
bool pair_file_open_parallel(PairFile *file, Error *err);
/* Reads just one of two parallel files, and leaves the other side of each pair as it is. */
bool pair_file_open_side(PairFile *file, Side side, Error *err);
bool pair_file_open_tsv(PairFile *file, Error *err);
/* TSV, CSV, JSON lines, TMX, PO, or a zip archive with one of those or with a file for each language. */
bool pair_file_open_any(PairFile *file, Error *err);
void pair_file_close(PairFile *file);

/* Whether the name says that the file is compressed, or is in another format than TSV or CSV. */
bool pair_file_name_excludes_table(const char *path);
