#include "data/alignment/sample.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "data/alignment/statistics.h"

#include <math.h>

/* A longer pair says little about any one word, and costs much. */
enum { MAX_PAIR_CELLS = 200 * 200, MIN_PAIR_CELLS = 32, FIRST_THRESHOLD = 1024 };

/* A pair's rank is its index in its frame, plus a random fraction for the frame. The sample holds the pairs that rank
 * below a threshold, which is lowered whenever there are too many. */
typedef struct SampledPair {
    double rank;
    size_t size;
    int cells;
} SampledPair;

static double threshold_of(const PairSample *sample)
{
    return FIRST_THRESHOLD * pow(0.75, sample->downsamplings);
}

static void downsample(PairSample *sample)
{
    sample->downsamplings++;
    const double threshold = threshold_of(sample);
    size_t kept = 0, from = 0, to = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const SampledPair pair = sample->pairs[i];
        if (pair.rank < threshold) {
            sample->pairs[kept++] = pair;
            memmove(sample->ids.data + to, sample->ids.data + from, pair.size);
            to += pair.size;
        } else {
            sample->cells -= pair.cells;
        }
        from += pair.size;
    }
    sample->count = kept;
    buffer_truncate(&sample->ids, to);
}

/* The result includes the final zero. */
static Span take_sentence(Cursor *ids, int64_t *length)
{
    const char *start = ids->rest.data;
    for (*length = 0; cursor_varint(ids) != 0;)
        ++*length;
    return (Span){start, ids->rest.data - start};
}

void pair_sample_add_frame(PairSample *sample, const Span ids[SIDE_COUNT])
{
    Cursor sources = {ids[SOURCE]}, targets = {ids[TARGET]};
    const double threshold = threshold_of(sample), fraction = random_unit(&(Random){random_mix(++sample->frames)});
    for (int place = 0; place + fraction < threshold && sources.rest.size; place++) {
        int64_t source_length, target_length;
        const Span source = take_sentence(&sources, &source_length), target = take_sentence(&targets, &target_length);
        const int64_t cells = source_length * target_length;
        if (cells == 0 || cells > MAX_PAIR_CELLS)
            continue;
        RESERVE(sample->pairs, sample->capacity, sample->count + 1);
        sample->pairs[sample->count] =
            (SampledPair){place + fraction, source.size + target.size, (int)MAX(cells, MIN_PAIR_CELLS)};
        sample->cells += sample->pairs[sample->count++].cells;
        buffer_append(&sample->ids, source);
        buffer_append(&sample->ids, target);
    }
    while (sample->cells > SAMPLE_CELLS)
        downsample(sample);
}

/* Turns ids of types into the codec's. Only the types in use are looked up: a corpus can have millions. */
static void map_types(int32_t *ids, int count, Span types, const Codec *codec, Side side)
{
    int32_t limit = 0;
    for (int i = 0; i < count; i++)
        limit = MAX(limit, ids[i] + 1);
    AUTO_FREE int32_t *map = mem_alloc(limit, sizeof *map);
    for (int i = 0; i < count; i++)
        map[ids[i]] = 1;
    Span token;
    for (int32_t type = 0; type < limit && tokenizer_next_piece(&types, &token); type++)
        if (map[type])
            map[type] = codec_token_id(codec, side, token);
    for (int i = 0; i < count; i++)
        ids[i] = map[ids[i]];
}

void pair_sample_learn(const PairSample *sample, const Buffer types[SIDE_COUNT], const Codec *codec, Buffer *statistics)
{
    int32_t *ids[SIDE_COUNT], *offsets[SIDE_COUNT];
    Batch batch;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        ids[side] = mem_alloc(sample->ids.size, sizeof(int32_t));
        offsets[side] = mem_alloc(sample->count + 1, sizeof(int32_t));
        batch.side[side] = (Sentences){(int)sample->count, ids[side], offsets[side]};
    }
    Cursor cursor = {buffer_span(&sample->ids)};
    for (size_t i = 0; i < sample->count; i++) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            int32_t end = offsets[side][i];
            for (uint64_t token; (token = cursor_varint(&cursor)) != 0;)
                ids[side][end++] = (int32_t)token - 1;
            offsets[side][i + 1] = end;
        }
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        map_types(ids[side], offsets[side][sample->count], buffer_span(&types[side]), codec, side);
    statistics_learn(&batch, statistics);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        free(ids[side]);
        free(offsets[side]);
    }
}

void pair_sample_free(PairSample *sample)
{
    free(sample->pairs);
    buffer_free(&sample->ids);
}
