#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/compute/arena.h"
#include "core/compute/kernels.h"
#include "tests/support/support.h"

#include <stdlib.h>

enum { ALLOCATIONS = 200, LIMIT = 1 << 26 };

static size_t allocation_size(int index)
{
    return index % 50 == 49 ? 300000 : random_derive(1, index) % 3000;
}

static void host_allocations_are_zeroed_aligned_and_apart(void **state)
{
    (void)state;
    Arena arena = {0};
    for (int round = 0; round < 3; round++) {
        unsigned char *blocks[ALLOCATIONS];
        for (int i = 0; i < ALLOCATIONS; i++) {
            blocks[i] = arena_take(&arena, allocation_size(i));
            assert_int_equal((uintptr_t)blocks[i] % _Alignof(max_align_t), 0);
            for (size_t at = 0; at < allocation_size(i); at++)
                expect(blocks[i][at] == 0, "allocation %d is not zeroed", i);
            memset(blocks[i], i + 1, allocation_size(i));
        }
        for (int i = 0; i < ALLOCATIONS; i++)
            for (size_t at = 0; at < allocation_size(i); at++)
                expect(blocks[i][at] == i + 1, "allocation %d is overwritten", i);
        arena_rewind(&arena);
    }
    assert_non_null(arena_take(&arena, 0));
    arena_free(&arena);
}

static int allocations, live;

static void *allocate(Device *device, size_t bytes)
{
    (void)device;
    if (bytes > LIMIT)
        return NULL;
    allocations++;
    live++;
    return mem_alloc(bytes, 1);
}

static void release(Device *device, void *memory)
{
    (void)device;
    live--;
    free(memory);
}

static void a_device_is_asked_for_nothing_once_warm(void **state)
{
    (void)state;
    Arena arena = {&(Device){&(Kernels){.allocate = allocate, .release = release}}};
    for (int round = 0; round < 5; round++) {
        allocations = 0;
        for (int i = 0; i < ALLOCATIONS; i++)
            assert_non_null(arena_take(&arena, allocation_size(round % 2 ? ALLOCATIONS - 1 - i : i)));
        assert_true(round == 0 ? allocations > 1 : round == 1 || allocations == 0);
        arena_rewind(&arena);
    }
    assert_null(arena_take(&arena, LIMIT + 1));
    assert_non_null(arena_take(&arena, 1));
    arena_free(&arena);
    assert_int_equal(live, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(host_allocations_are_zeroed_aligned_and_apart),
                                       cmocka_unit_test(a_device_is_asked_for_nothing_once_warm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
