#include "tests/support/support.h"

#include "core/base/memory.h"
#include "core/io/file.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static char *scratch_folder;
static char **paths;
static size_t path_count, path_capacity;

void test_failed(const char *file, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_near(double actual, double expected, double tolerance, const char *what, const char *file, int line)
{
    if (!(fabs(actual - expected) <= tolerance))
        test_failed(file, line, "%s is %.9g, not within %g of %.9g", what, actual, tolerance, expected);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static char *keep(char *path)
{
    RESERVE(paths, path_capacity, path_count + 1);
    return paths[path_count++] = path;
}

const char *scratch_path(const char *name)
{
    if (!scratch_folder) {
        const char *parent = getenv("TMPDIR");
        scratch_folder = keep(mem_format("%s/ferry test XXXXXX", parent ? parent : "/tmp"));
        expect(mkdtemp(scratch_folder), "cannot create %s", scratch_folder);
        atexit(remove_scratch);
    }
    return keep(mem_format("%s/%s", scratch_folder, name));
}

const char *scratch_file(const char *name, Span contents)
{
    Error err;
    const char *path = scratch_path(name);
    expect_ok(file_write_whole(path, contents, &err), &err);
    return path;
}

const char *shared_path(const char *name)
{
    if (!path_exists("../shared")) {
        puts("skipped: there is no ../shared");
        exit(EXIT_SKIPPED);
    }
    return keep(mem_format("../shared/%s", name));
}
