# shellcheck shell=bash
# Sourced by the tests that fake a machine. It starts with no GPUs, and with NVML's stand-in.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

built=$(dirname "$FERRY")
export XDG_CACHE_HOME=$PWD/cache
# The loader splits LD_PRELOAD at spaces, so the folder is given apart.
export LD_LIBRARY_PATH=$built/tests/cmd/doctor${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} LD_PRELOAD=libnodes.so
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
unset CUDA_VISIBLE_DEVICES FERRY_MODULES FERRY_SKIP_CHECK

# set_gpu_count COUNT: /dev shows this many GPUs.
set_gpu_count() {
    rm -rf dev
    mkdir dev
    touch dev/nvidiactl dev/nvidia-uvm
    for ((gpu = 0; gpu < $1; gpu++)); do
        touch "dev/nvidia$gpu"
    done
}

# sagemaker_job [HYPERPARAMETERS]: lays out a new job under ml.
sagemaker_job() {
    rm -rf ml
    mkdir -p ml/input/config ml/input/data/train
    cp train.{src,tgt} ml/input/data/train
    cp -r dev ml/input/data
    echo '{"layers": "1", "rnn_size": "16", "word_vec_size": "16", "batch_size": "2", "train_steps": "1"'"${1:+, $1}}" \
        >ml/input/config/hyperparameters.json
}

set_gpu_count 0
make_toy_data
printf 'S1 S2\n' >line
training=(train -data toy "${lstm[@]}" -batch_size 2 -valid_steps 100 -train_steps 1)
ok "${training[@]}" -save_model m
lacks err GPU
translating=(translate -model m_step_1.pt -src line -beam_size 2 -max_length 2)

# no_gpu TEXT: asking for a GPU fails with one line that holds TEXT, and leaves nothing.
no_gpu() {
    local before
    before=$(ls -A)
    refused 1 "$1" "${training[@]}" -world_size 1 -gpu_ranks 0 -save_model new/m -metrics_file new/metrics
    refused 1 "$1" "${translating[@]}" -gpu 0 -output new.txt
    equal "$(ls -A)" "$before"
}
