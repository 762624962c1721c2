/* Page's cumulative sum test, run for each shift: the sum gathers how much better the lines fit when shifted, and
 * starts again whenever it falls to zero. The last such start is the change. */
#include "data/text/misalignment.h"

#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum { NEAR = 12, SHIFTS = 2 * NEAR + 1, RING = 1 << 14, PADDING_BYTES = 8 };

/* A misfit is the difference of two log lengths: about 0.1 for a translation, and 0.3 or more for two strangers. The
 * handicap keeps a sum from wandering upwards where lengths tell nothing. */
static const float WORST_MISFIT = 0.7f, HANDICAP = 0.05f, CERTAIN = 10, LIKELY = 2;

typedef struct Trial {
    int64_t shift, start;
    float sum;
} Trial;

typedef struct Search {
    float ring[RING]; /* the longer file's log lengths, by line */
    int64_t read;
    double excess; /* of those over the shorter file's, summed */
    Trial trials[SHIFTS];
    float in_step; /* a sum the other way round: how much better the latest lines fit unshifted */
} Search;

static bool next_length(LineReader *reader, float *length)
{
    Span line;
    Error ignored;
    if (lines_next(reader, &line, &ignored) != LINE_READ)
        return false;
    *length = logf((float)(line.size + PADDING_BYTES));
    return true;
}

static float misfit(const Search *search, int64_t line, float expected)
{
    float difference = fabsf(search->ring[line % RING] - expected);
    return MIN(difference, WORST_MISFIT);
}

/* Returns the leading trial. */
static const Trial *add_line(Search *search, int64_t line, float length)
{
    search->excess += search->ring[line % RING] - length;
    const float expected = length + (float)(search->excess / (double)line), own = misfit(search, line, expected);
    const Trial *best = search->trials;
    for (Trial *trial = search->trials; trial < search->trials + SHIFTS; trial++) {
        int64_t other = line + trial->shift;
        if (other < 1 || other > search->read)
            continue;
        float gain = own - misfit(search, other, expected);
        trial->start = trial->sum > 0 ? trial->start : line;
        trial->sum = MAX(trial->sum + gain - HANDICAP, 0);
        best = trial->sum > best->sum ? trial : best;
        if (trial->shift == 1)
            search->in_step = MAX(MIN(search->in_step - gain - HANDICAP, CERTAIN), 0);
    }
    return best;
}

Misalignment misalignment_find(LineReader *shorter, LineReader *longer, int64_t extra)
{
    Search *search = mem_alloc(1, sizeof *search);
    /* The shift of 0 would gain nothing, so its place goes to the shift that the files must end with. */
    const int64_t reach = extra < RING - NEAR ? MAX(extra, NEAR) : NEAR;
    for (int i = 0; i < SHIFTS; i++)
        search->trials[i].shift = i == NEAR ? reach : i - NEAR;
    const Trial *best = search->trials;
    float length;
    for (int64_t line = 1; best->sum < CERTAIN && next_length(shorter, &length); line++) {
        while (search->read < line + reach && next_length(longer, &search->ring[(search->read + 1) % RING]))
            search->read++;
        best = add_line(search, line, length);
    }
    bool found = best->sum >= (best->shift == extra ? LIKELY : CERTAIN);
    Misalignment slip = found ? (Misalignment){best->start, best->start + best->shift}
                              : (Misalignment){.in_step = search->in_step > CERTAIN / 2};
    free(search);
    return slip;
}
