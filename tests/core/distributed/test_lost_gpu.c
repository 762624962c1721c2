/* Freeing memory waits for all that a card is doing. It must not wait for a sum with a rank that has died. */
#include "core/cuda/gpus.h"
#include "core/distributed/all_reduce.h"
#include "tests/support/support.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 1 << 16, PATIENCE = 20 };

typedef void Freeing(Exchange *exchange);

static void release_memory(Exchange *exchange)
{
    Device *device = exchange->device;
    device->kernels->release(device, device->kernels->allocate(device, 1));
}

/* The loss keeps a result for each row, and so outgrows what the sum of squares needed. */
static void grow_scratch(Exchange *exchange)
{
    Device *device = exchange->device;
    const LossArgs args = {matrix_dense(exchange->gradient, COUNT / 4, 2, TYPE_F32),
                           .targets = (const int32_t *)exchange->gradient, .pad_id = -1, .totals = exchange->totals};
    device->kernels->sum_squares(device, exchange->gradient, 1, exchange->totals);
    device->kernels->loss(device, &args);
}

/* Whether rank 0 gave the update up, with a card that can still be read for a checkpoint. */
static bool survives(Freeing *freeing)
{
    Error err;
    Team *team = team_fork(2, PATIENCE, &err);
    Device *device = team ? device_open_card(team_seat(team).rank, &err) : NULL;
    if (!device)
        return false;
    const Kernels *kernels = device->kernels;
    float *gradient = kernels->allocate(device, COUNT * sizeof *gradient);
    Totals *totals = kernels->allocate(device, sizeof *totals);
    kernels->zero(device, gradient, COUNT * sizeof *gradient);
    Exchange exchange;
    if (!exchange_open(&exchange, team, device, gradient, COUNT, totals, &err))
        return false;
    if (!team_leads(team))
        raise(SIGKILL);
    exchange_settle(&exchange, gradient + COUNT / 2);
    freeing(&exchange);
    return !exchange_finish(&exchange, true, &err) && !kernels->wait(device, &err) && kernels->wait(device, &err);
}

/* In a process of its own, since a team is forked before CUDA starts. */
static void expect_survival(Freeing *freeing)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(!survives(freeing));
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void releasing_outwaits_a_lost_rank(void **state)
{
    (void)state;
    expect_survival(release_memory);
}

static void growing_outwaits_a_lost_rank(void **state)
{
    (void)state;
    expect_survival(grow_scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(releasing_outwaits_a_lost_rank),
        cmocka_unit_test(growing_outwaits_a_lost_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
