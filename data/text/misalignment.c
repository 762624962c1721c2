/* Page's cumulative sum (CUSUM) test, run for each shift. The sum accumulates how much better the lines match when
 * shifted, and restarts whenever it falls to zero. The last restart is the change point. */
#include "data/text/misalignment.h"

#include "core/base/memory.h"

#include <math.h>

enum { NEAR = 12, SHIFTS = 2 * NEAR + 1, RING = 1 << 14, PADDING_BYTES = 8 };

/* A mismatch is the difference of two log lengths: about 0.1 for a translation, and 0.3 or more for unrelated lines.
 * DRIFT keeps a sum from rising by chance where lengths carry no information. */
static const float MAX_MISMATCH = 0.7f, DRIFT = 0.05f, CERTAIN = 10, LIKELY = 2;

typedef struct Candidate {
    int64_t shift, start;
    float sum;
} Candidate;

typedef struct Search {
    float ring[RING]; /* the longer file's log lengths, by line */
    int64_t read;
    double excess; /* of those over the shorter file's, summed */
    Candidate candidates[SHIFTS];
    float aligned; /* the opposite sum: how much better the latest lines match unshifted */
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

static float mismatch(const Search *search, int64_t line, float expected)
{
    float difference = fabsf(search->ring[line % RING] - expected);
    return MIN(difference, MAX_MISMATCH);
}

/* Returns the candidate with the highest sum. */
static const Candidate *add_line(Search *search, int64_t line, float length)
{
    search->excess += search->ring[line % RING] - length;
    const float expected = length + (float)(search->excess / (double)line), own = mismatch(search, line, expected);
    const Candidate *best = search->candidates;
    for (Candidate *candidate = search->candidates; candidate < search->candidates + SHIFTS; candidate++) {
        int64_t other = line + candidate->shift;
        if (other < 1 || other > search->read)
            continue;
        float gain = own - mismatch(search, other, expected);
        candidate->start = candidate->sum > 0 ? candidate->start : line;
        candidate->sum = MAX(candidate->sum + gain - DRIFT, 0);
        best = candidate->sum > best->sum ? candidate : best;
        if (candidate->shift == 1)
            search->aligned = MAX(MIN(search->aligned - gain - DRIFT, CERTAIN), 0);
    }
    return best;
}

Misalignment misalignment_find(LineReader *shorter, LineReader *longer, int64_t extra)
{
    AUTO_FREE Search *search = mem_alloc(1, sizeof *search);
    /* A shift of 0 needs no candidate, so its slot tests the difference of the line counts. */
    const int64_t max_shift = extra < RING - NEAR ? MAX(extra, NEAR) : NEAR;
    for (int i = 0; i < SHIFTS; i++)
        search->candidates[i].shift = i == NEAR ? max_shift : i - NEAR;
    const Candidate *best = search->candidates;
    float length;
    for (int64_t line = 1; best->sum < CERTAIN && next_length(shorter, &length); line++) {
        while (search->read < line + max_shift && next_length(longer, &search->ring[(search->read + 1) % RING]))
            search->read++;
        best = add_line(search, line, length);
    }
    bool found = best->sum >= (best->shift == extra ? LIKELY : CERTAIN);
    return found ? (Misalignment){best->start, best->start + best->shift}
                 : (Misalignment){.aligned = search->aligned > CERTAIN / 2};
}
