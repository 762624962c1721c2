#include "tests/core/compute/rig.h"

#include <stdlib.h>

/* The first trial is large enough to be shared among threads. */
static void copy_and_zero(Rig *rig)
{
    const int count = rig->number ? draw_size(rig, 100) : (1 << 18) + 3;
    Array *from = new_floats(rig, 1, count), *to = new_floats(rig, 1, count);
    rig_upload(rig);
    RUN(rig, copy, to->matrix.data, from->matrix.data, count * sizeof(float));
    RUN(rig, zero, from->matrix.data, count * sizeof(float));
    RUN(rig, zero, to->matrix.data, 0);
    if (!rig_download(rig))
        return;

    memcpy(to->values, from->values, count * sizeof(double));
    scale_values(from, 0);
}

static void fill_with_places(uint32_t *words, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        words[i] = dropout_hash((uint32_t)i);
}

/* More than a GPU stages at once, in one transfer or in many, from memory that is overwritten at once. */
static void large_transfers(Rig *rig)
{
    const size_t count = (rig->device->is_gpu ? 10 << 20 : 1 << 19) + 3, step = rig->number ? 100003 : count;
    uint32_t *host = mem_alloc(count, sizeof *host), *memory = RUN(rig, allocate, count * sizeof *host);
    expect(memory, "out of device memory");
    for (size_t first = 0; first < count; first += step) {
        const size_t part = MIN(step, count - first);
        fill_with_places(host, first, part);
        RUN(rig, upload, memory + first, host + first, part * sizeof *host);
        memset(host + first, 0, part * sizeof *host);
    }
    for (size_t first = 0; first < count; first += step)
        RUN(rig, download, host + first, memory + first, MIN(step, count - first) * sizeof *host);
    new_floats(rig, 1, 1);
    rig_upload(rig);
    if (rig_download(rig))
        for (size_t i = 0; i < count; i++)
            expect(host[i] == dropout_hash((uint32_t)i), "word %zu came back changed", i);
    RUN(rig, release, memory);
    free(host);
}

/* An upload must neither overtake the kernels that still read its target, nor be overtaken by those after it. */
static void transfers_keep_their_order(Rig *rig)
{
    enum { ROUNDS = 6 };
    const int count = draw_size(rig, 3000);
    Array *slot = new_floats(rig, 1, count), *copies = new_floats(rig, ROUNDS, count);
    float *host = mem_alloc(count, sizeof *host), *seen = mem_alloc(ROUNDS, sizeof *seen);
    rig_upload(rig);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < count; i++)
            host[i] = (float)(round + i);
        RUN(rig, upload, slot->matrix.data, host, count * sizeof *host);
        RUN(rig, copy, row_address(copies, round), slot->matrix.data, count * sizeof *host);
        RUN(rig, download, &seen[round], slot->matrix.data, sizeof *seen);
    }
    if (rig_download(rig))
        FOR_EACH (copies, round, i) {
            AT(copies, round, i) = AT(slot, 0, i) = round + i;
            expect_near(seen[round], round, 0);
        }
    free(host);
    free(seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRIALS(copy_and_zero, 8), TRIALS(large_transfers, 2, .float32_only = true),
                                       TRIALS(transfers_keep_their_order, 4)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
