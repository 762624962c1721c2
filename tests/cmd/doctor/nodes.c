/* Preloaded, this makes a search of /dev look in the folder dev instead, where a test can put GPUs. */
#include <dlfcn.h>
#include <glob.h>
#include <string.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    __typeof__(glob) *real = dlsym(RTLD_NEXT, "glob");
    return real(pattern + (strncmp(pattern, "/dev/", strlen("/dev/")) == 0), flags, on_error, found);
}
