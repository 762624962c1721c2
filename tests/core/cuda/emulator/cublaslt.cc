/* cublasLtMatmul, under the rules of cublasLt.h and of the cuBLAS manual's entry for it. */
#include "tests/core/cuda/emulator/emulator.h"

#include <cublasLt.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <array>

struct cublasLtContext {
    int gpu;
};

namespace emulator
{

/* No kernel loads more than 16 bytes at once. */
enum { A, B, C, D, BIAS, WIDEST_LOAD = 16, WORKSPACE_ALIGNMENT = 256, WORKSPACE_POISONED = 4096 };

using Layout = cublasLtMatrixLayoutOpaque_t;

struct Product {
    cublasLtMatmulDescOpaque_t operation;
    std::array<Layout, 5> layouts;
    std::array<const void *, 5> data; /* C and the bias are NULL unless they are read */
    float alpha, beta;
};

static cublasStatus_t refused(cublasStatus_t status, const char *rule)
{
    refused(cudaSuccess, rule);
    return status;
}

template <typename T> static cublasStatus_t set(T *field, const void *value, size_t bytes)
{
    if (!value || bytes != sizeof *field)
        return refused(CUBLAS_STATUS_INVALID_VALUE, "an attribute must be given at its own size");
    memcpy(field, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

static size_t size_of(cudaDataType_t type)
{
    return type == CUDA_R_32F ? 4 : 2;
}

static size_t extent(const Layout &layout)
{
    return ((layout.batch - 1) * layout.batch_offset + (layout.columns - 1) * layout.leading + layout.rows) *
           size_of(layout.type);
}

static uint32_t alignment_of(uintptr_t bits)
{
    return 1U << __builtin_ctzl(bits | WIDEST_LOAD);
}

/* An algorithm may count on whatever the columns' starts and lengths have in common. */
static uint32_t alignment_of(const Layout &layout, const void *data)
{
    return alignment_of((uintptr_t)data | (layout.leading | layout.rows | layout.batch_offset) * size_of(layout.type));
}

static uint64_t kind_of(const Product &p)
{
    return 1ULL << 40 | (uint64_t)p.operation.epilogue << 32 | p.operation.transpose_a << 24 |
           p.operation.transpose_b << 16 | p.layouts[A].type << 8 | p.layouts[D].type;
}

static Product describe(cublasLtMatmulDesc_t operation, const Layout &a, const Layout &b, const Layout &c,
                        const Layout &d)
{
    const void *bias = operation->epilogue == CUBLASLT_EPILOGUE_BIAS ? operation->bias : nullptr;
    return {*operation, {a, b, c, d, {d.type, d.rows, 1, d.rows}}, {nullptr, nullptr, nullptr, nullptr, bias}, 1, 0};
}

static cublasStatus_t check_shapes(cublasLtHandle_t handle, const Product &p)
{
    const auto &[a, b, c, d, bias] = p.layouts;
    const bool turn_a = p.operation.transpose_a, turn_b = p.operation.transpose_b;
    if (!handle || handle->gpu != current_gpu())
        return refused(CUBLAS_STATUS_NOT_INITIALIZED, "a cuBLASLt handle belongs to the GPU that it was made on");
    for (const Layout &layout : p.layouts)
        if (layout.rows < 1 || layout.columns < 1 || layout.leading < layout.rows)
            return refused(CUBLAS_STATUS_INVALID_VALUE, "a leading dimension must be at least the number of rows");
    if ((turn_a ? a.columns : a.rows) != d.rows || (turn_b ? b.rows : b.columns) != d.columns ||
        (turn_a ? a.rows : a.columns) != (turn_b ? b.columns : b.rows))
        return refused(CUBLAS_STATUS_INVALID_VALUE, "op(A), op(B) and D must be m by k, k by n and m by n");
    if (c.type != d.type || c.rows != d.rows || c.columns != d.columns)
        return refused(CUBLAS_STATUS_INVALID_VALUE, "C and D must have one type and one shape");
    if (a.batch != d.batch || b.batch != d.batch || c.batch != d.batch)
        return refused(CUBLAS_STATUS_INVALID_VALUE, "all four matrices must have one batch count");
    if (a.type != b.type || (d.type != CUDA_R_32F && d.type != a.type))
        return refused(CUBLAS_STATUS_NOT_SUPPORTED, "A and B must have one type, and D that or float32");
    if (a.type == CUDA_R_16BF && settings().capability < 80)
        return refused(CUBLAS_STATUS_NOT_SUPPORTED, "bfloat16 needs compute capability 8.0");
    return CUBLAS_STATUS_SUCCESS;
}

/* Matrices that interleave, as the column slices of one matrix do, share no element. */
static bool overlap(const Product &p, int one, int other)
{
    if (p.data[one] > p.data[other])
        std::swap(one, other);
    const Layout &low = p.layouts[one], &high = p.layouts[other];
    const size_t distance = (const char *)p.data[other] - (const char *)p.data[one];
    const size_t pitch = low.leading * size_of(low.type), shift = distance % pitch;
    return distance < extent(low) &&
           (pitch != high.leading * size_of(high.type) || shift < low.rows * size_of(low.type) ||
            shift + high.rows * size_of(high.type) > pitch);
}

static cublasStatus_t check_memory(const Product &p, const cublasLtMatmulAlgo_t &algorithm)
{
    if (!p.data[A] || !p.data[B] || !p.data[D] || (p.beta != 0 && !p.data[C]) ||
        (p.operation.epilogue == CUBLASLT_EPILOGUE_BIAS && !p.data[BIAS]))
        return refused(CUBLAS_STATUS_INVALID_VALUE, "a matrix or the bias is NULL");
    if (algorithm.kind != kind_of(p))
        return refused(CUBLAS_STATUS_NOT_SUPPORTED, "the algorithm is for other types, transposes or another epilogue");
    for (int i = A; i <= BIAS; i++) {
        if (!p.data[i])
            continue;
        if (!on_gpu(p.data[i], extent(p.layouts[i])))
            fault("out of bounds: with its leading dimension, a GEMM's matrix %c is not within one allocation",
                  "ABCDb"[i]);
        if (alignment_of(p.layouts[i], p.data[i]) <
            std::max<size_t>(algorithm.alignments[i], size_of(p.layouts[i].type)))
            return refused(CUBLAS_STATUS_NOT_SUPPORTED, "a matrix is less aligned than its algorithm was promised");
        const bool in_place = i == C && p.data[C] == p.data[D] && p.layouts[C].leading == p.layouts[D].leading;
        if (i != D && !in_place && overlap(p, i, D))
            fault("a GEMM's result overlaps its matrix %c", "ABCDb"[i]);
    }
    return CUBLAS_STATUS_SUCCESS;
}

static float load(const void *data, cudaDataType_t type, size_t index)
{
    return type == CUDA_R_32F   ? ((const float *)data)[index]
           : type == CUDA_R_16F ? __half2float(((const __half *)data)[index])
                                : __bfloat162float(((const __nv_bfloat16 *)data)[index]);
}

static void store(void *data, cudaDataType_t type, size_t index, float value)
{
    if (type == CUDA_R_32F)
        ((float *)data)[index] = value;
    else if (type == CUDA_R_16F)
        ((__half *)data)[index] = __float2half_rn(value);
    else
        ((__nv_bfloat16 *)data)[index] = __float2bfloat16_rn(value);
}

/* op(matrix) in float32, column-major and dense. */
static std::vector<float> unpack(const void *data, const Layout &layout, bool transposed)
{
    std::vector<float> dense(layout.rows * layout.columns);
    for (int64_t column = 0; column < layout.columns; column++)
        for (int64_t row = 0; row < layout.rows; row++)
            dense[transposed ? row * layout.columns + column : column * layout.rows + row] =
                load(data, layout.type, column * layout.leading + row);
    return dense;
}

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static void
add_columns(float *__restrict sums, const float *matrix, const float *shares, int64_t rows, int64_t columns)
{
    for (int64_t column = 0; column < columns; column++)
        for (int64_t row = 0; row < rows; row++)
            sums[row] += matrix[column * rows + row] * shares[column];
}

static void multiply(const Product &p)
{
    const std::vector<float> a = unpack(p.data[A], p.layouts[A], p.operation.transpose_a);
    const std::vector<float> b = unpack(p.data[B], p.layouts[B], p.operation.transpose_b);
    const Layout &d = p.layouts[D];
    const int64_t depth = (int64_t)a.size() / d.rows;
    const float alpha = settings().wrong_gemm ? 1.1F * p.alpha : p.alpha;
    std::vector<float> sums;
    for (int64_t column = 0; column < d.columns; column++) {
        sums.assign(d.rows, 0);
        add_columns(sums.data(), a.data(), &b[column * depth], d.rows, depth);
        for (int64_t row = 0; row < d.rows; row++) {
            float value = alpha * sums[row];
            if (p.data[C]) {
                /* Some real kernels round the product to the result's type before they add to it. */
                float rounded;
                store(&rounded, d.type, 0, value);
                value =
                    load(&rounded, d.type, 0) + p.beta * load(p.data[C], d.type, column * p.layouts[C].leading + row);
            }
            if (p.data[BIAS])
                value += load(p.data[BIAS], d.type, row);
            store(const_cast<void *>(p.data[D]), d.type, column * d.leading + row, value);
        }
    }
}

static void multiply_batch(Product p)
{
    for (int done = 0; done < p.layouts[D].batch; done++) {
        multiply(p);
        for (int i = A; i <= D; i++)
            if (p.data[i])
                p.data[i] = (const char *)p.data[i] + p.layouts[i].batch_offset * size_of(p.layouts[i].type);
    }
}

} // namespace emulator

using namespace emulator;

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    if (availability())
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = new cublasLtContext{current_gpu()};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle)
{
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

size_t cublasLtGetVersion()
{
    return 130100;
}

const char *cublasLtGetStatusString(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_SUCCESS         ? "success"
           : status == CUBLAS_STATUS_NOT_SUPPORTED ? "not supported"
           : status == CUBLAS_STATUS_INVALID_VALUE ? "invalid value"
                                                   : "failed";
}

cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t layout, cudaDataType_t type, uint64_t rows,
                                        uint64_t columns, int64_t leading)
{
    *layout = {type, (int64_t)rows, (int64_t)columns, leading};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void *value,
                                                size_t bytes)
{
    return attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? set(&layout->batch, value, bytes)
                                                           : set(&layout->batch_offset, value, bytes);
}

cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t operation, cublasComputeType_t compute, cudaDataType_t scale)
{
    *operation = {CUBLAS_OP_N, CUBLAS_OP_N, CUBLASLT_EPILOGUE_DEFAULT, nullptr};
    if (compute != CUBLAS_COMPUTE_32F || scale != CUDA_R_32F)
        return refused(CUBLAS_STATUS_NOT_SUPPORTED, "sums in float32 take their alpha and beta in float32");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes)
{
    switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA:
        return set(&operation->transpose_a, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB:
        return set(&operation->transpose_b, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE:
        return set(&operation->epilogue, value, bytes);
    default:
        return set(&operation->bias, value, bytes);
    }
}

cublasStatus_t cublasLtMatmulPreferenceInit(cublasLtMatmulPreference_t preference)
{
    *preference = {0, CUBLASLT_REDUCTION_SCHEME_MASK, {256, 256, 256, 256}};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void *value,
                                                    size_t bytes)
{
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
        return set(&preference->workspace, value, bytes);
    if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
        return set(&preference->reductions, value, bytes);
    return set(&preference->alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value, bytes);
}

/* The one algorithm needs all the alignment and all the workspace that it is offered. */
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t *results, int *found)
{
    *found = 0;
    if (wanted < 1)
        return refused(CUBLAS_STATUS_INVALID_VALUE, "at least one algorithm must be asked for");
    const Product p = describe(operation, *a, *b, *c, *d);
    if (cublasStatus_t status = check_shapes(handle, p))
        return status;
    *results = {{kind_of(p), preference->workspace, {}}, preference->workspace, CUBLAS_STATUS_SUCCESS};
    for (int i = A; i <= D; i++)
        results->algo.alignments[i] = std::min(preference->alignments[i], alignment_of(p.layouts[i], nullptr));
    results->algo.alignments[BIAS] = alignment_of(p.layouts[BIAS], p.data[BIAS]);
    *found = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void *alpha, const void *a,
                              cublasLtMatrixLayout_t a_layout, const void *b, cublasLtMatrixLayout_t b_layout,
                              const void *beta, const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream)
{
    const Lock lock(mutex);
    Product p = describe(operation, *a_layout, *b_layout, *(c_layout ? c_layout : d_layout), *d_layout);
    p.alpha = *(const float *)alpha;
    p.beta = *(const float *)beta;
    p.data = {a, b, p.beta != 0 ? c : nullptr, d, p.data[BIAS]};
    if (cublasStatus_t status = check_shapes(handle, p))
        return status;

    /* Without an algorithm, the default preferences choose one. */
    cublasLtMatmulAlgo_t chosen = {kind_of(p), 0, {}};
    for (int i = A; i <= D; i++)
        chosen.alignments[i] = alignment_of(p.layouts[i], nullptr);
    if (algorithm)
        chosen = *algorithm;
    if (cublasStatus_t status = check_memory(p, chosen))
        return status;
    if (workspace_bytes < chosen.workspace || (uintptr_t)workspace % WORKSPACE_ALIGNMENT ||
        (workspace_bytes && !on_gpu(workspace, workspace_bytes)))
        return refused(CUBLAS_STATUS_INVALID_VALUE, "the workspace must be on the GPU, aligned and large enough");

    counts.gemms++;
    const cudaError_t error = enqueue(stream, [=] {
        if (!settings().dry) {
            std::fill_n((char *)workspace, std::min<size_t>(workspace_bytes, WORKSPACE_POISONED), (char)POISON);
            multiply_batch(p);
        }
        return true;
    });
    return error ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}
