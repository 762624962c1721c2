# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests that source this file use its array
# Sourced by the tests that run ferry on the emulated GPU.
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh

export FERRY_MODULES=${FERRY_EMULATION:-$root/build/tests/core/cuda} FERRY_SKIP_CHECK=1
unset CUDA_VISIBLE_DEVICES
train_on_gpu=(-world_size 1 -gpu_ranks 0)

# by_step COUNTS: a line for each update or search step, which is what ends by copying back the results of a GEMM. It
# holds the waits, launches, GEMMs, copies, allocations, bytes up and bytes down since the line before, and the peak.
by_step() {
    awk 'NR > 1 { waits++; for (i = 2; i <= 8; i++) sum[i] += $i }
        NR > 1 && $8 && sum[3] { print waits, sum[2], sum[3], sum[4], sum[6], sum[7], sum[8], $9; waits = 0; delete sum }' "$1"
}
