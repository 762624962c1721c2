#!/usr/bin/env bash
# The device options, the search for modules, and `ferry doctor`, where no GPU can be used.
source tests/cmd/doctor/machine.sh

for command in training translating; do
    declare -n words=$command
    refused 2 "-gpu_ranks names 2 GPUs, but -world_size is 1" "${words[@]}" -gpu_ranks 0 1
    refused 2 "CUDA_VISIBLE_DEVICES=1 chooses that GPU" "${words[@]}" -gpu_ranks 1
    refused 2 "-gpu 1 contradicts -gpu_ranks" "${words[@]}" -gpu 1 -gpu_ranks 0
    refused 2 "-gpu is -2" "${words[@]}" -gpu -2
done
refused 2 "-gpu_ranks has 0 twice" "${training[@]}" -world_size 2 -gpu_ranks 0 0
refused 2 "one GPU translates" "${translating[@]}" -world_size 2 -gpu_ranks 0 1
refused 1 "does not multiply in fp16; use fp32" "${translating[@]}" -precision fp16

# An installed copy, started through a link, with no module and then with each kind of useless one.
mkdir -p usr/{bin,lib/ferry} links elsewhere
cp "$FERRY" usr/bin/ferry
ln -s ../usr/bin/ferry links/ferry
FERRY=$PWD/links/ferry
no_gpu "libferry_cuda.so is in neither $(pwd -P)/usr/bin nor ../lib/ferry; install the CUDA toolkit"
holds err "To run on the CPU, leave out -gpu"
cp "$built/tests/cmd/doctor/libneedy.so" usr/lib/ferry/libferry_cuda.so
no_gpu "lib/ferry/libferry_cuda.so needs libabsent.so.1: cannot open"
holds err "add the library's folder to LD_LIBRARY_PATH"
echo text >usr/bin/libferry_cuda.so
no_gpu "usr/bin/libferry_cuda.so: file too short; build or install ferry again"
cp "$built/tests/cmd/doctor/libnodes.so" usr/bin/libferry_cuda.so
no_gpu "undefined symbol: ferry_cuda_module; build or install ferry again"
export FERRY_MODULES=elsewhere
no_gpu "libferry_cuda.so is not in elsewhere, which FERRY_MODULES names"
cp "$built/tests/cmd/doctor/libstale.so" usr/bin/libferry_cuda.so
FERRY_MODULES=usr/bin no_gpu "another version of ferry"

mkdir "my drive" nfs
printf '%s\n' "/dev/sda / ext4 rw 0 0" "fusectl /sys/fs/fuse/connections fusectl rw 0 0" \
    "drive $(pwd -P | sed 's/ /\\040/g')/my\\040drive fuse.drive rw 0 0" "host:/a /absent nfs4 rw 0 0" >mounts
FERRY_MOUNT_TABLE=mounts FERRY_ISA=generic ok doctor
holds out "CPU      generic; trains in fp32"
holds out "Folder   $(pwd -P): a local disk, "
holds out "/my drive: Google Drive"
holds out "Mount    /absent: a network mount"
equal "$(grep -c ^Mount out)" 2
holds out "Driver   580.1.2"
holds out "GPU      none to use: libferry_cuda.so is not in elsewhere"
FAKE_NVML=dead PATH=/absent ok doctor
holds out "NVML     not found"
holds out "rclone   not on the PATH"
refused 1 "libferry_cuda.so is not in" doctor -gpu 0

# A GPU that lies idle gets one note. One that cannot be used is a fault.
set_gpu_count 2
refused 1 "libferry_cuda.so is not in" doctor
ok "${training[@]}" -keep_checkpoint 0
equal "$(grep -c GPU err)" 1
holds err "add -world_size 1 -gpu_ranks 0 to use it"
ok "${translating[@]}"
holds err "add -gpu 0 to use it"
for hidden in "" -1 none; do
    CUDA_VISIBLE_DEVICES=$hidden ok "${translating[@]}"
    lacks err GPU
done

export FERRY_SAGEMAKER_ROOT=ml
sagemaker_job
refused 1 "was built without CUDA" train
holds ml/output/failure "set the hyperparameter gpu to -1"
[[ ! -e ml/checkpoints ]] || die "the job began all the same"
sagemaker_job '"gpu": "-1"'
ok train
holds err "Starting training on CPU"
