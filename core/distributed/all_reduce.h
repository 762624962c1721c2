/* Sums an update's gradient and totals over the ranks of a team, in place.
 *
 * GPUs do it among themselves, a bucket at a time, while the backward pass goes on. The buckets are equal runs of the
 * block, sent from its end to its start, so their order depends on nothing that a rank computes. A CPU has no core to
 * spare for that, and sums afterwards. */
#pragma once

#include "core/compute/kernels.h"
#include "core/distributed/process_group.h"

typedef struct AllReduce {
    ProcessGroup *world;
    Device *device;
    float *gradient;
    size_t count, unsent; /* floats: in the block, and at its start */
    Totals *totals;
} AllReduce;

/* Every rank opens one, on the same kind of device. There is nothing to close. */
bool all_reduce_open(AllReduce *all_reduce, ProcessGroup *world, Device *device, float *gradient, size_t count,
                     Totals *totals, Error *err);
/* Nothing more will be added to the gradient from `first` on. */
void all_reduce_mark_ready(AllReduce *all_reduce, const float *first);
/* Ends an update's passes, also at a rank that had none, or is not `ok`. True if all ranks were ok: then later kernels
 * see the sums. It does not wait for a GPU. */
bool all_reduce_finish(AllReduce *all_reduce, bool ok, Error *err);
/* After the wait for the device that follows. */
void all_reduce_end(AllReduce *all_reduce);
