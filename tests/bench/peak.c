/* Prints the most that the usable cores can multiply and add, in GFLOP/s: a line for float32, and one for bf16 where
 * the processor has it. No memory is touched, so no real program can be faster. */
#include "core/clock.h"
#include "core/memory.h"
#include "core/threads.h"

#include <stdio.h>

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
#elif defined(__aarch64__)
DEFINE_LOOP(neon_loop, float32x4_t, SUMS, 8, vfmaq_f32(sums[i], x, x))
#endif

typedef struct Job {
    Loop *loop;
    double operations[MAX_THREADS];
} Job;

static void run_loop(void *context, int task, int thread)
{
    (void)thread;
    Job *job = context;
    volatile float operand = 0.5F;
    job->operations[task] = job->loop(&operand);
}

static void report(ThreadPool *pool, const char *type, Loop *loop)
{
    Job job = {loop};
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        double start = clock_seconds();
        pool_run(pool, pool_size(pool), run_loop, &job);
        double rate = job.operations[0] * pool_size(pool) / (clock_seconds() - start);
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
#elif defined(__aarch64__)
    report(pool, "float32", neon_loop);
#endif
    pool_free(pool);
    return 0;
}
