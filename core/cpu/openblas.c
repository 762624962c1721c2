#include "core/cpu/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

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
static void load(void)
{
    void *library = open_with_signals_blocked();
    if (!(library && FIND(cblas_sgemm) && FIND(cblas_saxpy) && FIND(openblas_get_config) &&
          FIND(openblas_get_corename) && FIND(openblas_get_parallel) && FIND(openblas_set_num_threads))) {
        error_set(&load_error, ERROR_FAILED, "%s; install libopenblas0-pthread", dlerror());
    } else if (blas.openblas_get_parallel() != OPENBLAS_THREAD) {
        error_set(&load_error, ERROR_FAILED, "this OpenBLAS is not built for pthreads; install libopenblas0-pthread");
    } else {
        blas.openblas_set_num_threads(1);
        char version[16] = "";
        sscanf(blas.openblas_get_config(), "OpenBLAS %15s", version);
        snprintf(description, sizeof description, "OpenBLAS %s for %s", version, blas.openblas_get_corename());
    }
}

const char *openblas_load(Error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !load_error.message[0] || fail(err, "%s", load_error.message) ? description : NULL;
}

void openblas_multiply(const Sgemm *product)
{
    const Matrix sums = product->sums, left = product->left, right = product->right;
    REQUIRE(sums.type == TYPE_F32 && left.type == TYPE_F32 && right.type == TYPE_F32);
    blas.cblas_sgemm(CBLAS_ROW_MAJOR, product->left_transposed ? CBLAS_TRANS : CBLAS_NO_TRANS,
                     product->right_transposed ? CBLAS_TRANS : CBLAS_NO_TRANS, sums.rows, sums.columns,
                     sgemm_depth(product), 1, left.data, left.stride, right.data, right.stride, product->accumulate,
                     sums.data, sums.stride);
}

void openblas_add(float *to, const float *from, int count)
{
    blas.cblas_saxpy(count, 1, from, 1, to, 1);
}
