/* Takes a validation set and a test set out of the training corpora. Source sentences are ranked by a seeded hash of
 * their letters and digits, without case. The first ones are held out, each with its first translation, and every pair
 * that has one of them leaves the training set. */
#pragma once

#include "core/io/file.h"
#include "data/corpus/corpus.h"

/* The test set comes first, so that it stays the same when the validation set changes its size. */
typedef enum HeldOutSet { TEST_SET, VALIDATION_SET, HELD_OUT_SETS } HeldOutSet;

/* Set the first four members, and zero the rest. */
typedef struct HoldOut {
    int sizes[HELD_OUT_SETS];
    uint64_t seed;
    const char *prefix; /* the text goes to PREFIX.valid.src, PREFIX.test.tgt and so on */
    bool overwrite;

    StoredCorpus sets[HELD_OUT_SETS];
    char *paths[HELD_OUT_SETS][SIDE_COUNT];
    OutputFile *files[HELD_OUT_SETS][SIDE_COUNT];
} HoldOut;

/* Reads the corpora twice, and adds to `left_out`, which has a set for each. The text is written but not committed. */
bool hold_out_choose(HoldOut *hold_out, const CorpusText *corpora, int count, PairSet *left_out, Error *err);
/* For a data set that replaces another: warns of text files of a set that is no longer held out. They are not removed,
 * since they may be the user's own. `valid_source` is the validation set's file, or NULL. */
void hold_out_warn_of_old_text(const char *prefix, const int sizes[HELD_OUT_SETS], const char *valid_source);
bool hold_out_commit(HoldOut *hold_out, Error *err);
void hold_out_free(HoldOut *hold_out);
