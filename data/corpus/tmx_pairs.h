/* Reads the pairs of a TMX translation memory with Expat, a part of the file at a time. The codes of the original
 * document's markup are left out. No DTD or external entity is ever loaded. */
#pragma once

#include "data/corpus/pair_format.h"

extern const PairFormat tmx_pairs;
