#include "data/dataset/batcher.h"

#include "core/base/memory.h"
#include "core/base/threads.h"
#include "data/dataset/batch_plan.h"

#include <limits.h>
#include <pthread.h>

enum { POSITION_VERSION = 1 };

/* A position is a window number and a list of stages. There is one stage unless training was resumed with other batch
 * options. Then the pairs that earlier stages left are batched again, so none is lost or repeated. */
typedef struct Stage {
    BatchConfig config;
    uint64_t taken; /* batches */
} Stage;

typedef struct PlannedWindow {
    int64_t number;
    Window window;
    BatchPlan plan;
    bool loaded;
} PlannedWindow;

struct Batcher {
    WindowSource *source;
    ReadMode mode;
    BatchConfig config;
    uint64_t seed;
    Stage *stages; /* of the current window */
    size_t stage_count, stage_capacity;
    PlannedWindow current, next;
    pthread_t reader; /* owns `next` while `reading_ahead` */
    bool reading_ahead;
    int32_t *ids[SIDE_COUNT], *offsets[SIDE_COUNT];
    size_t ids_capacity[SIDE_COUNT], offsets_capacity[SIDE_COUNT];
};

static bool prepare(const Batcher *batcher, PlannedWindow *planned, const Stage *stages, size_t stage_count, Error *err)
{
    Window *window = &planned->window;
    planned->loaded = window_load(window, batcher->source, planned->number, err);
    Random random = {random_derive(batcher->seed, planned->number)};
    for (size_t i = 0; i < stage_count && planned->loaded; i++) {
        if (i > 0)
            plan_drop_taken(&planned->plan, window, stages[i - 1].taken);
        if (batcher->mode == READ_VALIDATION)
            plan_in_order(&planned->plan, window, &stages[i].config);
        else
            plan_training(&planned->plan, window, &stages[i].config, &random);
    }
    return planned->loaded;
}

static bool prepare_next(Batcher *batcher, Error *err)
{
    return prepare(batcher, &batcher->next, &(Stage){batcher->config}, 1, err);
}

/* After a failure the window is tried once more when it is needed, and that reports the error. */
static void *read_ahead(void *batcher)
{
    Error ignored;
    prepare_next(batcher, &ignored);
    return NULL;
}

static void start_reading_ahead(Batcher *batcher)
{
    batcher->next.number = batcher->current.number + 1;
    batcher->next.loaded = false;
    batcher->reading_ahead = thread_start(&batcher->reader, read_ahead, batcher) == 0;
}

static void finish_reading_ahead(Batcher *batcher)
{
    if (batcher->reading_ahead)
        pthread_join(batcher->reader, NULL);
    batcher->reading_ahead = false;
}

static void add_stage(Batcher *batcher, Stage stage)
{
    RESERVE(batcher->stages, batcher->stage_capacity, batcher->stage_count + 1);
    batcher->stages[batcher->stage_count++] = stage;
}

static bool advance(Batcher *batcher, Error *err)
{
    finish_reading_ahead(batcher);
    if (!batcher->next.loaded && !prepare_next(batcher, err))
        return false;
    PlannedWindow used = batcher->current;
    batcher->current = batcher->next;
    batcher->next = used;
    batcher->stage_count = 0;
    add_stage(batcher, (Stage){batcher->config});
    start_reading_ahead(batcher);
    return true;
}

void batcher_position(const Batcher *batcher, Buffer *position)
{
    buffer_append_varint(position, POSITION_VERSION);
    buffer_append_varint(position, batcher->current.number);
    for (const Stage *stage = batcher->stages; stage < batcher->stages + batcher->stage_count; stage++) {
        buffer_append_varint(position, stage->config.size);
        buffer_append_varint(position, stage->config.unit);
        buffer_append_varint(position, stage->config.multiple);
        buffer_append_varint(position, stage->config.pool_factor);
        buffer_append_varint(position, stage->config.pool_pairs);
        buffer_append_varint(position, stage->taken);
    }
}

static uint64_t take_at_most(Cursor *cursor, uint64_t limit)
{
    uint64_t value = cursor_varint(cursor);
    cursor->failed |= value > limit;
    return cursor->failed ? 0 : value;
}

static bool read_position(Batcher *batcher, Span position, Error *err)
{
    Cursor cursor = {position};
    if (cursor_varint(&cursor) > POSITION_VERSION)
        return fail(err, "the saved data position is of a newer version; use a newer ferry");
    batcher->current.number = (int64_t)take_at_most(&cursor, ENDLESS_WINDOWS - 1);
    while (cursor.rest.size && !cursor.failed) {
        Stage stage = {0};
        stage.config.size = (int)take_at_most(&cursor, INT_MAX);
        stage.config.unit = (int)take_at_most(&cursor, UNIT_TOKENS);
        stage.config.multiple = (int)take_at_most(&cursor, INT_MAX);
        stage.config.pool_factor = (int)take_at_most(&cursor, INT_MAX);
        stage.config.pool_pairs = (int)take_at_most(&cursor, INT_MAX);
        stage.taken = cursor_varint(&cursor);
        add_stage(batcher, stage);
    }
    return !cursor.failed || fail(err, "the saved data position is damaged");
}

static bool same_batching(const BatchConfig *a, const BatchConfig *b)
{
    return a->size == b->size && a->unit == b->unit && a->multiple == b->multiple && a->pool_factor == b->pool_factor &&
           a->pool_pairs == b->pool_pairs;
}

static Batcher *open_batcher(const Dataset *dataset, const Codec *codec, const BatchConfig *config,
                             const AugmentConfig *augment, ReadMode mode, uint64_t seed, Span position, Error *err)
{
    REQUIRE(config->size > 0 && config->multiple >= 0 && config->pool_factor >= 0 && config->pool_pairs >= 0);
    Batcher *batcher = mem_alloc(1, sizeof *batcher);
    /* Dropout derives its keys from the same seed. */
    seed = span_hash(span_of("batches"), seed);
    *batcher = (Batcher){windows_open(dataset, codec, augment, mode, seed, err), mode, *config, seed};
    bool ok = batcher->source && (!position.size || read_position(batcher, position, err));
    if (!batcher->stage_count || !same_batching(&batcher->stages[batcher->stage_count - 1].config, config))
        add_stage(batcher, (Stage){*config});
    if (!ok || !prepare(batcher, &batcher->current, batcher->stages, batcher->stage_count, err)) {
        batcher_close(batcher);
        return NULL;
    }
    start_reading_ahead(batcher);
    return batcher;
}

Batcher *batcher_open_training(const Dataset *dataset, const Codec *codec, const BatchConfig *config,
                               const AugmentConfig *augment, uint64_t seed, Span position, Error *err)
{
    return open_batcher(dataset, codec, config, augment, config->single_pass ? READ_ONCE : READ_ENDLESSLY, seed,
                        position, err);
}

Batcher *batcher_open_validation(const Dataset *dataset, const Codec *codec, const BatchConfig *config, Error *err)
{
    return open_batcher(dataset, codec, config, NULL, READ_VALIDATION, 0, (Span){0}, err);
}

void batcher_close(Batcher *batcher)
{
    if (!batcher)
        return;
    finish_reading_ahead(batcher);
    window_free(&batcher->current.window);
    window_free(&batcher->next.window);
    free(batcher->current.plan.batches);
    free(batcher->next.plan.batches);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        free(batcher->ids[side]);
        free(batcher->offsets[side]);
    }
    windows_close(batcher->source);
    free(batcher->stages);
    free(batcher);
}

static Sentences gather(Batcher *batcher, PairRange range, Side side)
{
    const Window *window = &batcher->current.window;
    const Pair *pairs = window->pairs + range.first;
    int32_t *offsets = RESERVE(batcher->offsets[side], batcher->offsets_capacity[side], range.count + 1);
    for (size_t i = 0; i < range.count; i++)
        offsets[i + 1] = offsets[i] + pairs[i].length[side];
    int32_t *ids = RESERVE(batcher->ids[side], batcher->ids_capacity[side], offsets[range.count]);
    for (size_t i = 0; i < range.count; i++)
        memcpy(ids + offsets[i], window->ids + pairs[i].start[side], pairs[i].length[side] * sizeof *ids);
    return (Sentences){(int)range.count, ids, offsets};
}

BatchStatus batcher_next(Batcher *batcher, Batch *batch, Error *err)
{
    while (batcher->stages[batcher->stage_count - 1].taken >= batcher->current.plan.count) {
        if (batcher->current.number + 1 >= windows_count(batcher->source))
            return BATCH_END;
        if (!advance(batcher, err))
            return BATCH_FAILED;
    }
    PairRange range = batcher->current.plan.batches[batcher->stages[batcher->stage_count - 1].taken++];
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        batch->side[side] = gather(batcher, range, side);
    return BATCH_READ;
}
