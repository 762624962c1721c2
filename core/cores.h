/* How many cores this process may really use. */
#pragma once

/* The affinity mask, capped by the cgroup's quota: a container may see 64 cores and be given two. */
int usable_cores(void);

/* The tightest CPU quota from `group` up to `root`, in whole cores rounded up; 0 if there is none. */
int cgroup_cores(const char *root, const char *group);
