#!/usr/bin/env bash
# Once warm, an update and a search step wait for the GPU once, allocate nothing, and copy back only their results.
# shellcheck source=tests/core/cuda/emulation.sh
source tests/core/cuda/emulation.sh

toy_data data 16 1
head -n 3 valid.src >three

# warm_steps COUNTS STEPS BYTES_DOWN
warm_steps() {
    by_step "$1" | tail -n "$2" >warm
    awk -v steps="$2" -v bytes="$3" '$1 != 1 || $5 != 0 || $7 != bytes { wrong = 1 } END { exit wrong || NR != steps }' warm ||
        die "waits, launches, GEMMs, copies, allocations, bytes up and down in $1:"$'\n'"$(cat warm)"
}

# check NAME OPTION...
check() {
    FERRY_EMU_COUNTS=$1.train ok train "${brief[@]}" "${train_on_gpu[@]}" -model_dtype fp32 -accum_count 2 -train_steps 6 \
        -save_model "$@"
    equal "$(by_step "$1.train" | wc -l)" 6
    warm_steps "$1.train" 4 24 # the three doubles of Totals

    FERRY_EMU_COUNTS=$1.search ok translate -model "$1_step_6.pt" -src three -beam_size 2 -min_length 8 -max_length 8 -gpu 0
    warm_steps "$1.search" 5 $((3 * 2 * 3 * 8)) # each of 3 by 2 hypotheses has 3 candidates, an id and a score each
}

check lstm "${lstm[@]}"
check transformer "${transformer[@]}"
