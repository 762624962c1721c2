/* Stands in for libcuda.so.1, with the version that the emulation is given. */
#include <stdlib.h>

int cuDriverGetVersion(int *version);

int cuDriverGetVersion(int *version)
{
    const char *chosen = getenv("FERRY_EMU_DRIVER");
    *version = chosen ? (int)strtol(chosen, NULL, 10) : 0;
    return 0;
}
