#include "models/network/positions.h"

#include "core/base/memory.h"

#include <math.h>

static float round_to_half(float value)
{
    const int exponent = fabsf(value) < 0x1p-14F ? -14 : ilogbf(value);
    return ldexpf(nearbyintf(ldexpf(value, 10 - exponent)), exponent - 10);
}

/* Computed in double precision, as the stored table was, or some values would round the other way. */
static void fill_rounded_positions(float *table, int first, int count, int width)
{
    const int half = width / 2;
    for (int i = 0; i < half; i++) {
        const double period = pow(10000, (double)i / half);
        for (int row = 0; row < count; row++) {
            table[(size_t)row * width + i] = round_to_half((float)sin((first + row) / period));
            table[(size_t)row * width + half + i] = round_to_half((float)cos((first + row) / period));
        }
    }
}

void fill_positions(float *table, int first, int count, int width, PositionType type)
{
    if (type == POSITIONS_MARIAN_F16) {
        fill_rounded_positions(table, first, count, width);
        return;
    }
    if (type == POSITIONS_FAIRSEQ) {
        first += FAIRSEQ_FIRST_POSITION;
        type = POSITIONS_CONCATENATED;
    }
    const int half = width / 2;
    const bool interleaved = type == POSITIONS_INTERLEAVED;
    AUTO_FREE float *frequencies = mem_alloc(half, sizeof *frequencies);
    for (int i = 0; i < half; i++)
        frequencies[i] = expf((float)i * (float)(-log(10000) / (type == POSITIONS_CONCATENATED ? half - 1 : half)));
    for (int position = first; position < first + count; position++) {
        float *row = table + (size_t)(position - first) * width;
        for (int i = 0; i < half; i++)
            sincosf((float)position * frequencies[i], &row[interleaved ? 2 * i : i],
                    &row[interleaved ? 2 * i + 1 : half + i]);
    }
}

int position_bucket(int offset, bool bidirectional, int buckets, int max_distance)
{
    const int count = bidirectional ? buckets / 2 : buckets, exact = count / 2;
    const int first = bidirectional && offset > 0 ? count : 0, distance = bidirectional ? abs(offset) : MAX(-offset, 0);
    if (distance < exact)
        return first + distance;
    /* Some distances fall exactly between two buckets, so this rounds to float32 wherever T5 does. */
    const float share = logf((float)distance / (float)exact) / (float)log((double)max_distance / exact);
    return first + MIN(exact + (int)(share * (float)(count - exact)), count - 1);
}
