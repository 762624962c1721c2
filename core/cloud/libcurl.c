#include "core/cloud/libcurl.h"

#include "core/base/memory.h"
#include "core/base/module.h"

#include <dlfcn.h>
#include <pthread.h>

Libcurl libcurl;
static Error load_error; /* its message is empty unless loading has failed */

#define FIND(name) (libcurl.name = dlsym(library, "curl_" #name))

/* libcurl stays loaded and initialised until the process ends. */
static void load(void)
{
    /* The wheel carries a libcurl, but the system's comes first, as it knows where the certificates are. */
    AUTO_FREE char *carried = module_path("curl");
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library && carried)
        library = dlopen(carried, RTLD_NOW);
    if (!(library && FIND(global_init) && FIND(easy_init) && FIND(easy_setopt) && FIND(easy_perform) &&
          FIND(easy_getinfo) && FIND(easy_reset) && FIND(easy_strerror) && FIND(easy_cleanup)))
        error_set(&load_error, ERROR_FAILED, "%s; install libcurl4", dlerror());
    else if (libcurl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        error_set(&load_error, ERROR_FAILED, "libcurl cannot start");
}

bool libcurl_load(Error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !load_error.message[0] || fail(err, "%s", load_error.message);
}
