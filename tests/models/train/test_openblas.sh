#!/usr/bin/env bash
# test_openblas.sh MOCK: without a tuned tile, training goes through OpenBLAS if a safe build is there, and is as
# deterministic as ever.
mock=$(realpath -- "$1")
# shellcheck source=tests/models/train/toy.sh
source tests/models/train/toy.sh
export FERRY_ISA=generic
[[ $(ulimit -v) == unlimited ]] || { echo "skipped: ferry does without OpenBLAS under ulimit -v"; exit 77; }

mkdir broken mock
ln -s "$mock" mock/libopenblas.so.0
echo text >broken/libopenblas.so.0
without_library() {
    LD_LIBRARY_PATH=$PWD/broken${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}
with_mock() {
    LD_LIBRARY_PATH=$PWD/mock${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} FERRY_OPENBLAS=1 "$@"
}

# Enough tokens and width for several blocks.
toy_data data 80 1
run=(train "${brief[@]}" "${transformer[@]}" -transformer_ff 136 -batch_size 40 -valid_steps 2)

without_library ok doctor
holds out "portable kernels"
without_library ok "${run[@]}" -save_model absent/m -train_steps 4
holds err "would be faster with OpenBLAS"
reports err >portable
FERRY_OPENBLAS=0 ok "${run[@]}" -save_model off/m -train_steps 4
lacks err OpenBLAS
same_files {absent,off}/m_step_4.pt
FERRY_OPENBLAS=1 without_library refused 1 "install libopenblas0-pthread" "${run[@]}" -save_model forced/m
FERRY_OPENBLAS=yes refused 2 "must be 0 or 1" doctor

MOCK_PARALLEL=0 with_mock refused 1 "not built for pthreads" doctor
MOCK_PARALLEL=2 with_mock refused 1 "not built for pthreads" doctor
MOCK_CONFIG=USE64BITINT with_mock refused 1 "64-bit integers" doctor
(ulimit -v $((1 << 37)) && with_mock refused 1 "ulimit -v" doctor) # so high that a sanitizer's memory fits
with_mock ok "${run[@]}" -save_model crowded/m -train_steps 1 -threads 8
holds err "OpenBLAS 0.3.21 for Mock"

ok doctor
! has_text out "portable kernels" || { echo "skipped: there is no OpenBLAS"; exit 77; }
ok "${run[@]}" -save_model whole/m -train_steps 4
holds err "multiplying in fp32 with OpenBLAS"
paste -d ' ' <(reports err) portable | awk '$3 - $7 > 0.0101 || $7 - $3 > 0.0101 { far = 1 } END { exit far || NR != 4 }' ||
    die "the losses differ from the portable tile's"
! same_weights {whole,off}/m_step_4.pt || die "the weights have the portable tile's bits"
ok "${run[@]}" -save_model again/m -train_steps 2 -threads 3
ok "${run[@]}" -save_model again/m -train_steps 4 -threads 2
same_files {whole,again}/m_step_4.pt
