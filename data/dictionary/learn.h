/* Extracts dictionary entries from a parallel corpus by word alignment. */
#pragma once

#include "data/dictionary/entries.h"
#include "data/text/lines.h"
#include "tokenizers/batch.h"

typedef struct LearnOptions {
    int min_count;      /* of the times that two words were aligned */
    double min_share;   /* of that count among the source word's uses */
    int64_t part_cells; /* how much to align at once, in source words times target words; 0 for about 250,000 pairs */
} LearnOptions;

/* Gives the commonest word first, and a word's likeliest translation first. */
bool learn_entries(LineReader *const readers[SIDE_COUNT], const LearnOptions *options, EntrySink sink, Error *err);
