/* Sinusoidal position encodings, and the buckets of relative positions. */
#pragma once

#include "models/network/spec.h"

/* Fills `table`, [count, width], with the encodings from position `first` on. */
void fill_positions(float *table, int first, int count, int width, PositionType type);

/* T5's bucket for a key that lies `offset` positions after its query. Near distances have a bucket each, and the rest
 * widen logarithmically up to `max_distance`. If `bidirectional`, later keys have the upper half of the buckets. */
int position_bucket(int offset, bool bidirectional, int buckets, int max_distance);
