/* Fits a trained model's vocabularies and tokenizers to a corpus, for -trim_vocab and -update_vocab. */
#pragma once

#include "data/corpus/job.h"

typedef struct VocabFit {
    /* Drop the pieces that are part of no training word and of no prompt. Single characters and special tokens stay, so
     * the training text is cut as before, and any other text into smaller pieces. */
    bool trim;
    bool update;     /* add the tokens that the training text lacks; see new_pieces.h */
    int most_learnt; /* pieces of several characters */
    int most_words[SIDE_COUNT], min_frequency[SIDE_COUNT]; /* for new tokens on a side without SentencePiece */
} VocabFit;

/* Reads the job's training corpora, and returns a changed copy of its given codec. */
Codec *vocab_fit(const PreprocessJob *job, const VocabFit *fit, Error *err);
