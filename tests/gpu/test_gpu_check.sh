#!/usr/bin/env bash
# gpu-check passes a sound program and fails a faulty one. The CPU stands in for the GPU.
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

# The check runs from the files that its bundle holds, with a synthetic corpus in place of the real ones.
PYTHONPATH=$root python3 -c 'from tests.gpu.bundle import *; copy_matches(ROOT, SOURCES, Path("ferry"))' 2>err
equal "$(<err)" ""
gpu_check=$PWD/ferry/tests/gpu/gpu-check.sh
awk -f "$root/tests/support/captions.awk"
mkdir -p shared/data/{multi30k/tok,toy-ende}
for side in en:src de:tgt; do
    cp "test.${side%:*}" "shared/data/multi30k/tok/train.${side%:*}"
    cp "test.${side%:*}" "shared/data/multi30k/tok/val.${side%:*}"
    cp "test.${side%:*}" "shared/data/toy-ende/${side#*:}-train.txt"
done
cp test.en shared/data/toy-ende/src-test.txt

# A build folder whose ferry runs the lines of `fault` first.
mkdir -p build/tests/core/compute
ln -s "$(dirname "$FERRY")/tests/core/compute/test_loss" build/tests/core/compute
cat >build/ferry <<END
#!/usr/bin/env bash
source '$PWD/fault'
exec '$FERRY' "\$@"
END
chmod +x build/ferry

# check STATUS FAULT ARGUMENT...
check() {
    local expected=$1 status=0
    echo "$2" >fault
    FERRY=$PWD/build/ferry "$gpu_check" --cpu --quick --python nowhere "${@:3}" >out 2>&1 || status=$?
    [[ $status == "$expected" ]] || die "gpu-check ${*:3} exited with $status, not $expected: $(cat out)"
}

verdict() {
    awk -v part="$1" '$1 == part { print $2; exit }' gpu-check.txt
}

check 0 : kernels repeating train-base train-tiny translate-base cores
equal "$(verdict kernels) $(verdict repeating) $(verdict train-base) $(verdict translate-base)" "passed passed passed passed"
equal "$(verdict train-tiny)" absent
[[ $(verdict cores) == absent ]] || holds gpu-check.txt "separate processes"
holds gpu-check.txt "PyTorch is absent"
holds gpu-check.txt "no ratio, since CTranslate2 did not run"
lacks gpu-check.txt doctor

mkdir shared/data/newstest
for language in en de; do
    gzip <"test.$language" >"shared/data/newstest/newstest2014.$language.gz"
done
HF_HUB_CACHE=$PWD/empty check 0 : translate-t5
equal "$(verdict translate-t5)" absent
holds gpu-check.txt "name its folder with --t5"
check 0 : translate-t5 --t5 "$root/tests/models/formats/t5/stand-in"
holds gpu-check.txt "BLEU: ferry "

# Each fault fails its own part, and the others go on.
# shellcheck disable=SC2016 # the wrapper expands these
check 1 '[[ $1 != doctor ]] || exit 1
    [[ $* != *second/model\ -train_steps* ]] || set -- "$@" -seed 2
    [[ $1 != translate ]] || set -- "$@" -min_length 24 -max_length 24' doctor kernels repeating translate-base
equal "$(verdict doctor) $(verdict kernels) $(verdict repeating) $(verdict translate-base)" "FAILED passed FAILED FAILED"
holds gpu-check.txt "two runs with one seed have different weights"
holds gpu-check.txt "ferry gave 96 tokens, not 100"

check 1 'exec sleep 600' doctor --limit 1
holds gpu-check.txt "Ended at the limit of 1 s"

# NCCL needs a GPU, so this part gets the emulated one.
check_nccl() {
    FERRY_MODULES=$FERRY_EMULATION "$gpu_check" nccl >out 2>&1 || true
    equal "$(verdict nccl)" "$1"
}
check_nccl passed
FERRY_EMU_GPUS=0 check_nccl FAILED
mkdir -p build/tests/core/distributed
printf '#!/bin/sh\necho "several GPUs need NCCL: no such file"\nexit 1\n' >build/tests/core/distributed/test_gpu_group
chmod +x build/tests/core/distributed/test_gpu_group
FERRY=$PWD/build/ferry check_nccl absent

check 2 : dentist
holds out "there is no part dentist"
check 1 : doctor --report missing/report
holds out "name another file with --report"
