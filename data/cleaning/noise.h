/* Spoils pairs on purpose, to give the classifier examples of each kind of fault. */
#pragma once

#include "core/base/random.h"
#include "data/cleaning/verdict.h"

/* Returns pairs[index] with a fault of that class. The other pairs lend their text, and so may `scratch`. */
TextPair noise_spoil(const TextPair *pairs, int count, int index, Verdict kind, Random *random, Buffer *scratch);
