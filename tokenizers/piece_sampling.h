/* Draws another way to cut what a SentencePiece model has cut. The library's own sampler has one generator for each
 * thread, which cannot be seeded again, so a run that used it could not resume exactly. */
#pragma once

#include "core/base/random.h"
#include "tokenizers/piece_list.h"

/* A unigram model draws one of the `nbest` likeliest ways, or of all if that is negative, with a probability that is
 * proportional to its likelihood to the power `alpha`. BPE skips each merge with the probability `alpha`. */
typedef struct SubwordSampling {
    int nbest;
    double alpha;
    const PieceList *pieces; /* SentencePiece's */
    const Vocab *vocab;      /* optional: only these pieces are drawn */
    Random *random;
} SubwordSampling;

/* Both lists are written as in tokenizers/tokenizer.h. Bytes, symbols and unknown pieces stay as they are. */
void pieces_resample(const SubwordSampling *sampling, Span pieces, Buffer *result);
