/* `ferry doctor`: reports the CPU, storage, optional libraries and GPUs, and runs the self-check on each GPU. */
#include "cmd/command.h"

#include "cmd/options/groups/device.h"
#include "core/base/clock.h"
#include "core/base/environment.h"
#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/base/module.h"
#include "core/base/span.h"
#include "core/compute/gpus.h"
#include "core/compute/nvml.h"
#include "core/io/mount.h"
#include "core/io/path.h"
#include "models/check/check.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Settings {
    int gpu;
} Settings;

static const Option options[] = {
    {"gpu", FIELD(Settings, gpu), "-1", "check only this GPU, and fail without it; -1 for whatever there is",
     .min = NO_GPU},
    {0},
};

/* Flushes each line, since the next may be slow, or never come from a dead mount. */
PRINTF_LIKE(2) static void print_line(const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%-9s", topic);
    vprintf(format, arguments);
    putchar('\n');
    fflush(stdout);
    va_end(arguments);
}

static bool show_cpu(Error *err)
{
    Device *cpu = device_open_cpu(1, err);
    if (!cpu)
        return false;
    print_line("CPU", "%s; trains in %s", cpu->name, type_name(cpu->training_type));
    Error missing = {0};
    const char *openblas = device_openblas(cpu, &missing);
    if (missing.message[0])
        print_line("BLAS", "none, so training uses ferry's portable kernels, which are slower: %s", missing.message);
    else
        print_line("BLAS", "%s", openblas ? openblas : "not used; training uses ferry's own kernels");
    print_line("Cores", "%d", usable_cores());
    print_line("Memory", "%.0f MB", (double)usable_memory() / 1e6);
    device_close(cpu);
    return true;
}

/* `cuda_error` is why cuda_query failed, or empty. */
static void show_cuda(const CudaInfo *cuda, const char *cuda_error)
{
    const char *version = nvml_driver_version();
    if (cuda->driver)
        print_line("Driver", "%s%sfor CUDA up to %d.%d", version ? version : "", version ? ", " : "",
                   cuda->driver / 1000, cuda->driver % 1000 / 10);
    else
        print_line("Driver", "%s", version ? version : "none found");
    AUTO_FREE char *module = gpus_module_path();
    if (cuda->runtime)
        print_line("CUDA", "%d.%d, in %s", cuda->runtime / 1000, cuda->runtime % 1000 / 10, module);
    else
        print_line("CUDA", "%s%s", module ? module : "not built in", module ? " does not load" : "");
    /* Only the dynamic loader's error says which cuBLAS a module needs. */
    static const char library[] = "libcublasLt.so.";
    const char *missing = strstr(cuda_error, library);
    if (cuda->cublas)
        print_line("cuBLAS", "%d.%d.%d", cuda->cublas / 10000, cuda->cublas / 100 % 100, cuda->cublas % 100);
    else if (missing)
        print_line("cuBLAS", "not found; only a GPU needs it. To install cuBLAS %ld, see docs/install.md",
                   strtol(missing + strlen(library), NULL, 10));
    print_line("NVML", "%s", version ? "found" : "not found; reports will lack a GPU's utilisation and memory");
}

static void show_nccl(void)
{
    void *library = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_LOCAL);
    int (*get_version)(int *) = library ? dlsym(library, "ncclGetVersion") : NULL;
    int version;
    if (get_version && get_version(&version) == 0)
        print_line("NCCL", "%d.%d.%d", version / 10000, version / 100 % 100, version % 100);
    else
        print_line("NCCL", "not found; only training on several GPUs needs it");
}

static void show_mpi(void)
{
    AUTO_FREE char *module = module_path("mpi");
    if (!module)
        print_line("MPI", "not built in; only training under mpirun needs it");
    else if (dlopen(module, RTLD_NOW | RTLD_LOCAL))
        print_line("MPI", "%s", module);
    else
        print_line("MPI", "%s; only training under mpirun needs it", dlerror());
}

static void show_rclone(void)
{
    for (Span folders = span_of(getenv_or("PATH", "")); folders.size;) {
        const Span folder = span_cut(&folders, ":");
        AUTO_FREE char *program = mem_format("%.*s/rclone", SPAN_ARGS(folder));
        if (access(program, X_OK) == 0) {
            print_line("rclone", "%s", program);
            return;
        }
    }
    print_line("rclone", "not on the PATH; only -sync needs it. To install it, see docs/install.md");
}

static void show_folder(const char *topic, const char *path)
{
    static const char *const kinds[] = {
        [STORAGE_DISK] = "a local disk",
        [STORAGE_NETWORK] = "a network mount",
        [STORAGE_CACHED] = "a mount that may upload late",
        [STORAGE_DRIVE] = "Google Drive, which uploads late",
    };
    const uint64_t bytes = storage_free_bytes(path);
    if (bytes == UNKNOWN_SPACE)
        print_line(topic, "%s: %s", path, kinds[storage_kind(path)]);
    else
        print_line(topic, "%s: %s, %.1f GB free", path, kinds[storage_kind(path)], (double)bytes / 1e9);
}

static void show_mount(const char *path)
{
    show_folder("Mount", path);
}

static void show_storage(void)
{
    AUTO_FREE char *here = path_resolve(".");
    show_folder("Folder", here);
    show_folder("Scratch", storage_temporary_folder());
    storage_each_remote_mount(show_mount);
}

/* `err` is left with the last failure. */
static bool check_in_each_type(Device *device, Error *err)
{
    bool ok = true;
    for (DataType type = TYPE_F32; type <= TYPE_F16; type++) {
        if (!device_has_type(device, type))
            continue;
        const double start = clock_seconds();
        AUTO(buffer_free) Buffer report = {0};
        const bool agrees = device_check_and_cache(device, type, &report, err);
        if (agrees)
            print_line("", "%s agrees with the CPU (%.1f s)%s", type_name(type), clock_seconds() - start,
                       type == device->training_type ? ", and is the default" : "");
        else
            print_line("", "%s FAILED%s%s", type_name(type), report.size ? "" : ": ", report.size ? "" : err->message);
        for (const char *line = buffer_span(&report).data; *line; line = strchr(line, '\n') + 1)
            print_line("", "  %.*s", (int)strcspn(line, "\n"), line);
        ok &= agrees;
    }
    return ok;
}

static bool check_gpu(int gpu, Error *err)
{
    char topic[16];
    snprintf(topic, sizeof topic, "GPU %d", gpu);
    GpuInfo info;
    if (!gpu_describe(gpu, &info, err)) {
        print_line(topic, "%s", err->message);
        return false;
    }
    print_line(topic, "%s: capability %d.%d, %d multiprocessors, %.0f MB", info.name, info.capability / 10,
               info.capability % 10, info.multiprocessors, (double)info.memory / 1e6);
    const UsageText usage = gpu_usage_text(gpu_usage(gpu));
    if (usage.text[0])
        print_line("", "%s", usage.text);
    Device *device = device_open_gpu(gpu, err);
    if (!device)
        print_line("", "%s", err->message);
    const bool ok = device && check_in_each_type(device, err);
    device_close(device);
    return ok;
}

/* Having no GPU is no error, unless one was asked for. Having one that cannot be used is. */
static bool run(void *values, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const int wanted = ((const Settings *)values)->gpu;
    print_line("ferry", FERRY_VERSION);
    if (!show_cpu(err))
        return false;
    show_storage();
    show_rclone();
    show_mpi();
    CudaInfo cuda;
    const bool usable = cuda_query(&cuda, err);
    show_cuda(&cuda, usable ? "" : err->message);
    show_nccl();
    if (!usable) {
        print_line("GPU", "none to use: %s", err->message);
        return wanted == NO_GPU && gpus_present() == 0;
    }
    if (wanted != NO_GPU)
        return check_gpu(wanted, err);
    bool ok = true;
    for (int gpu = 0; gpu < cuda.gpus; gpu++)
        ok &= check_gpu(gpu, err);
    return ok;
}

const Command doctor_command = {
    .name = "doctor",
    .summary = "show what this machine offers, and compare its GPUs with the CPU",
    .groups = (const OptionGroup[]){{"Devices", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
