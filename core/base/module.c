#include "core/base/module.h"

#include "core/base/environment.h"
#include "core/base/memory.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *home;

void module_set_home(const char *folder)
{
    home = folder;
}

static char *home_folder(void)
{
    if (home)
        return mem_strdup(home);
    /* For a program, dladdr gives argv[0], which is no path if the program was found on the PATH. */
    Dl_info object;
    char *path = dladdr(&home, &object) && strchr(object.dli_fname, '/') ? realpath(object.dli_fname, NULL) : NULL;
    if (!path)
        return mem_strdup("/usr/local/bin");
    *strrchr(path, '/') = '\0';
    return path;
}

static char *find_in(const char *folder, const char *subfolder, const char *name)
{
    char *path = mem_format("%s%s/libferry_%s.so", folder, subfolder, name);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

char *module_path(const char *name)
{
    const char *named = getenv_or("FERRY_MODULES", NULL);
    if (named)
        return find_in(named, "", name);
    AUTO_FREE char *folder = home_folder();
    char *path = find_in(folder, "", name);
    return path ? path : find_in(folder, "/../lib/ferry", name);
}

char *module_program_path(void)
{
    AUTO_FREE char *folder = home_folder(), *beside = mem_format("%s/ferry", folder);
    struct stat status;
    return stat(beside, &status) == 0 && S_ISREG(status.st_mode) ? mem_strdup(beside)
                                                                 : mem_format("%s/../bin/ferry", folder);
}

static bool fail_not_found(const char *name, const char *needs, Error *err)
{
    const char *named = getenv_or("FERRY_MODULES", NULL);
    if (named)
        return fail(err, "libferry_%s.so is not in %s, which FERRY_MODULES names; correct or unset it", name, named);
    AUTO_FREE char *folder = home_folder();
    return fail(err,
                "libferry_%s.so is in neither %s nor ../lib/ferry; install %s, then `./run build` or `./run install`",
                name, folder, needs);
}

/* The loader's message starts with the file at fault, which may be a library that the module needs. */
static bool fail_to_load(const char *path, const char *needs, Error *err)
{
    const char *reason = dlerror();
    if (strncmp(reason, path, strlen(path)) == 0)
        return fail(err, "%s; build or install ferry again", reason);
    return fail(err, "%s needs %s; install %s, or add the library's folder to LD_LIBRARY_PATH", path, reason, needs);
}

const void *module_load(const char *name, const char *symbol, const char *needs, Error *err)
{
    AUTO_FREE char *path = module_path(name);
    if (!path) {
        fail_not_found(name, needs, err);
        return NULL;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *address = library ? dlsym(library, symbol) : NULL;
    if (!address)
        fail_to_load(path, needs, err);
    return address;
}
