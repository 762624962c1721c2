/* Sinusoidal position encodings. */
#pragma once

#include "models/network/spec.h"

/* Fills `table`, [count, width], with the encodings from position `first` on. */
void fill_positions(float *table, int first, int count, int width, PositionType type);
