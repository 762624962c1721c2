#include "core/base/limits.h"

#include "core/base/memory.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The number at `index` in a file's first line. One that is missing or not a number ("max") is 0. */
static long read_number(const char *folder, const char *name, int index)
{
    AUTO_FREE char *path = mem_format("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char line[64], *next = fgets(line, sizeof line, file);
    fclose(file);
    long number = 0;
    for (int i = 0; next && i <= index; i++)
        number = strtol(next, &next, 10);
    return number;
}

/* The limit that one cgroup folder sets, or 0 or less for none. */
typedef long FolderLimit(const char *folder);

static long folder_cores(const char *folder)
{
    long quota = read_number(folder, "cpu.max", 0), period = read_number(folder, "cpu.max", 1);
    if (quota <= 0) { /* version 1 has a file for each */
        quota = read_number(folder, "cpu.cfs_quota_us", 0);
        period = read_number(folder, "cpu.cfs_period_us", 0);
    }
    return quota > 0 && period > 0 ? MIN(DIVIDE_UP(quota, period), MAX_THREADS) : 0;
}

static long folder_memory(const char *folder)
{
    const long bytes = read_number(folder, "memory.max", 0);
    return bytes > 0 ? bytes : read_number(folder, "memory.limit_in_bytes", 0);
}

static long tighter(long limit, long other)
{
    return other > 0 && (limit <= 0 || other < limit) ? other : limit;
}

static long limit_along_path(const char *root, const char *group, FolderLimit *limit_of)
{
    AUTO_FREE char *folder = mem_format("%s%s", root, group);
    long limit = 0;
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder + strlen(root), '/')) {
        *slash = '\0';
        limit = tighter(limit, limit_of(folder));
    }
    return limit;
}

int cgroup_cores(const char *root, const char *group)
{
    return (int)limit_along_path(root, group, folder_cores);
}

/* Each line is "ID:CONTROLLERS:/GROUP", and version 2 names no controllers. */
static long process_limit(FolderLimit *limit_of)
{
    long limit = 0;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[1024]; groups && fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        const char *controllers = strchr(line, ':'), *group = controllers ? strchr(controllers + 1, ':') : NULL;
        if (group) {
            AUTO_FREE char *root = mem_format("/sys/fs/cgroup/%.*s", (int)(group - controllers - 1), controllers + 1);
            limit = tighter(limit, limit_along_path(root, group + 1, limit_of));
        }
    }
    if (groups)
        fclose(groups);
    return limit;
}

int usable_cores(void)
{
    cpu_set_t mask;
    long cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
    cores = tighter(cores, process_limit(folder_cores));
    return (int)MAX(1, MIN(cores, MAX_THREADS));
}

size_t usable_memory(void)
{
    long bytes = tighter(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), process_limit(folder_memory));
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes = tighter(bytes, (long)limit.rlim_cur);
    return bytes;
}
