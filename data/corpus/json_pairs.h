/* Reads the pairs of JSON lines: an object on each line, with the sentences under its own keys or, as in Hugging Face's
 * data sets, under those of its "translation". */
#pragma once

#include "data/corpus/pair_format.h"

extern const PairFormat json_pairs;
