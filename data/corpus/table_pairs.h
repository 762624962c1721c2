/* Reads the pairs of a table. */
#pragma once

#include "data/corpus/pair_format.h"

/* TSV that is just as the layout says. */
extern const PairFormat tsv_pairs;
/* TSV or CSV whose separator and heading are found from its first rows. Blank rows are passed over. */
extern const PairFormat table_pairs;
