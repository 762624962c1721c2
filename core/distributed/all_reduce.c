#include "core/distributed/all_reduce.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum { BUCKETS = 16, ALIGNED_FLOATS = 64 };

static bool is_between_cards(const Exchange *exchange)
{
    return exchange->team && exchange->device->is_card;
}

static bool is_broken(void *team)
{
    return team_is_broken(team);
}

bool exchange_open(Exchange *exchange, Team *team, Device *device, float *gradient, size_t count, Totals *totals,
                   Error *err)
{
    *exchange = (Exchange){team, device, gradient, count, count, totals};
    if (!is_between_cards(exchange))
        return true;
    const Seat seat = team_seat(team);
    Circle circle = {.rank = seat.rank, .ranks = seat.ranks, .is_broken = is_broken, .context = team};
    if (!team_agree(team, device->kernels->prepare_circle(device, &circle, err), err) ||
        !team_broadcast(team, circle.ticket, sizeof circle.ticket, err))
        return false;
    team_guard(team, true);
    const bool joined = device->kernels->join_circle(device, &circle, err);
    team_guard(team, false);
    return joined;
}

void exchange_settle(Exchange *exchange, const float *first)
{
    const size_t bucket = ROUND_UP(DIVIDE_UP(exchange->count, BUCKETS), ALIGNED_FLOATS);
    while (is_between_cards(exchange) && exchange->unsent > 0) {
        const size_t start = (exchange->unsent - 1) / bucket * bucket;
        if (exchange->gradient + start < first)
            return;
        team_guard(exchange->team, true);
        exchange->device->kernels->start_sum(exchange->device, exchange->gradient + start, exchange->unsent - start);
        exchange->unsent = start;
    }
}

static bool sum_on_host(const Exchange *exchange, Error *err)
{
    Totals *all = team_gather(exchange->team, exchange->totals, sizeof(Totals), err), sum = {0};
    if (!all)
        return false;
    for (int rank = 0; rank < team_seat(exchange->team).ranks; rank++) {
        sum.loss += all[rank].loss;
        sum.correct += all[rank].correct;
    }
    *exchange->totals = sum;
    free(all);
    return team_sum(exchange->team, exchange->gradient, exchange->count, err);
}

bool exchange_finish(Exchange *exchange, bool ok, Error *err)
{
    Device *device = exchange->device;
    if (!device->is_card)
        return team_agree(exchange->team, ok && device->kernels->wait(device, err), err) &&
               (!exchange->team || sum_on_host(exchange, err));
    exchange_settle(exchange, exchange->gradient);
    exchange->unsent = exchange->count;
    ok &= device->kernels->finish_sums(device, exchange->totals, ok ? err : &(Error){0});
    return team_agree(exchange->team, ok, err);
}

void exchange_rest(Exchange *exchange)
{
    team_guard(exchange->team, false);
}
