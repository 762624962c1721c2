/* The monotonic clock, and deadlines for timed waits. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Seconds since an arbitrary fixed moment. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A deadline for pthread's timed waits. */
static inline struct timespec seconds_from_now(double seconds)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t nanoseconds = now.tv_nsec + (int64_t)(seconds * 1e9);
    return (struct timespec){now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}
