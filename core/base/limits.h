/* How many cores and how much memory this process may really use. */
#pragma once

#include <stddef.h>

enum { MAX_THREADS = 1024 };

/* The affinity mask, capped by the cgroup's quota: a container may see 64 cores and be given two. */
int usable_cores(void);

/* The tightest CPU quota from `group` up to `root`, in whole cores rounded up; 0 if there is none. */
int cgroup_cores(const char *root, const char *group);

/* Physical memory in bytes, capped by the cgroup's limit and by ulimit. It ignores how much is free at the moment, so
 * that a run splits its batches the same way each time. */
size_t usable_memory(void);
