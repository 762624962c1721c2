/* Stands in for a build of OpenBLAS with two buffers, which $MOCK_PARALLEL and $MOCK_CONFIG describe further. Its
 * products are zero. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFERS = 2 };

int openblas_get_parallel(void);
const char *openblas_get_config(void);
const char *openblas_get_corename(void);
void openblas_set_num_threads(int threads);
void cblas_saxpy(void);
void cblas_sgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha, const float *a,
                 int a_stride, const float *b, int b_stride, float beta, float *c, int c_stride);

int openblas_get_parallel(void)
{
    const char *parallel = getenv("MOCK_PARALLEL");
    return parallel ? parallel[0] - '0' : 1;
}

const char *openblas_get_config(void)
{
    static char config[100];
    const char *more = getenv("MOCK_CONFIG");
    snprintf(config, sizeof config, "OpenBLAS 0.3.21 %s Mock MAX_THREADS=%d", more ? more : "", BUFFERS);
    return config;
}

const char *openblas_get_corename(void)
{
    return "Mock";
}

void openblas_set_num_threads(int threads)
{
    (void)threads;
}

void cblas_saxpy(void)
{
}

void cblas_sgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha, const float *a,
                 int a_stride, const float *b, int b_stride, float beta, float *c, int c_stride)
{
    (void)order, (void)transpose_a, (void)transpose_b, (void)k, (void)alpha;
    (void)a, (void)a_stride, (void)b, (void)b_stride;
    static atomic_int calls;
    if (++calls > BUFFERS)
        abort();
    for (int row = 0; row < m && beta == 0; row++)
        memset(c + (size_t)row * c_stride, 0, n * sizeof *c);
    usleep(2000); /* for the other threads to arrive */
    calls--;
}
