#include "core/cores.h"

#include "core/memory.h"
#include "core/threads.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reads up to two numbers from a file's first line. Whatever is missing or not a number ("max") is 0. */
static void read_numbers(const char *folder, const char *name, long *first, long *second)
{
    char *path = mem_format("%s/%s", folder, name), line[64] = "", *end;
    FILE *file = fopen(path, "re");
    free(path);
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    *first = strtol(line, &end, 10);
    *second = strtol(end, NULL, 10);
}

static int folder_quota(const char *folder)
{
    long quota, period, unused;
    read_numbers(folder, "cpu.max", &quota, &period);
    if (quota <= 0) { /* version 1 has a file for each */
        read_numbers(folder, "cpu.cfs_quota_us", &quota, &unused);
        read_numbers(folder, "cpu.cfs_period_us", &period, &unused);
    }
    return quota > 0 && period > 0 ? (int)MIN(DIVIDE_UP(quota, period), MAX_THREADS) : 0;
}

int cgroup_cores(const char *root, const char *group)
{
    char *folder = mem_format("%s%s", root, group);
    int tightest = 0;
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder + strlen(root), '/')) {
        *slash = '\0';
        int cores = folder_quota(folder);
        if (cores && (!tightest || cores < tightest))
            tightest = cores;
    }
    free(folder);
    return tightest;
}

int usable_cores(void)
{
    cpu_set_t mask;
    long cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[1024]; groups && fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        const char *group = strchr(line, '/');
        bool unified = strncmp(line, "0::", 3) == 0;
        if (group && (unified || strstr(line, ":cpu:") || strstr(line, ":cpu,"))) {
            int quota = cgroup_cores(unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu", group);
            cores = quota ? MIN(cores, quota) : cores;
        }
    }
    if (groups)
        fclose(groups);
    return (int)MAX(1, MIN(cores, MAX_THREADS));
}
