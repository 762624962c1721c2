/* How many cores and how much memory this process may really use. */
#pragma once

#include <stddef.h>

/* The affinity mask, capped by the cgroup's quota: a container may see 64 cores and be given two. */
int usable_cores(void);

/* The tightest CPU quota from `group` up to `root`, in whole cores rounded up; 0 if there is none. */
int cgroup_cores(const char *root, const char *group);

/* The machine's bytes, capped by the cgroup's limit and by ulimit. What is free at the moment plays no part, so that
 * a run splits its batches the same way each time. */
size_t usable_memory(void);
