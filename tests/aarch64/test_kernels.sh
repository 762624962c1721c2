#!/usr/bin/env bash
# test_kernels.sh CPU TEST_INT8: the processor gets its fastest kernels, the tests pass for each set that no older
# processor runs, and its int8 weights and products are those of this machine, bit for bit.
source tests/aarch64/qemu.sh

declare -A fastest=([cortex-a72]=neon [neoverse-n1]="neon with dotprod" [max]="neon with i8mm")
ok doctor
holds out "CPU      ${fastest[$1]};"
FERRY_ISA=neon ok doctor
holds out "CPU      neon;"
FERRY_ISA=avx2 refused 2 "must be generic, neon, dotprod or i8mm" doctor

declare -A first_isa=([cortex-a72]=0 [neoverse-n1]=2 [max]=3) # as numbered in core/cpu/isa.h
FERRY_TEST_FIRST_ISA=${first_isa[$1]} meson test -C "$cross" --suite compute --timeout-multiplier 10 --print-errorlogs ||
    die "a kernel test failed"
digest=$(cd "$root" && "$2" 2>&1 | grep '^digest of ')
holds "$cross/meson-logs/testlog.txt" "$digest"
