#include "data/documents/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

bool library_load(const char *soname, const char *const *symbols, void *table, bool *loaded, Error *err)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    if (!*loaded) {
        void *library = dlopen(soname, RTLD_NOW), *address = library;
        for (size_t i = 0; address && symbols[i]; i++) {
            address = dlsym(library, symbols[i]);
            memcpy((char *)table + i * sizeof address, (const void *)&address, sizeof address);
        }
        *loaded = address || fail(err, "%s; install the package that holds %s", dlerror(), soname);
    }
    const bool ok = *loaded;
    pthread_mutex_unlock(&mutex);
    return ok;
}
