/* The CPU device: its memory and its threads. */
#include "core/cpu/cpu.h"

#include "core/base/environment.h"
#include "core/base/limits.h"
#include "core/base/threads.h"
#include "core/cpu/openblas.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, BYTES_PER_TASK = 1 << 16 };

typedef struct Scratch {
    char *memory;
    size_t size;
} Scratch;

typedef struct Cpu {
    Device device;
    Kernels kernels;
    Scratch shared, input, per_thread;
    bool out_of_memory, wants_openblas;
} Cpu;

static void *cpu_allocate(Device *device, size_t bytes)
{
    (void)device;
    void *memory = NULL;
    bool huge = bytes >= 2 * HUGE_PAGE;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : CACHE_LINE, MAX(bytes, 1)) != 0)
        return NULL;
    if (huge)
        madvise(memory, bytes, MADV_HUGEPAGE); /* advice only */
    return memory;
}

static void cpu_release(Device *device, void *memory)
{
    (void)device;
    free(memory);
}

static char *reserve(Cpu *cpu, Scratch *scratch, size_t bytes)
{
    if (bytes > scratch->size || !scratch->memory) {
        free(scratch->memory);
        scratch->size = bytes + bytes / 4;
        scratch->memory = cpu_allocate(&cpu->device, scratch->size);
        cpu->out_of_memory |= !scratch->memory;
    }
    return scratch->memory;
}

void *cpu_shared_scratch(Device *device, size_t bytes)
{
    Cpu *cpu = (Cpu *)device;
    return reserve(cpu, &cpu->shared, bytes);
}

void *cpu_input_scratch(Device *device, size_t bytes)
{
    Cpu *cpu = (Cpu *)device;
    return reserve(cpu, &cpu->input, bytes);
}

int cpu_threads(const Device *device)
{
    return pool_size(device->pool);
}

const char *device_openblas(const Device *cpu, Error *err)
{
    return ((const Cpu *)cpu)->wants_openblas ? openblas_load(err) : NULL;
}

bool cpu_uses_openblas(const Device *device, DataType type)
{
    Error unused;
    return type == TYPE_F32 && device_openblas(device, &unused);
}

typedef struct ParallelFor {
    RangeFunction *function;
    const void *args;
    int count, grain;
    char *scratch;
    size_t scratch_bytes;
} ParallelFor;

/* The thread's floating-point control register, and its bits that flush denormals to zero. Denormals are slow on many
 * processors, and Adam's moments for rare words decay into them. */
#ifdef __x86_64__
enum { FLUSH_DENORMALS = 0x8040 };
#define get_float_mode __builtin_ia32_stmxcsr
#define set_float_mode __builtin_ia32_ldmxcsr
#elif defined(__aarch64__)
enum { FLUSH_DENORMALS = 1 << 24 };

static uint64_t get_float_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_float_mode(uint64_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
enum { FLUSH_DENORMALS = 0 };
#define get_float_mode() 0
#define set_float_mode(mode) (void)(mode)
#endif

static void run_range(void *context, int task, int thread)
{
    const ParallelFor *loop = context;
    int first = task * loop->grain;
    const uint64_t mode = get_float_mode();
    set_float_mode(mode | FLUSH_DENORMALS);
    loop->function(loop->args, first, first + MIN(loop->grain, loop->count - first),
                   loop->scratch + thread * loop->scratch_bytes);
    set_float_mode(mode);
}

void cpu_parallel(Device *device, int count, int grain, size_t scratch_bytes, RangeFunction *function, const void *args)
{
    Cpu *cpu = (Cpu *)device;
    ParallelFor loop = {function, args, count, grain, NULL, ROUND_UP(scratch_bytes, 2 * CACHE_LINE)};
    loop.scratch = reserve(cpu, &cpu->per_thread, loop.scratch_bytes * pool_size(device->pool));
    if (!cpu->out_of_memory)
        pool_run(device->pool, DIVIDE_UP(count, grain), run_range, &loop);
}

void cpu_parallel_rows(Device *device, int rows, int width, RangeFunction *function, const void *args)
{
    enum { MOST_ELEMENTS = 1 << 14, FEWEST_ELEMENTS = 1 << 12, TASKS_PER_THREAD = 8 };
    const int64_t share = (int64_t)rows * width / (TASKS_PER_THREAD * cpu_threads(device));
    const int elements = (int)MIN(MAX(share, FEWEST_ELEMENTS), MOST_ELEMENTS);
    cpu_parallel(device, rows, DIVIDE_UP(elements, MAX(width, 1)), 0, function, args);
}

typedef struct Copy {
    char *to;
    const char *from; /* NULL for zeros */
    size_t bytes;
} Copy;

static void copy_chunk(void *context, int task, int thread)
{
    (void)thread;
    const Copy *copy = context;
    size_t first = (size_t)task * BYTES_PER_TASK, bytes = MIN(copy->bytes - first, BYTES_PER_TASK);
    if (copy->from)
        memcpy(copy->to + first, copy->from + first, bytes);
    else
        memset(copy->to + first, 0, bytes);
}

static void cpu_copy(Device *device, void *to, const void *from, size_t bytes)
{
    pool_run(device->pool, (int)DIVIDE_UP(bytes, BYTES_PER_TASK), copy_chunk, &(Copy){to, from, bytes});
}

static void cpu_zero(Device *device, void *memory, size_t bytes)
{
    cpu_copy(device, memory, NULL, bytes);
}

static bool cpu_wait(Device *device, Error *err)
{
    Cpu *cpu = (Cpu *)device;
    bool failed = cpu->out_of_memory;
    cpu->out_of_memory = false;
    for (int i = 0; i < device->subdevice_count; i++)
        failed |= !cpu_wait(device->subdevices[i], err);
    return !failed || fail(err, "out of memory; lower -batch_size");
}

static void cpu_close(Device *device)
{
    AUTO_FREE Cpu *cpu = (Cpu *)device;
    for (int i = 0; i < device->subdevice_count; i++)
        cpu_close(device->subdevices[i]);
    free(device->subdevices);
    pool_free(device->pool);
    free(cpu->input.memory);
    free(cpu->shared.memory);
    free(cpu->per_thread.memory);
}

static Device *open_cpu(Isa isa, int threads, size_t memory, Error *err)
{
    ThreadPool *pool = pool_create(threads, err);
    if (!pool)
        return NULL;
    Cpu *cpu = mem_alloc(1, sizeof *cpu);
    cpu->kernels = (Kernels){.allocate = cpu_allocate,
                             .release = cpu_release,
                             .zero = cpu_zero,
                             .copy = cpu_copy,
                             .upload = cpu_copy,
                             .download = cpu_copy,
                             .wait = cpu_wait};
    instruction_sets[isa].fill(&cpu->kernels);
    cpu->device = (Device){&cpu->kernels,
                           instruction_sets[isa].name,
                           instruction_sets[isa].has_bf16 ? TYPE_BF16 : TYPE_F32,
                           memory,
                           .uses_host_memory = true,
                           .pool = pool,
                           .close = cpu_close};
    return &cpu->device;
}

Device *device_open_isa(Isa isa, int threads, Error *err)
{
    REQUIRE(isa_runs_here(isa));
    Device *device = open_cpu(isa, threads, usable_memory(), err);
    if (device && cpu_threads(device) > 1) {
        device->subdevice_count = cpu_threads(device);
        device->subdevices = mem_alloc(device->subdevice_count, sizeof(Device *));
        for (int i = 0; i < device->subdevice_count; i++)
            device->subdevices[i] = open_cpu(isa, 1, device->memory, err); /* starts no thread, and so cannot fail */
    }
    return device;
}

static bool choose_openblas(Isa isa, bool *wanted, Error *err)
{
    const char *choice = getenv_or("FERRY_OPENBLAS", NULL);
    *wanted = choice ? strcmp(choice, "1") == 0 : isa == ISA_GENERIC;
    if (!choice)
        return true;
    if (*wanted)
        return openblas_load(err) != NULL;
    return strcmp(choice, "0") == 0 || fail_usage(err, "FERRY_OPENBLAS is '%s', but must be 0 or 1", choice);
}

Device *device_open_cpu(int threads, Error *err)
{
    Isa isa = ISA_GENERIC;
    bool openblas = false;
    Device *device =
        isa_choose(&isa, err) && choose_openblas(isa, &openblas, err) ? device_open_isa(isa, threads, err) : NULL;
    for (int i = 0; device && i <= device->subdevice_count; i++)
        ((Cpu *)(i ? device->subdevices[i - 1] : device))->wants_openblas = openblas;
    return device;
}
