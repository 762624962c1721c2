/* Reads the finished translations of a gettext catalogue. Its parser holds the whole file, so there is a size limit. */
#pragma once

#include "data/corpus/pair_format.h"

extern const PairFormat po_pairs;
