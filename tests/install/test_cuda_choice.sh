#!/usr/bin/env bash
# Of a package's CUDA modules, ferry takes the newest that the driver and cuBLAS suit, and `doctor` says what to install.
source tests/cmd/doctor/machine.sh

mkdir modules hidden
cp "$FERRY_EMULATION/libnccl.so.2" modules
# The loader stops at the first file of a name, even an empty one, so these hide the machine's own.
touch hidden/libcublasLt.so.{12,13}
export FERRY_MODULES=modules FERRY_EMU_GPUS=0 LD_LIBRARY_PATH=hidden:$built/tests/install:$LD_LIBRARY_PATH

# cublas MAJOR...: there are modules for 12 and 13, and these find their cuBLAS.
cublas() {
    for major in 12 13; do
        if [[ " $* " == *" $major "* ]]; then
            ln -sf "$FERRY_EMULATION/libferry_cuda.so" "modules/libferry_cuda$major.so"
        else
            rm -f "modules/libferry_cuda$major.so"
            patchelf --replace-needed libabsent.so.1 "libcublasLt.so.$major" --output "modules/libferry_cuda$major.so" \
                "$built/tests/cmd/doctor/libneedy.so"
        fi
    done
}

# with DRIVER TEXT
with() {
    FERRY_EMU_DRIVER=$1 ok doctor
    holds out "$2"
}

cublas 12 13
with 13000 "in modules/libferry_cuda13.so"
lacks out "To install cuBLAS"
with 14020 "in modules/libferry_cuda13.so"
with 12020 "in modules/libferry_cuda12.so"
with 11080 "in modules/libferry_cuda12.so"
holds out "driver is too old"
with 0 "there is no NVIDIA driver"
cublas 12
with 13000 "in modules/libferry_cuda12.so"
FERRY_EMU_DRIVER=13000 FERRY_EMU_GPUS=1 FERRY_SKIP_CHECK=1 ok "${translating[@]}" -gpu 0
set_gpu_count 1
sagemaker_job '"seed": "1"'
FERRY_MODULES=$PWD/modules FERRY_SAGEMAKER_ROOT=ml FERRY_EMU_DRIVER=13000 FERRY_EMU_GPUS=1 FERRY_SKIP_CHECK=1 ok train
holds err "Starting training on GPU"
set_gpu_count 0
cublas 13
with 12020 "modules/libferry_cuda12.so does not load"
FERRY_EMU_DRIVER=12020 no_gpu "install cuBLAS 12 (see docs/install.md)"
cublas
with 13000 "modules/libferry_cuda13.so does not load"
# The module of a build from source has no number, and comes first.
ln -s "$FERRY_EMULATION/libferry_cuda.so" modules
with 13000 "in modules/libferry_cuda.so"
rm modules/libferry_cuda.so

with 12020 "To install cuBLAS 12, see docs/install.md"
with 13000 "To install cuBLAS 13, see docs/install.md"
