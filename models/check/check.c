#include "models/check/check.h"

#include "core/base/environment.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/compute/gpus.h"
#include "core/io/file.h"
#include "models/check/case.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* The first is a multiple of no vector or tile size. The second suits tensor cores, and takes several tiles each
 * way. */
static const Shape shapes[] = {
    {.rows = 37, .width = 135, .heads = 3, .outputs = 67, .vocab_size = 1031, .margin = 3},
    {.rows = 72, .width = 192, .heads = 3, .outputs = 136, .vocab_size = 4352, .margin = 8},
};

/* More would add little, and a device that is this wrong may well hang. */
enum { MAX_FAULTS = 8 };

static bool run_cases(Check *check, const Case *cases, Shape shape, Error *err)
{
    for (const Case *c = cases; c->name && check->faults < MAX_FAULTS; c++)
        if (!case_compare(check, c, shape, err))
            return false;
    return true;
}

bool device_check(Device *device, DataType precision, Buffer *report, Error *err)
{
    const size_t start = report->size;
    Check check = {device, device_open_cpu(1, err), precision, report};
    bool ok = check.cpu != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(shapes); i++)
        ok = run_cases(&check, kernel_cases, shapes[i], err);
    if (ok && !check.faults) /* a faulty kernel would only fail these too */
        ok = run_cases(&check, step_cases, (Shape){0}, err);
    device_close(check.cpu);
    if (!ok || !check.faults)
        return ok;
    const char *first = report->data + start;
    return fail(err,
                "%s disagrees with the CPU: %.*s. Use another GPU or the CPU, and report what `ferry doctor` prints",
                device->name, (int)strcspn(first, "\n"), first);
}

/* Reads to the end, since a file under /sys reports no size. An absent file changes nothing. */
static uint64_t hash_file(const char *path, uint64_t hash)
{
    FILE *file = path ? fopen(path, "rbe") : NULL;
    if (!file)
        return hash;
    char block[1 << 14];
    for (size_t size = sizeof block; size == sizeof block; hash = span_hash((Span){block, size}, hash))
        size = fread(block, 1, sizeof block, file);
    fclose(file);
    return hash;
}

/* The empty file that marks a successful check, named by a hash of all that the outcome depends on. NULL without a
 * cache folder. */
static char *marker_path(const Device *gpu, DataType precision)
{
    const char *cache = getenv_or("XDG_CACHE_HOME", ""), *home = getenv_or("HOME", NULL);
    const bool has_cache = cache[0] == '/';
    CudaInfo cuda;
    GpuInfo info;
    Error unused;
    if ((!has_cache && !home) || !cuda_query(&cuda, &unused) || !gpu_describe(gpu->gpu, &info, &unused))
        return NULL;
    AUTO_FREE char *module = gpus_module_path();
    AUTO_FREE char *facts =
        mem_format("%s %s %d %d %d", info.name, info.bus_id, info.capability, cuda.driver, cuda.cublas);
    const uint64_t hash = hash_file(module, hash_file("/sys/module/nvidia/version", span_hash(span_of(facts), 0)));
    return mem_format("%s%s/ferry/checked/%016" PRIx64 "-%s", has_cache ? cache : home, has_cache ? "" : "/.cache",
                      hash, type_name(precision));
}

/* A marker that cannot be written only means another check next time. A failure removes the marker. */
bool device_check_and_cache(Device *gpu, DataType precision, Buffer *report, Error *err)
{
    const bool ok = device_check(gpu, precision, report, err);
    AUTO_FREE char *marker = marker_path(gpu, precision);
    if (marker && !ok)
        unlink(marker);
    else if (marker && path_make_folders(marker, &(Error){0}))
        file_write_whole(marker, span_of(""), &(Error){0});
    return ok;
}

bool device_check_once(Device *device, DataType precision, Error *err)
{
    if (!device->is_gpu)
        return true;
    if (strcmp(getenv_or("FERRY_SKIP_CHECK", ""), "1") == 0) {
        log_warning("FERRY_SKIP_CHECK is set, so GPU %d is not compared with the CPU.", device->gpu);
        return true;
    }
    AUTO_FREE char *marker = marker_path(device, precision);
    if (marker && path_exists(marker))
        return true;
    log_info("Comparing GPU %d (%s) with the CPU in %s, as this is its first use.", device->gpu, device->name,
             type_name(precision));
    AUTO(buffer_free) Buffer report = {0};
    const bool ok = device_check_and_cache(device, precision, &report, err);
    for (const char *line = buffer_span(&report).data; *line; line = strchr(line, '\n') + 1)
        log_line(LOG_ERROR, "%.*s", (int)strcspn(line, "\n"), line);
    return ok;
}
