/* Detects input that is not a usable corpus: a document format, or text that is tokenised wrongly for its tokenizer. */
#pragma once

#include "data/corpus/corpus.h"
#include "tokenizers/tokenizer.h"

/* Fails if each file of a reader that has just been opened is TMX, PO, JSON or the like, and names the format. So
 * does a TSV file that is given as both sides. */
bool formats_check_files(PairReader *reader, Error *err);
/* Fails if a corpus's first block is already in subwords and would be split again, or is raw text where SentencePiece's
 * output is expected. `kind` is that of the side's tokenizer. */
bool formats_check_pieces(const CorpusText *corpus, const TextBlock *block, Side side, TokenizerKind kind, Error *err);
