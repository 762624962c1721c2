/* The tile of gemm_int8.c for Arm's i8mm, whose SMMLA multiplies two rows by two columns over eight bytes of depth.
 *
 * Each operand is thus eight bytes from each of two rows. The input is rearranged once, after it is quantised. A slab's
 * layout is fixed, so its lines are zipped as they are loaded. Zips compete with products for the same ports, so the
 * tile is tall and narrow: each zip serves six products. */
#pragma once

#include "core/compute/int8.h"
#include "core/cpu/vec.h"

enum { I8MM_ROWS = 12, SLAB_VECTORS = SLAB_ROWS / LANES };

/* Rearranges quantised rows 2i and 2i + 1, on all threads. A last, odd row stays as it is. */
void i8mm_pair_rows(Device *device, Matrix input);

/* sums = input * slab, for up to I8MM_ROWS of those rows. It prefetches `ahead`, and `step` further for each word. */
void i8mm_multiply(IVec sums[][SLAB_VECTORS], Matrix input, const Slab *slab, const char *ahead, size_t step);
