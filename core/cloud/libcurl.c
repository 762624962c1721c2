#include "core/cloud/libcurl.h"

#include <dlfcn.h>

Libcurl libcurl;

#define FIND(name) (libcurl.name = dlsym(library, "curl_" #name))

bool libcurl_load(Error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    const bool found = library && FIND(global_init) && FIND(global_cleanup) && FIND(easy_init) && FIND(easy_setopt) &&
                       FIND(easy_perform) && FIND(easy_getinfo) && FIND(easy_reset) && FIND(easy_strerror) &&
                       FIND(easy_cleanup);
    return found || fail(err, "%s; install libcurl4", dlerror());
}
