#include "core/cpu/openblas.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* From cblas.h, so that ferry builds without OpenBLAS. */
enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANS = 111, CBLAS_TRANS = 112, OPENBLAS_THREAD = 1 };

static struct {
    void (*cblas_sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha, const float *a,
                        int a_stride, const float *b, int b_stride, float beta, float *c, int c_stride);
    void (*cblas_saxpy)(int count, float alpha, const float *x, int x_step, float *y, int y_step);
    const char *(*openblas_get_config)(void), *(*openblas_get_corename)(void);
    int (*openblas_get_parallel)(void);
    void (*openblas_set_num_threads)(int threads);
} blas;

static char description[64];
static Error load_error; /* its message is empty unless loading has failed */

/* A build has buffers for as many calls at once as its MAX_THREADS. With more, it can crash. */
static sem_t free_buffers;

#define FIND(name) (blas.name = dlsym(library, #name))

/* The library starts threads as it loads, which must not receive signals. */
static void *open_with_signals_blocked(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return library;
}

/* Only the pthreads build will do. A serial one may be unsafe to call from several threads, and one with OpenMP would
 * start a team for each of them. */
static bool load(Error *err)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        return fail(err, "OpenBLAS hangs when it reaches a limit on virtual memory; lift ulimit -v");
    void *library = open_with_signals_blocked();
    if (!(library && FIND(cblas_sgemm) && FIND(cblas_saxpy) && FIND(openblas_get_config) &&
          FIND(openblas_get_corename) && FIND(openblas_get_parallel) && FIND(openblas_set_num_threads)))
        return fail(err, "%s; install libopenblas0-pthread", dlerror());
    if (blas.openblas_get_parallel() != OPENBLAS_THREAD)
        return fail(err, "this OpenBLAS is not built for pthreads; install libopenblas0-pthread");
    const char *config = blas.openblas_get_config(), *max_threads = strstr(config, "MAX_THREADS=");
    if (strstr(config, "USE64BITINT"))
        return fail(err, "this OpenBLAS is built for 64-bit integers; install libopenblas0-pthread");

    blas.openblas_set_num_threads(1);
    sem_init(&free_buffers, 0, max_threads ? strtoul(strchr(max_threads, '=') + 1, NULL, 10) : 1);
    char version[16] = "";
    sscanf(config, "OpenBLAS %15s", version);
    snprintf(description, sizeof description, "OpenBLAS %s for %s", version, blas.openblas_get_corename());
    return true;
}

static void load_once(void)
{
    (void)load(&load_error);
}

const char *openblas_load(Error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return !load_error.message[0] || fail(err, "%s", load_error.message) ? description : NULL;
}

void openblas_multiply(const Sgemm *product)
{
    const Matrix sums = product->sums, left = product->left, right = product->right;
    REQUIRE(sums.type == TYPE_F32 && left.type == TYPE_F32 && right.type == TYPE_F32);
    TEMP_FAILURE_RETRY(sem_wait(&free_buffers));
    blas.cblas_sgemm(CBLAS_ROW_MAJOR, product->left_transposed ? CBLAS_TRANS : CBLAS_NO_TRANS,
                     product->right_transposed ? CBLAS_TRANS : CBLAS_NO_TRANS, sums.rows, sums.columns,
                     sgemm_depth(product), 1, left.data, left.stride, right.data, right.stride, product->accumulate,
                     sums.data, sums.stride);
    sem_post(&free_buffers);
}

void openblas_add(float *to, const float *from, int count)
{
    blas.cblas_saxpy(count, 1, from, 1, to, 1);
}
