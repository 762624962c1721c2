/* The emulated GPU refuses what a real one would, and is as unhelpful as a real one may be. */
#include <cublasLt.h>
#include <nccl.h>

#include <csetjmp>
#include <cstdarg>
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
#include <cmocka.h>
}

enum { COUNT = 100000, BYTES = COUNT * sizeof(float), WAIT_LIMIT_SECONDS = 120 };

struct Fixture {
    cudaStream_t stream = nullptr;
    float *memory = nullptr, *pinned = nullptr;

    explicit Fixture(int gpu = 0)
    {
        if (cudaSetDevice(gpu) || cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) ||
            cudaMalloc(&memory, BYTES) || cudaMallocHost(&pinned, BYTES))
            abort();
    }

    cudaError_t launch(void (*kernel)(float *), dim3 blocks, unsigned threads) const
    {
        const cudaLaunchConfig_t config = {blocks, threads, 0, stream};
        return cudaLaunchKernelEx(&config, kernel, memory);
    }

    const float *results() const
    {
        cudaMemcpyAsync(pinned, memory, BYTES, cudaMemcpyDeviceToHost, stream);
        cudaStreamSynchronize(stream);
        return pinned;
    }
};

static __global__ void count_up(float *out)
{
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < COUNT)
        out[index] = (float)index;
}

static void launches_have_limits(void **)
{
    const Fixture fixture;
    assert_int_equal(fixture.launch(count_up, {1, 65535}, 1056), cudaErrorInvalidConfiguration);
    assert_int_equal(fixture.launch(count_up, {1, 65536}, 32), cudaErrorInvalidConfiguration);
    assert_int_equal(fixture.launch(count_up, 0, 32), cudaErrorInvalidConfiguration);
    assert_int_equal(fixture.launch(count_up, 1, 1024), cudaSuccess);
    assert_true(fixture.results()[1023] == 1023);
}

static __global__ void read_before_writing(float *out)
{
    __shared__ float cells[32];
    out[blockIdx.x * 32 + threadIdx.x] = cells[threadIdx.x];
    cells[threadIdx.x] = 1;
}

static void new_memory_is_nan(void **)
{
    const Fixture fixture;
    fixture.launch(read_before_writing, 3, 32);
    const float *results = fixture.results();
    for (int i = 0; i < COUNT; i++)
        assert_true(isnan(results[i]));
}

static void pinned_memory_is_read_late(void **)
{
    const Fixture fixture;
    fixture.pinned[0] = 1;
    cudaMemcpyAsync(fixture.memory, fixture.pinned, sizeof(float), cudaMemcpyHostToDevice, fixture.stream);
    fixture.pinned[0] = 2;
    assert_true(fixture.results()[0] == 2);
}

static void another_stream_may_overtake(void **)
{
    const Fixture fixture, other;
    cudaEvent_t cleared;
    cudaEventCreateWithFlags(&cleared, cudaEventDisableTiming);
    fixture.launch(count_up, 1, 32);
    cudaMemsetAsync(fixture.memory, 0, BYTES, other.stream);
    cudaEventRecord(cleared, other.stream);
    cudaStreamWaitEvent(fixture.stream, cleared);
    assert_true(fixture.results()[31] == 31 && fixture.pinned[32] == 0);
}

static void expect_fault(void (*kernel)(float *), const char *words)
{
    int channel[2], status = 0;
    assert_int_equal(pipe(channel), 0);
    const pid_t child = fork();
    if (child == 0) {
        alarm(WAIT_LIMIT_SECONDS);
        dup2(channel[1], STDERR_FILENO);
        const Fixture fixture;
        fixture.launch(kernel, 1, 64);
        fixture.results();
        _exit(0);
    }
    close(channel[1]);
    char message[2000] = "";
    assert_true(read(channel[0], message, sizeof message - 1) > 0 && waitpid(child, &status, 0) == child && status);
    close(channel[0]);
    assert_non_null(strstr(message, words));
}

static __global__ void diverge_at_barriers(float *out)
{
    if (threadIdx.x < 32) {
        __syncthreads();
        return;
    }
    out[0] = 1;
    __syncthreads();
}

static __global__ void shuffle_without_a_lane(float *out)
{
    if (threadIdx.x > 0)
        out[0] = __shfl_sync(~0U, 1.0F, 1);
    __syncthreads();
}

static __global__ void store_misaligned(float *out)
{
    *reinterpret_cast<float4 *>(out + threadIdx.x) = {};
}

static __global__ void overrun_shared_memory(float *out)
{
    __shared__ float cells[32];
    out[0] = cells[threadIdx.x]++;
}

static void faults_end_the_process(void **)
{
    expect_fault(diverge_at_barriers, "different barriers");
    expect_fault(shuffle_without_a_lane, "deadlock");
    expect_fault(store_misaligned, "misaligned");
    expect_fault(overrun_shared_memory, "beyond an array");
}

/* D = A * A, all 8 by 8, by an algorithm that was chosen with the default preferences. */
static cublasStatus_t square(cudaDataType_t from, cudaDataType_t to, int leading, int offset)
{
    const Fixture fixture;
    cublasLtHandle_t handle;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a, d;
    cublasLtMatmulPreferenceOpaque_t preference;
    cublasLtMatmulHeuristicResult_t best;
    cublasLtCreate(&handle);
    cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatrixLayoutInit(&a, from, 8, 8, leading);
    cublasLtMatrixLayoutInit(&d, to, 8, 8, 8);
    cublasLtMatmulPreferenceInit(&preference);
    int found;
    const float one = 1, zero = 0, *input = fixture.memory + offset;
    cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, &operation, &a, &a, &d, &d, &preference, 1, &best, &found);
    if (!status)
        status = cublasLtMatmul(handle, &operation, &one, input, &a, input, &a, &zero, nullptr, &d,
                                fixture.memory + 256, &d, &best.algo, nullptr, 0, fixture.stream);
    cublasLtDestroy(handle);
    return status;
}

static void gemms_have_rules(void **)
{
    assert_int_equal(square(CUDA_R_16F, CUDA_R_32F, 8, 0), CUBLAS_STATUS_SUCCESS);
    assert_int_equal(square(CUDA_R_16F, CUDA_R_32F, 7, 0), CUBLAS_STATUS_INVALID_VALUE);
    assert_int_equal(square(CUDA_R_16F, CUDA_R_32F, 8, 1), CUBLAS_STATUS_NOT_SUPPORTED);
    assert_int_equal(square(CUDA_R_32F, CUDA_R_16F, 8, 0), CUBLAS_STATUS_NOT_SUPPORTED);
    assert_int_equal(square(CUDA_R_16BF, CUDA_R_32F, 8, 0), CUBLAS_STATUS_NOT_SUPPORTED); /* on a T4 */
}

static ncclComm_t start_all_reduce(const Fixture &fixture, ncclUniqueId id, int rank)
{
    ncclComm_t comm;
    if (ncclCommInitRank(&comm, 2, id, rank) || fixture.launch(count_up, COUNT / 256 + 1, 256) ||
        ncclAllReduce(fixture.memory, fixture.memory, COUNT, ncclFloat32, ncclSum, comm, fixture.stream))
        abort();
    return comm;
}

/* The peer never waits for its GPU, and leaves when told to. */
static void ranks_sum_until_one_is_lost(void **)
{
    ncclUniqueId id;
    ncclGetUniqueId(&id);
    int channel[2];
    assert_int_equal(pipe(channel), 0);
    const pid_t peer = fork();
    if (peer == 0) {
        alarm(WAIT_LIMIT_SECONDS);
        close(channel[1]);
        start_all_reduce(Fixture(1), id, 1);
        char byte;
        _exit((int)read(channel[0], &byte, 1));
    }
    const Fixture fixture;
    ncclComm_t comm = start_all_reduce(fixture, id, 0);
    const float *sums = fixture.results();
    close(channel[1]);
    assert_int_equal(waitpid(peer, nullptr, 0), peer);
    for (int i = 0; i < COUNT; i++)
        assert_true(sums[i] == 2.0F * (float)i);

    ncclResult_t error;
    assert_int_equal(ncclAllReduce(fixture.memory, fixture.memory, 1, ncclFloat32, ncclSum, comm, fixture.stream), 0);
    for (int i = 0; i < 3; i++)
        assert_int_equal(cudaStreamQuery(fixture.stream), cudaErrorNotReady);
    ncclCommGetAsyncError(comm, &error);
    assert_int_equal(error, ncclRemoteError);
    ncclCommAbort(comm);
    assert_int_equal(cudaStreamSynchronize(fixture.stream), cudaSuccess);
}

int main()
{
    setenv("FERRY_EMU_GPUS", "2", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    const CMUnitTest tests[] = {
        cmocka_unit_test(launches_have_limits),        cmocka_unit_test(new_memory_is_nan),
        cmocka_unit_test(pinned_memory_is_read_late),  cmocka_unit_test(another_stream_may_overtake),
        cmocka_unit_test(faults_end_the_process),      cmocka_unit_test(gemms_have_rules),
        cmocka_unit_test(ranks_sum_until_one_is_lost),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
