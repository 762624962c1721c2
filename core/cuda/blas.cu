/* cuBLAS is column-major, so it sees every matrix transposed, and is asked for result' = right' * left'. */
#include "core/cuda/blas.cuh"

#include <cublasLt.h>
#include <stdlib.h>
#include <string.h>

/* All that the choice of an algorithm depends on. It has no padding, so that it compares as bytes. */
struct Problem {
    struct Operand {
        int rows, columns, stride, type;
        uint32_t alignment;
    } a, b, c, d;
    int a_transposed, b_transposed, bias_alignment, batch;
};

/* Choosing an algorithm takes longer than a small product does, so choices are cached. */
struct Plan {
    Problem problem;
    bool found;
    cublasLtMatmulAlgo_t algorithm;
};

struct Blas {
    cublasLtHandle_t handle;
    void *workspace;
    size_t workspace_size;
    Plan plans[8192]; /* by hash; a newer one replaces an older */
};

static bool check(Gpu *gpu, cublasStatus_t status)
{
    if (status == CUBLAS_STATUS_ALLOC_FAILED)
        gpu_check(gpu, cudaErrorMemoryAllocation);
    else if (status != CUBLAS_STATUS_SUCCESS)
        gpu_fail(gpu, "cuBLAS failed: %s; `ferry doctor` tests it", cublasLtGetStatusString(status));
    return !gpu->failed;
}

int blas_version()
{
    return (int)cublasLtGetVersion();
}

bool blas_open(Gpu *gpu, int capability)
{
    Blas *blas = gpu->blas = static_cast<Blas *>(mem_alloc(1, sizeof(Blas)));
    blas->workspace_size = capability >= 90 ? 32 << 20 : 4 << 20; /* as NVIDIA advises */
    return check(gpu, cublasLtCreate(&blas->handle)) &&
           gpu_check(gpu, cudaMalloc(&blas->workspace, blas->workspace_size));
}

void blas_close(Gpu *gpu)
{
    if (!gpu->blas)
        return;
    if (gpu->blas->handle)
        cublasLtDestroy(gpu->blas->handle);
    cudaFree(gpu->blas->workspace);
    free(gpu->blas);
}

/* No kernel asks for more than 16 bytes. */
static uint32_t alignment_of(const void *data, size_t stride_bytes)
{
    const uintptr_t bits = (uintptr_t)data | stride_bytes | 16;
    return bits & -bits;
}

static Problem::Operand operand_of(Matrix matrix)
{
    const cudaDataType_t type = matrix.type == TYPE_F32   ? CUDA_R_32F
                                : matrix.type == TYPE_F16 ? CUDA_R_16F
                                                          : CUDA_R_16BF;
    return {matrix.columns, matrix.rows, matrix.stride, type,
            alignment_of(matrix.data, matrix.stride * type_size(matrix.type))};
}

static Problem problem_of(const Product &product)
{
    return {operand_of(product.right),
            operand_of(product.left),
            operand_of(product.addend.data ? product.addend : product.result),
            operand_of(product.result),
            product.right_transposed,
            product.left_transposed,
            product.bias ? (int)alignment_of(product.bias, 0) : 0,
            product.batch};
}

/* The same problem with its tokens rounded up to four leading bits, so that a few plans serve every batch. Tokens never
 * lie side by side in memory, so their number has no bearing on alignment. */
static Problem typical(Problem problem)
{
    if (problem.batch > 1)
        return problem;
    int step = 1;
    while (problem.b.columns > 16 * step)
        step *= 2;
    problem.b.columns = ROUND_UP(problem.b.columns, step);
    if (problem.b_transposed)
        problem.a.columns = problem.b.columns;
    else
        problem.c.columns = problem.d.columns = problem.b.columns;
    return problem;
}

struct Description {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a, b, c, d;
};

template <typename T> static bool set(Gpu *gpu, Description &to, cublasLtMatmulDescAttributes_t attribute, T value)
{
    return check(gpu, cublasLtMatmulDescSetAttribute(&to.operation, attribute, &value, sizeof value));
}

static bool lay_out(Gpu *gpu, cublasLtMatrixLayoutOpaque_t &layout, Problem::Operand operand, int32_t batch)
{
    const auto set_attribute = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
        return check(gpu, cublasLtMatrixLayoutSetAttribute(&layout, attribute, &value, sizeof value));
    };
    return check(gpu, cublasLtMatrixLayoutInit(&layout, (cudaDataType_t)operand.type, operand.rows, operand.columns,
                                               operand.stride)) &&
           (batch == 1 ||
            (set_attribute(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch) &&
             set_attribute(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, (int64_t)operand.columns * operand.stride)));
}

static bool describe(Gpu *gpu, const Problem &problem, const float *bias, Description &to)
{
    return check(gpu, cublasLtMatmulDescInit(&to.operation, CUBLAS_COMPUTE_32F, CUDA_R_32F)) &&
           set<int32_t>(gpu, to, CUBLASLT_MATMUL_DESC_TRANSA, problem.a_transposed ? CUBLAS_OP_T : CUBLAS_OP_N) &&
           set<int32_t>(gpu, to, CUBLASLT_MATMUL_DESC_TRANSB, problem.b_transposed ? CUBLAS_OP_T : CUBLAS_OP_N) &&
           (!bias || (set<uint32_t>(gpu, to, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS) &&
                      set(gpu, to, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias))) &&
           lay_out(gpu, to.a, problem.a, problem.batch) && lay_out(gpu, to.b, problem.b, problem.batch) &&
           lay_out(gpu, to.c, problem.c, problem.batch) && lay_out(gpu, to.d, problem.d, problem.batch);
}

static Plan make_plan(Gpu *gpu, const Problem &problem, const float *bias)
{
    cublasLtMatmulPreferenceOpaque_t preference;
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
        return check(gpu, cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value));
    };
    Description d;
    Plan plan = {problem, false, {}};
    /* The other schemes round partial sums to the result's type. */
    if (!describe(gpu, problem, bias, d) || !check(gpu, cublasLtMatmulPreferenceInit(&preference)) ||
        !prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, (uint32_t)CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) ||
        !prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, (uint64_t)gpu->blas->workspace_size) ||
        !prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.a.alignment) ||
        !prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.b.alignment) ||
        !prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem.c.alignment) ||
        !prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem.d.alignment))
        return plan;
    cublasLtMatmulHeuristicResult_t best = {};
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(gpu->blas->handle, &d.operation, &d.a, &d.b, &d.c,
                                                                 &d.d, &preference, 1, &best, &found);
    plan.found = status != CUBLAS_STATUS_NOT_SUPPORTED && check(gpu, status) && found > 0;
    plan.algorithm = best.algo;
    return plan;
}

static Plan plan_for(Gpu *gpu, const Problem &problem, const float *bias)
{
    uint32_t words[sizeof problem / 4], hash = 0;
    memcpy(words, &problem, sizeof problem);
    for (uint32_t word : words)
        hash = dropout_hash(hash + word);
    Plan &known = gpu->blas->plans[hash % COUNT_OF(gpu->blas->plans)];
    if (memcmp(&known.problem, &problem, sizeof problem) == 0)
        return known;
    const Plan plan = make_plan(gpu, problem, bias);
    if (!gpu->failed)
        known = plan;
    return plan;
}

static cublasStatus_t run(Gpu *gpu, const Product &product, Description &d, const Plan &plan)
{
    if (!plan.found)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    const float addend_scale = product.addend.data ? product.addend_scale : 0;
    void *result = product.result.data, *addend = product.addend.data ? product.addend.data : result;
    return cublasLtMatmul(gpu->blas->handle, &d.operation, &product.scale, product.right.data, &d.a, product.left.data,
                          &d.b, &addend_scale, addend, &d.c, result, &d.d, &plan.algorithm, gpu->blas->workspace,
                          gpu->blas->workspace_size, gpu_stream(gpu));
}

bool blas_multiply(Gpu *gpu, const Product &product)
{
    const Problem problem = problem_of(product);
    Description description;
    if (gpu->failed || !describe(gpu, problem, product.bias, description))
        return true;
    cublasStatus_t status = run(gpu, product, description, plan_for(gpu, typical(problem), product.bias));
    /* The second is for an algorithm that needs more workspace at this size. */
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE)
        status = run(gpu, product, description, plan_for(gpu, problem, product.bias));
    if (status == CUBLAS_STATUS_NOT_SUPPORTED && product.bias)
        return false;
    check(gpu, status);
    return true;
}
