/* Freeing memory waits for all that a GPU is doing. It must not wait for an all-reduce with a rank that has died. */
#include "core/compute/gpus.h"
#include "core/distributed/all_reduce.h"
#include "tests/support/support.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 1 << 16, TIMEOUT = 20 };

typedef void Freeing(AllReduce *all_reduce);

static void release_memory(AllReduce *all_reduce)
{
    Device *device = all_reduce->device;
    device->kernels->release(device, device->kernels->allocate(device, 1));
}

/* The loss keeps a result for each row, and so outgrows what the sum of squares needed. */
static void grow_scratch(AllReduce *all_reduce)
{
    Device *device = all_reduce->device;
    const LossArgs args = {matrix_dense(all_reduce->gradient, COUNT / 4, 2, TYPE_F32),
                           .targets = (const int32_t *)all_reduce->gradient, .pad_id = -1,
                           .totals = all_reduce->totals};
    device->kernels->sum_squares(device, all_reduce->gradient, 1, all_reduce->totals);
    device->kernels->loss(device, &args);
}

static void exit_on_hang(const Error *cause)
{
    _exit((int)cause->kind);
}

/* Whether rank 0 aborted the update, with a GPU that can still be read for a checkpoint. */
static bool survives(Freeing *freeing)
{
    Error err;
    ProcessGroup *world = distributed_fork(2, (ProcessGroupConfig){TIMEOUT, exit_on_hang}, &err);
    Device *device = world ? device_open_gpu(distributed_rank(world).rank, &err) : NULL;
    if (!device)
        return false;
    const Kernels *kernels = device->kernels;
    float *gradient = kernels->allocate(device, COUNT * sizeof *gradient);
    Totals *totals = kernels->allocate(device, sizeof *totals);
    kernels->zero(device, gradient, COUNT * sizeof *gradient);
    AllReduce all_reduce;
    if (!all_reduce_open(&all_reduce, world, device, gradient, COUNT, totals, &err))
        return false;
    if (!distributed_is_root(world))
        raise(SIGKILL);
    all_reduce_mark_ready(&all_reduce, gradient + COUNT / 2);
    freeing(&all_reduce);
    return !all_reduce_finish(&all_reduce, true, &err) && !kernels->wait(device, &err) && kernels->wait(device, &err);
}

/* In a process of its own, since ranks are forked before CUDA starts. */
static void expect_survival(Freeing *freeing)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(120); /* a child that hangs fails the test */
        _exit(!survives(freeing));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void releasing_memory_survives_a_lost_rank(void **state)
{
    (void)state;
    expect_survival(release_memory);
}

static void growing_scratch_survives_a_lost_rank(void **state)
{
    (void)state;
    expect_survival(grow_scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(releasing_memory_survives_a_lost_rank),
        cmocka_unit_test(growing_scratch_survives_a_lost_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
