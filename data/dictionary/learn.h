/* Finds a dictionary's entries in a parallel corpus. */
#pragma once

#include "data/dictionary/entries.h"
#include "data/text/lines.h"
#include "tokenizers/batch.h"

typedef struct LearnOptions {
    int least_count;    /* of the times that two words were aligned */
    double least_share; /* of that count among the source word's uses */
    int64_t part_cells; /* how much to align at once, in source words times target words; 0 for about 250,000 pairs */
} LearnOptions;

/* Gives the commonest word first, and a word's likeliest translation first. */
bool learn_entries(LineReader *const readers[SIDE_COUNT], const LearnOptions *options, EntrySink sink, Error *err);
