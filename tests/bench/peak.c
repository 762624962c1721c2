/* Prints the most that the usable cores can multiply and add, in GFLOP/s: a line for each type that the
 * processor has, and one for int8 within AVX2. No memory is touched, so no real program can be faster. */
#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/cpu/isa.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Enough independent sums to hide the instruction's latency on every port. */
enum { AVX2_SUMS = 14, SUMS = 24, ROUNDS = 1 << 24, TRIES = 7 };

/* Returns the operations done. `operand` passes through a volatile, so the compiler can neither fold nor drop them. */
typedef double Loop(volatile float *operand);

#define DEFINE_LOOP(name, Vector, sum_count, operations, multiply_add)                                                 \
    static double name(volatile float *operand)                                                                        \
    {                                                                                                                  \
        Vector x = (Vector){0} + *operand, sums[sum_count];                                                            \
        for (int i = 0; i < (sum_count); i++)                                                                          \
            sums[i] = x + (float)i;                                                                                    \
        for (int round = 0; round < ROUNDS; round++) {                                                                 \
            _Pragma("GCC unroll 24") for (int i = 0; i < (sum_count); i++) sums[i] = (multiply_add);                   \
        }                                                                                                              \
        for (int i = 0; i < (sum_count); i++)                                                                          \
            *operand = sums[i][0];                                                                                     \
        return (double)ROUNDS * (sum_count) * (operations);                                                            \
    }

#ifdef __x86_64__
__attribute__((target("avx2,fma"))) static Loop avx2_loop;
__attribute__((target("avx512f"))) static Loop avx512_loop;
__attribute__((target("avx512f,avx512bf16"))) static Loop bf16_loop;
DEFINE_LOOP(avx2_loop, __m256, AVX2_SUMS, 16, _mm256_fmadd_ps(x, x, sums[i]))
DEFINE_LOOP(avx512_loop, __m512, SUMS, 32, _mm512_fmadd_ps(x, x, sums[i]))
DEFINE_LOOP(bf16_loop, __m512, SUMS, 64, _mm512_dpbf16_ps(sums[i], (__m512bh)x, (__m512bh)x))

/* In assembly, since with intrinsics GCC 12 moves the sums about, and hoists the products out of the loop. */
__attribute__((target("avx512f"))) static inline __m512 vnni_dot(__m512 sum, __m512 x)
{
    __asm__("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(x));
    return sum;
}

__attribute__((target("avx512bw"))) static inline __m512 avx512_dot(__m512 sum, __m512 x)
{
    __m512 pairs;
    __asm__ volatile("vpmaddubsw %2, %2, %1; vpmaddwd %2, %1, %1; vpaddd %1, %0, %0"
                     : "+v"(sum), "=&v"(pairs)
                     : "v"(x));
    return sum;
}

__attribute__((target("avx2"))) static inline __m256 avx2_vnni_dot(__m256 sum, __m256 x)
{
    __asm__("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(x));
    return sum;
}

__attribute__((target("avx2"))) static inline __m256 avx2_dot(__m256 sum, __m256 x)
{
    __m256 pairs;
    __asm__ volatile("vpmaddubsw %2, %2, %1; vpmaddwd %2, %1, %1; vpaddd %1, %0, %0"
                     : "+x"(sum), "=&x"(pairs)
                     : "x"(x));
    return sum;
}

__attribute__((target("avx512bw"))) static Loop vnni_loop, avx512_int8_loop;
__attribute__((target("avx2"))) static Loop avx2_vnni_loop, avx2_int8_loop;
DEFINE_LOOP(vnni_loop, __m512, SUMS, 128, vnni_dot(sums[i], x))
DEFINE_LOOP(avx512_int8_loop, __m512, SUMS, 128, avx512_dot(sums[i], x))
DEFINE_LOOP(avx2_vnni_loop, __m256, AVX2_SUMS, 64, avx2_vnni_dot(sums[i], x))
DEFINE_LOOP(avx2_int8_loop, __m256, AVX2_SUMS, 64, avx2_dot(sums[i], x))
#elif defined(__aarch64__)
/* The directive lets the assembler take instructions that the compiler may not use elsewhere. */
#define DEFINE_NEON_LOOP(name, operations, instruction)                                                                \
    static inline float32x4_t name##_step(float32x4_t sum, float32x4_t x)                                              \
    {                                                                                                                  \
        __asm__(".arch armv8.2-a+dotprod+i8mm\n" instruction : "+w"(sum) : "w"(x));                                    \
        return sum;                                                                                                    \
    }                                                                                                                  \
    DEFINE_LOOP(name, float32x4_t, SUMS, operations, name##_step(sums[i], x))
DEFINE_NEON_LOOP(neon_loop, 8, "fmla %0.4s, %1.4s, %1.4s")
DEFINE_NEON_LOOP(neon_int8_loop, 16, "smlal %0.8h, %1.8b, %1.8b")
DEFINE_NEON_LOOP(dotprod_loop, 32, "sdot %0.4s, %1.16b, %1.16b")
DEFINE_NEON_LOOP(i8mm_loop, 64, "smmla %0.4s, %1.16b, %1.16b")
#endif

typedef struct Job {
    Loop *loop;
    atomic_int absent;
    double rates[MAX_THREADS];
} Job;

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* All threads start together, since two may share a core's units. Each counts only the time that it ran, so that
 * another process cannot lower the peak and flatter every share of it. */
static void run_loop(void *context, int task, int thread)
{
    (void)thread;
    Job *job = context;
    for (job->absent--; job->absent;)
        sched_yield();
    volatile float operand = 0.5F;
    double start = thread_seconds(), operations = job->loop(&operand);
    job->rates[task] = operations / (thread_seconds() - start);
}

static void report(ThreadPool *pool, const char *type, Loop *loop)
{
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        Job job = {loop, pool_size(pool)};
        pool_run(pool, pool_size(pool), run_loop, &job);
        double rate = 0;
        for (int task = 0; task < pool_size(pool); task++)
            rate += job.rates[task];
        best = MAX(best, rate);
    }
    printf("%s %.1f\n", type, best * 1e-9);
}

int main(void)
{
    Error err;
    ThreadPool *pool = pool_create(0, &err);
    if (!pool) {
        fprintf(stderr, "peak: %s\n", err.message);
        return 1;
    }
    printf("cores %d\n", pool_size(pool));
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        report(pool, "float32", avx512_loop);
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        report(pool, "float32", avx2_loop);
    if (__builtin_cpu_supports("avx512bf16"))
        report(pool, "bf16", bf16_loop);
    if (__builtin_cpu_supports("avx2")) {
        Loop *narrow = isa_runs_here(ISA_AVX2_VNNI) ? avx2_vnni_loop : avx2_int8_loop;
        Loop *wide = isa_runs_here(ISA_AVX512_VNNI) ? vnni_loop : avx512_int8_loop;
        report(pool, "int8", isa_runs_here(ISA_AVX512) ? wide : narrow);
        report(pool, "int8-avx2", avx2_int8_loop);
    }
#elif defined(__aarch64__)
    report(pool, "float32", neon_loop);
    Loop *dot = isa_runs_here(ISA_NEON_DOTPROD) ? dotprod_loop : neon_int8_loop;
    report(pool, "int8", isa_runs_here(ISA_NEON_I8MM) ? i8mm_loop : dot);
#endif
    pool_free(pool);
    return 0;
}
