/* What the parts of the emulated GPU share. docs/development/gpu-emulation.md describes the whole. */
#pragma once

#include "core/base/error.h"

#include <cuda_runtime.h>

#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace emulator
{

/* Any 2, 4 or 8 of these make a NaN, or the index -1. */
enum { POISON = 0xff, EXIT_FAULT = 70 };

/* gpus.cc */

struct Settings {
    std::vector<int> gpus; /* the machine's numbers of those that are visible */
    int capability, driver;
    cudaError_t status; /* what every call returns, to emulate a broken driver */
    size_t memory;
    bool dry, wrong_gemm, wrong_shuffle;
    std::string counts_path;
};

const Settings &settings();
int current_gpu();
/* Why no GPU can be used, if so. */
cudaError_t availability();
/* Keeps a failure for cudaGetLastError, and returns it. */
cudaError_t set_last_error(cudaError_t error);
/* The same for a call that breaks a rule of the API. It prints the rule, which the error code alone would not
 * identify. */
cudaError_t refused(cudaError_t error, const char *rule);
/* For a bug that on a real GPU would cause a hang, a lost context or undefined results. Ends the process. */
[[noreturn]] void fault(const char *format, ...) PRINTF_LIKE(1);

/* Held during every call. */
extern std::mutex mutex;
using Lock = std::unique_lock<std::mutex>;

/* memory.cc */

/* Whether all the bytes lie in one allocation on the current GPU. */
bool on_gpu(const void *memory, size_t bytes);
/* Device memory can be touched only while it is open. */
void open_memory(bool open);

/* streams.cc */

/* Since the last wait, except the peak. */
struct Counts {
    size_t launches, gemms, copies, collectives, allocations, bytes_up, bytes_down, peak_memory;
};
extern Counts counts;

/* Returns false while it waits for another process, and is then called again. */
using Work = std::function<bool()>;

/* Work runs only when the host waits for it. */
cudaError_t enqueue(cudaStream_t stream, Work work);
/* Runs what the stream holds, as far as it can without waiting. */
void advance(cudaStream_t stream);
/* These count as a wait, in the name of `call`, if there is work to wait for. */
cudaError_t finish(cudaStream_t stream, Lock &lock, const char *call);
void finish_all(Lock &lock, const char *call);

/* fibers.cc */

/* Says which kernel and thread is running, or is empty. */
std::string describe_position();

} // namespace emulator
