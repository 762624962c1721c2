/* A bucket leaves for the other cards only once it is final, and every rank sends the same buckets. */
#include "core/base/memory.h"
#include "tests/models/network/variants.h"
#include "tests/support/support.h"

#include <stdlib.h>

/* A CPU that passes for a card, and notes what it is asked to sum. */
static struct {
    Kernels kernels;
    const float *gradient;
    float *sent; /* each bucket as it was at its turn */
    size_t unsent;
    uint64_t order; /* a hash of the buckets */
} card;

static bool prepare_circle(Device *device, Circle *circle, Error *err)
{
    (void)device, (void)circle, (void)err;
    return true;
}

static bool join_circle(Device *device, const Circle *circle, Error *err)
{
    (void)device, (void)circle, (void)err;
    return true;
}

static void start_sum(Device *device, float *values, size_t count)
{
    (void)device;
    expect(values + count == card.gradient + card.unsent, "a bucket is out of turn");
    card.unsent -= count;
    memcpy(card.sent + card.unsent, values, count * sizeof *values);
    card.order = random_derive(card.order, count);
}

static bool finish_sums(Device *device, Totals *totals, Error *err)
{
    (void)device, (void)totals, (void)err;
    return true;
}

/* Gives the floats that were sent before the backward pass had ended. */
static size_t run_update(Exchange *exchange, const Model *model, int sentences)
{
    Error err;
    card.unsent = exchange->count;
    card.order = 0;
    Pass pass = pass_create(exchange->device, TYPE_F32);
    pass_begin(&pass, true, 1);
    pass.exchange = exchange;
    const Pairs pairs = random_pairs(1, sentences, 7);
    const Batch batch = pairs_batch(&pairs);
    if (sentences)
        model_loss(&pass, model, &batch, 0, 0.1F, exchange->totals);
    const size_t early = exchange->count - card.unsent;
    expect_ok(exchange_finish(exchange, true, &err) && pass_finish(&pass, &err), &err);
    exchange_rest(exchange);
    assert_int_equal(card.unsent, 0);
    assert_memory_equal(card.sent, card.gradient, exchange->count * sizeof(float));
    pass_free(&pass);
    return early;
}

static void buckets_are_final_and_alike(void **state)
{
    (void)state;
    Error err;
    Team *team = team_fork(1, 60, &err);
    Device *device = team ? device_open_cpu(1, &err) : NULL;
    expect_ok(device, &err);
    card.kernels = *device->kernels;
    card.kernels.prepare_circle = prepare_circle;
    card.kernels.join_circle = join_circle;
    card.kernels.start_sum = start_sum;
    card.kernels.finish_sums = finish_sums;
    device->kernels = &card.kernels;
    device->is_card = true;
    for (int variant = 0; variant < VARIANTS; variant++) {
        Model *model = variant_create(variant, device, TYPE_F32, true);
        const Parameters *set = &model->parameters;
        card.gradient = set->gradient;
        card.sent = mem_alloc(set->block_size, sizeof(float));
        Totals totals = {0};
        Exchange exchange;
        expect_ok(exchange_open(&exchange, team, device, set->gradient, set->block_size, &totals, &err), &err);
        assert_int_equal(run_update(&exchange, model, 0), 0);
        const uint64_t order = card.order;
        const size_t early = run_update(&exchange, model, 5);
        expect(early > set->block_size / 2, "%s: only %zu of %zu floats leave early", variant_name(variant), early,
               set->block_size);
        assert_int_equal(card.order, order);
        free(card.sent);
        model_free(model);
    }
    device_close(device);
    expect_ok(team_leave(team, true, &err), &err);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(buckets_are_final_and_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
