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
plug 1
sagemaker_job '"seed": "1"'
FERRY_MODULES=$PWD/modules FERRY_SAGEMAKER_ROOT=ml FERRY_EMU_DRIVER=13000 FERRY_EMU_GPUS=1 FERRY_SKIP_CHECK=1 ok train
holds err "Starting training on GPU"
plug 0
cublas 13
with 12020 "modules/libferry_cuda12.so does not load"
FERRY_EMU_DRIVER=12020 no_gpu "install cuBLAS 12 (\`ferry doctor\` prints the command)"
cublas
with 13000 "modules/libferry_cuda13.so does not load"
# The module of a build from source has no number, and comes first.
ln -s "$FERRY_EMULATION/libferry_cuda.so" modules
with 13000 "in modules/libferry_cuda.so"
rm modules/libferry_cuda.so

# cures OS_RELEASE DRIVER CUBLAS RCLONE: the two commands hold these, and bash can read them.
cures() {
    tr ';' '\n' <<<"$1" >os-release
    FERRY_EMU_DRIVER=$2 FERRY_OS_RELEASE=os-release PATH=/absent ok doctor
    grep -A 1 '^cuBLAS ' out | tail -n 1 | tee commands >cure
    [[ $(cat cure) == *$3* ]] || die "no $3 for $1: $(cat out)"
    grep -A 1 '^rclone ' out | tail -n 1 | tee -a commands >cure
    holds cure "$4"
    bash -n commands
    ((EUID != 0)) || lacks commands sudo
}
cures 'ID=ubuntu;ID_LIKE=debian;VERSION_ID="22.04"' 12020 "/ubuntu2204/*apt-get install -y libcublas-12-9" "apt-get install -y rclone"
cures 'VERSION_ID="24.04";ID=ubuntu' 13000 "/ubuntu2404/*libcublas-13-0" "apt-get install -y rclone"
cures 'ID="amzn";ID_LIKE="fedora";VERSION_ID="2023"' 12040 "/cuda-amzn2023.repo*dnf install -y libcublas-12-9" "dnf install"
cures 'ID="rocky";ID_LIKE="rhel centos fedora";VERSION_ID="9.4"' 13000 "/cuda-rhel9.repo" "dnf install"
cures 'ID=linuxmint;ID_LIKE="ubuntu debian";VERSION_ID="22"' 12020 "pip install*nvidia-cublas-cu12" "apt-get install"
cures "" 13000 "pip install*nvidia-cublas==13" "install.sh"
