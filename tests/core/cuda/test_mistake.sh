#!/usr/bin/env bash
# test_mistake.sh MODULE KERNEL_TEST TEXT: the test, which passes on the real module, fails with TEXT on this one.
module=$(realpath -- "$1") program=$(realpath -- "$2")
# shellcheck source=tests/support/cli.sh
source tests/support/cli.sh

ln -s "$module" libferry_cuda.so
! FERRY_TEST_GPU=0 FERRY_MODULES=$scratch "$program" >out 2>&1 ||
    die "the mistake went unnoticed; does its pattern in tests/core/cuda/meson.build still match the source?"
holds out "$3"
