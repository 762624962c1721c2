#!/usr/bin/env bash
# Emulated GPUs: what is said of one that is missing, old, full or wrong, and of one that works.
source tests/cmd/doctor/machine.sh

export FERRY_MODULES=$FERRY_EMULATION
on_gpu=("${translating[@]}" -gpu 0)

FERRY_EMU_DRIVER=0 no_gpu "there is no NVIDIA driver; install one"
FERRY_EMU_DRIVER=12020 no_gpu "install driver 580 or later"
FERRY_EMU_GPUS=0 no_gpu "no GPU"
for advice in "46 exclusive mode" "214 use another GPU" "802 fabricmanager" "803 reboot" "804 compat folder"; do
    FERRY_EMU_STATUS=${advice%% *} no_gpu "${advice#* }"
done
FERRY_EMU_CAPABILITY=70 no_gpu "it needs a T4 or later"
FERRY_EMU_MEMORY=1 no_gpu "memory"
refused 1 "there is no GPU 1, as this machine has 1" "${translating[@]}" -gpu 1
FERRY_EMU_GPUS=2 CUDA_VISIBLE_DEVICES=1 refused 1 "as CUDA_VISIBLE_DEVICES leaves 1" doctor -gpu 1
FERRY_EMU_GPUS=0 ok doctor
set_gpu_count 1
FERRY_EMU_DRIVER=12020 refused 1 "too old" doctor
holds out "Driver   580.1.2, for CUDA up to 12.2"
set_gpu_count 0

# A wrong result stops everything, with a report, and is not remembered as a pass.
wrong() {
    "$FERRY" "$@" >out 2>err && die "ferry $* missed the fault"
    equal $? 1
    [[ $(tail -n 1 err) == "ferry: Emulated GPU disagrees with the CPU: "* ]] || die "no verdict: $(cat err)"
}
FERRY_EMU_FAULT=gemm wrong "${training[@]}" -gpu_ranks 0 -save_model new/m
grep -qE 'ERROR\] linear, ReLU \(fp16\): the output, 37 x 67, is wrong in [0-9]+ places; \[.*\] is .*, not ' err ||
    die "no report: $(cat err)"
FERRY_EMU_FAULT=shuffle wrong "${on_gpu[@]}" -fp32 -output new
holds err "] norm (fp32): the output"
[[ ! -e new && ! -e cache ]] || die "a faulty GPU left files: $(ls)"

# A pass holds for one GPU, driver, precision and module.
checks() {
    ok "${@:2}"
    equal "$(grep -c "Comparing GPU" err)" "$1"
}
checks 1 "${on_gpu[@]}"
holds err "with the CPU in fp16"
checks 0 "${on_gpu[@]}"
checks 0 "${training[@]}" -gpu 0 -keep_checkpoint 0
checks 1 "${on_gpu[@]}" -precision fp32
checks 0 "${on_gpu[@]}" -fp32
FERRY_EMU_DRIVER=13010 checks 1 "${on_gpu[@]}"
FERRY_EMU_GPUS=2 checks 1 "${translating[@]}" -gpu 1
mkdir rebuilt
cp "$FERRY_EMULATION"/{libferry_cuda.so,libnccl.so.2} rebuilt
echo >>rebuilt/libferry_cuda.so
FERRY_MODULES=rebuilt checks 1 "${on_gpu[@]}"
XDG_CACHE_HOME=$PWD/line checks 1 "${on_gpu[@]}"
XDG_CACHE_HOME=$PWD/unused FERRY_SKIP_CHECK=1 checks 0 "${on_gpu[@]}"
holds err "is not compared with the CPU"
[[ ! -e unused ]] || die "a skipped check was remembered"
refused 1 "does not multiply in bf16; use fp16" "${on_gpu[@]}" -precision bf16

# doctor believes no earlier pass, and withdraws it.
FERRY_EMU_FAULT=gemm wrong doctor
holds out "fp32 FAILED"
holds out "  linear, GELU (fp16): the output"
FERRY_EMU_CAPABILITY=80 XDG_CACHE_HOME="" HOME=$PWD/home ok doctor
equal "$(grep -c 'agrees with the CPU' out) $(find home/.cache/ferry -type f | wc -l)" "3 3"
grep -q 'bf16 agrees.*is the default' out || die "bf16 is not the default: $(cat out)"
holds out "10% busy, 1000 of 16000 MB in use"

# Two first uses at once.
"$FERRY" "${on_gpu[@]}" -output other 2>log &
ok "${on_gpu[@]}"
await_exit $! || die "$(cat log)"
same_files pred.txt other
grep -q "Comparing GPU" log err || die "the failed check was forgotten"
checks 0 "${on_gpu[@]}"

# NVML's figures are those of the GPU in use, whatever its number here, and leave OpenNMT-py's line alone.
reporting=("${training[@]}" -gpu_ranks 0 -keep_checkpoint 0 -report_every 1 -metrics_format sagemaker)
FERRY_EMU_GPUS=2 CUDA_VISIBLE_DEVICES=1 ok "${reporting[@]}"
grep -qE 'INFO\] Step +1/ +1; acc: .* tok/s; +[0-9]+ sec$' err || die "no report: $(cat err)"
holds err "INFO] GPU 0: 20% busy, 2000 of 16000 MB in use"
holds out " gpu_utilization=20; gpu_memory_used=2000;"
FAKE_NVML=mig ok "${reporting[@]}"
holds err "INFO] GPU 0: 1000 of 16000 MB in use"
lacks out gpu_utilization
FAKE_NVML=dead ok "${reporting[@]}"
lacks err "GPU 0:"
lacks out gpu_

# Too little memory for the model.
wide=(-rnn_size 1024 -word_vec_size 1024)
ok "${training[@]}" "${wide[@]}" -save_model wide
FERRY_EMU_MEMORY=40 refused 1 "MB to train" "${training[@]}" "${wide[@]}" -gpu_ranks 0 -save_model new/m
mkdir old
FERRY_EMU_MEMORY=40 refused 1 "MB to train" "${training[@]}" "${wide[@]}" -gpu_ranks 0 -save_model old/a/b/m
equal "$(find old)" old
FERRY_EMU_MEMORY=40 refused 1 "nvidia-smi" "${on_gpu[@]}" -model wide_step_1.pt -fp32 -output new.txt
[[ -z $(find . -path './new*') ]] || die "files were left: $(find new*)"

set_gpu_count 2
export FERRY_SAGEMAKER_ROOT=ml FERRY_EMU_GPUS=2
sagemaker_job '"world_size": "1", "report_every": "1"'
ok train
holds err "Using 1 of this instance's 2 GPUs."
holds err "Starting training on GPU"
holds out gpu_utilization
sagemaker_job '"seed": "1"'
ok train
holds err "Using 2 of this instance's 2 GPUs."
equal "$(grep -c Releasing err)" 1
[[ -s ml/model/model.pt ]] || die "the job left no model"
