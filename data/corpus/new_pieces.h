/* Finds the pieces that a SentencePiece model needs to read a corpus: each character that it lacks and, for a script
 * that it lacks much of, longer pieces that are learnt from the corpus. Every new piece has such a character or a
 * letter of such a script, so other text is cut as before. */
#pragma once

#include "data/corpus/counter.h"
#include "tokenizers/piece_list.h"

/* `words` are as the model normalises them, with their word marks. At most `most_learnt` pieces are longer ones. */
bool new_pieces_find(const PieceList *model, const Counter *words, int most_learnt, uint64_t seed, PieceList *added,
                     Error *err);
