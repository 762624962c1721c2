/* Gradient all-reduce for data-parallel training: sums an update's gradient and totals over all ranks, in place.
 *
 * GPUs use NCCL, a bucket at a time, overlapped with the backward pass. The buckets are equal ranges of the gradient
 * block, sent from its end to its start, so their order depends on nothing that a rank computes. CPUs have no idle core
 * to overlap with, and sum through the process group after the backward pass. */
#pragma once

#include "core/compute/pass.h"
#include "core/distributed/process_group.h"

typedef struct AllReduce {
    ProcessGroup *world;
    Device *device;
    float *gradient;
    size_t count;  /* floats in the gradient block */
    size_t unsent; /* floats at its start that this update has yet to send */
    Totals *totals;
} AllReduce;

/* Every rank opens one, on the same kind of device. There is nothing to close. */
bool all_reduce_open(AllReduce *all_reduce, ProcessGroup *world, Device *device, float *gradient, size_t count,
                     Totals *totals, Error *err);
/* Says that the gradient is final from `first` to its end. On a GPU, this sends the buckets that lie within that. */
void all_reduce_mark_ready(AllReduce *all_reduce, const float *first);
/* The hook through which an update's last backward pass calls all_reduce_mark_ready. For NULL, no hook. */
GradientHook all_reduce_hook(AllReduce *all_reduce);
/* Every rank calls this after an update's passes, even if it ran none or is not `ok`. True if all ranks were ok: then
 * later kernels see the sums. It does not wait for a GPU. */
bool all_reduce_finish(AllReduce *all_reduce, bool ok, Error *err);
/* Call it once the device has been waited for after all_reduce_finish. It disarms the watchdog. */
void all_reduce_end(AllReduce *all_reduce);
